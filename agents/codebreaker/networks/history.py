"""The network for the history observation, which must do the deduction itself."""

import torch
from torch import Tensor

from cluegym.agents.learned.network import Dense, Network
from cluegym.envs.codebreaker.settings import CodeBreakerSettings


class HistoryNetwork(Network):
    """Reads every pair of a played row and a color with the same weights, and passes messages between the pairs.

    Its inputs compare each played row with the row in progress. Nothing in it lists or counts secrets.
    """

    settings: CodeBreakerSettings

    def __init__(self, settings: CodeBreakerSettings, width: int) -> None:
        super().__init__(settings, width)
        _, pair, row, color = self._features(torch.zeros(1, settings.layout.size))
        self.pair_in = Dense(len(pair), width, bias=False, gain=1.5)
        self.row_in = Dense(len(row), width)
        self.color_first = Dense(width + len(color), width)
        self.pair_from_color = Dense(width, width, bias=False)
        self.pair_from_row = Dense(2 * width, width)
        self.color_second = Dense(2 * width, width)
        self.context = Dense(width, width)
        self.color_third = Dense(width, width, bias=False)
        self.color_out = Dense(width, 1, bias=False, gain=0.1)
        self.summary = Dense(2 * width, width)
        self.blank_and_value = Dense(width, 2, gain=0.1)

    def _features(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Only played rows are read. Returns each one's game, and features by color and row, by row, and by color
        and game."""
        part = self.settings.layout.unpack(observations)
        game, row = part["exact"].sum(2).nonzero(as_tuple=True)
        numbers = torch.arange(self.settings.pegs + 1.0, device=observations.device)
        exact, misplaced = part["exact"][game, row] @ numbers, part["misplaced"][game, row] @ numbers
        guess = part["guesses"][game, row, :, :-1].permute(1, 2, 0).contiguous()
        all_placed, all_slots = part["row"][:, :, :-1].permute(1, 2, 0).contiguous(), part["slot"].T
        placed, slot = all_placed[:, :, game], all_slots[:, game]

        later = (slot.cumsum(0) - slot)[:, None]
        count, used = guess.sum(0), placed.sum(0)
        unmatched = (count - used).relu()
        pair = torch.stack([(guess * slot[:, None]).sum(0), (guess * later).sum(0), unmatched.sign(), count, used])

        exact_to_go = exact - (guess * placed).sum((0, 1))
        colors_to_go = exact + misplaced - (count - unmatched).sum(0)
        slots_to_go = later.sum((0, 1)) + 1
        needs = torch.stack([exact_to_go, colors_to_go, slots_to_go - exact_to_go, slots_to_go - colors_to_go])
        sizes = [exact, misplaced, unmatched.sign().sum(0), (count + used).sign().sum(0), count.sum(0)]
        by_row = torch.cat([needs / 2, needs.sign(), torch.stack(sizes) / 2 - 1, slot])

        all_used = all_placed.sum(0)
        played = (1 - part["rows_left"].T) * self.settings.rows
        by_game = torch.cat([all_slots, played / 4, (1 - played).relu()])[:, None].expand(-1, len(all_used), -1)
        return game, pair, by_row, torch.cat([all_used[None], all_used.sign()[None], by_game])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        game, pair, by_row, by_color = self._features(observations)

        def sum_by_game(pairs: Tensor) -> Tensor:
            totals = pairs.new_zeros(len(observations), pairs.shape[0] * pairs.shape[1])
            return totals.index_add(0, game, pairs.flatten(0, 1).T).T.reshape(*pairs.shape[:2], -1) / 2

        first = (self.pair_in(pair) + self.row_in(by_row)[:, None]).relu()
        colors = self.color_first(torch.cat([sum_by_game(first), by_color])).relu()
        sent = self.pair_from_color(colors).flatten(0, 1).T.index_select(0, game).T.reshape(first.shape)
        # What the other rows say of the colors that this row holds.
        heard = torch.cat([first.mean(1), (sent * pair[2]).mean(1)])
        second = (first + sent + self.pair_from_row(heard)[:, None]).relu()
        colors = self.color_second(torch.cat([sum_by_game(second), colors])).relu()
        context = self.context(colors.mean(1))
        colors = (self.color_third(colors) + context[:, None]).relu()
        blank, value = self.blank_and_value(self.summary(torch.cat([colors.mean(1), context])).relu())
        return torch.cat([self.color_out(colors)[0], blank[None]]).T, value
