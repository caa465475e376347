"""Ratings from a tournament's games, by Luce's model: a seat wins in proportion to its agent's strength."""

import itertools

import numpy as np

from cluegym.envs.machinery.streams import hashed_seed
from cluegym.evaluation.davinci.games import Games

ELO_PER_NAT = 400 / np.log(10)
_RESAMPLES = 400
_PRIOR_WINS = 0.5
"""Each seating gets this many further wins, shared evenly, which keeps an agent that never loses at a finite rating."""


def ratings(games: Games, agents: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Ratings on the Elo scale with a mean of zero, and their 95% intervals from resampling whole deals.

    One deal gives no intervals.
    """
    deals, seats = len(games.wins), games.seatings.ravel()
    wins = np.zeros((deals, agents))
    np.add.at(wins.T, seats, games.wins.reshape(deals, -1).T)
    prior = _PRIOR_WINS * np.bincount(seats, minlength=agents) / games.seatings.shape[1]
    lineups, seatings = np.unique(np.sort(games.seatings, axis=1), axis=0, return_counts=True)
    played = seatings * (deals + _PRIOR_WINS)
    logs = _fit(wins.sum(0) + prior, lineups, played, np.zeros(agents))
    if deals < 2:
        return ELO_PER_NAT * logs, None
    generator = np.random.default_rng(hashed_seed("ratings"))
    totals = (wins[generator.integers(deals, size=deals)].sum(0) + prior for _ in range(_RESAMPLES))
    resampled = [_fit(total, lineups, played, logs) for total in totals]
    return ELO_PER_NAT * logs, ELO_PER_NAT * np.quantile(resampled, [0.025, 0.975], axis=0).T


def _fit(wins: np.ndarray, lineups: np.ndarray, played: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """The log strengths of greatest likelihood, by damped Newton steps from `logs`. `played` is by lineup."""
    agents = len(wins)
    pairs = (lineups[:, :, None] * agents + lineups[:, None]).ravel()
    for _ in range(200):
        shares = np.exp(logs)[lineups]
        shares /= shares.sum(1, keepdims=True)
        expected = played[:, None] * shares
        together = np.bincount(pairs, (expected[:, :, None] * shares[:, None]).ravel(), agents**2).reshape(agents, -1)
        # Adding 1 everywhere pins the mean, which the games say nothing about.
        step = np.linalg.solve(np.diag(together.sum(1)) - together + 1, wins - together.sum(1))
        logs = logs + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return logs - logs.mean()


def head_to_head(games: Games, agents: int) -> np.ndarray:
    """For each agent and rival: of the wins that went to either where both played, the agent's share, seat for seat.

    It is NaN where neither won.
    """
    seatings, totals, won = games.seatings, games.wins.sum(0), np.zeros((agents, agents))
    seats_held = (seatings[:, :, None] == seatings[:, None]).sum(2)
    for seat, other in itertools.permutations(range(seatings.shape[1]), 2):
        share = totals[:, seat] / (seats_held[:, seat] * seats_held[:, other])
        np.add.at(won, (seatings[:, seat], seatings[:, other]), share)
    return np.divide(won, won + won.T, out=np.full_like(won, np.nan), where=won + won.T > 0)
