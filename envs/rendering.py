"""The render modes that every env offers."""

from collections.abc import Callable
from typing import Any

import gymnasium

from cluegym.envs.errors import unknown

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 2}


class Renderer:
    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_METADATA["render_modes"]:
            raise unknown("render_mode", mode, RENDER_METADATA["render_modes"])
        self.mode = mode

    def render(self, draw: Callable[[str], Any]) -> Any:
        """What an env's `render` returns, given its way to draw for "ansi" and for "rgb_array"."""
        if self.mode is None:
            gymnasium.logger.warn("render() needs a render_mode: pass one when you make the env.")
            return None
        return draw(self.mode)

    def close(self) -> None:
        pass
