"""The window of `render_mode="human"`."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np


class Window:
    """Opens at the first picture. With no screen it warns once, and once the user has closed it, it stays closed."""

    def __init__(self, frames_per_second: float) -> None:
        self._interval = 1 / frames_per_second
        self._root: Any = None
        self._label: Any = None
        self._is_gone = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an env opens a window of its own."""
        return self.__dict__ | {"_root": None, "_label": None}

    def show(self, draw: Callable[[], np.ndarray]) -> None:
        """Shows a picture for the length of one frame."""
        if self._root is None and not self._is_gone:
            self._open()
        if self._is_gone:
            return
        import tkinter

        pixels = draw()
        header = f"P6 {pixels.shape[1]} {pixels.shape[0]} 255 ".encode()
        image = tkinter.PhotoImage(master=self._root, data=header + pixels.tobytes(), format="ppm")
        self._label.configure(image=image)
        self._label.image = image  # Tk keeps no reference
        due = time.monotonic() + self._interval
        while self._root is not None and time.monotonic() < due:
            self._root.update()
            time.sleep(0.01)

    def _open(self) -> None:
        try:
            import tkinter
        except ImportError:
            self._give_up("this Python has no tkinter")
            return
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            self._give_up(f"no window can be opened ({str(error).splitlines()[0]})")
            return
        self._root.title("cluegym")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self._dismiss)
        self._label = tkinter.Label(self._root, borderwidth=0)
        self._label.pack()

    def _give_up(self, reason: str) -> None:
        # Not an error: the API checkers of Gymnasium and PettingZoo try every mode, on servers too.
        self._is_gone = True
        warnings.warn(f"render_mode='human' shows nothing: {reason}. Use 'rgb_array' or 'ansi'.", stacklevel=1)

    def _dismiss(self) -> None:
        self._is_gone = True
        self.close()

    def close(self) -> None:
        if self._root is not None:
            root, self._root, self._label = self._root, None, None
            root.destroy()
