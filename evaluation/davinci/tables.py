"""A Davinci report as terminal tables."""

from collections.abc import Callable
from typing import Any

from cluegym.evaluation.display.tables import duration, percent, results_table, table, with_margin
from cluegym.evaluation.results import Report


def report_tables(report: Report) -> list[Any]:
    is_tournament = report.opponents is None
    unit = "matches" if report.rules["match"] else "games"
    columns: dict[str, Callable[[Any], str]] = {
        "agent": lambda each: each.label,
        "won": lambda each: percent(each.win_rate, each.win_rate_interval),
        "points": lambda each: with_margin(each.mean_points, each.mean_points_interval, 1),
        unit: lambda each: f"{each.games:,}",
        "per move": lambda each: duration(each.seconds_per_move),
    }
    if is_tournament:
        columns["rating"] = lambda each: with_margin(each.rating, each.rating_interval, 0)
    against = "tournament" if report.opponents is None else f"against {', '.join(report.opponents)}"
    parts: list[Any] = [f"{report.env}, {report.rules['players']} players{report.conditions}, {against}"]
    parts += ["", results_table(report, columns), ""]
    parts.append(f"Intervals are 95%, over {report[0].deals:,} deals.")
    if is_tournament:
        names = [result.agent for result in report]
        shares = [[result.head_to_head.get(name) for name in names] for result in report]
        cells = [["" if share is None else percent(share) for share in line] for line in shares]
        parts += ["", table(["wins against", *names], [[name, *line] for name, line in zip(names, cells, strict=True)])]
    return parts
