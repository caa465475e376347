"""The part of the belief network that reads the list of secrets, which the observation has once few are left."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from cluegym.envs.codebreaker.rules import clue_count
from cluegym.envs.codebreaker.settings import CodeBreakerSettings

_HIDDEN = 32


class ListedSecrets(nn.Module):
    """Describes each listed secret by how it overlaps the others, which the odds of single slots cannot show.

    A small network turns that into features, and each color takes the highest among the secrets that would go on
    with it. Nothing here says which overlaps are good.
    """

    def __init__(self, settings: CodeBreakerSettings, features: int) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("secrets", torch.from_numpy(settings.rules.secrets.copy()), persistent=False)
        self.overlap_kinds = clue_count(settings.pegs)
        self.hidden = nn.Linear(2 * self.overlap_kinds, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, features)

    def forward(self, part: dict[str, Tensor]) -> Tensor:
        """Shape (features, colors, games). It is zero where no choice among listed secrets is left."""
        rules, games = self.settings.rules, part["slot"].shape[1]
        has_choice = (part["secrets"][2] > 0) & (part["next_slot_odds"].sign().sum(0) > 1)
        chosen = has_choice.nonzero()[:, 0]
        ranks = (part["secrets"][:, chosen].T * rules.secret_count).round().long()
        listed = ranks > 0
        pegs = self.get_buffer("secrets")[ranks - 1].long()
        slots = one_hot(pegs, rules.colors).float()
        counts = (slots.sum(2)[..., None] > torch.arange(rules.max_repeats, device=slots.device)).flatten(2).float()
        slots = slots.flatten(2)

        row, slot = part["row"][:, :-1, chosen].flatten(0, 1).T, part["slot"][:, chosen].argmax(0)
        game, secret = (listed & ((slots * row[:, None]).sum(2) == slot[:, None])).nonzero(as_tuple=True)
        same_slots, same_colors = ((each @ each.transpose(1, 2))[game, secret] for each in (slots, counts))
        kinds = (same_colors * (same_colors + 1) / 2 + same_slots).long()
        weights = listed[game].float()
        overlaps = weights.new_zeros(len(game), self.overlap_kinds).scatter_add_(1, kinds, weights)
        described = torch.cat([overlaps.sign(), 4 * overlaps / weights.sum(1, keepdim=True)], 1)
        features = self.out(self.hidden(described).relu())

        place = (pegs[game, secret, slot[game]] * games + chosen[game])[:, None].expand_as(features)
        pooled = features.new_zeros(rules.colors * games, features.shape[1])
        pooled = pooled.scatter_reduce(0, place, features, "amax", include_self=False)
        return pooled.T.reshape(-1, rules.colors, games)
