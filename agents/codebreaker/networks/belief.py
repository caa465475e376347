"""The network for the belief observation, and its base: one small network scores every color, with the same weights."""

from abc import abstractmethod

import torch
from torch import Tensor

from cluegym.agents.codebreaker.networks.listed_secrets import ListedSecrets
from cluegym.agents.learned.network import Dense, Network
from cluegym.envs.codebreaker.settings import CodeBreakerSettings

_LISTED_FEATURES = 4


class ColorNetwork(Network):
    """Each color's features pass through two layers, and each layer also sees the mean over all colors."""

    settings: CodeBreakerSettings

    def __init__(self, settings: CodeBreakerSettings, width: int) -> None:
        super().__init__(settings, width)
        self._add_parts()
        color_features, game_features = (len(each) for each in self._features(torch.zeros(1, settings.layout.size)))
        self.color_in = Dense(color_features, width, bias=False, gain=2)
        self.game_in = Dense(game_features, width)
        self.context = Dense(width + game_features, 2 * width)
        self.color_mix = Dense(width, width, bias=False)
        self.context_mix = Dense(2 * width, width)
        self.color_out = Dense(width, 1, bias=False, gain=0.1)
        self.summary = Dense(3 * width, width)
        self.blank_and_value = Dense(width, 2, gain=0.1)

    def _add_parts(self) -> None:
        """Makes the modules that `_features` needs."""

    @abstractmethod
    def _features(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Shapes (features, colors, games) and (features, games)."""

    def _odds_features(self, part: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        odds, given, slot, color_odds = part["odds"], part["odds_given_row"], part["slot"], part["color_odds"]
        row = part["row"][:, :-1]
        filled = part["row"].sum(1)
        later = (1 - filled - slot)[:, None]
        next_given, next_odds = part["next_slot_odds"], (odds * slot[:, None]).sum(0)
        later_odds, later_given = odds * later, given * later
        doubt = odds * (1 - odds)

        # A color's k-th peg in a row scores if the secret holds that color at least k times.
        used = row.sum(0)
        copies = torch.arange(color_odds.shape[1], device=used.device)[:, None]
        scoring = (color_odds * (copies == used[:, None])).sum(1)
        scored = color_odds * (copies < used[:, None])

        by_color = torch.stack(
            [
                *(next_given, next_given.sign(), 4 * next_given * (1 - next_given)),
                *(next_odds, next_odds.sign(), 4 * next_odds * (1 - next_odds), next_odds - next_odds.amax(0)),
                *(scoring, scoring.sign(), 4 * scoring * (1 - scoring), used, used.sign()),
                *(later_odds.sum(0), later_odds.amax(0), later_given.sum(0), later_given.amax(0)),
                *(later_odds.sign().mean(0), doubt.sum(0), (doubt * later).sum(0), (odds * row).sum(0)),
                *((given - odds).sum(0), scored.sum(1), *color_odds.unbind(1)),
            ]
        )
        log_left, share_left = part["secrets_left"]
        matching, share_matching = part["secrets_given_row"]
        played = (1 - part["rows_left"][0]) * self.settings.rows
        by_game = torch.stack(
            [
                *(4 * log_left - 1, share_left, share_left.sqrt(), matching, matching.sign(), share_matching),
                *((odds * row).sum((0, 1)), (doubt * row).sum((0, 1)), (doubt * later).sum((0, 1)) / 2),
                *(scored.sum((0, 1)) / 2, (scored * (1 - scored)).sum((0, 1)), part["row"][:, -1].sum(0)),
                *((1 - played).relu(), (2 - played).clamp(0, 1), part["rows_left"][0], *slot),
            ]
        )
        return by_color, by_game

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        by_color, by_game = self._features(observations)
        first = (self.color_in(by_color) + self.game_in(by_game)[:, None]).relu_()
        context = self.context(torch.cat([first.mean(1), by_game])).relu()
        second = (self.color_mix(first) + self.context_mix(context)[:, None]).relu_()
        blank, value = self.blank_and_value(self.summary(torch.cat([second.mean(1), context])).relu())
        return torch.cat([self.color_out(second)[0], blank[None]]).T, value


class BeliefNetwork(ColorNetwork):
    def _add_parts(self) -> None:
        self.listed = ListedSecrets(self.settings, _LISTED_FEATURES)

    def _features(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        part = self.columns(observations)
        by_color, by_game = self._odds_features(part)
        return torch.cat([by_color, self.listed(part)]), by_game
