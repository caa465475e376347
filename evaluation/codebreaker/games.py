"""Plays an agent through Code Breaker games, and scores it."""

from dataclasses import dataclass

import numpy as np

from cluegym.envs.agent import ask, refused_move
from cluegym.envs.codebreaker.batch import CodeBreakerBatch
from cluegym.envs.codebreaker.record import record_of
from cluegym.envs.codebreaker.rules import Rules
from cluegym.envs.machinery.streams import hashed_seed
from cluegym.evaluation.clock import working_seconds
from cluegym.evaluation.codebreaker.regret import Reference
from cluegym.evaluation.codebreaker.result import CodeBreakerResult
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.runner import Runner, record_lines
from cluegym.evaluation.statistics import mean_interval, rate_interval

_MASK_BYTES_PER_BATCH = 2**26


@dataclass(frozen=True)
class _Task:
    entrant: Entrant
    secrets: np.ndarray
    first_game: int
    seed: int
    batch_size: int
    recorded: bool
    keeps_boards: bool


@dataclass
class Games:
    """One entry for each game. The boards are kept only if every secret is played exactly once."""

    played: np.ndarray
    won: np.ndarray
    guesses: np.ndarray
    clues: np.ndarray
    moves: int = 0
    seconds: float = 0.0
    records: bytes = b""

    @property
    def rows(self) -> np.ndarray:
        """As the env counts them: a loss is one more than the rows played."""
        return self.played + ~self.won


def choose_secrets(rules: Rules, games: int | None, seed: object) -> np.ndarray:
    """Indices of secrets: whole passes over all of them, and a random choice for the rest."""
    passes, rest = divmod(games or rules.secret_count, rules.secret_count)
    order = np.random.PCG64(hashed_seed("secrets", seed)).random_raw(rules.secret_count).argsort()
    return np.concatenate([np.tile(np.arange(rules.secret_count), passes), np.sort(order[:rest])])


def play_secrets(entrant: Entrant, secrets: np.ndarray, seed: object, runner: Runner) -> Games:
    batch_size = max(1, min(runner.batch_size, _MASK_BYTES_PER_BATCH // entrant.settings.action_count))
    shared = hashed_seed("evaluation", seed), batch_size, runner.records is not None
    keeps_boards = len(secrets) == entrant.settings.rules.secret_count
    tasks = [
        _Task(entrant, secrets[first : first + runner.task_games], first, *shared, keeps_boards)
        for first in range(0, len(secrets), runner.task_games)
    ]
    return _joined(list(runner.run(entrant.name, _play_task, tasks)))


def _joined(parts: list[Games]) -> Games:
    arrays = [np.concatenate([getattr(part, name) for part in parts]) for name in ("played", "won", "guesses", "clues")]
    played, won, guesses, clues = arrays
    moves, seconds = sum(part.moves for part in parts), sum(part.seconds for part in parts)
    return Games(played, won, guesses, clues, moves, seconds, b"".join(part.records for part in parts))


def _play_task(task: _Task) -> Games:
    settings = task.entrant.settings.replace(on_illegal="raise")
    batch = CodeBreakerBatch(settings, min(task.batch_size, len(task.secrets)))
    return _joined([_play_batch(task, batch, first) for first in range(0, len(task.secrets), batch.size)])


def _play_batch(task: _Task, batch: CodeBreakerBatch, first: int) -> Games:
    agent, rules = task.entrant.agent, batch.settings.rules
    secrets = task.secrets[first : first + batch.size]
    live = np.arange(len(secrets))
    batch.seed(task.seed + task.first_game + first)
    batch.start_with(live, secrets)

    def name_game(index: int) -> str:
        number = task.first_game + first + live[index] + 1
        return f"game {number} (secret {rules.row_text(batch.secret(live[index]))})"

    moves, seconds = 0, 0.0
    while len(live):
        started = working_seconds()
        actions = ask(agent, batch.view(live), name_game)
        seconds += working_seconds() - started
        moves += len(live)
        if (refused := batch.first_refused(live, actions)) is not None:
            raise refused_move(agent, batch.settings, actions[refused], name_game(refused))
        batch.play(live, actions)
        live = live[batch.boards["live"][live]]

    boards, kept = batch.boards[: len(secrets)], rules.rows if task.keeps_boards else 0
    guesses, clues = boards["guesses"][:, :kept, : rules.pegs].copy(), boards["clues"][:, :kept].copy()
    games = Games(boards["played"].astype(np.int64), boards["won"].copy(), guesses, clues, moves, seconds)
    if task.recorded:
        games.records = record_lines(record_of(batch.position(game), task.entrant.name) for game in range(len(secrets)))
    return games


def _plays_alike(games: Games) -> bool:
    """Whether games with the same clues so far always went on with the same row."""
    position = np.zeros(len(games.played), np.int64)
    for row in range(games.played.max()):
        live = games.played > row
        _, first, position[live] = np.unique(position[live], return_index=True, return_inverse=True)
        if not np.array_equal(games.guesses[live, row], games.guesses[live, row][first][position[live]]):
            return False
        position[live] = position[live] * 256 + games.clues[live, row] @ np.array([16, 1])
    return True


def score(entrant: Entrant, games: Games, reference: Reference | None) -> CodeBreakerResult:
    """`reference` is the best known total for this size, if there is one."""
    rules, rows = entrant.settings.rules, games.rows
    all_secrets = len(rows) % rules.secret_count == 0
    deterministic = entrant.agent.deterministic
    if deterministic is None:
        deterministic = len(rows) == rules.secret_count and _plays_alike(games)
    exact = all_secrets and deterministic
    gap = None
    if reference and all_secrets:
        gap = (int(rows.sum()) - reference.total_rows * (len(rows) // rules.secret_count)) / len(rows)
    won_rows, counts = np.unique(rows[games.won], return_counts=True)
    return CodeBreakerResult(
        **entrant.identity(),
        games=len(rows),
        win_rate=float(games.won.mean()),
        win_rate_interval=None if exact else rate_interval(games.won.astype(float)),
        seconds_per_move=games.seconds / games.moves,
        exact=exact,
        total_rows=int(rows.sum()),
        mean_rows=float(rows.mean()),
        mean_rows_interval=None if exact else mean_interval(rows),
        worst_rows=int(rows.max()),
        wins_by_rows=dict(zip(won_rows.tolist(), counts.tolist(), strict=True)),
        losses=int((~games.won).sum()),
        regret=gap if reference and reference.proven else None,
        above_best_known=gap if reference and not reference.proven else None,
    )
