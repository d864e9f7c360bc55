"""A worker's side of a run. Workers import this, so it avoids Numba."""

import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle

from speciate.engine.calling import Calls, call_each
from speciate.errors import InputError

_MOST_PARCELS = 4  # a plain executor's workers are not told when a run ends
_MACHINE = os.urandom(8).hex()  # process numbers alone repeat across machines
_opening = threading.Lock()

originals: dict[str, Callable[..., Any]] = {}
"""The work of this process's own runs, which threads need no copy of."""
parcels: dict[str, bytes | Callable[..., Any]] = {}
"""The work of other processes' runs, pickled until it is first needed."""


class Reply(NamedTuple):
    """What a task returns."""

    process: str
    thread: int
    has_parcel: bool
    value: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        # An error may hold a script's classes or lambdas, which not every executor can pickle.
        parts = self.value if isinstance(self.value, tuple) else ()
        if any(isinstance(part, BaseException) for part in parts):
            return _unpacked, (cloudpickle.dumps(tuple(self)),)
        return Reply, tuple(self)


def _unpacked(fields: bytes) -> Reply:
    return Reply(*pickle.loads(fields))


def start_process(token: str, parcel: bytes, parent: int) -> None:
    """Prepare one of our own worker processes."""
    parcels[token] = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to handle
    if os.name == "posix":  # where an orphan gets another parent
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A run that is killed cannot stop its workers, and they would wait for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _opened(token: str, parcel: bytes | None) -> Callable[..., Any] | None:
    with _opening:
        work = parcels.pop(token, parcel)
        if isinstance(work, bytes):
            try:
                work = pickle.loads(work)
            except Exception as error:
                raise InputError(
                    f"A worker could not load the run ({error!r}); it needs the same packages, "
                    "and those of your modules that the fitness uses."
                ) from error
        if work is not None:
            assert callable(work)
            parcels[token] = work
            while len(parcels) > _MOST_PARCELS:
                del parcels[next(iter(parcels))]
        return work


def perform(token: str, number: int, parcel: bytes | None, *arguments: Any) -> Reply:
    """Call a run's work, or say that it has yet to arrive here.

    The task's `number` keeps Dask from merging two that are alike, whose noise must differ.
    """
    place = f"{_MACHINE} {os.getpid()}", threading.get_ident()
    work = originals.get(token) or _opened(token, parcel)
    return Reply(*place, False) if work is None else Reply(*place, True, work(*arguments))


def portable(error: Any) -> Any:
    """An exception, or None, in a form that can travel back with its traceback."""
    if error is None:
        return None
    trace = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(f"In the worker:\n{trace}")
    return copy


def call_function(
    function: Callable[[Any], Any], outputs: int, forgiving: bool, genomes: Sequence[Any]
) -> Calls:
    """The work for a plain Python fitness."""
    values, error = call_each(function, genomes, outputs, forgiving)
    return values, portable(error)
