"""A finished Code Breaker game as a record."""

from dataclasses import asdict
from typing import Any

from cluegym.envs.codebreaker.position import Position

FORMAT = 1


def record_of(position: Position, agent: str) -> dict[str, Any]:
    moves = [
        {"guess": guess, "exact": exact, "misplaced": misplaced}
        for guess, (exact, misplaced) in zip(position.guesses, position.clues, strict=True)
    ]
    return {
        "format": FORMAT,
        "game": "codebreaker",
        "rules": asdict(position.rules),
        "agent": agent,
        "secret": position.secret,
        "moves": moves,
        "won": position.won,
    }
