"""The engine over a batch: the compiled functions that Python calls. They are few, since each takes long to compile."""

import numpy as np

from cluegym.envs.davinci.core.arrays import ASKED, GAME
from cluegym.envs.davinci.core.baselines import baseline_action
from cluegym.envs.davinci.core.beliefs import survey, weigh, write_odds
from cluegym.envs.davinci.core.counting import WORK
from cluegym.envs.davinci.core.engine import is_guessing, is_legal, plain_actions
from cluegym.envs.davinci.core.episode import forfeit, is_live, make_move, start_episode
from cluegym.envs.davinci.core.knowledge import wipe
from cluegym.envs.davinci.core.observation import write_mask, write_position
from cluegym.envs.davinci.rules import NO_SEAT, OPENING_PLACE, OVER, PLACE
from cluegym.envs.machinery.bits import lowest_bit, scratch
from cluegym.envs.machinery.compiled import inlined, kernel

NO_ACTION, FORFEIT = -1, -2


@inlined
def fraction_of(noise: np.uint64) -> float:
    """As `View.fractions`."""
    return float(np.int64(noise >> np.uint64(11))) * 2.0**-53


@kernel
def start_games(states: np.ndarray, ledgers: np.ndarray, games: np.ndarray, first: int, start: int, stop: int) -> None:
    for index in range(start, stop):
        start_episode(states[games[index]], ledgers[games[index]], first)


@kernel
def find_illegal(
    states: np.ndarray, games: np.ndarray, actions: np.ndarray, illegal: np.ndarray, start: int, stop: int
) -> int:
    """Marks the actions that break the rules, and counts them."""
    count = 0
    for index in range(start, stop):
        illegal[index] = not is_legal(states[games[index]], actions[index])
        count += illegal[index]
    return count


@kernel
def play_games(
    states: np.ndarray,
    ledgers: np.ndarray,
    standings: np.ndarray,
    games: np.ndarray,
    actions: np.ndarray,
    go_on: bool,
    movers: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Plays a legal action, `NO_ACTION` or `FORFEIT` in each game, and with `go_on` all the forced placements and
    baselines' moves that follow. `movers` gets each game's seat to move, or -1 once its episode is over."""
    work = scratch(1, WORK)[0]
    for index in range(start, stop):
        game, ledger, action = states[games[index]], ledgers[games[index]], actions[index]
        if action == FORFEIT:
            forfeit(game)
        while is_live(game, ledger):
            if action != NO_ACTION:
                make_move(game, ledger, action)
                action = NO_ACTION
            elif not go_on:
                break
            elif ledger.baselines[game.mover] != ASKED:
                baseline = np.int64(ledger.baselines[game.mover])
                action = baseline_action(game, work, baseline, fraction_of(ledger.noise))  # type: ignore[arg-type]
            else:
                slots = plain_actions(game) if game.phase == PLACE or game.phase == OPENING_PLACE else 0
                if slots == 0 or slots & slots - 1:
                    break
                action = lowest_bit(slots)
        movers[index] = game.mover if is_live(game, ledger) else -1
        if ledger.learner != NO_SEAT:
            standing, seat = standings[games[index]], ledger.learner
            standing.win_reward, standing.won = game.win_rewards[seat], game.winners >> seat & 1 == 1
            standing.points = game.points[seat] + game.earlier_points[seat]


@kernel
def choose_baselines(
    states: np.ndarray, baseline: int, noise: np.ndarray, actions: np.ndarray, start: int, stop: int
) -> None:
    work = scratch(1, WORK)[0]
    for index in range(start, stop):
        if states[index].phase != OVER:
            actions[index] = baseline_action(states[index], work, baseline, fraction_of(noise[index]))


@kernel
def wipe_games(states: np.ndarray, viewers: np.ndarray) -> None:
    for index in range(len(states)):
        wipe(states[index], viewers[index])


@kernel
def show_games(
    setups: np.ndarray,
    states: np.ndarray,
    viewers: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    beliefs: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Writes each viewer's observation, mask and flat belief, leaving out those whose array has no columns."""
    setup, work, copies = setups[0], scratch(1, WORK)[0], scratch(1, GAME)
    observes_odds = observations.shape[1] > 0 and not setup.history
    for index in range(start, stop):
        copies[0] = states[index]
        game, viewer = copies[0], viewers[index]
        observation, mask, belief = observations[index], masks[index], beliefs[index]
        wipe(game, viewer)
        for place in range(len(observation)):
            observation[place] = 0.0
        for place in range(len(mask)):
            mask[place] = 0
        has_doubts = survey(game, viewer, work)
        if observes_odds or len(belief) or (setup.consistent and is_guessing(game)):
            weigh(game, viewer, work, False)
        if len(belief):
            write_odds(work, belief, 0)
        if len(mask) and viewer == game.mover:
            write_mask(game, work, setup.consistent, mask)
        if len(observation):
            write_position(setup, game, viewer, observation)
        if observes_odds:
            write_odds(work, observation, setup.belief_at)
            if has_doubts:
                weigh(game, viewer, work, True)
            write_odds(work, observation, setup.belief_if_honest_at)
