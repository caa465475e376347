"""The Davinci network: the same weights score every guess at every opponent, so they fit any number of players."""

import torch
from torch import Tensor

from cluegym.agents.davinci.networks.features import Features, Tiles
from cluegym.agents.learned.network import Dense, Network
from cluegym.envs.davinci.rules import FIRST_GUESS, MAX_ROW, VALUES
from cluegym.envs.settings import Settings

_GUESS_GAIN = 4.0
"""One guess of dozens must stand out, which takes large logits."""


class GuessNetwork(Network):
    """Hidden tiles are summed by color, and the colors into a summary of the game, which every kind of move reads."""

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__(settings, width)
        sample = self._sample_features()
        narrow = max(1, width // 2)
        self.own_in = Dense(len(sample.own.features), narrow)
        self.theirs_in = Dense(len(sample.theirs.features), narrow)
        self.color_in = Dense(2 * narrow + len(sample.by_color), width)
        self.game_in = Dense(width + len(sample.by_game), 2 * width)
        self.summary = Dense(2 * width, width)
        self.stop_and_value = Dense(width, 2, gain=0.1)
        self.context = Dense(width, narrow)

        self.draw_in = Dense(width, narrow)
        self.draw_out = Dense(narrow, 1, bias=False, gain=0.1)
        self.reveal_out = Dense(narrow, 1, bias=False, gain=0.1)
        self.slot_in = Dense(len(sample.slots), narrow)
        self.slot_out = Dense(narrow, 1, bias=False, gain=0.1)
        self.guess_in = Dense(len(sample.guesses), narrow, bias=False)
        self.guess_tile = Dense(2 * narrow, narrow, gain=0.5)
        self.guess_out = Dense(narrow, 1, bias=False, gain=0.02)
        self.guess_direct = Dense(len(sample.guesses), 1, bias=False, gain=0.02)

    def _sample_features(self) -> Features:
        return Features(self.settings.layout.unpack(torch.zeros(1, self.settings.layout.size)))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self._decide(Features(self.settings.layout.unpack(observations)))

    def _decide(self, features: Features) -> tuple[Tensor, Tensor]:
        games = features.by_game.shape[1]

        def sum_by_color(tiles: Tiles, encoded: Tensor) -> Tensor:
            return (
                encoded.new_zeros(2 * games, len(encoded)).index_add(0, 2 * tiles.game + tiles.color, encoded.T).T / 2
            )

        own, theirs = self.own_in(features.own.features).relu(), self.theirs_in(features.theirs.features).relu()
        sums = [sum_by_color(features.own, own), sum_by_color(features.theirs, theirs), features.by_color]
        colors = self.color_in(torch.cat(sums)).relu().view(-1, games, 2).transpose(1, 2).contiguous()
        summary = self.summary(self.game_in(torch.cat([colors.mean(1), features.by_game])).relu()).relu()
        stop, value = self.stop_and_value(summary)
        context = self.context(summary)

        draws = self.draw_out((self.draw_in(colors) + context[:, None]).relu())[0].T
        by_slot = self.slot_out((self.slot_in(features.slots) + context[:, None, features.placing]).relu())[0]
        places = value.new_zeros(games, MAX_ROW).index_copy(0, features.placing, by_slot.T)
        reveals = value.new_zeros(games, MAX_ROW).index_put(
            (features.own.game, features.own.spot), self.reveal_out(own)[0]
        )
        guesses = self._guesses(features, theirs, context)
        return torch.cat([draws, _GUESS_GAIN * stop[:, None], places, reveals, guesses], 1), value

    def _guesses(self, features: Features, theirs: Tensor, context: Tensor) -> Tensor:
        game, spot = features.theirs.game[features.guessed], features.theirs.spot[features.guessed]
        tile = self.guess_tile(
            torch.cat([theirs.T.index_select(0, features.guessed), context.T.index_select(0, game)], 1).T
        )
        scores = self.guess_out((self.guess_in(features.guesses) + tile[:, None]).relu_()) + self.guess_direct(
            features.guesses
        )
        games, spots = context.shape[1], (self.settings.action_count - FIRST_GUESS) // VALUES
        logits = scores.new_zeros(games * spots, VALUES).index_copy(0, game * spots + spot, _GUESS_GAIN * scores[0].T)
        return logits.view(games, -1)
