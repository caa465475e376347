"""The harness: games, statistics, ratings, records and plots."""

from cluegym.evaluation.harness import evaluate, tournament
from cluegym.evaluation.results import CodeBreakerResult, DavinciResult, Report

__all__ = ["CodeBreakerResult", "DavinciResult", "Report", "evaluate", "tournament"]
