"""The errors that a user's mistake raises, and the checks that word them alike everywhere."""

import difflib
import numbers
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in what the user gave. The command line prints it without a traceback."""


class IllegalActionError(InputError):
    """A masked action, under `on_illegal="raise"`."""


class AgentError(InputError):
    """An agent crashed, or chose something that is not an allowed action."""


class IllegalActionWarning(UserWarning):
    """A masked action forfeited a game, under `on_illegal="forfeit"`."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest of them suggested."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    suggestion = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{suggestion} Choose from: {', '.join(names.values())}.")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int, if it is a whole number within the bounds."""
    is_whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and not isinstance(value, bool):
        number: int = int(value)  # type: ignore[call-overload]
        if number >= least and (most is None or number <= most):
            return number
    bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
