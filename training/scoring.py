"""How a run is scored: as it goes, always on the same games, and at its end beside the baselines."""

from cluegym.agents import load_agent
from cluegym.envs.agent import Agent
from cluegym.envs.catalog import settings_for
from cluegym.evaluation import Report, evaluate
from cluegym.evaluation.entrants import Entrant
from cluegym.evaluation.judge import Measure, judge_of
from cluegym.training.recipe import Recipe

VALIDATION_SEED = "validation"
"""No seed that a user can give, so a reported score is never from the games that picked the checkpoint."""


def measure_of(recipe: Recipe) -> Measure:
    return judge_of(settings_for(recipe.env).game).measure(recipe.opponents)


def is_better(recipe: Recipe, score: float, other: float) -> bool:
    """A tie goes to `score`, the later one."""
    return score <= other if measure_of(recipe).lower_is_better else score >= other


def validation_score(recipe: Recipe, agent: Agent, opponents: list[Agent]) -> float:
    """The game's own score, never the shaped reward."""
    settings = settings_for(recipe.env, recipe.options).replace(**agent.encoding)
    entrant = Entrant(agent.name, agent, settings)
    return judge_of(settings.game).quick_score(entrant, opponents, recipe.eval_games, VALIDATION_SEED)


def final_report(recipe: Recipe, agent: Agent) -> Report:
    """The agent beside the baselines. A game with opponents is played against the recipe's first."""
    settings = settings_for(recipe.env, recipe.options)
    judge = judge_of(settings.game)
    options = judge.scored_options(settings)
    if recipe.opponents:
        options["opponents"] = recipe.opponents[0]
    return evaluate(recipe.env, [agent, *judge.baselines(settings)], games=judge.run_games, options=options)


def curve_marks(recipe: Recipe) -> dict[str, float]:
    """The lines to draw beside a learning curve: the baselines and the best known play, on the curve's own games."""
    plain = settings_for(recipe.env, recipe.options)
    plain = settings_for(recipe.env, plain.arguments(plain.rule_fields))
    recipe, judge = recipe.model_copy(update={"options": plain.arguments(plain.rule_fields)}), judge_of(plain.game)
    names = {name: name for name in judge.baselines(plain)} | judge.best_play(plain)
    opponents = [load_agent(name, plain) for name in dict.fromkeys(recipe.opponents)]
    return {label: validation_score(recipe, load_agent(name, plain), opponents) for label, name in names.items()}
