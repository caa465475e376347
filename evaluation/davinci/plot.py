"""A Davinci report as a picture."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cluegym.evaluation.display.plots import draw_dots, shortened
from cluegym.evaluation.display.tables import percent
from cluegym.evaluation.results import Report


def plot_report(report: Report, figure: Figure) -> None:
    wins, other = figure.subplots(1, 2, sharey=True)
    against = "tournament" if report.opponents is None else f"against {shortened(', '.join(report.opponents))}"
    figure.suptitle(f"{report.env}, {report.rules['players']} players, {against} (95% intervals)")
    draw_dots(wins, report, "win_rate", [percent(result.win_rate) for result in report])
    wins.axvline(1 / report.rules["players"], color="black", linestyle=":", linewidth=1)
    wins.xaxis.set_major_formatter(PercentFormatter(1))
    wins.set_xlabel("won (dotted: an even share)")
    field, digits = ("rating", 0) if report.opponents is None else ("mean_points", 1)
    draw_dots(other, report, field, [f"{getattr(result, field):.{digits}f}" for result in report])
    other.set_xlabel(field.replace("_", " "))
