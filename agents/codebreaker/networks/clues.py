"""The network for `observation="clues"`."""

import torch
from torch import Tensor

from cluegym.agents.codebreaker.networks.belief import ColorNetwork

_LEANING = 3.0
"""Added to the logit of a peg that could be right, over the secrets left. Without it, a run at extreme can spend
millions of steps learning to narrow the secrets down to one before it ever plays that one."""


def _spread(odds: Tensor, share: Tensor) -> Tensor:
    """Four measures of how evenly the odds along the last axis are spread. `share` is that of a single secret."""
    ones = odds.new_ones(odds.shape[-1])  # a product sums a short last axis several times as fast as `sum`
    entropy, groups = (odds + 1e-9).log_().mul_(odds) @ -ones, odds.sign() @ ones
    return torch.stack([entropy, (groups + 1).log(), -(odds.square() @ ones + 1e-3).log(), 2 * groups * share])


def _behind(measures: Tensor, best: Tensor) -> list[Tensor]:
    """The differences that decide a game are small, so they come on two scales."""
    gaps = (measures - best[:, None]).clamp(-0.5, 0.1)
    return [4 * gaps, (25 * gaps.clamp(max=0)).exp()]


class ClueNetwork(ColorNetwork):
    """Besides the odds, it sees how evenly each next peg would spread the secrets over the clues: if the row ended
    there, and if it went on as the most even of the candidates with that peg."""

    def _features(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        part, by_row = self.columns(observations, until="clue_odds"), self.settings.layout.unpack(observations)
        by_color, by_game = self._odds_features(part)
        share, games = part["secrets_left"][1], len(observations)
        spread = _spread(by_row["clue_odds"], share[:, None]).transpose(1, 2).contiguous()
        pegs, blank = spread[:, :-1], spread[:, -1]

        game, candidate = by_row["candidates"].nonzero(as_tuple=True)
        color = (by_row["candidates"][game, candidate] * self.settings.colors).round().long() - 1
        measures = _spread(by_row["candidate_odds"][game, candidate], share[game])
        rows = measures.new_zeros(len(measures), self.settings.colors * games)
        rows = rows.scatter_reduce_(1, (color * games + game).expand_as(measures), measures, "amax").view_as(pegs)

        best_peg, best_row, has_row = pegs.amax(1), rows.amax(1), rows[1].sign()
        by_clues = [2 * (pegs - blank[:, None]), *_behind(pegs, best_peg)]
        by_clues += [each * has_row for each in _behind(rows, best_row)]
        gain = (4 * (best_peg - best_row)).tanh() * best_row[1].sign()
        return torch.cat([by_color, *by_clues]), torch.cat([by_game, best_peg / 2, best_row / 2, gain])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        slices, (logits, values) = self.settings.layout.slices, super().forward(observations)
        next_odds, left = observations[:, slices["next_slot_odds"]], observations[:, slices["secrets_left"]]
        leaning = _LEANING * next_odds.sign() * left[:, 1:]
        return torch.cat([logits[:, :-1] + leaning, logits[:, -1:]], 1), values
