"""Reads a row and its clue as people type them: "re ye bl = 1 1", "Red, _, blue = 0,2"."""

import re
import unicodedata
from typing import Any

from cluegym.envs.codebreaker.rules import COLOR_NAMES, Rules
from cluegym.envs.errors import InputError, unknown, whole_number

_WORD = re.compile(r"[^\s,;]+")
_CLUE = re.compile(r"[\s,]*(\d{1,9})[\s,/]+(\d{1,9})[\s,;.]*", re.ASCII)

Move = tuple[list[int], tuple[int, int]]
"""A row, in which a blank is the number `colors`, and its exact and misplaced counts."""


def read_move(rules: Rules, move: Any) -> Move:
    """`move` is text, or `(row, exact, misplaced)` with color numbers and None for a blank."""
    if isinstance(move, str):
        row, exact, misplaced = _read_text(rules, move)
    else:
        try:
            pegs, exact, misplaced = move
            row = [_read_peg(rules, peg) for peg in pegs]
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError("Give text, or (row, exact, misplaced).") from None
    if len(row) != rules.pegs:
        raise InputError(f"A row has {rules.pegs} slots, not {len(row)}. Type _ for a blank.")
    placed = sum(color < rules.colors for color in row)
    if not placed:
        raise InputError("A row needs at least one peg.")
    exact, misplaced = whole_number("exact", exact, 0), whole_number("misplaced", misplaced, 0)
    if exact + misplaced > placed:
        raise InputError(f"{exact} exact and {misplaced} misplaced are more than the pegs in the row, {placed}.")
    if (exact, misplaced) == (rules.pegs - 1, 1):
        raise InputError(f"With {exact} of {rules.pegs} exact, no slot is left for a misplaced peg to belong in.")
    return row, (exact, misplaced)


def _read_text(rules: Rules, text: str) -> tuple[list[int], int, int]:
    pegs, _, clue = unicodedata.normalize("NFKC", text).lstrip("\ufeff").partition("=")
    if not (counts := _CLUE.fullmatch(clue)):
        example = rules.row_text(rules.secrets[0]).lower()
        raise InputError(f'Type the colors, "=", and the exact and misplaced counts, in quotes: "{example} = 1 0".')
    return [_read_peg(rules, word) for word in _WORD.findall(pegs)], int(counts[1]), int(counts[2])


def _read_peg(rules: Rules, peg: Any) -> int:
    if not isinstance(peg, str):
        return rules.colors if peg is None else whole_number("A color", peg, 0, rules.colors - 1)
    word = peg.casefold()
    if word in ("_", "__", "blank"):
        return rules.colors
    for color, name in enumerate(COLOR_NAMES):
        if word in (name, name[:2]):
            if color >= rules.colors:
                raise InputError(f"This level has no {name}. Choose from: {', '.join(COLOR_NAMES[: rules.colors])}, _.")
            return color
    raise unknown("color", peg, [*COLOR_NAMES[: rules.colors], "_"])
