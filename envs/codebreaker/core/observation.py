"""The parts of the two observations, and how they are written."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import LISTED_SECRETS, Known, Lookups
from cluegym.envs.codebreaker.core.beliefs import filled_words, survivors_of, tally_matching, tally_survivors
from cluegym.envs.codebreaker.rules import WORD_BITS, Rules
from cluegym.envs.machinery.bits import lowest_bit, scratch
from cluegym.envs.machinery.compiled import Struct, inlined
from cluegym.envs.machinery.lanes import RUN, copy_items, divide_into
from cluegym.envs.machinery.wide import WIDE_BITS
from cluegym.envs.parts import Layout, Part

LOG_SCALE = 15.0
"""Logs of counts are divided by this, which keeps them under 1 for every size."""
_TALLY_ROOM = WORD_BITS + RUN


def layout_of(rules: Rules, observation: str) -> Layout:
    pegs, colors, rows, repeats = rules.pegs, rules.colors, rules.rows, rules.max_repeats
    belief = [
        Part("odds", (pegs, colors), "each slot's odds of each color, over the secrets still possible"),
        Part("color_odds", (colors, repeats), "the odds that a color is in the secret at least 1, 2... times"),
        Part("secrets_left", (2,), "for n secrets still possible: ln(n) / 15, and 1 / n"),
        Part(
            "secrets", (LISTED_SECRETS,), "once at most 32 are possible, each one's rank among all, over their number"
        ),
        Part("odds_given_row", (pegs, colors), "`odds` over those that begin with the row in progress, or zeros"),
        Part("next_slot_odds", (colors,), "the next slot's line of `odds_given_row`"),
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
def _summarize(setup: Struct, lookups: Lookups, board: Struct, sets: np.ndarray, summary: np.ndarray) -> None:
    """Only an observation needs the odds, so a clue does not work them out."""
    slots, counts = scratch(WORD_BITS, np.int32), scratch(WORD_BITS, np.int32)
    tally_survivors(setup, lookups, board, sets, slots, counts)
    divide_into(summary, setup.odds_at, slots, 0, setup.pegs * setup.colors, board.survivor_count)
    divide_into(summary, setup.color_odds_at, counts, 0, setup.colors * setup.max_repeats, board.survivor_count)
    summary[setup.secrets_left_at] = np.log(np.float32(board.survivor_count)) / np.float32(LOG_SCALE)
    summary[setup.secrets_left_at + 1] = np.float32(1) / np.float32(board.survivor_count)

    for index in range(LISTED_SECRETS):
        counts[index] = 0
    if board.survivor_count <= LISTED_SECRETS:
        survivors, listed = survivors_of(lookups, board, sets), np.uint64(0)
        for place in range(len(survivors)):
            words = filled_words(survivors[place])
            while words:
                bits = survivors[place].bits[np.uint64(lowest_bit(words))]
                while bits:
                    counts[listed] = survivors[place].index * WIDE_BITS + 64 * lowest_bit(words) + lowest_bit(bits) + 1
                    listed += np.uint64(1)
                    bits &= bits - np.uint64(1)
                words &= words - 1
    divide_into(summary, setup.secrets_at, counts, 0, LISTED_SECRETS, setup.secret_count)
    board.summarized = True


@inlined
def _clear(out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = 0


@inlined
def _write_belief(
    setup: Struct, lookups: Lookups, board: Struct, sets: np.ndarray, summary: np.ndarray, out: np.ndarray
) -> None:
    """The parts are written in order, since each may spill into the next."""
    if not board.summarized:
        _summarize(setup, lookups, board, sets, summary)
    copy_items(out, 0, summary, 0, setup.odds_given_row_at)
    cells, next_slot = setup.pegs * setup.colors, board.placed * setup.colors
    if board.matching_count == board.survivor_count:
        copy_items(out, setup.odds_given_row_at, summary, setup.odds_at, cells)
        if setup.colors > 1:
            copy_items(out, setup.next_slot_odds_at, summary, setup.odds_at + next_slot, setup.colors)
        else:  # with one color, the observation can end before a whole run does
            out[setup.next_slot_odds_at] = 1
    elif board.matching_count:
        slots = scratch(_TALLY_ROOM, np.int32)
        tally_matching(setup, lookups, board, sets, slots)
        divide_into(out, setup.odds_given_row_at, slots, 0, cells, board.matching_count)
        divide_into(out, setup.next_slot_odds_at, slots, next_slot, setup.colors, board.matching_count)
    _clear(out[setup.secrets_given_row_at if board.matching_count else setup.odds_given_row_at :])
    if board.matching_count:
        out[np.uint64(setup.secrets_given_row_at)] = np.float32(board.matching_count) / np.float32(board.survivor_count)
        out[np.uint64(setup.secrets_given_row_at + 1)] = np.float32(1) / np.float32(board.matching_count)


@inlined
def _write_history(setup: Struct, board: Struct, out: np.ndarray) -> None:
    for row in range(board.played):
        for slot in range(setup.pegs):
            out[setup.guesses_at + (row * setup.pegs + slot) * (setup.colors + 1) + board.guesses[row, slot]] = 1
        out[setup.exact_at + row * (setup.pegs + 1) + board.clues[row, 0]] = 1
        out[setup.misplaced_at + row * (setup.pegs + 1) + board.clues[row, 1]] = 1


@inlined
def write_observation(known: Known, game: int, out: np.ndarray) -> None:
    """It is given what is known and not the secret, so it cannot leak."""
    setup, board = known.setup[0], known.boards[game]
    if setup.history:
        _clear(out)
        _write_history(setup, board, out)
    else:
        _write_belief(setup, known.lookups, board, known.sets[game], known.summaries[game], out)
    row = board.guesses[np.uint64(board.played)]
    for slot in range(setup.pegs - 1):  # as many turns for every game, which the processor predicts
        out[np.uint64(setup.row_at + slot * (setup.colors + 1) + row[slot])] = slot < board.placed
    out[np.uint64(setup.slot_at + board.placed)] = 1
    out[np.uint64(setup.rows_left_at)] = np.float32(setup.rows - board.played) / np.float32(setup.rows)
