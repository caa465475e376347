"""Reports as terminal tables. Every cell is `Text`, so a name is never read as markup."""

import io
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from cluegym.envs.codebreaker.rules import Rules
from cluegym.envs.display.words import printable
from cluegym.evaluation.results import CodeBreakerResult, Report, Result
from cluegym.evaluation.statistics import Interval

_SPREAD_COLUMNS = 10


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> Table:
    """The first `left` columns are words, and the rest are numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(header):
        made.add_column(Text(printable(name)), justify="left" if column < left else "right", overflow="fold")
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return made


def as_text(renderable: Any) -> str:
    console = Console(file=io.StringIO(), width=200, force_jupyter=False, color_system=None)
    with console.capture() as captured:
        console.print(renderable)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def label(result: Result) -> str:
    """An agent's name, with its version and any help that it had."""
    version = f" v{result.version}" if result.version else ""
    return result.agent + version + (f" [{', '.join(result.assists)}]" if result.assists else "")


def percent(rate: float, interval: Interval | None = None) -> str:
    shown = f"{100 * rate:.1f}%"
    if 0 < rate < 1:  # a rate short of all or none is never rounded to it
        shown = {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(shown, shown)
    return shown + (f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else "")


def with_margin(value: float, interval: Interval | None, digits: int) -> str:
    return f"{value:.{digits}f}" + (f" ±{(interval[1] - interval[0]) / 2:.{digits}f}" if interval else "")


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def report_tables(report: Report) -> Group:
    parts = _codebreaker(report) if isinstance(report[0], CodeBreakerResult) else _davinci(report)
    return Group(*(Text(printable(part)) if isinstance(part, str) else part for part in parts))


def _codebreaker(report: Report) -> list[Any]:
    gaps = [each.regret if each.regret is not None else each.above_best_known for each in report]
    gap_name = "regret" if report[0].regret is not None else "above best known"
    header = ["agent", "mean rows", "total", "worst", "won", "per move"] + [gap_name] * (gaps[0] is not None)
    rows = [
        [
            label(result),
            with_margin(result.mean_rows, result.mean_rows_interval, 3),
            f"{result.total_rows:,}",
            str(result.worst_rows),
            percent(result.win_rate),
            _duration(result.seconds_per_move),
            *([] if gap is None else [f"{gap:.3f}"]),
        ]
        for result, gap in zip(report, gaps, strict=True)
    ]
    parts: list[Any] = [f"{report.env}: {report[0].games:,} games each", "", table(header, rows), ""]
    if report.reference:
        best = report.reference
        kind = "Optimum" if best["proven"] else f"Best known (the optimum is at least {best['lower_bound']:,})"
        parts.append(f"{kind}: {best['total_rows']:,} rows over all secrets, {best['mean_rows']:.3f} a game.")
    if not all(result.exact for result in report):
        parts.append("± is a 95% interval, for a random agent or sampled secrets.")
    if any(result.losses for result in report):
        parts.append(f"A lost game counts as {report.rules['rows'] + 1} rows.")
    parts += ["", _spread(report)]
    for result in report:
        if result.explanation:
            parts += ["", *_explanation(report, result)]
        elif any(other.explanation for other in report):
            parts += ["", f"{result.agent} plays at random, so it has no fixed positions to explain."]
    return parts


def _spread(report: Report) -> Table:
    most = min(max((rows for result in report for rows in result.wins_by_rows), default=0), _SPREAD_COLUMNS + 1)
    header = ["won in rows", *(str(rows) + "+" * (rows > _SPREAD_COLUMNS) for rows in range(1, most + 1)), "lost"]
    lines = []
    for result in report:
        counts = [0] * most + [result.losses]
        for rows, count in result.wins_by_rows.items():
            counts[min(rows, most) - 1] += count
        lines.append([result.agent, *(str(count or "") for count in counts)])
    return table(header, lines)


def _explanation(report: Report, result: CodeBreakerResult) -> list[Any]:
    assert result.explanation is not None
    found, rules = result.explanation, Rules(**report.rules)
    if not found["positions"]:
        verdict = (
            "plays every position optimally" if found["proven"] else "has no position that a narrowed search improves"
        )
        return [f"{result.agent} {verdict}."]
    rows = [
        [
            "; ".join(
                f"{rules.row_text(move['guess'])} = {move['exact']} {move['misplaced']}" for move in each["board"]
            )
            or "(empty)",
            rules.row_text(each["row"]),
            rules.row_text(each["best_row"]),
            f"{each['secrets_left']:,}",
            f"{each['cost']:,}",
        ]
        for each in found["positions"]
    ]
    amount = f"{'' if found['proven'] else 'at least '}{found['total_cost']:,}"
    header = ["board (row = exact misplaced)", "its row", "a best row" if found["proven"] else "a better row"]
    return [
        f"{result.agent} gives away {amount} rows over all secrets, in {found['position_count']:,} positions:",
        "",
        table([*header, "secrets left", "cost"], rows, 3),
    ]


def _davinci(report: Report) -> list[Any]:
    is_tournament = report.opponents is None
    unit = "matches" if report.rules["match"] else "games"
    header = ["agent", "won", "points", unit, "per move"] + ["rating"] * is_tournament
    rows = [
        [
            label(result),
            percent(result.win_rate, result.win_rate_interval),
            with_margin(result.mean_points, result.mean_points_interval, 1),
            f"{result.games:,}",
            _duration(result.seconds_per_move),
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
