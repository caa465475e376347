"""How the harness judges Code Breaker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cluegym.envs.agent import Agent
from cluegym.envs.codebreaker.settings import CodeBreakerSettings
from cluegym.envs.errors import InputError
from cluegym.evaluation.codebreaker.games import choose_secrets, play_secrets, score
from cluegym.evaluation.codebreaker.regret import explain, reference
from cluegym.evaluation.codebreaker.result import CodeBreakerResult
from cluegym.evaluation.codebreaker.tables import report_tables
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.judge import Judge, Measure, Request
from cluegym.evaluation.results import Report
from cluegym.evaluation.runner import Runner

_MOST_SECRETS_FOR_BASELINES = 20_000
"""With more, the one-step baselines would take longer than a short training run."""
_LEAST_QUICK_RANDOM_GAMES = 10_000
"""By luck, a few dozen games of a random agent can come out below the optimum."""


class CodeBreakerJudge(Judge):
    result_class = CodeBreakerResult

    def measure(self, opponents: Sequence[str] = ()) -> Measure:
        return Measure("mean rows", "mean_rows", lower_is_better=True, is_rate=False)

    def baselines(self, settings: CodeBreakerSettings) -> list[str]:
        is_small = settings.rules.secret_count <= _MOST_SECRETS_FOR_BASELINES
        return ["consistent", "minimax", "entropy"] if is_small else ["consistent"]

    def best_play(self, settings: CodeBreakerSettings) -> dict[str, str]:
        best = reference(settings.rules)
        return {"optimum" if best.proven else "best known": "best"} if best else {}

    def check(self, request: Request) -> None:
        if request.explain and request.games not in (None, request.entrants[0].settings.rules.secret_count):
            raise InputError("explain needs every secret played once, so leave out games.")

    def evaluate(self, request: Request, report: Report, runner: Runner) -> None:
        rules = request.entrants[0].settings.rules
        best, secrets = reference(rules), choose_secrets(rules, request.games, request.seed)
        if best:
            report.reference = {
                "total_rows": best.total_rows,
                "mean_rows": best.total_rows / rules.secret_count,
                "lower_bound": best.lower_bound,
                "proven": best.proven,
            }
        for entrant in request.entrants:
            played = play_secrets(entrant, secrets, request.seed, runner)
            report.results.append(score(entrant, played, best))
            if request.explain and report[-1].exact:
                report[-1].explanation = explain(rules, played.guesses, played.played, request.explain).to_json()
        if request.explain and not any(result.exact for result in report):
            raise InputError(f"Only a deterministic agent can be explained, and {report[0].agent} plays at random.")

    def quick_score(self, entrant: Entrant, opponents: Sequence[Agent], games: int, seed: object) -> float:
        rules = entrant.settings.rules
        secrets = choose_secrets(rules, min(games, rules.secret_count), seed)
        if not entrant.agent.deterministic:
            secrets = np.tile(secrets, -(-_LEAST_QUICK_RANDOM_GAMES // len(secrets)))
        return float(play_secrets(entrant, secrets, seed, Runner()).rows.mean())

    def tables(self, report: Report) -> list[Any]:
        return report_tables(report)

    def plot(self, report: Report, figure: Any) -> None:
        from cluegym.evaluation.codebreaker.plot import plot_report

        plot_report(report, figure)


JUDGE = CodeBreakerJudge()
