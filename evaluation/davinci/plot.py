"""A Davinci report as a picture."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cluegym.evaluation.davinci.result import ExploitResult
from cluegym.evaluation.display.plots import draw_dots, shortened
from cluegym.evaluation.display.tables import percent
from cluegym.evaluation.results import Report


def plot_report(report: Report, figure: Figure) -> None:
    is_of_exploit = isinstance(report[0], ExploitResult)
    wins, *others = figure.subplots(1, 1 if is_of_exploit else 2, sharey=True, squeeze=False)[0]
    kind = "95% intervals" if not is_of_exploit else "exact" if report[0].exact else "a lower bound, 95% interval"
    against = "tournament" if report.opponents is None else f"against {shortened(', '.join(report.opponents))}"
    figure.suptitle(f"{report.env}, {report.rules['players']} players, {against} ({kind})")
    draw_dots(wins, report, "win_rate", [percent(result.win_rate) for result in report])
    wins.axvline(1 / report.rules["players"], color="black", linestyle=":", linewidth=1)
    wins.xaxis.set_major_formatter(PercentFormatter(1))
    wins.set_xlabel("won (dotted: an even share)")
    field, digits = ("rating", 0) if report.opponents is None else ("mean_points", 1)
    for other in others:
        draw_dots(other, report, field, [f"{getattr(result, field):.{digits}f}" for result in report])
        other.set_xlabel(field.replace("_", " "))
