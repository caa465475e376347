"""How a run is scored: as it goes, always on the same games, and at its end beside the baselines."""

from typing import Any

import numpy as np

from cluegym.envs.agent import Agent
from cluegym.envs.catalog import settings_for
from cluegym.evaluation import Report, evaluate
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.runner import Runner
from cluegym.training.recipe import Recipe

VALIDATION_SEED = "validation"
"""No seed that a user can give, so a reported score is never from the games that picked the checkpoint."""
BASELINES = {"codebreaker": ["consistent", "minimax", "entropy"], "davinci": ["consistent", "greedy", "expert"]}
FINAL_DAVINCI_GAMES = 4000
_MOST_SECRETS_FOR_BASELINES = 20_000


def measure_name(recipe: Recipe) -> str:
    if settings_for(recipe.env).game == "codebreaker":
        return "mean rows"
    return f"win rate against {', '.join(dict.fromkeys(recipe.opponents))}"


def is_better(recipe: Recipe, score: float, other: float) -> bool:
    """A tie goes to `score`, the later one."""
    return score <= other if settings_for(recipe.env).game == "codebreaker" else score >= other


def validation_score(recipe: Recipe, agent: Agent, opponents: list[Agent]) -> float:
    """The game's own score, never the shaped reward."""
    settings = settings_for(recipe.env, recipe.options).replace(**agent.encoding)
    entrant = Entrant(agent.name, agent, settings)
    if settings.game == "codebreaker":
        from cluegym.evaluation.codebreaker import choose_secrets, play_secrets

        secrets = choose_secrets(settings.rules, min(recipe.eval_games, settings.rules.secret_count), VALIDATION_SEED)
        return float(play_secrets(entrant, secrets, VALIDATION_SEED, Runner()).rows.mean())
    from cluegym.evaluation.davinci import play_against

    rates = []
    for opponent in dict.fromkeys(opponents):
        rivals = [Entrant(opponent.name, opponent, settings.replace(mask="legal").replace(**opponent.encoding))]
        rivals *= settings.players - 1
        rates.append(play_against(entrant, rivals, recipe.eval_games, VALIDATION_SEED, Runner()).win_rate)
    return float(np.mean(rates))


def final_report(recipe: Recipe, agent: Agent) -> Report:
    """Over all secrets, or in Davinci against the recipe's first opponent."""
    settings = settings_for(recipe.env, recipe.options)
    options: dict[str, Any] = settings.arguments(settings.rule_fields)
    baselines = BASELINES[settings.game]
    if settings.game == "davinci":
        options |= {"opponents": recipe.opponents[0], "seat": settings.seat}
        return evaluate(recipe.env, [agent, *baselines], games=FINAL_DAVINCI_GAMES, options=options)
    if settings.rules.secret_count > _MOST_SECRETS_FOR_BASELINES:
        baselines = baselines[:1]  # the others would take longer than a short run
    return evaluate(recipe.env, [agent, *baselines], options=options)


def marks_of(report: Report) -> dict[str, float]:
    """The lines to draw beside a learning curve: all but the report's first agent, and the best known play."""
    if report.opponents is not None:
        return {result.agent: result.win_rate for result in report.results[1:]}
    marks = {result.agent: result.mean_rows for result in report.results[1:]}
    if report.reference:
        marks["optimum" if report.reference["proven"] else "best known"] = report.reference["mean_rows"]
    return marks
