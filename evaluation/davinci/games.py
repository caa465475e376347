"""Plays Davinci agents through the same deals in every seating, and scores them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cluegym.envs.agent import Agent, View
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.record import records
from cluegym.envs.machinery.streams import hashed_seed
from cluegym.evaluation.clock import working_seconds
from cluegym.evaluation.davinci.result import DavinciResult
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.runner import Runner, record_lines
from cluegym.evaluation.statistics import mean_interval, rate_interval

_DEALS_PER_TASK = 1024


@dataclass(frozen=True)
class _Task:
    entrants: Sequence[Entrant]
    seatings: np.ndarray
    deals: range
    seed: int
    batch_size: int
    first_match: int | None
    """The number of the evaluation's first match in the records, or None for no records."""


@dataclass
class Games:
    """`wins` and `points` have shape (deals, seatings, seats). A shared win is a share."""

    seatings: np.ndarray
    """The index of the entrant in each seat, shape (seatings, seats)."""
    wins: np.ndarray
    points: np.ndarray
    moves: np.ndarray
    seconds: np.ndarray
    """This and `moves` have one entry for each entrant."""
    records: bytes = b""


class _Timed(Agent):
    def __init__(self, entrant: Entrant) -> None:
        self.agent, self.name = entrant.agent, entrant.name
        self.moves, self.seconds = 0, 0.0

    def act(self, view: View) -> np.ndarray:
        started = working_seconds()
        actions = self.agent.act(view)
        self.seconds += working_seconds() - started
        self.moves += len(view)
        return actions


def rotations(lineup: Sequence[int]) -> list[list[int]]:
    """The seatings in which the first of a lineup sits at seat 0, 1 and so on, with the others after it."""
    return [np.roll(lineup, seat).tolist() for seat in range(len(lineup))]


def play_deals(
    label: str, entrants: Sequence[Entrant], seatings: Sequence[Sequence[int]], deals: int, seed: object, runner: Runner
) -> Games:
    first_match = runner.reserve_numbers(deals * len(seatings)) if runner.records else None
    # Small enough to show progress and to spread, since one game of a searching agent takes milliseconds.
    step = max(1, min(_DEALS_PER_TASK, runner.task_games // len(seatings)))
    shared = hashed_seed("evaluation", seed), runner.batch_size, first_match
    tasks = [
        _Task(entrants, np.array(seatings), range(first, min(first + step, deals)), *shared)
        for first in range(0, deals, step)
    ]
    parts = list(runner.run(label, _play_task, tasks))
    wins, points = (np.concatenate([getattr(part, name) for part in parts]) for name in ("wins", "points"))
    moves, seconds = (np.sum([getattr(part, name) for part in parts], 0) for name in ("moves", "seconds"))
    return Games(np.array(seatings), wins, points, moves, seconds)


def _play_task(task: _Task) -> Games:
    agents = [_Timed(entrant) for entrant in task.entrants]
    wins, points = np.zeros((2, len(task.deals), *task.seatings.shape))
    lines: dict[tuple[int, int], bytes] = {}
    for number, seating in enumerate(task.seatings):
        names = [agents[index].name for index in seating]
        for first in range(0, len(task.deals), task.batch_size):
            deals = task.deals[first : first + task.batch_size]
            games = DavinciGames(task.entrants[0].settings, len(deals))
            games.seed(task.seed + deals.start)
            games.start()
            games.play_out(
                [agents[index] for index in seating],
                lambda game, deals=deals, names=names: f"deal {deals[game] + 1} (seats: {', '.join(names)})",  # type: ignore[misc]
                [task.entrants[index].settings for index in seating],
            )
            wins[first : first + len(deals), number] = games.winners / games.winners.sum(1, keepdims=True)
            points[first : first + len(deals), number] = games.points
            if task.first_match is not None:
                for game, deal in enumerate(deals):
                    match = task.first_match + deal * len(task.seatings) + number
                    lines[deal, number] = record_lines(records(games, game, names, task.seed + deal, match))
    moves, seconds = np.array([agent.moves for agent in agents]), np.array([agent.seconds for agent in agents])
    return Games(task.seatings, wins, points, moves, seconds, b"".join(lines[key] for key in sorted(lines)))


def score(entrant: Entrant, index: int, games: Games, **tournament_fields: Any) -> DavinciResult:
    """The result of the entrant with this index. Its games of one deal count as one sample."""
    seats = games.seatings == index
    wins, points = games.wins[:, seats], games.points[:, seats]
    return DavinciResult(
        **entrant.identity(),
        games=wins.size,
        win_rate=float(wins.mean()),
        win_rate_interval=rate_interval(wins.mean(1)),
        seconds_per_move=float(games.seconds[index] / games.moves[index]),
        deals=len(wins),
        mean_points=float(points.mean()),
        mean_points_interval=mean_interval(points.mean(1)),
        **tournament_fields,
    )


def play_against(
    entrant: Entrant, opponents: Sequence[Entrant], games: int, seed: object, runner: Runner
) -> DavinciResult:
    """`opponents` has one entrant for each other seat. Only a chosen `seat` stops the rotation."""
    seatings, seat = rotations(range(entrant.settings.players)), entrant.settings.seat
    if seat is not None:
        seatings = [seatings[seat]]
    deals = -(-games // len(seatings))
    return score(entrant, 0, play_deals(entrant.name, [entrant, *opponents], seatings, deals, seed, runner))
