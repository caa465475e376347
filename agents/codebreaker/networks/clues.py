"""The network for `observation="clues"`."""

import torch
from torch import Tensor

from cluegym.agents.codebreaker.networks.belief import BeliefNetwork


class ClueNetwork(BeliefNetwork):
    """The belief network, which also sees how evenly each next peg would spread the secrets over the clues."""

    def _features(self, part: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        by_color, by_game = super()._features(part)
        odds, share = part["clue_odds"], part["secrets_left"][1]
        entropy, groups = -(odds * (odds + 1e-9).log()).sum(1), odds.sign().sum(1)
        spread = torch.stack([entropy, (groups + 1).log(), -(odds.square().sum(1) + 1e-3).log(), 2 * groups * share])
        colors, blank = spread[:, :-1], spread[:, -1]
        best = colors.amax(1)
        # The differences that decide a game are small, so they come on two scales.
        behind = colors - best[:, None]
        by_clues = [2 * (colors - blank[:, None]), 4 * behind.clamp(min=-0.5), (25 * behind).exp()]
        return torch.cat([by_color, *by_clues]), torch.cat([by_game, best / 2, 2 * (best - blank)])
