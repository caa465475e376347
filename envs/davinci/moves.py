"""Reading a game's move log."""

from typing import Any

import numpy as np

from cluegym.envs.davinci.rules import (
    DASH,
    FIRST_GUESS,
    FIRST_REVEAL,
    NO_SLOT,
    STOP,
    UNSEEN,
    guess_of,
    tile_name,
)


def opening_size(players: int) -> int:
    return 3 if players == 4 else 4


def _entries(state: np.void, ledger: np.void, number: int) -> tuple[list[list[int]], list[list[int]]]:
    """The log of one game of an episode: the opening, and the rest."""
    entries = ledger["log"][number, : ledger["move_count"][number]].tolist()
    opening = int(state["players"]) * opening_size(state["players"]) * (2 if state["dashes"] else 1)
    return entries[:opening], entries[opening:]


def opening_of(state: np.void, ledger: np.void, number: int) -> tuple[list[list[str]], list[list[str]]]:
    """By seat, the opening tiles in the order of drawing, and the opening rows."""
    draws: list[list[str]] = [[] for _ in range(state["players"])]
    rows: list[list[str]] = [[] for _ in draws]
    for seat, action, tile, slot in _entries(state, ledger, number)[0]:
        if action < STOP:
            draws[seat].append(tile_name(tile))
        if slot != NO_SLOT:
            rows[seat].insert(slot, tile_name(tile))
    return draws, rows


def moves_of(state: np.void, ledger: np.void, number: int, viewer: int | None = None) -> list[dict[str, Any]]:
    """The moves after the opening, as a record lists them. A viewer sees only the color of another seat's draw."""
    moves: list[dict[str, Any]] = []
    for seat, action, tile, slot in _entries(state, ledger, number)[1]:
        if action < STOP:
            moves.append({"seat": seat, "draw": tile_name(tile if viewer in (None, seat) else UNSEEN + tile % 2)})
        elif action == STOP:
            moves.append({"seat": seat, "stop": True})
        elif action >= FIRST_GUESS:
            target, position, value = guess_of(action)
            guess = {"seat": seat, "target": (seat + 1 + target) % int(state["players"]), "position": position}
            moves.append(guess | {"value": "-" if value == DASH else value, "right": value == tile // 2})
        elif action >= FIRST_REVEAL:
            moves.append({"seat": seat, "reveal": action - FIRST_REVEAL})
        if slot != NO_SLOT:
            moves.append({"seat": seat, "place": slot})
    return moves
