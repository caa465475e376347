"""The Davinci network for `observation="reading"`: it guesses by a learned belief, and knows how it is being read."""

from typing import Any

import torch
from torch import Tensor, nn

from cluegym.agents.davinci.networks.features import Features, Tiles
from cluegym.agents.davinci.networks.guess import GuessNetwork
from cluegym.agents.davinci.networks.lines import Lines, columns
from cluegym.agents.davinci.networks.reader import Reader, Reading
from cluegym.envs.davinci.rules import MATCH_GAMES, MAX_POINTS, VALUES
from cluegym.envs.davinci.settings import DavinciSettings

_READING_WEIGHT = 0.5
_SCORE_FEATURES = 3 + MATCH_GAMES


class _ReadFeatures(Features):
    def __init__(self, part: dict[str, Tensor], reading: Reading, score_gain: Tensor) -> None:
        self._reading, self._score_gain = reading, score_gain
        super().__init__(part)

    def _own_tiles(self) -> Tiles:
        tiles, odds = super()._own_tiles(), self._reading.own
        chance, best = self._reading.chances, odds.amax(0)
        self._suspected = self._by_tile_name(tiles.game, tiles.color, odds)
        self._safety = chance.new_zeros(self._games).index_add_(0, tiles.game, -(chance + 0.02).log())
        added = [2 * chance, 2 * best, chance / (best + 1e-6), (chance + 0.02).log() / 2]
        return tiles._replace(features=torch.cat([tiles.features, torch.stack(added)]))

    def _likely_values(self, lines: Lines) -> Tensor:
        return self._reading.theirs

    def _guesses(self) -> tuple[Tensor, Tensor]:
        tiles, features = super()._guesses()
        looks, odds = columns(self._reading.looks, tiles), columns(self._honest, tiles)
        added = [
            *((odds + 0.01).log() / 2 + 1, 2 * looks, looks / (looks.amax(0) + 1e-6)),
            2 * columns(self._lines(self._part["belief_if_honest"]), tiles),
            2 * columns(self._suspected, (2 * self.theirs.game + self.theirs.color)[tiles]),
        ]
        return tiles, torch.cat([features, torch.stack(added)])

    def _game(self) -> Tensor:
        part, theirs = self._part, self.theirs
        doubt = self._safety.new_zeros(self._games).index_add_(0, theirs.game, -(self._tile_best + 0.02).log())
        added = torch.stack([self._safety / 4, (-self._safety).exp(), doubt / 4, (-doubt).exp()])
        points = part["match_points"] * (MATCH_GAMES * MAX_POINTS)
        lead, number = points[:, 0] - points[:, 1:].amax(1), part["game_number"].T
        score = torch.stack([lead / 12, (lead / 4).tanh(), number[2] * lead / 12, *number])
        return torch.cat([super()._game(), added, score * self._score_gain])


class _WithLoss(torch.autograd.Function):
    """Passes values on unchanged, and adds a loss to whatever is minimized through them. PPO has no place for one."""

    @staticmethod
    def forward(context: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())


class ReadingNetwork(GuessNetwork):
    """The reader learns only from its own loss, and the rest only by reinforcement."""

    settings: DavinciSettings

    def __init__(self, settings: DavinciSettings, width: int) -> None:
        super().__init__(settings, width)
        self.reader = Reader()
        # It stays zero outside a match, so that a policy for single games plays a match as three of them.
        self.score_gain = nn.Parameter(torch.zeros(_SCORE_FEATURES, 1))

    def _sample_features(self) -> Features:
        part, none = self.settings.layout.unpack(torch.zeros(1, self.settings.layout.size)), torch.zeros(VALUES, 0)
        return _ReadFeatures(part, Reading(none, none[0], none, none, none.sum()), torch.zeros(1))

    def forward(self, observations: Tensor, odds: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`odds`, shaped as the part "belief", replace its own reading of the opponents' tiles."""
        part = self.settings.layout.unpack(observations)
        reading = self.reader(part)
        if odds is not None:
            is_hidden = part["colors"][:, 1:].sum(3) > part["face_up"][:, 1:]
            reading = reading._replace(theirs=odds[is_hidden].T.contiguous())
        logits, values = self._decide(_ReadFeatures(part, reading, self.score_gain * self.settings.match))
        return logits, _WithLoss.apply(values, _READING_WEIGHT * reading.loss) if values.requires_grad else values
