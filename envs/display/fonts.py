"""A font for each letter. Pillow's own has little beyond ASCII, so other letters are sought in the system's fonts."""

import itertools
import subprocess
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from PIL import ImageFont

_USUAL_FILES = (
    *("arial.ttf", "malgun.ttf", "msyh.ttc", "msgothic.ttc"),  # Windows
    *("Arial Unicode.ttf", "AppleSDGothicNeo.ttc", "Hiragino Sans GB.ttc"),  # macOS
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc"),
)
"""For systems without fontconfig. Pillow looks these names up in the system's font folders."""
_IN_NO_FONT = "\U0010ffff"


def runs_of(text: str) -> list[tuple[str | None, str]]:
    """The text in runs, each with the file of its font, or None for Pillow's own.

    A letter that no font has is spelled by its number, as in <D55C>, so that two names stay apart.
    """
    letters = itertools.groupby(map(_drawable, unicodedata.normalize("NFC", text)), key=lambda each: each[0])
    return [(file, "".join(letter for _, letter in run)) for file, run in letters]


@lru_cache(maxsize=64)
def font_at(file: str | None, size: int) -> Any:
    return ImageFont.load_default(size) if file is None else ImageFont.truetype(file, size)


@lru_cache(maxsize=4096)
def _drawable(letter: str) -> tuple[str | None, str]:
    if " " <= letter <= "~":
        return None, letter
    for file in _font_files(letter) if letter.isprintable() else ():
        with suppress(OSError):  # the file is missing, or has no outlines to scale
            font = font_at(file, 24)
            if bytes(font.getmask(letter)) != bytes(font.getmask(_IN_NO_FONT)):
                return file, letter
    return None, f"<{ord(letter):04X}>"


def _font_files(letter: str) -> Iterator[str]:
    with suppress(OSError, subprocess.SubprocessError):
        asking = ["fc-match", "--format=%{file}", f"sans-serif:charset={ord(letter):x}"]
        yield subprocess.run(asking, capture_output=True, text=True, timeout=10, check=True).stdout
    yield from _USUAL_FILES
