"""Terminal tables and the figures in them. Every cell is `Text`, so a name is never read as markup."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from cluegym.envs.display.words import printable
from cluegym.evaluation.statistics import Interval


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


def percent(rate: float, interval: Interval | None = None) -> str:
    shown = f"{100 * rate:.1f}%"
    if 0 < rate < 1:  # a rate short of all or none is never rounded to it
        shown = {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(shown, shown)
    return shown + (f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else "")


def with_margin(value: float, interval: Interval | None, digits: int) -> str:
    return f"{value:.{digits}f}" + (f" ±{(interval[1] - interval[0]) / 2:.{digits}f}" if interval else "")


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def stacked(parts: Iterable[Any]) -> Group:
    """Tables and lines of text, one under the other."""
    return Group(*(Text(printable(part)) if isinstance(part, str) else part for part in parts))
