"""Running a kernel on slices of its work, from one thread pool.

Numba's `prange` is not used: it kills forked children and aborts when two threads call it.
"""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

# Waking a thread takes tens of microseconds, so a shorter slice than this gains nothing.
SLICE_SECONDS = 100e-6
_SLICES_PER_THREAD = 4  # items differ in cost, and a thread that is done takes another slice

Made = TypeVar("Made")


@dataclass(frozen=True)
class Scratch:
    """As a setting of a spread kernel: working memory, uninitialised, one array per thread."""

    shape: int | tuple[int, ...]
    dtype: DTypeLike = np.int64


class PerThread(Generic[Made]):
    """Makes one of something for each thread that asks. It travels without them."""

    def __init__(self, make: Callable[[], Made], own: Made | None = None) -> None:
        """`own` is this thread's, if it is already made."""
        self._make, self._local = make, threading.local()
        if own is not None:
            self._local.made = own

    def __reduce__(self) -> tuple[Any, ...]:
        return PerThread, (self._make,)

    def get(self) -> Made:
        """This thread's own."""
        if not hasattr(self._local, "made"):
            self._local.made = self._make()
        made: Made = self._local.made
        return made


def available_cores() -> int:
    """The number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads - 1, "speciate")


def _fill(settings: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(np.empty(s.shape, s.dtype) if type(s) is Scratch else s for s in settings)


class _Spread:
    """A kernel with its thread count, its settings and the measured cost of one item."""

    def __init__(
        self, function: Callable[..., Any], threads: int, settings: tuple[Any, ...]
    ) -> None:
        self._function, self._threads = function, threads
        self._settings = functools.cache(lambda thread: _fill(settings))
        self._own_settings = self._settings(0)
        self._item_seconds = 0.0

    def run(self, count: int, *arguments: Any) -> None:
        start = 0
        if not self._item_seconds and count:
            # Even the only call should use every core, so time a little of it first. The empty
            # slice loads the kernel, which must not count as work.
            start = max(1, count // (8 * self._threads))
            self._run_here(0, 0, arguments)
            self._run_here(0, start, arguments)
        slices = self._item_seconds * (count - start) / SLICE_SECONDS
        if slices < 2 or count - start < 2:
            self._run_here(start, count, arguments)
        else:
            slices = min(count - start, int(slices))
            threads = min(slices, self._threads)
            each = min(slices // threads, _SLICES_PER_THREAD)
            self._run_in_pool(start, count, threads, threads * each, arguments)

    def _run_here(self, start: int, stop: int, arguments: tuple[Any, ...]) -> None:
        began = perf_counter()
        self._function(start, stop, *arguments, *self._own_settings)
        if stop > start:
            self._item_seconds = (perf_counter() - began) / (stop - start)

    def _run_in_pool(
        self, start: int, stop: int, threads: int, slices: int, arguments: tuple[Any, ...]
    ) -> None:
        edges = [start + (stop - start) * index // slices for index in range(slices + 1)]
        waiting, lock = iter(range(slices)), threading.Lock()
        errors: dict[int, BaseException] = {}

        def work(thread: int) -> None:
            filled = (*arguments, *self._settings(thread))
            while not errors:
                with lock:
                    index = next(waiting, None)
                if index is None:
                    return
                began = perf_counter()
                try:
                    self._function(edges[index], edges[index + 1], *filled)
                except BaseException as error:
                    errors[index] = error
                self._item_seconds = (perf_counter() - began) / (edges[index + 1] - edges[index])

        pool = _pool(os.getpid(), self._threads)
        helpers = [pool.submit(work, thread) for thread in range(1, threads)]
        work(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        if errors:
            raise errors[min(errors)]  # the one that a single thread would have met


def spread(
    function: Callable[..., Any], threads: int | None, *settings: Any
) -> Callable[..., None]:
    """Return `run(count, *arguments)`, which does `count` items on up to `threads` threads.

    It calls `function(start, stop, *arguments, *settings)` on slices, and stays in the calling
    thread when the work is small. None means every core. One caller at a time may use `run`.
    """
    function, threads = getattr(function, "entry", function), threads or available_cores()
    if threads > 1:
        return _Spread(function, threads, settings).run
    filled = _fill(settings)
    return lambda *arguments: function(*(0,) + arguments + filled)  # noqa: RUF005 (it is quicker)
