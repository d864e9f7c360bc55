"""What surrounds a search whose best so far is worth having: its cluster, and ways to stop it."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from typer import Exit

from speciate.cli.terminal import complain

if TYPE_CHECKING:
    from concurrent.futures import Executor

FAILED, INFEASIBLE, INTERRUPTED = 1, 3, 130
"""Exit statuses."""


@contextlib.contextmanager
def searching(cluster: str | None) -> Iterator[Executor | None]:
    """Give the cluster's executor, if any. A stop that comes before any result ends the command."""
    from speciate.cli.cluster import connected

    try:
        with connected(cluster) as executor, _stops_keep_the_result():
            yield executor
    except KeyboardInterrupt:
        complain("Stopped before there was a result.")
        raise Exit(INTERRUPTED) from None


@contextlib.contextmanager
def _stops_keep_the_result() -> Iterator[None]:
    """Leave Ctrl-C to the engine. Other requests to end do the same, so no program runs on."""
    before: dict[int, Any] = {}
    if callable(signal.getsignal(signal.SIGINT)):
        before[signal.SIGINT] = signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                before[number] = signal.signal(
                    number, lambda *_: signal.raise_signal(signal.SIGINT)
                )
    try:
        yield
    finally:
        for which, handler in before.items():
            signal.signal(which, handler)
