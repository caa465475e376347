"""Davinci Code on the page. Moves are sent in the form that records use, except that a draw names only a color."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from cluegym.agents import built_in_names
from cluegym.envs.agent import Agent
from cluegym.envs.catalog import settings_for
from cluegym.envs.davinci.display.picture import board_picture
from cluegym.envs.davinci.display.position import Position
from cluegym.envs.davinci.display.text import TASKS
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.moves import action_of, move_of
from cluegym.envs.davinci.record import records, replay
from cluegym.envs.davinci.rules import (
    DASH,
    MATCH_GAMES,
    MAX_PLAYERS,
    MIN_PLAYERS,
    OPENING_PLACE,
    PHASE_NAMES,
    PLACE,
)
from cluegym.envs.davinci.view import DavinciView
from cluegym.envs.errors import InputError
from cluegym.play.game_page import GamePage
from cluegym.play.live_game import LiveGame, chosen_action, likeliest_moves
from cluegym.play.summary import Summary, shown_name

_REASONS = {
    "draw": "The pool has no tile of that color.",
    "place": "The tile does not belong there: numbers ascend, and of two equal ones black is left.",
    "reveal": "You must reveal one of your own hidden tiles.",
    "target": "A guess must point at a hidden tile of an opponent.",
}


class LiveDavinci(LiveGame):
    def _deal(self) -> None:
        self.games = DavinciGames(self.settings, 1)
        self.games.start()
        # The engine deals a match's next game at once. The page lingers on the last until it is told to go on.
        self._games_left_behind = 0

    @property
    def _mover(self) -> int:
        return int(self.games.movers[0])

    @property
    def _phase(self) -> int:
        return int(self.games.states["phase"][0])

    @property
    def waits_for(self) -> str | None:
        if self.games.states["number"][0] > self._games_left_behind:
            return "next_game"
        return None if not self.games.live[0] else "agent" if self.agents[self._mover] else "person"

    def board(self) -> dict[str, Any]:
        if self.waits_for == "next_game":
            finished = self._records()[self._games_left_behind]
            match = {"match": True, "game_number": finished["number"], "match_points": self.games.points[0].tolist()}
            return _board_of(replay(finished)[-1]) | match
        if self.waits_for is None:
            return _board_of(self.games.position(0))
        board = _board_of(self.games.position(0, self.viewer))
        board["odds"] = self._odds()
        if self._mover == self.viewer:
            if agent := self.agents[self.viewer]:
                board["likeliest"] = likeliest_moves(agent, self._view_for(agent), self._move_of)
            else:
                board["allowed"] = [self._move_of(action) for action in self._allowed()]
        return board

    def _odds(self) -> list[dict[str, Any]]:
        beliefs = self.games.view([0], seats=[self.viewer]).beliefs[0, :, :, : DASH + self.settings.dashes]
        return [
            {"target": self._seat_of(target), "position": position, "odds": beliefs[target, position].tolist()}
            for target, position in np.argwhere(beliefs.any(axis=2)).tolist()
        ]

    def _seat_of(self, target: int) -> int:
        return (self.viewer + 1 + target) % self.settings.players

    def _view_for(self, agent: Agent) -> DavinciView:
        return self.games.view([0], self.settings.replace(**agent.encoding))

    def _allowed(self) -> list[int]:
        return np.flatnonzero(self.games.view([0]).masks[0]).tolist()

    def _move_of(self, action: int) -> dict[str, Any]:
        """One of the viewer's actions as a move."""
        return move_of(action, self.viewer, self.settings)

    def _play(self, move: Mapping[str, Any]) -> None:
        action, allowed = action_of(move, self.viewer, self.settings), self._allowed()
        if action not in allowed:
            kind = next(iter(self._move_of(action)))
            if any(kind in self._move_of(each) for each in allowed):
                raise InputError(_REASONS[kind])
            raise InputError(f"You cannot do that now: you are to {TASKS[PHASE_NAMES[self._phase]]}.")
        self.games.play([0], [action])
        self._skip_forced()

    def _advance(self) -> None:
        if self.waits_for == "next_game":
            self._games_left_behind += 1
        else:
            self._move_agent()
            self._skip_forced()

    def _move_agent(self) -> None:
        agent = self.agents[self._mover]
        assert agent is not None
        is_forced = self._phase in (OPENING_PLACE, PLACE) and len(self._allowed()) == 1  # as in training, not asked
        self.games.play([0], [self._allowed()[0] if is_forced else chosen_action(agent, self._view_for(agent))])

    def _skip_forced(self) -> None:
        """Plays the viewer's placements that leave no choice, and builds the others' opening rows.

        Another seat's clue tile always takes a step of its own, or the count of steps would betray its dashes.
        """
        while self._phase in (OPENING_PLACE, PLACE):
            if self._mover == self.viewer and len(allowed := self._allowed()) == 1:
                self.games.play([0], allowed)
            elif self._mover != self.viewer and self._phase == OPENING_PLACE:
                self._move_agent()
            else:
                return

    def _hint(self) -> dict[str, Any]:
        name = built_in_names("davinci")[-1]
        agent = self.agent_named(name)
        return {"agent": name, "move": self._move_of(chosen_action(agent, self._view_for(agent)))}

    def _records(self) -> list[dict[str, Any]]:
        return records(self.games, 0, self.names)


def _board_of(position: Position) -> dict[str, Any]:
    return asdict(position) | {"task": TASKS.get(position.phase), "over": position.over, "match_games": MATCH_GAMES}


def _summary_of(record: Mapping[str, Any], last: Position | None) -> Summary:
    points = last.points if last else [int(each) for each in record["points"]]
    winner = next(iter(last.winners), None) if last else record["winner"]
    given = record["agents"] if isinstance(record.get("agents"), list) else []
    names = [shown_name(given[seat] if seat < len(given) else None) for seat in range(len(points))]
    number = record["number"] if type(record.get("number")) is int else None
    return Summary("davinci", names, winner, winner is not None, points, number)


PAGE = GamePage(
    variants={
        f"davinci-{players}{'-dashes' * dashes}{'-match' * match}": settings_for(
            "davinci", {"players": players, "dashes": dashes, "match": match}
        )
        for players, dashes, match in itertools.product(range(MIN_PLAYERS, MAX_PLAYERS + 1), *[(False, True)] * 2)
    },
    live_game=LiveDavinci,
    replay=replay,
    summary_of=_summary_of,
    badness=lambda summary, seat: (seat != summary.winner, max(summary.scores) - summary.scores[seat]),
    board_of=_board_of,
    picture=board_picture,
)
