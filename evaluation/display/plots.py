"""Reports and learning curves as pictures."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from cluegym.envs.display.words import printable
from cluegym.envs.system.files import write_atomically
from cluegym.evaluation.display.tables import label, percent
from cluegym.evaluation.results import CodeBreakerResult, Report

STYLE: Any = {
    "text.parse_math": False,  # names are text, even with dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def save_figure(figure: Figure, path: str | Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower(), dpi=110)
    write_atomically(path, picture.getvalue())


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 44 else f"{name[:16]}…{name[-27:]}"


def plot_report(report: Report, path: str | Path) -> None:
    with rc_context(STYLE):
        figure = Figure((10, max(3.6, 1.4 + 0.4 * len(report))))
        (_plot_rows if isinstance(report[0], CodeBreakerResult) else _plot_wins)(report, figure)
        save_figure(figure, path)


def _dots(axes: Any, report: Report, field: str, texts: Sequence[str]) -> None:
    """One line for each agent: a field's value, with its interval if it has one."""
    for line, (result, text) in enumerate(zip(report, texts, strict=True)):
        value, interval = getattr(result, field), getattr(result, f"{field}_interval")
        if interval:
            axes.plot(interval, [line, line], color=f"C{line % 10}", linewidth=2)
        axes.plot(value, line, "o", color=f"C{line % 10}")
        axes.annotate(text, (value, line), (0, 6), textcoords="offset points", ha="center", fontsize=9)
    axes.set_yticks(range(len(report)), [_short(label(result)) for result in report])
    axes.set_ylim(len(report) - 0.5, -0.7)
    axes.margins(x=0.12)
    axes.grid(axis="x")


def _plot_rows(report: Report, figure: Figure) -> None:
    means, spread = figure.subplots(1, 2)
    figure.suptitle(f"{report.env}, {report[0].games:,} games each")
    _dots(means, report, "mean_rows", [f"{result.mean_rows:.3f}" for result in report])
    means.set_xlabel("mean rows")
    if best := report.reference:
        means.axvline(best["mean_rows"], color="black", linestyle=":", linewidth=1)
        means.set_xlabel(f"mean rows (dotted: {'the optimum' if best['proven'] else 'the best known'})")
    most = max((rows for result in report for rows in result.wins_by_rows), default=0)
    width = 0.8 / len(report)
    for line, result in enumerate(report):
        counts = [result.wins_by_rows.get(rows, 0) for rows in range(1, most + 1)] + [result.losses]
        places = np.arange(most + 1) + (line + 0.5) * width - 0.4
        spread.bar(places, np.array(counts) / result.games, width, color=f"C{line % 10}")
    ticks = [*range(0, most, -(-most // 12) or 1), most]
    spread.set_xticks(ticks, [*(str(tick + 1) for tick in ticks[:-1]), "lost"])
    spread.yaxis.set_major_formatter(PercentFormatter(1, 0))
    spread.set(xlabel="rows", ylabel="share of games")
    spread.grid(axis="y")


def _plot_wins(report: Report, figure: Figure) -> None:
    wins, other = figure.subplots(1, 2, sharey=True)
    against = "tournament" if report.opponents is None else f"against {_short(', '.join(report.opponents))}"
    figure.suptitle(f"{report.env}, {report.rules['players']} players, {against} (95% intervals)")
    _dots(wins, report, "win_rate", [percent(result.win_rate) for result in report])
    wins.axvline(1 / report.rules["players"], color="black", linestyle=":", linewidth=1)
    wins.xaxis.set_major_formatter(PercentFormatter(1))
    wins.set_xlabel("won (dotted: an even share)")
    field, digits = ("rating", 0) if report.opponents is None else ("mean_points", 1)
    _dots(other, report, field, [f"{getattr(result, field):.{digits}f}" for result in report])
    other.set_xlabel(field.replace("_", " "))


def draw_curves(
    axes: Any, curves: Mapping[str, Sequence[np.ndarray]], marks: Mapping[str, float], measure: str
) -> None:
    """Learning curves, and a dotted line for each of `marks`.

    A curve is its steps and scores, and then, for a band, the band's low and high edges.
    """
    for number, (name, (steps, scores, *band)) in enumerate(curves.items()):
        axes.plot(steps, scores, ".-", color=f"C{number % 10}", label=" " + _short(name))
        if band:
            axes.fill_between(steps, *band, color=f"C{number % 10}", alpha=0.2, linewidth=0)
    # The first scores are far off, so the scale fits the later ones and the marks.
    later = [score for _, scores, *_ in curves.values() for score in scores[len(scores) // 5 :]]
    low, high = min([*later, *marks.values()]), max([*later, *marks.values()])
    margin = 0.15 * (high - low) or 0.05
    axes.set_ylim(low - margin, high + margin)
    text_height = -np.inf
    for score in sorted(set(marks.values())):
        name = " = ".join(name for name in marks if marks[name] == score)
        axes.axhline(score, color="0.35", linestyle=":", linewidth=1)
        text_height = max(score, text_height + 0.45 * margin)
        axes.text(1.01, text_height, _short(name), transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    if measure.startswith("win rate"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="steps", ylabel=printable(measure))
    axes.set_xlim(left=0)
    if len(curves) > 1:
        axes.legend(fontsize=9)


def plot_curves(
    title: str, curves: Mapping[str, Sequence[np.ndarray]], marks: Mapping[str, float], measure: str, path: str | Path
) -> None:
    with rc_context(STYLE):
        figure = Figure((7.5, 4.2))
        axes = figure.subplots()
        axes.set_title(printable(title))
        draw_curves(axes, curves, marks, measure)
        save_figure(figure, path)
