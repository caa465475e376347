"""A board in words: the player's information state as a string."""

import numpy as np

from cluegym.envs.codebreaker.rules import Rules


def past_text(rules: Rules, board: np.void) -> str:
    """A line for each row played, and one for the row in progress if it has begun."""
    played, placed = board["played"], board["placed"]
    *guesses, row = board["guesses"][: played + 1, : rules.pegs].tolist()
    lines = ["as seat 0"]
    for guess, (exact, misplaced) in zip(guesses, board["clues"][:played].tolist(), strict=True):
        lines.append(f"{rules.row_text(guess)}: {exact} exact, {misplaced} misplaced")
    if placed:
        lines.append(rules.row_text(row[:placed]))
    if board["forfeited"]:
        lines.append("forfeited")
    return "\n".join(lines)
