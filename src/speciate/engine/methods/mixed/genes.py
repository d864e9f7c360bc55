"""Any mix of blocks as one table of genes, and the small changes that all the searchers share.

Rows are handled as `int64` cells. A real is its bits, and a bit is a choice between 0 and 1.
"""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import bits_of, clamp, from_bits
from speciate.compiled.stream import Stream
from speciate.spaces.bits import Bits
from speciate.spaces.choice import Choice
from speciate.spaces.integers import Integers
from speciate.spaces.integers_operators import draw_another, step_away
from speciate.spaces.mixed import Block
from speciate.spaces.reals import Reals

CELL, SHIFT, MASK, KIND, LOW, HIGH, PLACE, COUNT = range(COLUMNS := 8)
"""Where a gene is stored, its kind and bounds, and its place among the genes of its block."""
REAL, WHOLE, LABEL = range(3)
"""The kinds of gene. Labels, such as choices and bits, have no order."""


def describe(block: Block) -> IntArray | None:
    """The table's rows for the genes of a block that can vary, if each can on its own."""
    space, kind = block.space, WHOLE
    if isinstance(space, Bits):
        space, kind = Integers(space.length, 0, 1), LABEL
    elif isinstance(space, Choice):
        space, kind = space.indices, LABEL
    if not isinstance(space, Reals | Integers):
        return None
    free = np.flatnonzero(space.lower < space.upper)
    table = np.zeros((len(free), COLUMNS), np.int64)
    table[:, CELL], table[:, MASK] = block.cells.start + free, -1
    if isinstance(block.space, Bits):
        table[:, CELL], table[:, SHIFT] = block.cells.start + free // 64, free % 64
        table[:, MASK] = 1
    table[:, KIND] = REAL if isinstance(space, Reals) else kind
    table[:, LOW], table[:, HIGH] = (end[free].view(np.int64) for end in (space.lower, space.upper))
    table[:, PLACE], table[:, COUNT] = np.arange(len(free)), len(free)
    return table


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
