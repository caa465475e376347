"""The parts of the two observations, and how they are written."""

import numpy as np

from cluegym.envs.bits import scratch
from cluegym.envs.codebreaker.beliefs import odds_given_row, update_odds
from cluegym.envs.codebreaker.rules import WORD_BITS, Rules
from cluegym.envs.codebreaker.state import Tables
from cluegym.envs.compiled import Record, inlined
from cluegym.envs.lanes import copy_items
from cluegym.envs.parts import Layout, Part

LOG_SCALE = 15.0
"""Logs of counts are divided by this, which keeps them under 1 for every size."""


def layout_of(rules: Rules, observation: str) -> Layout:
    pegs, colors, rows = rules.pegs, rules.colors, rules.rows
    belief = [
        Part("odds", (pegs, colors), "each slot's odds of each color, over the secrets still possible"),
        Part("odds_given_row", (pegs, colors), "the same over those that begin with the row in progress, or zeros"),
        Part("next_slot_odds", (colors,), "the next slot's line of `odds_given_row`"),
        Part(
            "color_odds", (colors, rules.max_repeats), "the odds that a color is in the secret at least 1, 2... times"
        ),
        Part("secrets_left", (2,), "for n secrets still possible: ln(n) / 15, and 1 / n"),
        Part("secrets_given_row", (2,), "for m of them that begin with the row in progress: m / n, and 1 / m or 0"),
    ]
    history = [
        Part("guesses", (rows, pegs, colors + 1), "the rows played, one-hot with blank last; zeros below them"),
        Part("exact", (rows, pegs + 1), "each played row's exact count, one-hot"),
        Part("misplaced", (rows, pegs + 1), "each played row's misplaced count, one-hot"),
    ]
    both = [
        Part("row", (pegs, colors + 1), "the row in progress, one-hot with blank last; zeros for slots to come"),
        Part("slot", (pegs,), "the next slot, one-hot"),
        Part("rows_left", (1,), "the rows left, this one included, as a share of all rows"),
    ]
    return Layout((belief if observation == "belief" else history) + both)


@inlined
def _write_belief(setup: Record, tables: Tables, board: Record, sets: np.ndarray, out: np.ndarray) -> None:
    cells, colors = setup.pegs * setup.colors, setup.colors
    update_odds(setup, tables, board, sets)
    copy_items(out, setup.odds_at, board.odds, 0, cells)
    copy_items(out, setup.color_odds_at, board.color_odds, 0, colors * setup.max_repeats)
    survivors, matching = np.float32(board.survivor_count), np.float32(board.matching_count)
    out[setup.secrets_left_at] = board.log_survivors / np.float32(LOG_SCALE)
    out[setup.secrets_left_at + 1] = np.float32(1) / survivors
    if board.matching_count:
        given = scratch(WORD_BITS, np.float32)
        if board.matching_count == board.survivor_count:
            copy_items(given, 0, board.odds, 0, WORD_BITS)
        else:
            odds_given_row(setup, tables, board, sets, given)
        copy_items(out, setup.odds_given_row_at, given, 0, cells)
        copy_items(out, setup.next_slot_odds_at, given, board.placed * colors, colors)
        out[setup.secrets_given_row_at] = matching / survivors
        out[setup.secrets_given_row_at + 1] = np.float32(1) / matching


@inlined
def _write_history(setup: Record, board: Record, out: np.ndarray) -> None:
    for row in range(board.played):
        for slot in range(setup.pegs):
            out[setup.guesses_at + (row * setup.pegs + slot) * (setup.colors + 1) + board.guesses[row, slot]] = 1
        out[setup.exact_at + row * (setup.pegs + 1) + board.clues[row, 0]] = 1
        out[setup.misplaced_at + row * (setup.pegs + 1) + board.clues[row, 1]] = 1


@inlined
def write_observation(setup: Record, tables: Tables, board: Record, sets: np.ndarray, out: np.ndarray) -> None:
    """It is given the board and not the secret, so it cannot leak."""
    for index in range(len(out)):
        out[index] = 0
    if setup.history:
        _write_history(setup, board, out)
    else:
        _write_belief(setup, tables, board, sets, out)
    for slot in range(board.placed):
        out[setup.row_at + slot * (setup.colors + 1) + board.guesses[board.played, slot]] = 1
    out[setup.slot_at + board.placed] = 1
    out[setup.rows_left_at] = np.float32(setup.rows - board.played) / np.float32(setup.rows)
