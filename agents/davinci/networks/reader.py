"""A learned belief: how a seat's guesses change the odds of the tiles that it hides.

It reads only what the whole table sees. So it can learn from the viewer's own tiles, whose values the observation
has, and then be applied to the opponents'. In self-play they play as the viewer does.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cluegym.agents.davinci.networks.lines import Lines, columns
from cluegym.agents.learned.network import Dense
from cluegym.envs.davinci.rules import DASH, MAX_ROW, VALUES

_FEATURES, _TILE_FEATURES, _WIDTH = 10, 5, 16
_TRUST = 0.85
"""The share of the odds that assume honesty in those that the reading starts from."""
_TINY = 1e-9


class Reading(NamedTuple):
    """Tensors of shape (values, tiles), with the hidden tiles in the order of the observation."""

    own: Tensor
    """The odds of the viewer's tiles, as others would read them."""
    chances: Tensor
    """For each of those tiles, the odds of its true value."""
    theirs: Tensor
    looks: Tensor
    """The odds of the opponents' tiles from the table alone, which is how others judge a guess at them."""
    loss: Tensor
    """The cross-entropy of `own` for the tiles' true values."""


class Reader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.value_in = Dense(_FEATURES, _WIDTH, bias=False)
        self.tile_in = Dense(_TILE_FEATURES, _WIDTH)
        self.tilt = Dense(_WIDTH, 1, bias=False, gain=0.1)
        # Which values of a right neighbor go with each value. A dash goes with all.
        below = torch.ones(VALUES, VALUES).triu(1) + torch.eye(VALUES) / 2
        below[DASH], below[:, DASH] = 1, 1
        self.register_buffer("below", below, persistent=False)

    def forward(self, part: dict[str, Tensor]) -> Reading:
        colors = part["colors"]
        game, row, spot = (colors[..., 0] + colors[..., 1] - part["face_up"]).nonzero(as_tuple=True)
        is_own, white, players = row == 0, colors[game, row, spot, 1], colors.shape[1]
        own, theirs = is_own.nonzero()[:, 0], (~is_own).nonzero()[:, 0]

        lines, odds_lines = Lines(part["named"], game, row, spot), Lines(part["named"], game, (row - 1).relu(), spot)
        looks, named, mine = lines(part["table_odds_if_honest"]), lines(part["named"]), is_own.float()
        public = torch.lerp(lines(part["table_odds"]), looks, _TRUST)
        private = torch.lerp(odds_lines(part["belief"]), odds_lines(part["belief_if_honest"]), _TRUST)
        start = public * mine + private * (1 - mine)

        # The viewer's belief already allows for the other rows. The table's odds of its own row do not.
        name = (2 * game + white.long()).expand_as(looks)
        in_other_rows = looks.new_zeros(VALUES, 2 * len(colors)).scatter_add_(1, name, looks * (1 - mine))
        elsewhere = in_other_rows.gather(1, name) * mine
        support, passed_over = 4 * lines(part["support"]) - 2, 3 * lines(part["passed_over"])
        values = torch.arange(VALUES, device=game.device)[:, None]
        by_value = [
            *(support, support.abs(), passed_over, named, 3 * lines(part["named_odds"]), 2 * looks, elsewhere),
            *(public.sqrt(), ((values - 5.5).abs() / 4).expand_as(looks), (values == DASH).float().expand_as(looks)),
        ]
        by_tile = [part["guesses_since"][game, row, spot], part["entered"][game, row, spot].sign()]
        by_tile += [(public * each).sum(0) for each in (support, passed_over)] + [part["pool"].sum(1)[game]]
        hidden = (self.value_in(torch.stack(by_value)) + self.tile_in(torch.stack(by_tile))[:, None]).relu_()
        tilt = (2 * self.tilt(hidden)[0]).softmax(0)

        place = (game * players + row) * (MAX_ROW + 1) + spot
        odds = start * tilt * self._from_neighbors(start, tilt, (place.diff() == 1).float())
        odds = odds / (odds.sum(0) + _TINY)
        chances = (odds * lines(part["values"])).sum(0).index_select(0, own)
        loss = -(chances + 1e-4).log().sum() / max(len(own), 1)
        odds = odds.detach()
        return Reading(columns(odds, own), chances.detach(), columns(odds, theirs), columns(looks, theirs), loss)

    def _from_neighbors(self, start: Tensor, tilt: Tensor, is_pair: Tensor) -> Tensor:
        """A row ascends, so a tilt of one hidden tile also shifts those beside it."""
        below, tilted, ones = self.get_buffer("below"), start * tilt, start.new_ones(VALUES, min(start.shape[1], 1))
        tilted = tilted / (tilted.sum(0) + _TINY)
        to_left, to_right = ((order @ tilted + 1e-4) / (order @ start + 1e-4) for order in (below, below.T))
        from_right = torch.cat([1 + (to_left[:, 1:] - 1) * is_pair, ones], 1)
        return from_right * torch.cat([ones, 1 + (to_right[:, :-1] - 1) * is_pair], 1)
