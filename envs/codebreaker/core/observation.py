"""Writing the two observations, whose parts layout.py declares."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known, Lookups
from cluegym.envs.codebreaker.core.beliefs import survivors_of, tally_matching, tally_survivors
from cluegym.envs.codebreaker.core.layout import LISTED_SECRETS
from cluegym.envs.codebreaker.rules import WORD_BITS
from cluegym.envs.machinery.bits import line, lowest_bit, part, scratch
from cluegym.envs.machinery.compiled import Struct, inlined
from cluegym.envs.machinery.lanes import copy_items, divide_into
from cluegym.envs.machinery.wide import WIDE_BITS, filled_words, load_wide

LOG_SCALE = 15.0
"""Logs of counts are divided by this, which keeps them under 1 for every size."""


@inlined
def _summarize(setup: Struct, lookups: Lookups, board: Struct, sets: np.ndarray, summary: np.ndarray) -> None:
    """Only an observation needs the odds, so a clue does not work them out."""
    slots, counts = scratch(WORD_BITS, np.int32), scratch(WORD_BITS, np.int32)
    tally_survivors(setup, lookups, board, sets, slots, counts)
    places, secrets_left = setup.places, part(summary, setup.places.secrets_left)
    divide_into(part(summary, places.odds), slots, 0, board.survivor_count)
    divide_into(part(summary, places.color_odds), counts, 0, board.survivor_count)
    secrets_left[0] = np.log(np.float32(board.survivor_count)) / np.float32(LOG_SCALE)
    secrets_left[1] = np.float32(1) / np.float32(board.survivor_count)

    for index in range(LISTED_SECRETS):
        counts[index] = 0
    if board.survivor_count <= LISTED_SECRETS:
        survivors, listed = survivors_of(lookups, board, sets), np.uint64(0)
        for place in range(len(survivors)):
            words = filled_words(load_wide(survivors[place].bits))
            while words:
                bits = survivors[place].bits[np.uint64(lowest_bit(words))]
                while bits:
                    counts[listed] = survivors[place].index * WIDE_BITS + 64 * lowest_bit(words) + lowest_bit(bits) + 1
                    listed += np.uint64(1)
                    bits &= bits - np.uint64(1)
                words &= words - 1
    divide_into(part(summary, places.secrets), counts, 0, setup.secret_count)
    board.summarized = True


@inlined
def _clear(out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = 0


@inlined
def _write_belief(
    setup: Struct, lookups: Lookups, board: Struct, sets: np.ndarray, summary: np.ndarray, out: np.ndarray
) -> None:
    if not board.summarized:
        _summarize(setup, lookups, board, sets, summary)
    slots = scratch(WORD_BITS, np.int32)
    if 0 < board.matching_count < board.survivor_count:  # early: waiting to read its counts back costs 2% at medium
        tally_matching(setup, lookups, board, sets, slots)
    copy_items(line(out, 0, setup.summary_size), summary, 0)
    _clear(out[setup.summary_size :])
    if board.matching_count == 0:
        return
    places, next_slot = setup.places, board.placed * setup.colors
    if board.matching_count == board.survivor_count:
        odds = part(summary, places.odds)
        copy_items(part(out, places.odds_given_row), odds, 0)
        copy_items(part(out, places.next_slot_odds), odds, next_slot)
    else:
        divide_into(part(out, places.odds_given_row), slots, 0, board.matching_count)
        divide_into(part(out, places.next_slot_odds), slots, next_slot, board.matching_count)
    secrets_given_row = part(out, places.secrets_given_row)
    secrets_given_row[0] = np.float32(board.matching_count) / np.float32(board.survivor_count)
    secrets_given_row[1] = np.float32(1) / np.float32(board.matching_count)


@inlined
def _write_history(setup: Struct, board: Struct, out: np.ndarray) -> None:
    _clear(out)
    for row in range(board.played):
        for slot in range(setup.pegs):
            part(out, setup.places.guesses)[row, slot, board.guesses[row, slot]] = 1
        part(out, setup.places.exact)[row, board.clues[row, 0]] = 1
        part(out, setup.places.misplaced)[row, board.clues[row, 1]] = 1


@inlined
def write_observation(known: Known, game: int, out: np.ndarray) -> None:
    """It is given what is known and not the secret, so it cannot leak."""
    setup, board = known.setup[0], known.boards[game]
    if setup.history:
        _write_history(setup, board, out)
    else:
        _write_belief(setup, known.lookups, board, known.sets[game], known.summaries[game], out)
    places, row = setup.places, board.guesses[np.uint64(board.played)]
    for slot in range(setup.pegs - 1):  # as many turns for every game, which the processor predicts
        part(out, places.row)[slot, np.uint64(row[slot])] = slot < board.placed
    part(out, places.slot)[np.uint64(board.placed)] = 1
    part(out, places.rows_left)[0] = np.float32(setup.rows - board.played) / np.float32(setup.rows)
