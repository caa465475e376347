"""The first rows that differ by more than a renaming of slots and colors."""

from dataclasses import dataclass

import numpy as np

from cluegym.agents.codebreaker.solver.space import Guesses, space_of
from cluegym.envs.codebreaker.rules import Rules, clue_number


@dataclass
class Opening:
    code: int
    board: np.ndarray
    """The row, with shape (1, pegs)."""
    groups: list[np.ndarray]
    """The secrets with each clue but the winning one, smallest group first."""
    bounds: list[int]
    """A proven lower bound on each group's total."""


def openings_of(rules: Rules, guesses: Guesses, possible_only: bool) -> list[Opening]:
    mixes = space_of(rules, guesses).mixes
    uses = mixes["uses"][:, : rules.colors]
    wanted = (np.diff(uses, axis=1) <= 0).all(axis=1)
    if possible_only:
        wanted &= (uses.sum(axis=1) == rules.pegs) & (uses[:, 0] <= rules.max_repeats)
    openings = []
    for code in mixes["lowest"][wanted].tolist():
        board = rules.row_of([code])
        clues = clue_number(*rules.clues(board, rules.secrets))  # type: ignore[arg-type]
        losing = [clue for clue in np.unique(clues) if clue != clue_number(rules.pegs, 0)]
        groups = sorted((np.flatnonzero(clues == clue).astype(np.uint32) for clue in losing), key=len)
        if all(len(group) < rules.secret_count for group in groups):
            openings.append(Opening(code, board, groups, [0] * len(groups)))
    return openings
