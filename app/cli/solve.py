"""`cluegym solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cluegym.cli.common import Env, JsonFile, Options, env_options, progress_bar, show, whole

if TYPE_CHECKING:
    from cluegym.agents.codebreaker.solution import Solution

_GUESSES = {"all": "all legal rows", "full": "full rows", "secrets": "rows that obey the repeat limit"}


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
    """Find the Code Breaker strategy with the fewest rows. Ctrl-C gives the best so far."""
    from cluegym.agents.codebreaker.solve import SolveProgress, solve

    with progress_bar() as update:

        def progress(now: SolveProgress) -> None:
            update(f"best {now.total_rows:,}, at least {now.lower_bound:,}; {now.stage}", now.done, now.parts)

        kind: Any = guesses.strip().lower()
        solution = solve(
            env,
            options=env_options(option),
            guesses=kind,
            width=width,
            time_limit=time_limit,
            json=json,
            save=save,
            progress=progress,
        )
    show(*_lines(solution))


def _lines(solution: "Solution") -> list[str]:
    rules = solution.rules
    among = "rows that could be the secret" if solution.mask == "consistent" else _GUESSES[solution.guesses]
    if solution.proven:
        verdict = f"Proven optimal over {among}."
    else:
        endings = {"time limit": "Stopped at the time limit", "interrupt": "Interrupted"}
        ending = endings.get(str(solution.stopped), f"Searched to width {solution.width}")
        verdict = f"{ending}. The best found; no strategy over {among} totals under {solution.lower_bound:,}."
    spread = [f"{wins:,} on row {rows}" for rows, wins in solution.wins_by_rows.items()]
    return [
        f"{rules.pegs} pegs, {rules.colors} colors, {rules.rows} rows, {rules.secret_count:,} secrets",
        f"Total rows: {solution.total_rows:,} (mean {solution.mean_rows:.4f}, worst {solution.worst_rows})",
        verdict,
        f"First row: {rules.row_text(solution.first_row)}",
        f"Won: {', '.join(spread)}." + (f" Lost: {solution.losses:,}." if solution.losses else ""),
    ]
