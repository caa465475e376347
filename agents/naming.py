"""Names for the several agents that a user gives at once."""

import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Any


def with_names(agents: Any) -> list[tuple[str | None, Any]]:
    """One agent, a list of them or a dict of them by name, each with the name that it was given, if any."""
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    is_list = isinstance(agents, Sequence) and not isinstance(agents, str)
    return [(None, agent) for agent in (agents if is_list else [agents])]


def unused_name(name: str, taken: Container[str]) -> str:
    """The name itself, or else the first of "name (2)", "name (3)" and so on that is free."""
    numbered = (f"{name} ({number})" if number > 1 else name for number in itertools.count(1))
    return next(each for each in numbered if each not in taken)
