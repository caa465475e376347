"""95% intervals."""

import numpy as np
from scipy import special

Interval = tuple[float, float]
_UPPER = 0.975


def mean_interval(samples: np.ndarray) -> Interval | None:
    """Student's interval for the mean of independent samples. One sample has none."""
    if len(samples) < 2:
        return None
    mean = float(samples.mean())
    margin = float(special.stdtrit(len(samples) - 1, _UPPER) * samples.std(ddof=1) / np.sqrt(len(samples)))
    return mean - margin, mean + margin


def rate_interval(shares: np.ndarray) -> Interval:
    """Wilson's interval for a win rate, from the share of games won in each independent deal.

    The replays of a deal are not independent, so the games are counted as however many independent ones would give
    the variance seen between deals. Where the deals show no variance, each counts as one game.
    """
    deals, rate = len(shares), float(shares.mean())
    variance = float(shares.var(ddof=1)) if deals > 1 else 0.0
    if variance > 1e-12:
        games, quantile = deals * rate * (1 - rate) / variance, float(special.stdtrit(deals - 1, _UPPER))
    else:
        games, quantile = deals, float(special.ndtri(_UPPER))
    pull = quantile**2 / games
    center = (rate + pull / 2) / (1 + pull)
    margin = float(np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)) / (1 + pull)
    return max(0.0, min(rate, center - margin)), min(1.0, max(rate, center + margin))
