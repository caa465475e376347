"""MaskablePPO's rollout buffer without its copies, and with a scale on the rewards."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples


class LeanRolloutBuffer(MaskableRolloutBuffer):
    """Keeps its arrays between rollouts, stores masks as bools rather than floats, and never transposes."""

    def __init__(self, *arguments: Any, reward_scale: float = 1.0, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.reward_scale = reward_scale

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        self.rewards *= self.reward_scale
        super().compute_returns_and_advantage(last_values, dones)

    def reset(self) -> None:
        if not hasattr(self, "action_masks"):
            super(MaskableRolloutBuffer, self).reset()
            self.mask_dims = int(self.action_space.n)  # type: ignore[attr-defined]
            self.action_masks = np.ones((self.buffer_size, self.n_envs, self.mask_dims), np.bool_)
        self.pos, self.full = 0, False

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        size = self.buffer_size * self.n_envs
        numbers = self.actions, self.values, self.log_probs, self.advantages, self.returns
        arrays = [self.observations.reshape(size, -1), *(array.reshape(size) for array in numbers)]
        tensors = [torch.from_numpy(array) for array in (*arrays, self.action_masks.reshape(size, -1))]
        # A last batch of one has no spread to normalize its advantages by, so batches are made even.
        for batch in torch.randperm(size).tensor_split(max(1, round(size / (batch_size or size)))):
            yield MaskableRolloutBufferSamples(*(tensor.index_select(0, batch).to(self.device) for tensor in tensors))
