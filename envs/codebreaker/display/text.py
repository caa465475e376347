"""A Code Breaker board as text."""

from cluegym.envs.codebreaker.display.position import Position


def board_text(position: Position) -> str:
    rules = position.rules
    lines = [
        f"{number:>3}  {rules.row_text(guess)}   {exact} exact, {misplaced} misplaced"
        for number, (guess, (exact, misplaced)) in enumerate(zip(position.guesses, position.clues, strict=True), 1)
    ]
    played = len(lines)
    if position.won:
        lines.append(f"Won on row {played} of {rules.rows}.")
    elif position.over:
        lines.append("Forfeited." if position.forfeited else "Lost.")
    else:
        slots = [rules.peg_text(color) for color in position.row] + [".."] * (rules.pegs - len(position.row))
        lines += [f"{played + 1:>3}  {' '.join(slots)}", f"Row {played + 1} of {rules.rows}."]
    if position.secret is not None:
        lines.append(f"Secret: {rules.row_text(position.secret)}")
    return "\n".join(lines) + "\n"
