"""The harness: games, statistics, ratings, records and plots."""

from cluegym.evaluation.codebreaker.result import CodeBreakerResult
from cluegym.evaluation.davinci.result import DavinciResult
from cluegym.evaluation.harness import evaluate, tournament
from cluegym.evaluation.results import Report

__all__ = ["CodeBreakerResult", "DavinciResult", "Report", "evaluate", "tournament"]
