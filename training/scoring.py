"""How a run is scored: as it goes, always on the same games, and at its end beside the baselines."""

from typing import Any

import numpy as np

from cluegym.agents import load_agent
from cluegym.envs.agent import Agent
from cluegym.envs.catalog import settings_for
from cluegym.evaluation import Report, evaluate
from cluegym.evaluation.entrants import Entrant, as_opponent
from cluegym.evaluation.runner import Runner
from cluegym.training.recipe import Recipe

VALIDATION_SEED = "validation"
"""No seed that a user can give, so a reported score is never from the games that picked the checkpoint."""
BASELINES = {"codebreaker": ["consistent", "minimax", "entropy"], "davinci": ["consistent", "greedy", "expert"]}
FINAL_DAVINCI_GAMES = 4000
_MOST_SECRETS_FOR_BASELINES = 20_000
_LEAST_RANDOM_GAMES = 10_000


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
        from cluegym.evaluation.codebreaker.games import choose_secrets, play_secrets

        secrets = choose_secrets(settings.rules, min(recipe.eval_games, settings.rules.secret_count), VALIDATION_SEED)
        if not agent.deterministic:  # by luck, a few dozen games can come out below the optimum
            secrets = np.tile(secrets, -(-_LEAST_RANDOM_GAMES // len(secrets)))
        return float(play_secrets(entrant, secrets, VALIDATION_SEED, Runner()).rows.mean())
    from cluegym.evaluation.davinci.games import play_against

    rates = []
    for opponent in dict.fromkeys(opponents):
        rivals = [as_opponent(opponent, settings)] * (settings.players - 1)
        rates.append(play_against(entrant, rivals, recipe.eval_games, VALIDATION_SEED, Runner()).win_rate)
    return float(np.mean(rates))


def _baselines(settings: Any) -> list[str]:
    if settings.game == "codebreaker" and settings.rules.secret_count > _MOST_SECRETS_FOR_BASELINES:
        return BASELINES[settings.game][:1]  # the others would take longer than a short run
    return BASELINES[settings.game]


def final_report(recipe: Recipe, agent: Agent) -> Report:
    """Over all secrets, or in Davinci against the recipe's first opponent."""
    settings = settings_for(recipe.env, recipe.options)
    agents, options = [agent, *_baselines(settings)], settings.arguments(settings.rule_fields)
    if settings.game == "codebreaker":
        return evaluate(recipe.env, agents, options=options)
    options |= {"opponents": recipe.opponents[0], "seat": settings.seat}
    return evaluate(recipe.env, agents, games=FINAL_DAVINCI_GAMES, options=options)


def curve_marks(recipe: Recipe) -> dict[str, float]:
    """The lines to draw beside a learning curve: the baselines and the best known play, on the curve's own games."""
    plain = settings_for(recipe.env, recipe.options)
    plain = settings_for(recipe.env, plain.arguments(plain.rule_fields))
    recipe = recipe.model_copy(update={"options": plain.arguments(plain.rule_fields)})
    names, opponents = {name: name for name in _baselines(plain)}, []
    if plain.game == "davinci":
        opponents = [load_agent(name, plain) for name in dict.fromkeys(recipe.opponents)]
    else:
        from cluegym.evaluation.codebreaker.regret import reference

        if best := reference(plain.rules):
            names["optimum" if best.proven else "best known"] = "best"
    return {label: validation_score(recipe, load_agent(name, plain), opponents) for label, name in names.items()}
