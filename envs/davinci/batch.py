"""A batch of Davinci games, each with one learner against its opponents."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cluegym.envs.batch import Batch, Step, refusal, reset_needed
from cluegym.envs.davinci.core.arrays import GAME, LEDGER
from cluegym.envs.davinci.core.kernels import FORFEIT, NO_ACTION
from cluegym.envs.davinci.display.position import Position
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.opponents import Opponents, mixtures_of
from cluegym.envs.davinci.seating import NOBODY, Seating
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.davinci.view import DavinciView, offer_first_move, show
from cluegym.envs.display.rendering import draw_position


class DavinciBatch(Batch):
    settings: DavinciSettings

    def __init__(self, settings: DavinciSettings, size: int, opponents: Opponents) -> None:
        """`opponents` is an `Agent` or a `Mixture` for all, or a list of them, leftwards from the learner."""
        super().__init__(settings, size, GAME.itemsize + LEDGER.itemsize)
        self.games = DavinciGames(settings, self.size)
        self.seats = np.zeros(self.size, np.int64)
        """The learner's seat in each game."""
        self._seating = Seating(settings, self.size)
        self._live = np.zeros(self.size, np.bool_)
        self._stuck = np.zeros(self.size, np.bool_)  # left in mid-turn by an opponent's failure
        self._paid = np.zeros(self.size)
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Replaces the opponents for the episodes dealt from now on. Those in progress keep theirs."""
        mixtures = mixtures_of(opponents, self.settings.players)
        for agent in (agent for mixture in mixtures for agent in mixture.agents):
            agent.check(self.settings.replace(**agent.encoding))  # before anything changes
        self._seating.dismiss_unseated()
        self._opponents = [(each, np.array([self._seating.enrol(agent) for agent in each.agents])) for each in mixtures]

    @property
    def streams(self) -> np.ndarray:
        return self.games.streams

    def start(self, games: np.ndarray, options: Mapping[str, Any] | None = None) -> None:
        self._deal(games, (options or {}).get("pool"))
        self._play(games, np.full(len(games), NO_ACTION))

    def _deal(self, games: np.ndarray, pool: object = None) -> None:
        self.games.start(games, pool)
        players, lots = self.settings.players, self.games.ledgers["lots"][games]
        seats = (lots[:, 0] * players).astype(np.int64)
        if self.settings.seat is not None:
            seats[:] = self.settings.seat
        numbers, lines = np.full((len(games), players), NOBODY), np.arange(len(games))
        for steps, (mixture, members) in enumerate(self._opponents, 1):
            numbers[lines, (seats + steps) % players] = members[mixture.draw(lots[:, steps])]
        self.games.seat(self._seating, games, numbers)
        self.seats[games] = self.games.ledgers["learner"][games] = seats
        self._live[games], self._stuck[games], self._paid[games] = True, False, 0

    def _play(self, games: np.ndarray, actions: np.ndarray) -> np.ndarray:
        try:
            return self.games.play_seated(self._seating, games, actions, "game {}".format)
        except BaseException:
            self._stuck[games] = True
            raise

    def step(self, actions: np.ndarray, restart: bool) -> Step:
        games, settings, finished = self.games.all_games, self.settings, ~self._live
        any_finished = np.count_nonzero(finished)
        if np.count_nonzero(self._stuck) or (any_finished and not restart):
            raise reset_needed()
        forfeited = self.games.refused(games, actions) & self._live
        if np.count_nonzero(forfeited):
            outside = (actions < 0) | (actions >= settings.action_count)
            for game in np.flatnonzero(forfeited & (outside | (settings.on_illegal == "raise"))):
                raise refusal(settings, int(actions[game]), int(game) if self.size > 1 else None)
            self.warn_of_forfeit()
            actions = np.where(forfeited, FORFEIT, actions)
        if any_finished:
            self._deal(np.flatnonzero(finished))
            actions = np.where(finished, NO_ACTION, actions)
        return self._report(self._play(games, actions), forfeited)

    def step_alone(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """`step` for a batch of one, in a single env's form. Most steps skip the work that endings and fouls need."""
        games, actions = self.games.all_games, np.array([action], np.int64)
        if self._stuck[0] or not self._live[0] or self.games.refused(games, actions)[0]:
            step = self.step(actions, restart=False)
        elif (ended := self._play(games, actions))[0] or self.settings.reward == "points":
            step = self._report(ended, np.zeros(1, np.bool_))
        else:
            observations, masks = self._show()
            return observations[0], 0.0, False, False, {"action_mask": masks[0]}
        info = {key: values[0].item() for key, (values, given) in step.infos.items() if given[0]}
        return (
            step.observations[0],
            step.rewards.item(),
            step.ended.item(),
            False,
            {"action_mask": step.masks[0]} | info,
        )

    def _show(self) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        return show(settings, self.games.states, self.seats, settings.layout.size, settings.action_count, 0)[:2]

    def _report(self, ended: np.ndarray, forfeited: np.ndarray) -> Step:
        (observations, masks), standings = self._show(), self.games.standings
        offer_first_move(masks, ended)
        earned = standings["points" if self.settings.reward == "points" else "win_reward"].astype(np.float64)
        rewards, self._paid, self._live = earned - self._paid, earned, ~ended
        infos = {
            "is_success": (standings["won"].copy(), ended),
            "points": (standings["points"].copy(), ended),
            "illegal_action": (forfeited, forfeited),
        }
        return Step(observations, masks, rewards, rewards.copy(), ended, infos)

    def view(self, games: np.ndarray) -> DavinciView:
        return self.games.view(games, seats=self.seats[games])

    def position(self, game: int, reveal: bool = False) -> Position:
        """One game as plain values: as the learner knows it, or with `reveal` every tile."""
        return self.games.position(game, None if reveal else int(self.seats[game]))

    def draw(self, game: int, mode: str, reveal: bool = False) -> str | np.ndarray:
        return draw_position(self.settings.game, self.position(game, reveal), mode)
