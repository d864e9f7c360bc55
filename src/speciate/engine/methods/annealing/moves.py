"""What a local search needs to know of a space: its moves, and linear models of their effect."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.spaces.space import Genes

MOVE_CELLS = 5
MOST_TERMS = 128


class Moves(NamedTuple):
    """The moves of a space. Each is a row of `MOVE_CELLS` whole numbers.

    The kernels take a genome as `view` shows it, cut to the space's length.
    """

    draw: Callable[..., bool]
    """`draw(stream, kind, genome, items, places, hints, weights, model, move)` may fail.

    `hints` are its own to keep between calls, and `weights[model]` is the best model so far.
    """
    apply: Callable[..., None]
    """`apply(move, genome, child)` fills the child."""
    terms: Callable[..., int]
    """`terms(model, move, genome, items, pairs)` lists the features that the move gains and loses.

    It returns the number of pairs, or 0 if they would be more than `MOST_TERMS`.
    """
    locate: Callable[..., None]
    """`locate(genome, places)` prepares for `draw` and `transfer`."""
    transfer: Callable[..., bool]
    """`transfer(move, genome, other, places)` rewrites a move for `other`, if it still fits."""
    allows: Callable[[IntArray, Array], bool]
    """`allows(move, genome)` says, in plain Python, whether a move from a file can be applied."""
    view: Callable[[Genes], Array]
    shares: tuple[float, ...]
    """How much each kind of move is used before anything is known."""
    models: int
    items: int
    length: int
    hints: tuple[int, int]
    """The shape of the hints, which start as zeros."""
    variety: int
    """About how many simple moves a genome has."""


@kernel(inline=True)
def feature(first: int, second: int, items: int) -> int:
    """A number for a pair of items or places. The odd stride spreads them over any table."""
    return np.int64(first) * (items | 1) + np.int64(second)  # type: ignore[return-value]


@kernel(inline=True)
def weight(weights: Array, model: int, number: int) -> float:
    """A feature's weight. The table's size is a power of two, and huge spaces wrap round it."""
    return float(weights[np.uint64(model), np.uint64(number & (weights.shape[1] - 1))])


@kernel(inline=True)
def add_term(pairs: IntArray, count: int, gained: int, lost: int) -> int:
    """Append a pair of features, and return the new count."""
    pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = gained, lost
    return count + 1
