"""A batch of Davinci games with every seat open. The envs, the harness and the play page all stand on it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cluegym.envs.agent import Agent, ask, refused_move
from cluegym.envs.batch import refusal, reset_needed
from cluegym.envs.davinci.core import kernels
from cluegym.envs.davinci.core.arrays import ASKED, GAME, LEDGER, STANDING
from cluegym.envs.davinci.display.position import Position, position_of
from cluegym.envs.davinci.rules import NO_SEAT, OVER, pool_order
from cluegym.envs.davinci.seating import NOBODY, Seating
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.davinci.view import DavinciView, thread_grain
from cluegym.envs.errors import InputError, whole_number
from cluegym.envs.machinery.streams import Seeds, fresh_seed, seed_streams
from cluegym.envs.machinery.threads import run_split

_DEALING_GRAIN, _CHECKING_GRAIN = 256, 4096

Indices = np.ndarray | Sequence[int]


class DavinciGames:
    """Here a "game" of the batch is a whole episode: under `match=True`, three games in a row."""

    def __init__(self, settings: DavinciSettings, size: int) -> None:
        self.settings = settings
        self.size = whole_number("games", size, 1)
        self.all_games = np.arange(self.size)
        self.states, self.ledgers = np.zeros(self.size, GAME), np.zeros(self.size, LEDGER)
        self.standings = np.zeros(self.size, STANDING)
        for name, value in (settings.arguments(settings.rule_fields) | {"phase": OVER, "forfeiter": NO_SEAT}).items():
            self.states[name] = value
        self._grain = thread_grain(settings)
        self.seed(fresh_seed())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """numba matches a struct's type by identity, and takes a hundred times longer over an unpickled equal."""
        self.__dict__.update(state)
        self.states, self.ledgers = self.states.copy().view(GAME), self.ledgers.copy().view(LEDGER)
        self.standings = self.standings.copy().view(STANDING)

    @property
    def streams(self) -> np.ndarray:
        """Each game's random stream, shape (games, 1): a view to seed in place."""
        return self.ledgers["stream"]

    def seed(self, seed: Seeds) -> None:
        """One seed s gives game i the seed s + i. A seed fixes every deal from then on, whatever is played."""
        seed_streams(self.streams, seed)

    def start(self, games: Indices | None = None, pool: object = None, first: int = 0) -> None:
        """Deals these games anew, or all. `pool` names every tile, in the order of drawing, for a match's first."""
        games = self.all_games if games is None else self.all_games[games]
        order = None if pool is None else pool_order(pool, self.settings.dashes)
        first = first and whole_number("first", first, 0, self.settings.players - 1)
        run_split(kernels.start_games, len(games), _DEALING_GRAIN, self.states, self.ledgers, games, first)
        if order is not None:
            self.states["pool"][games, :, : order.shape[1]] = order[:, ::-1]
            self.ledgers["pool"][games, 0] = self.states["pool"][games]

    @property
    def live(self) -> np.ndarray:
        return self.states["phase"] != OVER

    @property
    def movers(self) -> np.ndarray:
        """The seat to move in each live game."""
        return self.states["mover"].copy()

    @property
    def winners(self) -> np.ndarray:
        """Bools of shape (games, players), all false until the episode is over. A match may have several."""
        return (self.states["winners"][:, None] >> np.arange(self.settings.players) & 1).astype(np.bool_)

    @property
    def points(self) -> np.ndarray:
        """The official points so far, over all of a match, shape (games, players)."""
        return (self.states["points"] + self.states["earlier_points"])[:, : self.settings.players].astype(np.int64)

    @property
    def win_rewards(self) -> np.ndarray:
        """All that `reward="win"` has paid so far, shape (games, players)."""
        return self.states["win_rewards"][:, : self.settings.players].copy()

    def view(
        self, games: Indices, settings: DavinciSettings | None = None, seats: Indices | None = None
    ) -> DavinciView:
        """What the seats to move know, or the given seats, in any encoding."""
        states = self.states.take(games)
        viewers = states["mover"].copy() if seats is None else np.arange(self.settings.players)[seats]
        if viewers.shape != states.shape:
            raise InputError(f"Give one seat for each of the {len(states)} games, not {len(viewers)}.")
        return DavinciView(settings or self.settings, states, viewers, self.ledgers["noise"][games])

    def position(self, game: int, seat: int | None = None) -> Position:
        """One game as plain values: as a seat knows it, or with every tile shown."""
        if seat is None:
            return position_of(self.states[game], self.ledgers[game], None)
        seat = whole_number("seat", seat, 0, self.settings.players - 1)
        return position_of(self.view([game], seats=[seat]).states[0], self.ledgers[game], seat)

    def refused(self, games: np.ndarray, actions: np.ndarray, settings: DavinciSettings | None = None) -> np.ndarray:
        """Which int64 actions are outside the space, or masked under `settings`. A finished game refuses all."""
        refused = np.empty(len(games), np.bool_)
        run_split(kernels.find_illegal, len(games), _CHECKING_GRAIN, self.states, games, actions, refused)
        if (settings or self.settings).mask == "consistent":
            masks = self.view(games, settings).masks
            refused |= masks[np.arange(len(games)), np.where(refused, 0, actions)] == 0
        return refused

    def first_refused(self, games: Indices, actions: Indices, settings: DavinciSettings | None = None) -> int | None:
        """The index of the first action that is `refused`, if any is."""
        refused = self.refused(*self._paired(games, actions), settings)
        return int(refused.argmax()) if refused.any() else None

    def play(self, games: Indices, actions: Indices, skip_forced: bool = False) -> None:
        """Plays the mover's action in each of these games, and with `skip_forced` every placement with one legal
        slot that follows. An action that breaks the rules raises an error, and no game changes."""
        games, actions = self._paired(games, actions)
        if len(np.unique(games)) < len(games):
            raise InputError("Give each game at most once.")
        illegal = np.empty(len(games), np.bool_)
        if kernels.find_illegal(self.states, games, actions, illegal, 0, len(games)):
            game, action = int(games[illegal][0]), int(actions[illegal][0])
            raise refusal(self.settings, action, game if self.size > 1 else None) if self.live[game] else reset_needed()
        self.advance(games, actions, skip_forced)

    def advance(self, games: np.ndarray, actions: np.ndarray, go_on: bool) -> np.ndarray:
        """`kernels.play_games`, which checks nothing. Returns the seats to move, and -1 where an episode is over."""
        movers = np.empty(len(games), np.int64)
        arguments = self.states, self.ledgers, self.standings, games, actions, go_on, movers
        run_split(kernels.play_games, len(games), self._grain, *arguments)
        return movers

    def play_out(
        self,
        agents: Sequence[Agent],
        name_game: Callable[[int], str] = "game {}".format,
        settings: Sequence[DavinciSettings | None] | None = None,
    ) -> None:
        """Plays every game to its end with one agent for each seat. Forced placements are not asked for.

        An agent's views follow its own encoding first, then its seat's `settings`: by default the games', with the
        legal mask. An agent's failure raises an `AgentError` that names it and, by `name_game`, the game.
        """
        if len(agents) != self.settings.players:
            raise InputError(f"Give one agent for each of the {self.settings.players} seats, not {len(agents)}.")
        seating = Seating(self.settings, self.size)
        numbers = [seating.enrol(*pair) for pair in zip(agents, settings or [None] * len(agents), strict=True)]
        self.seat(seating, self.all_games, np.tile(numbers, (self.size, 1)))
        try:
            self.play_seated(seating, self.all_games, np.full(self.size, kernels.NO_ACTION), name_game)
        finally:
            self.ledgers["baselines"] = ASKED

    def seat(self, seating: Seating, games: np.ndarray, numbers: np.ndarray) -> None:
        """Seats agents by number, shape (games, players), in games that have just been dealt."""
        seating.seated[games] = numbers
        self.ledgers["baselines"][games, : numbers.shape[1]] = seating.codes[numbers]

    def play_seated(
        self, seating: Seating, games: np.ndarray, actions: np.ndarray, name_game: Callable[[int], str]
    ) -> np.ndarray:
        """Plays these actions, and then the agents until each game is over or waits for the caller.

        Returns which are over. In a round, each agent is asked once for all of its games.
        """
        movers = self.advance(games, actions, go_on=True)
        if ASKED not in seating.codes.tolist()[:-1]:
            return movers < 0
        waiting = np.flatnonzero(movers >= 0)
        while len(waiting):
            numbers = seating.seated[games[waiting], movers[waiting]]
            waiting, numbers = waiting[numbers != NOBODY], numbers[numbers != NOBODY]
            chosen = np.empty(len(waiting), np.int64)
            for number in set(numbers.tolist()):
                chosen[numbers == number] = self._ask(
                    *seating.roster[number], games[waiting[numbers == number]], name_game
                )
            movers[waiting] = self.advance(games[waiting], chosen, go_on=True)
            waiting = waiting[movers[waiting] >= 0]
        return movers < 0

    def _ask(
        self, agent: Agent, settings: DavinciSettings, games: np.ndarray, name_game: Callable[[int], str]
    ) -> np.ndarray:
        actions = ask(agent, self.view(games, settings), lambda index: name_game(int(games[index])))
        index = self.first_refused(games, actions, settings)
        if index is not None:
            raise refused_move(agent, settings, int(actions[index]), name_game(int(games[index])))
        return actions

    def _paired(self, games: Indices, actions: Indices) -> tuple[np.ndarray, np.ndarray]:
        chosen, array = self.all_games[games], np.asarray(actions)
        if array.shape != chosen.shape or (array.size and array.dtype.kind not in "iu"):
            raise InputError(f"Give {len(chosen)} whole numbers as actions, not {array.dtype} of shape {array.shape}.")
        return chosen, array.astype(np.int64)
