"""Ctrl-C that never leaves a state half updated."""

import signal
import threading


class InterruptGuard:
    """Holds Ctrl-C back, except while `is_open` is set. A second Ctrl-C always gets through."""

    def __init__(self) -> None:
        self.is_open = self.is_pending = self._installed = False

    def __enter__(self) -> "InterruptGuard":
        if (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            signal.signal(signal.SIGINT, self._handle)
            self._installed = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _handle(self, *_: object) -> None:
        if self.is_open or self.is_pending:
            raise KeyboardInterrupt
        self.is_pending = True
