"""Telling the user that a wait is compilation."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event


def on_first_compilation(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, call `tell` as the first kernel starts to compile."""
    return event.install_listener("numba:compile", _Once(tell))


class _Once(event.Listener):
    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell, self._told = tell, False

    def on_start(self, _: object) -> None:
        if not self._told:
            self._told = True
            self._tell()

    def on_end(self, _: object) -> None:
        pass
