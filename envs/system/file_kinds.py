"""What a file holds, judged by its first bytes and never by its name."""

import codecs
import re
import zlib
from pathlib import Path

KINDS = {
    "json": "results",
    "csv": "a CSV table",
    "record": "game records",
    "plot": "a picture",
    "GIF": "a GIF",
    "strategy": "a strategy",
    "policy": "a policy",
    "hint": "a hint",
    "recipe": "a recipe",
    "zip": "a zip archive",
    "other": "something else",
}
"""Each kind of file, and what such a file holds."""

_HEAD_BYTES = 2**18
_SIGNATURES = {
    "plot": re.compile(rb"\x89PNG|\xff\xd8\xff|%PDF|RIFF....WEBP|(<\?xml.{,500})?<svg", re.DOTALL),
    "GIF": re.compile(rb"GIF8[79]a"),
    "zip": re.compile(rb"PK\x03\x04"),
    "policy": re.compile(rb'....\0\0\0\0\{"', re.DOTALL),  # safetensors: the length of a JSON header, then the header
}
# Our JSON files are told apart by the first of these keys that they have.
_KINDS_BY_KEY = {"results": "json", "moves": "record", "wins_by_rows": "strategy", "secrets_left": "hint"}
_TELLING_KEY = re.compile(rf'"({"|".join(_KINDS_BY_KEY)})"\s*:')
_RECIPE_LINE = re.compile(r"^env\s*:", re.MULTILINE)
_CSV_HEADER = re.compile(r'[\w"%.()-][\w "%.()-]*([,;][\w"%.()-][\w "%.()-]*)+\r?\n')


def kind_of(path: Path) -> str:
    """One of `KINDS`."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"\x1f\x8b"):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
        except zlib.error:
            return "other"
    for kind, signature in _SIGNATURES.items():
        if signature.match(head):
            return kind
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").lstrip()
    if text.startswith(("{", "[")):
        key = _TELLING_KEY.search(text)
        return _KINDS_BY_KEY[key[1]] if key else "other"
    if _RECIPE_LINE.search(text):
        return "recipe"
    return "csv" if _CSV_HEADER.match(text) else "other"
