"""`evaluate` and `tournament`: the whole harness, each as one call."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cluegym.envs.catalog import env_id, settings_for
from cluegym.envs.errors import InputError, unknown, whole_number
from cluegym.envs.system.files import atomic_file, check_outputs
from cluegym.evaluation.entrants import Entrant, as_opponent, entrants_for, with_control
from cluegym.evaluation.results import Report
from cluegym.evaluation.runner import Runner

DAVINCI_GAMES = 2000
MAX_GAMES = 10_000_000
MAX_TOURNAMENT_AGENTS = 32
PLOT_FORMATS = (".png", ".svg", ".pdf")

File = str | Path | None
Progress = Callable[[str, int, int], None] | None


def evaluate(
    env: str,
    agents: Any,
    *,
    games: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    explain: int = 0,
    json: File = None,
    record: File = None,
    plot: File = None,
    batch_size: int = 2048,
    ray: bool | str = False,
    progress: Progress = None,
) -> Report:
    """Scores agents side by side, on the same games.

    env: an env id, or a short name such as "easy".
    agents: one agent of any kind that `load_agent` takes, a list of them, or a dict of them by name.
    games: by default every secret once, or 2,000 Davinci games, which are rounded up to whole deals.
    options: env arguments, `opponents` among them.
    explain: for Code Breaker, how many of the positions in which each agent gives away the most to report.
    json, record, plot: files to write the results, the games and a picture to.
    batch_size: how many games are played side by side. It does not change the results.
    ray: True to spread the games over a local Ray, or a cluster's address.
    progress: called with an agent's name, the parts done and the parts in all.
    """
    options = dict(options or {})
    is_davinci = settings_for(env).game == "davinci"
    opponents = options.pop("opponents", None) if is_davinci else None
    settings = settings_for(env, options)
    report = Report(env=env_id(env), rules=settings.arguments(settings.rule_fields), seed=whole_number("seed", seed, 0))
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    explain = whole_number("explain", explain, 0) if not isinstance(explain, bool) else 10 * explain
    if explain and (is_davinci or games not in (None, settings.rules.secret_count)):
        raise InputError("explain needs a Code Breaker env and every secret played once, so leave out games.")
    entrants = with_control(entrants_for(agents, settings, options))
    rivals = _opponents(opponents, settings) if is_davinci else []
    with _session(report, json, record, plot, batch_size, ray, progress) as runner:
        if is_davinci:
            from cluegym.evaluation.davinci.games import play_against

            report.opponents = [rival.name for rival in rivals]
            report.results = [play_against(each, rivals, games or DAVINCI_GAMES, seed, runner) for each in entrants]
        else:
            from cluegym.evaluation.codebreaker.games import fill_report

            fill_report(report, entrants, games, explain, runner)
    return report


def tournament(
    env: str,
    agents: Any,
    *,
    games: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    json: File = None,
    record: File = None,
    plot: File = None,
    batch_size: int = 2048,
    ray: bool | str = False,
    progress: Progress = None,
) -> Report:
    """A Davinci round robin, with ratings and a head-to-head table. The arguments are those of `evaluate`.

    Every choice of agents that fills the seats is a table, and plays `games` games on the same deals. With fewer
    agents than seats, some take several.
    """
    if settings_for(env).game != "davinci":
        raise InputError(f"{env_id(env)} has one player, so it has no tournament. Compare agents with evaluate.")
    options = dict(options or {})
    if fixed := {"opponents", "seat"} & set(options):
        raise InputError(f"A tournament takes no {fixed.pop()} option: its agents play each other, from every seat.")
    from cluegym.evaluation.davinci.games import play_deals, rotations, score
    from cluegym.evaluation.davinci.ratings import head_to_head, ratings

    settings = settings_for(env, options)
    report = Report(env=env_id(env), rules=settings.arguments(settings.rule_fields), seed=whole_number("seed", seed, 0))
    entrants = entrants_for(agents, settings, options)
    if not 2 <= len(entrants) <= MAX_TOURNAMENT_AGENTS:
        raise InputError(f"A tournament takes 2 to {MAX_TOURNAMENT_AGENTS} agents, not {len(entrants)}.")
    entrants = with_control(entrants)
    seatings = [seating for table in _tables(len(entrants), settings.players) for seating in rotations(table)]
    deals = -(-whole_number("games", DAVINCI_GAMES if games is None else games, 1) // settings.players)
    if deals * len(seatings) > MAX_GAMES:
        raise InputError(f"That is {deals * len(seatings):,} games, past the limit of {MAX_GAMES:,}. Ask for fewer.")
    with _session(report, json, record, plot, batch_size, ray, progress) as runner:
        played = play_deals("tournament", entrants, seatings, deals, seed, runner)
        for index, (entrant, rating, interval) in enumerate(
            zip(entrants, *ratings(played, len(entrants)), strict=True)
        ):
            shares = {
                rival.name: head_to_head(played, index, other) for other, rival in enumerate(entrants) if other != index
            }
            fields = {"rating": float(rating), "rating_interval": tuple(interval.tolist()), "head_to_head": shares}
            report.results.append(score(entrant, index, played, **fields))
    return report


def _tables(agents: int, players: int) -> list[tuple[int, ...]]:
    """Lineups around the table. Whom one follows matters, so each comes in both directions."""
    if agents >= players:
        lineups = list(itertools.combinations(range(agents), players))
    else:
        lineups = [
            each for each in itertools.combinations_with_replacement(range(agents), players) if len(set(each)) == agents
        ]
    return lineups + [lineup[::-1] for lineup in lineups if len(set(lineup)) > 2]


def _opponents(opponents: Any, settings: Any) -> list[Entrant]:
    """One entrant for each other seat."""
    from cluegym.agents.davinci.opponents import load_opponents
    from cluegym.envs.davinci import DEFAULT_OPPONENT_NAME
    from cluegym.envs.davinci.opponents import mixtures_of

    mixtures = mixtures_of(
        load_opponents(DEFAULT_OPPONENT_NAME if opponents is None else opponents, settings), settings.players
    )
    if any(len(mixture.agents) > 1 for mixture in mixtures):
        raise InputError("evaluate needs a fixed agent in each seat, not a mixture. Evaluate against each in turn.")
    return [as_opponent(mixture.agents[0], settings) for mixture in mixtures]


@contextmanager
def _session(
    report: Report, json: File, record: File, plot: File, batch_size: int, ray: bool | str, progress: Progress
) -> Iterator[Runner]:
    """Checks the outputs before the games, and writes them only if all games were played."""
    check_outputs(json=json, record=record, plot=plot)
    if plot is not None and Path(plot).suffix.lower() not in PLOT_FORMATS:
        raise unknown("plot file ending", Path(plot).suffix, PLOT_FORMATS)
    runner = Runner(batch_size=whole_number("batch_size", batch_size, 1), progress=progress)
    with ExitStack() as stack:
        if ray:
            from cluegym.evaluation.cluster import spread_over_ray

            stack.enter_context(spread_over_ray(runner, None if ray is True else str(ray)))
        if record is not None:
            runner.records = stack.enter_context(atomic_file(record))
        yield runner
    if json is not None:
        report.save_json(json)
    if plot is not None:
        report.save_plot(plot)
