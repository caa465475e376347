"""Picking some tiles' values out of an observation's parts."""

import torch
from torch import Tensor

from cluegym.envs.davinci.rules import VALUES


class Lines:
    """Gives `part[game, row, spot].T` for any part with a line of 13 values for each tile.

    All such parts of one batch have the same strides, so one flat index serves them, four times as fast.
    """

    def __init__(self, like: Tensor, game: Tensor, row: Tensor, spot: Tensor) -> None:
        by_game, by_row, by_spot, by_value = like.stride()
        values = torch.arange(VALUES, device=game.device)[:, None]
        self._places = (values * by_value + (game * by_game + row * by_row + spot * by_spot)).flatten()

    def __call__(self, part: Tensor) -> Tensor:
        last = sum((length - 1) * stride for length, stride in zip(part.shape, part.stride(), strict=True))
        flat = part.as_strided((last + 1 if len(part) else 0,), (1,))
        return flat.index_select(0, self._places).view(VALUES, len(self._places) // VALUES)


def columns(lines: Tensor, chosen: Tensor) -> Tensor:
    """`lines[:, chosen]`, faster."""
    return lines.gather(1, chosen.expand(len(lines), -1))
