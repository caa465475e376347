"""The network for `observation="clues"`."""

import torch
from torch import Tensor

from cluegym.agents.codebreaker.networks.belief import ColorNetwork

_LEANING = 3.0
"""Added to the logit of a peg that could be right, over the secrets left. Without it, a run at extreme can spend
millions of steps learning to narrow the secrets down to one before it ever plays that one."""


def _spread(odds: Tensor, share: Tensor) -> Tensor:
    """Four measures of how evenly the odds along the second axis are spread. `share` is that of a single secret."""
    entropy, groups = -(odds * (odds + 1e-9).log()).sum(1), odds.sign().sum(1)
    return torch.stack([entropy, (groups + 1).log(), -(odds.square().sum(1) + 1e-3).log(), 2 * groups * share])


def _behind(measures: Tensor, best: Tensor) -> list[Tensor]:
    """The differences that decide a game are small, so they come on two scales."""
    gaps = (measures - best[:, None]).clamp(-0.5, 0.1)
    return [4 * gaps, (25 * gaps.clamp(max=0)).exp()]


class ClueNetwork(ColorNetwork):
    """Besides the odds, it sees how evenly each next peg would spread the secrets over the clues: if the row ended
    there, and if it went on as the most even of the candidates with that peg."""

    def _features(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        part = self.columns(observations, until="candidate_odds")
        by_color, by_game = self._odds_features(part)
        share, games = part["secrets_left"][1], len(observations)
        spread = _spread(part["clue_odds"], share)
        pegs, blank = spread[:, :-1], spread[:, -1]

        candidate, game = part["candidates"].nonzero(as_tuple=True)
        color = (part["candidates"][candidate, game] * self.settings.colors).round().long() - 1
        odds = self.settings.layout.unpack(observations)["candidate_odds"][game, candidate]
        measures = _spread(odds, share[game])
        rows = measures.new_zeros(len(measures), self.settings.colors * games)
        rows = rows.scatter_reduce_(1, (color * games + game).expand_as(measures), measures, "amax").view_as(pegs)

        best_peg, best_row, has_row = pegs.amax(1), rows.amax(1), rows[1].sign()
        by_clues = [2 * (pegs - blank[:, None]), *_behind(pegs, best_peg)]
        by_clues += [each * has_row for each in _behind(rows, best_row)]
        gain = (4 * (best_peg - best_row)).tanh() * best_row[1].sign()
        return torch.cat([by_color, *by_clues]), torch.cat([by_game, best_peg / 2, best_row / 2, gain])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        part, (logits, values) = self.settings.layout.unpack(observations), super().forward(observations)
        leaning = _LEANING * part["next_slot_odds"].sign() * part["secrets_left"][:, 1:]
        return torch.cat([logits[:, :-1] + leaning, logits[:, -1:]], 1), values
