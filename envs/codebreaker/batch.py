"""A batch of Code Breaker games."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cluegym.envs.batch import Batch, Step, refusal, reset_needed, warn_of_unknown_options
from cluegym.envs.codebreaker.core import kernels
from cluegym.envs.codebreaker.core.arrays import BOARD, CHUNK, HIDDEN, SETUP, Known
from cluegym.envs.codebreaker.core.engine import ANY_SECRET
from cluegym.envs.codebreaker.core.lookups import lookups_of
from cluegym.envs.codebreaker.core.shaping import SHAPINGS
from cluegym.envs.codebreaker.display.position import Position
from cluegym.envs.codebreaker.rules import plain_row
from cluegym.envs.codebreaker.settings import CodeBreakerSettings
from cluegym.envs.codebreaker.view import CodeBreakerView, thread_grain
from cluegym.envs.display.rendering import draw_position
from cluegym.envs.machinery.direct import Direct
from cluegym.envs.machinery.streams import fresh_seed, seed_streams
from cluegym.envs.machinery.threads import run_split

STEP, _FIRST_REFUSED = Direct(kernels.step_games), Direct(kernels.first_refused)


class CodeBreakerBatch(Batch):
    settings: CodeBreakerSettings

    def __init__(self, settings: CodeBreakerSettings, size: int) -> None:
        lookups = lookups_of(settings.rules)
        super().__init__(settings, size, BOARD.itemsize + 2 * lookups.everything.nbytes)
        sets = np.zeros((self.size, 2, len(lookups.everything)), CHUNK)
        summary_size = settings.layout.slices["secrets"].stop if settings.observation == "belief" else 0
        summaries = np.zeros((self.size, summary_size), np.float32)
        self.known = Known(_setup_of(settings), lookups, np.zeros(self.size, BOARD), sets, summaries)
        self.hidden = np.zeros(self.size, HIDDEN)
        self._grain = thread_grain(settings)
        seed_streams(self.streams, fresh_seed())

    def __getstate__(self) -> dict[str, Any]:
        """The lookups are shared and can be large, so a copy looks them up again."""
        return self.__dict__ | {"known": (self.known.boards, self.known.sets, self.known.summaries)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        boards, sets, summaries = state["known"]
        # numba knows a struct's type by identity, and is slow to match an unpickled equal.
        boards, sets, self.hidden = boards.copy().view(BOARD), sets.copy().view(CHUNK), self.hidden.copy().view(HIDDEN)
        self.known = Known(_setup_of(self.settings), lookups_of(self.settings.rules), boards, sets, summaries.copy())

    @property
    def streams(self) -> np.ndarray:
        return self.hidden["stream"]

    @property
    def boards(self) -> np.ndarray:
        return self.known.boards

    def start(self, games: np.ndarray, options: Mapping[str, Any] | None = None) -> None:
        warn_of_unknown_options(options, ["secret"])
        secret = (options or {}).get("secret")
        index = ANY_SECRET if secret is None else self.settings.rules.secret_index(secret)
        self.start_with(games, np.full(len(games), index))

    def start_with(self, games: np.ndarray, secrets: np.ndarray) -> None:
        """Starts these games with the secrets at these indices of `rules.secrets`."""
        kernels.start_games(self.known, self.hidden, games, secrets)

    def first_refused(self, games: np.ndarray, actions: np.ndarray) -> int | None:
        """The index of the first of these actions that must raise an error, if any must."""
        index = kernels.first_refused(self.known, games, actions, False)
        return None if index == kernels.NONE_REFUSED else index

    def play(self, games: np.ndarray, actions: np.ndarray) -> None:
        """Plays allowed actions, in some games only, and shows nothing."""
        run_split(kernels.play_games, len(games), self._grain, self.known, self.hidden, games, actions)

    def new_outcomes(self) -> kernels.Outcomes:
        flags, clues = np.empty((4, self.size), np.bool_), np.empty((2, self.size), np.int64)
        secrets = np.zeros((self.size, self.settings.pegs), np.int8)
        return kernels.Outcomes(flags, clues, np.empty((2, self.size)), secrets)

    def step(self, actions: np.ndarray, restart: bool) -> Step:
        game = _FIRST_REFUSED.call(self.known, self.all_games, actions, restart)
        if game != kernels.NONE_REFUSED:
            raise refusal(self.settings, actions[game], game) if self.boards["live"][game] else reset_needed()
        observations, masks = self.new_outputs()
        flags, clues, rewards, secrets = outcomes = self.new_outcomes()
        outputs = observations.ravel(), masks.ravel(), outcomes
        run_split(STEP.call, self.size, self._grain, self.known, self.hidden, actions, *outputs)
        row_played, ended, forfeited = flags[kernels.ROW_PLAYED], flags[kernels.ENDED], flags[kernels.FORFEITED]
        infos = {"exact": (clues[0], row_played), "misplaced": (clues[1], row_played)}
        infos["is_success"], infos["secret"] = (flags[kernels.WON], ended), (secrets, ended)
        if np.count_nonzero(forfeited):
            self.warn_of_forfeit()
            infos["illegal_action"] = forfeited, forfeited
        return Step(observations, masks, rewards[0], rewards[1], ended, infos)

    def view(self, games: np.ndarray) -> CodeBreakerView:
        return CodeBreakerView(self.settings, self.known, games)

    def secret(self, game: int) -> np.ndarray:
        return self.settings.rules.secrets[self.hidden["secret"][game]].copy()

    def position(self, game: int, reveal: bool = False) -> Position:
        """One game as plain values. The secret is in it once the game is over, or with `reveal`."""
        board, rules = self.boards[game], self.settings.rules
        played = board["played"]
        guesses = board["guesses"]
        return Position(
            rules=rules,
            guesses=[plain_row(rules, row) for row in guesses[:played, : rules.pegs]],
            clues=[(exact, misplaced) for exact, misplaced in board["clues"][:played].tolist()],
            row=plain_row(rules, guesses[played, : board["placed"]]),
            over=not board["live"],
            won=bool(board["won"]),
            forfeited=bool(board["forfeited"]),
            secret=self.secret(game).tolist() if reveal or not board["live"] else None,
        )

    def draw(self, game: int, mode: str, reveal: bool = False) -> str | np.ndarray:
        return draw_position(self.settings.game, self.position(game, reveal), mode)


def _setup_of(settings: CodeBreakerSettings) -> np.ndarray:
    values = {
        **settings.arguments(settings.rule_fields),
        "secret_count": settings.rules.secret_count,
        "row_actions": settings.action_mode == "row",
        "history": settings.observation == "history",
        "consistent": settings.mask == "consistent",
        "forfeits": settings.on_illegal == "forfeit",
        "action_count": settings.action_count,
        "shaping": SHAPINGS.index(settings.shaping),
        "shaping_scale": settings.shaping_scale,
    }
    setup = np.zeros(1, SETUP)
    for name, value in values.items():
        setup[name] = value
    settings.layout.write_places(setup["places"])
    return setup
