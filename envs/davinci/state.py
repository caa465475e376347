"""A Davinci episode as a `State`. As in the PettingZoo env, every placement is asked for."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cluegym.envs.davinci.core.arrays import ASKED, GAME, LEDGER, LOG_ACTION
from cluegym.envs.davinci.core.past import EVENT, GAME_EVENTS
from cluegym.envs.davinci.core.whole import WHOLE, list_legal, play_whole, recall_whole
from cluegym.envs.davinci.display.past import past_text
from cluegym.envs.davinci.display.position import Position
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.record import records
from cluegym.envs.davinci.rules import FIRST_GUESS, MATCH_GAMES, NO_SEAT
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.davinci.view import DavinciView, observe
from cluegym.envs.machinery.direct import Direct
from cluegym.envs.state import REFUSED, TERMINAL, State, open_settings

_PLAY, _LIST_LEGAL, _RECALL = Direct(play_whole), Direct(list_legal), Direct(recall_whole)


class DavinciState(State):
    __slots__ = ()
    _STRUCTS = (WHOLE,)
    settings: DavinciSettings

    @classmethod
    def deal(cls, settings: DavinciSettings, seed: int | None) -> Self:
        games = DavinciGames(settings, 1)
        games.seed(seed)
        games.start()
        return cls.taken_from(games, 0)

    @classmethod
    def taken_from(cls, games: DavinciGames, game: int) -> Self:
        """A copy of one game of a batch."""
        memory = np.concatenate([games.states[game, None].view(np.uint8), games.ledgers[game, None].view(np.uint8)])
        mover = int(games.states["mover"][game]) if games.live[game] else TERMINAL
        state = cls(open_settings(games.settings), memory, mover)
        ledgers = state._ledgers
        ledgers["learner"], ledgers["baselines"] = NO_SEAT, ASKED
        return state

    @property
    def _games(self) -> np.ndarray:
        return self._memory[: GAME.itemsize].view(GAME)

    @property
    def _ledgers(self) -> np.ndarray:
        return self._memory[GAME.itemsize :].view(LEDGER)

    def _batch(self) -> DavinciGames:
        games = DavinciGames(self.settings, 1)
        games.states[:], games.ledgers[:], games._episodes = self._games, self._ledgers, self._episode_ids()
        return games

    def num_players(self) -> int:
        return self.settings.players

    def _play(self, action: int) -> int:
        if action >= FIRST_GUESS and self.settings.mask != "legal" and not self._show(self._mover)[1][0, action]:
            return REFUSED
        return _PLAY.call(self._memory, action)

    def _allowed(self) -> list[int]:
        if self.settings.mask != "legal":
            return self._show(self._mover)[1][0].nonzero()[0].tolist()
        actions = np.empty(self.settings.action_count, np.int64)
        return actions[: _LIST_LEGAL.call(self._memory, actions)].tolist()

    def _show(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        return observe(self.settings, self._games, np.array([seat], np.int64), False)

    def returns(self) -> list[float]:
        games, players = self._games, self.settings.players
        earned = games["win_rewards"] if self.settings.reward == "win" else games["points"] + games["earlier_points"]
        return [float(each) for each in earned.tolist()[0][:players]]

    def history(self) -> list[int]:
        ledger, games = self._ledgers[0], range(self._games["number"][0] + 1)
        logs = [ledger["log"][number, : ledger["move_count"][number], LOG_ACTION].tolist() for number in games]
        return [action for log in logs for action in log]

    def observation(self, seat: int | None = None) -> np.ndarray:
        return self._show(self._seat(seat))[0][0]

    def information_state_string(self, seat: int | None = None) -> str:
        seat, events = self._seat(seat), np.empty(MATCH_GAMES * GAME_EVENTS, EVENT)
        return past_text(events[: _RECALL.call(self._memory, seat, events)], seat, self.settings.players)

    def view(self, seat: int | None = None) -> DavinciView:
        return self._batch().view([0], seats=[self._seat(seat)])

    def position(self, seat: int | None = None) -> Position:
        return self._batch().position(0, seat)

    def records(self, agents: Sequence[str]) -> list[dict[str, Any]]:
        return records(self._batch(), 0, self._names(agents))
