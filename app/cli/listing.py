"""`cluegym list`."""

from cluegym.cli.common import show


def list_command() -> None:
    """Show the envs, agents and recipes."""
    from cluegym.agents import built_in_names
    from cluegym.configs import recipe_files
    from cluegym.envs.catalog import ENVS, GAMES, settings_for
    from cluegym.evaluation.display.tables import table

    envs = []
    for env_id, entry in ENVS.items():
        settings = settings_for(env_id)
        rules = " ".join(f"{name}={value}" for name, value in settings.arguments(settings.rule_fields).items())
        envs.append([env_id, entry.short_name, rules])
    envs.append(["Text-v0", "", "game=any of the above, as text for a language model"])
    agents = [[game.class_prefix, ", ".join(built_in_names(name))] for name, game in GAMES.items()]
    recipes = [[name, path.read_text("utf-8").splitlines()[0].lstrip("# ")] for name, path in recipe_files().items()]
    show(table(["env", "for short", "rules"], envs, 3), "", table(["game", "agents"], agents, 2), "")
    show(table(["recipe", ""], recipes, 2))
