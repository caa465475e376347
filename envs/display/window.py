"""The window of `render_mode="human"`."""

import time
from collections.abc import Callable
from typing import Any


class Window:
    """Opens at the first picture. Once the user has closed it, it stays closed."""

    def __init__(self) -> None:
        self._root: Any = None
        self._label: Any = None
        self._is_gone = False
        self._has_screen = True

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an env opens a window of its own."""
        return self.__dict__ | {"_root": None, "_label": None}

    def show(self, draw: Callable[[str], Any], seconds: float) -> None:
        """Shows a picture for so many seconds. With no screen it prints the text instead."""
        if self._is_gone:
            return
        if self._root is None and self._has_screen:
            self._has_screen = self._open()
        if not self._has_screen:
            print(draw("ansi"), end="\n\n")
            return
        import tkinter

        pixels = draw("rgb_array")
        header = f"P6 {pixels.shape[1]} {pixels.shape[0]} 255 ".encode()
        image = tkinter.PhotoImage(master=self._root, data=header + pixels.tobytes(), format="ppm")
        self._label.configure(image=image)
        self._label.image = image  # Tk keeps no reference
        due = time.monotonic() + seconds
        while self._root is not None and time.monotonic() < due:
            self._root.update()
            time.sleep(0.01)

    def _open(self) -> bool:
        try:
            import tkinter
        except ImportError:
            return False
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError:
            return False
        self._root.title("cluegym")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self._dismiss)
        self._label = tkinter.Label(self._root, borderwidth=0)
        self._label.pack()
        return True

    def _dismiss(self) -> None:
        self._is_gone = True
        self.close()

    def close(self) -> None:
        if self._root is not None:
            root, self._root, self._label = self._root, None, None
            root.destroy()
