"""A Davinci report as terminal tables."""

from typing import Any

from cluegym.evaluation.display.tables import duration, percent, table, with_margin
from cluegym.evaluation.results import Report


def report_tables(report: Report) -> list[Any]:
    is_tournament = report.opponents is None
    unit = "matches" if report.rules["match"] else "games"
    header = ["agent", "won", "points", unit, "per move"] + ["rating"] * is_tournament
    rows = [
        [
            result.label,
            percent(result.win_rate, result.win_rate_interval),
            with_margin(result.mean_points, result.mean_points_interval, 1),
            f"{result.games:,}",
            duration(result.seconds_per_move),
            *([with_margin(result.rating, result.rating_interval, 0)] if is_tournament else []),
        ]
        for result in report
    ]
    against = "tournament" if report.opponents is None else f"against {', '.join(report.opponents)}"
    parts: list[Any] = [f"{report.env}, {report.rules['players']} players, {against}", "", table(header, rows), ""]
    parts.append(f"Intervals are 95%, over {report[0].deals:,} deals.")
    if is_tournament:
        names = [result.agent for result in report]
        shares = [[result.head_to_head.get(name) for name in names] for result in report]
        cells = [["" if share is None else percent(share) for share in line] for line in shares]
        parts += ["", table(["wins against", *names], [[name, *line] for name, line in zip(names, cells, strict=True)])]
    return parts
