"""Any mix of blocks as one table of genes, and the small changes that all the searches share.

Rows are handled as `int64` cells. A real is its bits, and a bit is a choice between 0 and 1.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import bits_of, clamp, from_bits
from speciate.compiled.stream import Stream
from speciate.engine.survival import hash_row
from speciate.spaces.bits import Bits
from speciate.spaces.choice import Choice
from speciate.spaces.integers import Integers
from speciate.spaces.integers_operators import draw_another, step_away
from speciate.spaces.mixed import Block, Mixed, block_key
from speciate.spaces.operators import Mutation, copy_row
from speciate.spaces.permutation import Permutation
from speciate.spaces.permutation_mutations import InsertionMutation, InversionMutation, SwapMutation
from speciate.spaces.reals import Reals
from speciate.spaces.space import Space

CELL, SHIFT, MASK, KIND, LOW, HIGH, PLACE, COUNT = range(8)
"""Where a gene is stored, its kind and bounds, and its place among the genes of its block."""
REAL, WHOLE, LABEL = range(3)
SEEN_PLACES = 2**15
_TRIES, _SINGLE_TRIES = 16, 4  # after so many, changes add up


def _describe(block: Block) -> IntArray | None:
    """The table's rows for the genes of a block that can vary, if each can on its own."""
    space, kind = block.space, WHOLE
    if isinstance(space, Bits):
        space, kind = Integers(space.length, 0, 1), LABEL
    elif isinstance(space, Choice):
        space, kind = space.indices, LABEL
    if not isinstance(space, Reals | Integers):
        return None
    free = np.flatnonzero(space.lower < space.upper)
    table = np.zeros((len(free), 8), np.int64)
    table[:, CELL], table[:, MASK] = block.cells.start + free, -1
    if isinstance(block.space, Bits):
        table[:, CELL], table[:, SHIFT] = block.cells.start + free // 64, free % 64
        table[:, MASK] = 1
    table[:, KIND] = REAL if isinstance(space, Reals) else kind
    table[:, LOW], table[:, HIGH] = (end[free].view(np.int64) for end in (space.lower, space.upper))
    table[:, PLACE], table[:, COUNT] = np.arange(len(free)), len(free)
    return table


def _mutations(space: Space) -> list[Mutation]:
    if isinstance(space, Permutation):
        return [InversionMutation(), InsertionMutation(), SwapMutation()]
    return [space.default_mutation()]


@kernel(inline=True)
def read(row: IntArray, gene: IntArray) -> int:
    """The value of the gene that a row of the table describes."""
    return (row[gene[CELL]] >> gene[SHIFT]) & gene[MASK]  # type: ignore[no-any-return]


@kernel(inline=True)
def write(row: IntArray, gene: IntArray, value: int) -> None:
    """Set a gene."""
    row[gene[CELL]] ^= (read(row, gene) ^ value) << gene[SHIFT]


@kernel(inline=True)
def gap(gene: IntArray, first: int, second: int) -> float:
    """How far `first` is above `second`."""
    return from_bits(first) - from_bits(second) if gene[KIND] == REAL else float(first - second)


@kernel
def shifted(stream: Stream, gene: IntArray, value: int, change: float) -> int:
    """A number plus `change`, held within its bounds. A whole number is rounded at random."""
    low, high = gene[LOW], gene[HIGH]
    if gene[KIND] == REAL:
        return bits_of(clamp(from_bits(value) + change, from_bits(low), from_bits(high)))
    step = math.floor(clamp(change + stream.random(), -9e18, 9e18))
    return value + max(low - value, min(step, high - value))


@kernel
def change_one(stream: Stream, row: IntArray, table: IntArray, steps: FloatArray) -> None:
    """Change a gene, or trade between two. `steps` are each number's usual share of its range."""
    index = stream.below(len(table))
    gene, draw = table[index], stream.random()
    value, low, high = read(row, gene), gene[LOW], gene[HIGH]
    span = gap(gene, high, low)
    if gene[KIND] != REAL and draw < 0.2:
        # A trade keeps counts or totals, which constraints often fix.
        other = table[index - gene[PLACE] + stream.below(gene[COUNT])]
        mine, theirs = read(row, other), value
        if gene[KIND] == WHOLE and draw < 0.1 and value < high and mine > other[LOW]:
            mine, theirs = value + 1, mine - 1
        if mine != value and low <= mine <= high and other[LOW] <= theirs <= other[HIGH]:
            write(row, gene, mine)
            write(row, other, theirs)
            return
    if gene[KIND] == REAL:
        step = steps[index] if draw < 0.7 else 0.4 * math.exp(-4 * stream.random() ** 2)
        value = shifted(stream, gene, value, span * step * stream.normal())
    elif gene[KIND] == LABEL or draw > 0.85:
        value = draw_another(stream, value, low, high)
    elif draw > 0.6:
        value = step_away(stream, value, low, high)
    else:
        change = span * steps[index] * stream.normal()
        if abs(change) < 1:
            change = 1.0 if value == low or (change > 0 and value < high) else -1.0
        value = shifted(stream, gene, value, change)
    write(row, gene, value)


def _as_words(_: Any, row: Any) -> Any:
    """The row as `uint64`. Its own `view` would take a third of a second to compile."""
    return row.copy(dtype=types.uint64)(row), lambda _, __, ___, values: values[0]


as_words: Callable[[IntArray], WordArray] = intrinsic(_as_words)


@kernel(inline=True)
def seen_at(row: IntArray, seen: IntArray) -> tuple[int, int]:
    """A row's place in the table of recent genomes, and its mark."""
    mark = np.int64(hash_row(as_words(row)))
    return (mark >> 40) & (len(seen) - 1), mark | 1  # type: ignore[return-value]


@kernel
def _freshen(
    key: int, rows: IntArray, table: IntArray, steps: FloatArray, seen: IntArray, start: IntArray
) -> None:
    for slot in range(len(rows)):
        stream, row = Stream(key, slot), rows[slot]
        copy_row(row, start)
        for tries in range(_TRIES + 1):
            place, mark = seen_at(row, seen)
            if seen[place] != mark or tries == _TRIES or not len(table):
                seen[place] = mark
                break
            if tries < _SINGLE_TRIES:
                copy_row(start, row)
            change_one(stream, row, table, steps)


class Layout:
    """The `table` of a space's free genes, and its other blocks, such as orders, as `wholes`."""

    def __init__(self, space: Space) -> None:
        self.space = space
        leaves = (space if isinstance(space, Mixed) else Mixed(only=space)).leaves()
        tables, count = [np.empty((0, 8), np.int64)], 0
        self.wholes: list[Block] = []
        for block in leaves:
            table = _describe(block)
            if table is None:
                self.wholes.append(block)
            else:
                tables.append(table)
                count += len(table)
        self.table = table = np.concatenate(tables)
        self.ordered = table[table[:, KIND] != LABEL]
        self.usual_steps = np.full(count, 0.1)
        # The near neighbours of a genome, roughly counted, share out the changes and the time.
        is_real = table[:, KIND] == REAL
        moves = np.where(is_real, 4, table[:, HIGH] - table[:, LOW] * ~is_real)
        moves = np.minimum(moves, np.where(table[:, KIND] == LABEL, 30, 4))
        sizes = [block.size * min(block.size, 12) for block in self.wholes]
        self.neighbours = max(int(moves.sum()) + sum(sizes), 1)
        self._changes = []
        for block, size in zip(self.wholes, sizes, strict=True):
            share = (size / self.neighbours + 1 / (len(sizes) + bool(count))) / 2
            mutations = _mutations(block.space)
            self._changes += [
                (block, mutation.bind(block.space, 1), share / len(mutations))
                for mutation in mutations
            ]
        self._edges = np.cumsum([share for *_, share in self._changes])

    def change_wholes(self, key: int, rows: IntArray) -> None:
        """Mutate an order, subset or other whole block in those blocks' share of the rows."""
        if not self._changes:
            return
        picks = self._edges.searchsorted(_DRAWS.sample(key, len(rows))[:, 0])
        for pick in set(picks.tolist()) - {len(self._changes)}:
            (block, mutate, _), chosen = self._changes[pick], np.flatnonzero(picks == pick)
            part = np.ascontiguousarray(rows[chosen, block.cells])
            mutate(len(part), block_key(key, pick), part.view(block.space.dtype))
            rows[chosen, block.cells] = part

    def freshen(
        self,
        key: int,
        rows: IntArray,
        steps: FloatArray,
        seen: IntArray,
        table: IntArray | None = None,
    ) -> None:
        """Change the rows that were proposed lately until they are new, and mark them as seen."""
        table = self.table if table is None else table
        _freshen(key, rows, table, steps, seen, np.empty(rows.shape[1], np.int64))


_DRAWS = Reals(1, 0, 1)
