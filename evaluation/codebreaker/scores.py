"""The figures of Code Breaker games, and how sure they are."""

import numpy as np

from cluegym.evaluation.chat.figures import chat_figures
from cluegym.evaluation.codebreaker.games import Games, choose_secrets, plays_alike
from cluegym.evaluation.codebreaker.regret import Reference
from cluegym.evaluation.codebreaker.result import CodeBreakerResult
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.statistics import Comparison, estimate_in_passes, rate_interval


def is_deterministic(entrant: Entrant, games: Games) -> bool:
    """An agent's own word is not enough: its games must bear it out, and none of its moves be replaced at random."""
    claim, has_boards = entrant.agent.deterministic, games.guesses.shape[1] > 0
    if claim is False or (games.masked_moves and entrant.settings.on_illegal == "random"):
        return False
    return plays_alike(games) if has_boards else bool(claim)


def score(entrant: Entrant, games: Games, seed: object, best: Reference | None) -> CodeBreakerResult:
    """`best` is the best known total over the secrets that were dealt from, if there is one."""
    rows, count, deterministic = games.rows, len(entrant.settings.secret_pool), is_deterministic(entrant, games)
    in_whole_passes = len(rows) % count == 0
    exact = in_whole_passes and deterministic
    mean = estimate_in_passes(rows, rows * (not deterministic), choose_secrets(count, len(rows), seed), count)
    interval = None if exact else mean.interval
    gaps: dict = {"regret": None, "above_best_known": None}
    if best and in_whole_passes:
        name, best_mean = "regret" if best.proven else "above_best_known", best.total_rows / count
        gaps[name] = (int(rows.sum()) - best.total_rows * (len(rows) // count)) / len(rows)
        gaps[f"{name}_interval"] = interval and (interval[0] - best_mean, interval[1] - best_mean)
    won_rows, counts = np.unique(rows[games.won], return_counts=True)
    return CodeBreakerResult(
        **entrant.identity(),
        games=len(rows),
        win_rate=float(games.won.mean()),
        win_rate_interval=None if exact else rate_interval(games.won.astype(float)),
        seconds_per_move=games.seconds / games.moves,
        illegal_rate=games.masked_moves / games.moves,
        _per_game=rows.tolist(),
        exact=exact,
        deterministic=deterministic,
        total_rows=int(rows.sum()),
        mean_rows=mean.mean,
        mean_rows_interval=interval,
        worst_rows=int(rows.max()),
        wins_by_rows=dict(zip(won_rows.tolist(), counts.tolist(), strict=True)),
        losses=int((~games.won).sum()),
        **gaps,
        **chat_figures(entrant, games.tally),
    )


def compare(first: CodeBreakerResult, second: CodeBreakerResult, secret_count: int, seed: object) -> Comparison:
    """A deterministic agent would play every further pass as it played its one, so its games are repeated."""
    if first.exact and second.exact:
        return Comparison(first.mean_rows - second.mean_rows, None, float(first.mean_rows == second.mean_rows))
    games = max(first.games, second.games)
    a, b = (np.resize(np.array(result.per_game), games) for result in (first, second))
    luck = a * (not first.deterministic) - b * (not second.deterministic)
    return estimate_in_passes(a - b, luck, choose_secrets(secret_count, games, seed), secret_count).against_zero()
