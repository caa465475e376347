"""`cluegym evaluate` and `cluegym tournament`."""

from pathlib import Path
from typing import Annotated

import typer

from cluegym.cli.common import Env, JsonFile, Options, env_options, progress_bar, show, whole

Agents = Annotated[
    list[str],
    typer.Option("--agent", metavar="A", help="A built-in name, a run folder or saved model, or module:attribute."),
]
Seed = Annotated[int, typer.Option(parser=whole, metavar="N", help="Fixes the games and the agents' random choices.")]
Wrappers = Annotated[
    list[str] | None,
    typer.Option(
        "--wrapper",
        metavar="W",
        help="What a Stable-Baselines3 model was trained under: a saved VecNormalize, or module:attribute of a "
        "function that wraps an env. Repeat it to give each model its own.",
    ),
]
Sample = Annotated[
    bool | None,
    typer.Option("--sample/--no-sample", help="Draw a policy's moves from its probabilities, or play the likeliest."),
]
Transfer = Annotated[bool, typer.Option("--transfer", help="Let a policy play other rules than it learned.")]
CsvFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write one line of figures for each agent.")]
RecordFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write each game as a line of JSON.")]
PlotFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a picture: .png, .svg or .pdf.")]
Ray = Annotated[bool, typer.Option("--ray", help="Spread the games over a local Ray.")]
RayAddress = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Spread them over this Ray cluster instead.")]

EXPLAINED_POSITIONS = 5


def evaluate_command(
    env: Env,
    agent: Agents,
    games: Annotated[
        int | None, typer.Option(parser=whole, metavar="N", help="By default all secrets, or 2,000 of Davinci.")
    ] = None,
    seed: Seed = 0,
    option: Options = None,
    secrets: Annotated[str | None, typer.Option(metavar="train|test", help="Play only those secrets.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show where each agent gives away the most rows.")] = False,
    wrapper: Wrappers = None,
    sample: Sample = None,
    transfer: Transfer = False,
    json: JsonFile = None,
    csv: CsvFile = None,
    record: RecordFile = None,
    plot: PlotFile = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
) -> None:
    """Score agents side by side, on the same games."""
    from cluegym.evaluation import evaluate

    with progress_bar() as progress:
        report = evaluate(
            env,
            agent,
            games=games,
            seed=seed,
            options=env_options(option),
            secrets=secrets,
            explain=EXPLAINED_POSITIONS * explain,
            wrapper=wrapper or None,
            sample=sample,
            transfer=transfer,
            json=json,
            csv=csv,
            record=record,
            plot=plot,
            ray=ray_address or ray,
            progress=progress,
        )
    show(report)


def tournament_command(
    env: Env,
    agent: Agents,
    games: Annotated[
        int | None, typer.Option(parser=whole, metavar="N", help="At each table. By default 2,000.")
    ] = None,
    seed: Seed = 0,
    option: Options = None,
    wrapper: Wrappers = None,
    sample: Sample = None,
    transfer: Transfer = False,
    json: JsonFile = None,
    csv: CsvFile = None,
    record: RecordFile = None,
    plot: PlotFile = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
) -> None:
    """Play a Davinci round robin, and rate the agents."""
    from cluegym.evaluation import tournament

    with progress_bar() as progress:
        report = tournament(
            env,
            agent,
            games=games,
            seed=seed,
            options=env_options(option),
            wrapper=wrapper or None,
            sample=sample,
            transfer=transfer,
            json=json,
            csv=csv,
            record=record,
            plot=plot,
            ray=ray_address or ray,
            progress=progress,
        )
    show(report)
