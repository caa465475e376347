"""A Code Breaker report as terminal tables."""

from typing import Any

from rich.table import Table

from cluegym.envs.codebreaker.rules import Rules
from cluegym.evaluation.codebreaker.result import CodeBreakerResult
from cluegym.evaluation.display.tables import duration, percent, table, with_margin
from cluegym.evaluation.results import Report

_SPREAD_COLUMNS = 10


def report_tables(report: Report) -> list[Any]:
    gaps = [each.regret if each.regret is not None else each.above_best_known for each in report]
    gap_name = "regret" if report[0].regret is not None else "above best known"
    header = ["agent", "mean rows", "total", "worst", "won", "per move"] + [gap_name] * (gaps[0] is not None)
    rows = [
        [
            result.label,
            with_margin(result.mean_rows, result.mean_rows_interval, 3),
            f"{result.total_rows:,}",
            str(result.worst_rows),
            percent(result.win_rate),
            duration(result.seconds_per_move),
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
