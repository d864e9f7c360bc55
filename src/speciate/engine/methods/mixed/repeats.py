"""A table of fingerprints of recent genomes, so that searchers seldom score one twice."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.mixed.genes import change_one
from speciate.engine.survival import hash_row
from speciate.spaces.operators import copy_row

SEEN_PLACES = 2**15
_TRIES = 16
_SINGLE_TRIES = 4  # after so many, each change builds on the last


def _as_words(_: Any, row: Any) -> Any:
    """The row as `uint64`. Its own `view` would take a third of a second to compile."""
    return row.copy(dtype=types.uint64)(row), lambda _, __, ___, values: values[0]


as_words: Callable[[IntArray], WordArray] = intrinsic(_as_words)


@kernel(inline=True)
def seen_at(row: IntArray, seen: IntArray) -> tuple[int, int]:
    """A row's place in the table of recent genomes, and its fingerprint."""
    fingerprint = np.int64(hash_row(as_words(row)))
    return (fingerprint >> 40) & (len(seen) - 1), fingerprint | 1  # type: ignore[return-value]


@kernel
def change_repeats(
    key: int, rows: IntArray, table: IntArray, steps: FloatArray, seen: IntArray, start: IntArray
) -> None:
    """Change each row until it is not in `seen`, and then add it. `start` is scratch space."""
    for slot in range(len(rows)):
        stream, row = Stream(key, slot), rows[slot]
        copy_row(row, start)
        for tries in range(_TRIES + 1):
            place, fingerprint = seen_at(row, seen)
            if seen[place] != fingerprint or tries == _TRIES or not len(table):
                seen[place] = fingerprint
                break
            if tries < _SINGLE_TRIES:
                copy_row(start, row)
            change_one(stream, row, table, steps)
