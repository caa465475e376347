"""95% intervals, and paired comparisons."""

from typing import NamedTuple

import numpy as np
from scipy import special

Interval = tuple[float, float]
_UPPER = 0.975
_LEAST_REPEATS = 30


class Comparison(NamedTuple):
    """Two agents on the same games, in mean rows or in win rate."""

    difference: float
    """The first less the second."""
    interval: Interval | None
    """None where the difference is exact, or rests on one game."""
    p_value: float | None
    """Two-sided, for there being no difference. An exact difference has 0 or 1, and a single game None."""


class Estimate(NamedTuple):
    """A mean, with its standard error from this many independent samples."""

    mean: float
    error: float
    samples: int

    @classmethod
    def of(cls, samples: np.ndarray) -> "Estimate":
        spread = float(samples.std(ddof=1)) if len(samples) > 1 else 0.0
        return cls(float(samples.mean()), spread / len(samples) ** 0.5, len(samples))

    @property
    def interval(self) -> Interval | None:
        """Student's interval. One sample has none."""
        if self.samples < 2:
            return None
        margin = float(special.stdtrit(self.samples - 1, _UPPER)) * self.error
        return self.mean - margin, self.mean + margin

    def against_zero(self) -> Comparison:
        if self.samples < 2:
            return Comparison(self.mean, None, None)
        if not self.error:
            return Comparison(self.mean, self.interval, float(self.mean == 0))
        p_value = 2 * float(special.stdtr(self.samples - 1, -abs(self.mean) / self.error))
        return Comparison(self.mean, self.interval, p_value)


def mean_interval(samples: np.ndarray) -> Interval | None:
    return Estimate.of(samples).interval if len(samples) else None


def estimate_in_passes(values: np.ndarray, luck: np.ndarray, cases: np.ndarray, case_count: int) -> Estimate:
    """The mean of games that go through a fixed list of cases in whole passes, and then through a sample of it.

    Only the players' own luck and that last sample make the mean uncertain, so the spread between cases counts only
    for the sample. `luck` is the part of `values` that comes from players who play at random.
    """
    games, counts = len(values), np.bincount(cases)
    if games < 2:
        return Estimate.of(values)
    repeats = games - int(np.count_nonzero(counts))
    if repeats >= min(_LEAST_REPEATS, games / 2):
        within = float(np.square(luck - np.bincount(cases, luck)[cases] / counts[cases]).sum()) / repeats
    else:  # too few cases came twice to tell luck from difficulty, so all of it counts as luck
        within = float(luck.var(ddof=1))
    between, sampled = max(0.0, float(values.var(ddof=1)) - within), games % case_count
    variance = games * within + sampled * (1 - sampled / case_count) * between
    return Estimate(float(values.mean()), variance**0.5 / games, games)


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
