"""Reads YAML as people write it, in files and in `key=value` arguments. It builds plain data and runs no code."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from cluegym.envs.errors import InputError
from cluegym.envs.system.files import decode_text

MAX_FILE_BYTES = 2**20

_WHOLE = re.compile(r"[-+]?(\d+(_\d+)*|[1-9]\d{0,2}(,\d{3})+)")
_DECIMAL = re.compile(r"[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?")
_WORDS = {"": None, "~": None, "null": None, "none": None}
_WORDS_OF_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def plain_value(text: str) -> Any:
    """A number, truth value or nothing where the text reads as one. YAML 1.1 would take 3e-4 for text, 010 for 8."""
    text = text.strip()
    try:
        if _WHOLE.fullmatch(text):
            return int(text.replace(",", ""))
        if _DECIMAL.fullmatch(text):
            return float(text)
    except ValueError:
        return text
    return (_WORDS | _WORDS_OF_TRUTH).get(text.lower(), text)


def normal_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def _build(node: yaml.Node, seen: set[int]) -> Any:
    where = f"line {node.start_mark.line + 1}"
    if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
        raise InputError(f"{where} has the tag {node.tag}, but only plain values are allowed.")
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else plain_value(node.value)
    if id(node) in seen:  # nested aliases can stand for billions of values
        raise InputError(f"the list or mapping on {where} is used again by an alias. Write it out instead.")
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_build(item, seen) for item in node.value]
    mapping = {}
    for key_node, value_node in node.value:
        key = normal_key(_build(key_node, seen))
        if key in mapping:
            raise InputError(f"line {key_node.start_mark.line + 1} sets {key} a second time.")
        mapping[key] = _build(value_node, seen)
    return mapping


def parse_yaml(text: str, source: str) -> Any:
    lines = (line.replace("\xa0", " ").expandtabs(2) for line in text.splitlines())
    try:
        node = yaml.compose("\n".join(lines), yaml.BaseLoader)
        return None if node is None else _build(node, set())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise InputError(
            f"{source} is not valid YAML at line {mark.line + 1 if mark else 1}: {error.problem}."
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {str(error).splitlines()[0]}.") from error
    except InputError as error:
        raise InputError(f"In {source}, {error}") from error


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is past a recipe's limit of {MAX_FILE_BYTES // 2**20} MB.")
    return parse_yaml(decode_text(content), str(path))


def parse_assignments(assignments: Iterable[str] | None, flag: str) -> dict[str, Any]:
    """Arguments of the form key=value. Values with commas between them, or in brackets, are a list."""
    values: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes key=value, not {assignment!r}.")
        if text.startswith(("[", "{", "'", '"')):
            value = parse_yaml(text, f"{flag} {key}")
        elif "," in text and not _WHOLE.fullmatch(text):
            value = [plain_value(item) for item in text.split(",")]
        else:
            value = plain_value(text)
        if values.setdefault(normal_key(key), value) != value:
            raise InputError(f"{flag} sets {key} twice, to different values.")
    return values
