"""Lexicase selection (Spector, 2012), and its epsilon form (La Cava, Spector and Danai, 2016)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch, spread
from speciate.engine.scores import FIRST_CASE, VIOLATION
from speciate.engine.selection import Select, Selection
from speciate.engine.survival import hash_row
from speciate.errors import check_number, settle


@kernel
def _hash_rows(rows: WordArray, hashes: WordArray) -> None:
    for row in range(len(rows)):
        hashes[row] = hash_row(rows[row])


@kernel
def _pick_each(
    start: int,
    stop: int,
    key: int,
    parents: IntArray,
    errors: FloatArray,
    slack: FloatArray,
    members: IntArray,
    edges: IntArray,
    work: IntArray,
) -> None:
    """`errors` has a row per case and a column per group: `members[edges[g] : edges[g + 1]]`."""
    cases, groups = errors.shape
    order, swaps, pool = work[:cases], work[cases:], work[2 * cases :]
    for case in range(cases):
        order[case] = case
    for slot in range(start, stop):
        stream, left, used = Stream(key, slot), groups, 0
        for group in range(groups):
            pool[group] = group
        while left > 1 and used < cases:  # the cases are shuffled only as far as they are needed
            swaps[used] = pick = used + stream.below(cases - used)
            order[used], order[pick] = order[pick], order[used]
            row, least, kept = errors[order[used]], math.inf, np.uint64(0)
            for place in range(left):
                error = row[np.uint64(pool[place])]
                least = error if error < least else least
            limit = least + slack[order[used]]
            for place in range(left):
                pool[kept] = group = pool[place]
                kept += np.uint64(row[np.uint64(group)] <= limit)
            left, used = np.int64(kept), used + 1
        for step in range(used - 1, -1, -1):  # so that no slot depends on the one before
            order[step], order[swaps[step]] = order[swaps[step]], order[step]
        total = 0
        for place in range(left):
            total += edges[pool[place] + 1] - edges[pool[place]]
        ticket = stream.below(total)
        for place in range(left):
            first, size = edges[pool[place]], edges[pool[place] + 1] - edges[pool[place]]
            if 0 <= ticket < size:
                parents[slot] = members[first + ticket]
            ticket -= size


@dataclass(frozen=True)
class LexicaseSelection(Selection):
    """Go through the cases in random order, each time keeping only the members that do best.

    It needs `cases=`. It keeps specialists that a sum would lose. Members within `epsilon` of the
    best on a case stay in; for errors that are real numbers use "auto", each case's median
    absolute deviation.
    """

    epsilon: float | Literal["auto"] = 0.0

    def __post_init__(self) -> None:
        if self.epsilon != "auto":
            settle(
                self, epsilon=check_number("epsilon, unless it is 'auto',", self.epsilon, 0, 1e308)
            )

    def _slack(self, errors: FloatArray) -> FloatArray:
        if self.epsilon != "auto":
            return np.full(errors.shape[1], self.epsilon)
        with np.errstate(invalid="ignore", over="ignore"):
            deviation = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
        return np.asarray(np.nan_to_num(deviation, nan=0, posinf=0))

    def bind(self, threads: int) -> Select:
        runs: dict[int, Callable[..., None]] = {}

        def select(count: int, key: int, costs: FloatArray, scores: FloatArray) -> IntArray:
            least = scores[:, VIOLATION].min()
            members = np.flatnonzero(scores[:, VIOLATION] == least)
            # Members that do alike on every case go through as one group.
            hashes = np.empty(len(scores), np.uint64)
            _hash_rows(scores.view(np.uint64), hashes)
            members = members[hashes[members].argsort(kind="stable")]
            starts = np.unique(hashes[members], return_index=True)[1]
            errors = np.ascontiguousarray(scores[members[starts], FIRST_CASE:].T)
            if least == math.inf:
                errors[:] = 0
            slack = self._slack(
                scores[members, FIRST_CASE:] if self.epsilon == "auto" else errors.T
            )
            if (size := 2 * len(errors) + len(scores)) not in runs:
                runs[size] = spread(_pick_each, threads, Scratch(size))
            parents = np.empty(count, np.int64)
            runs[size](count, key, parents, errors, slack, members, np.append(starts, len(members)))
            return parents

        return select
