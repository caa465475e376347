"""`cluegym solve`."""

from pathlib import Path
from typing import Annotated

import typer

from cluegym.cli.common import Env, JsonFile, Options, env_options, progress_bar, show, whole


def solve_command(
    env: Env,
    option: Options = None,
    guesses: Annotated[str, typer.Option(metavar="all|full|secrets", help="The rows to choose from.")] = "all",
    width: Annotated[
        int | None, typer.Option(parser=whole, metavar="N", help="Try only the N most promising rows in each position.")
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="Stop after this long; inf for never.")] = 60,
    json: JsonFile = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the strategy: .json or .json.gz.")] = None,
) -> None:
    """Find the best Code Breaker strategy, or the equilibrium of a small Davinci game. Ctrl-C gives the best so far.

    --guesses, --width and --save are for Code Breaker.
    """
    from cluegym.agents.solve import solve, solver_of

    with progress_bar() as update:
        solution = solve(
            env,
            options=env_options(option),
            guesses=guesses.strip().lower(),
            width=width,
            time_limit=time_limit,
            json=json,
            save=save,
            progress=lambda now: update(*now.bar()),
        )
    show(*solver_of(env).describe(solution))
