"""A Code Breaker report as a picture."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cluegym.evaluation.display.plots import draw_dots
from cluegym.evaluation.results import Report


def plot_report(report: Report, figure: Figure) -> None:
    means, spread = figure.subplots(1, 2)
    each = f", {report[0].games:,} games each" if len({result.games for result in report}) == 1 else ""
    figure.suptitle(report.env + report.conditions + each)
    draw_dots(means, report, "mean_rows", [f"{result.mean_rows:.3f}" for result in report])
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
