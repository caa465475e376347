"""Ratings from a tournament's games, by Luce's model: a seat wins in proportion to its agent's strength."""

import numpy as np

from cluegym.envs.machinery.streams import hashed_seed
from cluegym.evaluation.davinci.games import Games

ELO_PER_NAT = 400 / np.log(10)
_RESAMPLES = 400
_PRIOR_WINS = 0.5
"""Each table gets this many further wins, shared evenly, which keeps an agent that never loses at a finite rating."""


def ratings(games: Games, agents: int) -> tuple[np.ndarray, np.ndarray]:
    """Ratings on the Elo scale with a mean of zero, and their 95% intervals from resampling whole deals."""
    seats = np.eye(agents)[games.seatings]  # (seatings, seats, agents)
    tables, wins = seats.sum(1), np.einsum("dts,tsa->da", games.wins, seats)
    deals, generator = len(wins), np.random.default_rng(hashed_seed("ratings"))
    totals = np.array([wins.sum(0), *(wins[generator.integers(deals, size=deals)].sum(0) for _ in range(_RESAMPLES))])
    fitted = _fit(totals + _PRIOR_WINS * tables.sum(0) / tables.sum(1)[0], tables, deals + _PRIOR_WINS)
    return fitted[0], np.quantile(fitted[1:], [0.025, 0.975], axis=0).T


def _fit(wins: np.ndarray, tables: np.ndarray, games_per_table: float) -> np.ndarray:
    """Maximum likelihood by damped Newton steps, for each line of `wins` at once."""
    logs = np.zeros_like(wins)
    for _ in range(200):
        shares = tables * np.exp(logs)[:, None]
        shares /= shares.sum(2, keepdims=True)
        expected = games_per_table * shares.sum(1)
        curvature = expected[:, None] * np.eye(wins.shape[1]) - games_per_table * shares.transpose(0, 2, 1) @ shares
        # Adding 1 everywhere pins the mean, which the games say nothing about.
        step = np.linalg.solve(curvature + 1, (wins - expected)[..., None])[..., 0]
        logs += step / np.maximum(1, np.abs(step).max(1, keepdims=True))
        if np.abs(step).max() < 1e-9:
            break
    return ELO_PER_NAT * (logs - logs.mean(1, keepdims=True))


def head_to_head(games: Games, agent: int, rival: int) -> float | None:
    """Of the wins that went to either at a table with both, the agent's share, seat for seat."""
    mine, theirs = games.seatings == agent, games.seatings == rival
    together = mine.any(1) & theirs.any(1)
    totals = games.wins.sum(0)[together]
    won, lost = (((totals * seats[together]).sum(1) / seats[together].sum(1)).sum() for seats in (mine, theirs))
    return float(won / (won + lost)) if won + lost else None
