"""Orders of items: tours, schedules and assignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_count, settle
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space, genome_rows, require_genes


@kernel
def _shuffle_rows(key: int, orders: Array, length: int) -> None:
    for slot in range(len(orders)):
        stream, order = Stream(key, slot), orders[slot]
        for item in range(length):
            place = stream.below(item + 1)
            order[item] = order[place]
            order[place] = item


@kernel(inline=True)
def _widen(order: Array, items: IntArray, length: int) -> int:
    for place in range(length):
        items[place] = order[place]
    return length


@kernel(inline=True)
def _widen_short(genome: Array, items: IntArray, length: int) -> int:
    return _widen(genome.view(np.uint16), items, length)


@kernel(inline=True)
def _widen_long(genome: Array, items: IntArray, length: int) -> int:
    return _widen(genome.view(np.uint32), items, length)


@kernel
def _widen_rows(orders: Array, items: IntArray) -> None:
    for slot in range(len(orders)):
        _widen(orders[slot], items[slot], items.shape[1])


@kernel(inline=True)
def locate(order: Array, places: Array) -> None:
    """Fill `places` with the place of each item."""
    for place in range(len(places)):
        places[order[place]] = place


def require_items(rows: Array, count: int) -> IntArray:
    """Users' rows as int64, if each holds different whole numbers below `count`."""
    allowed = (rows >= 0) & (rows < count)
    if rows.dtype.kind == "f":
        allowed &= rows == np.floor(rows)
    require_genes(rows, allowed, f"an item must be a whole number from 0 to {count - 1}")
    items = np.array(rows, np.int64, order="C")
    ascending = np.sort(items, axis=1)
    repeats = ascending[:, 1:] == ascending[:, :-1]
    if repeats.any():
        np.put_along_axis(allowed, items.argsort(axis=1, kind="stable")[:, 1:], ~repeats, axis=1)
        require_genes(items, allowed, "an item may appear only once")
    return items


@dataclass(frozen=True)
class Permutation(Space):
    """Orders of the items 0 to `length` - 1. A fitness function gets an `int64` array."""

    family = "items"

    length: int

    def __post_init__(self) -> None:
        settle(self, length=check_count("The number of items", self.length, 1, MAX_GENES))

    @property
    def item_type(self) -> type[np.unsignedinteger]:
        """Items are stored narrow, to stay in the cache, and unsigned, to index without a test."""
        return np.uint16 if self.length <= 2**16 else np.uint32

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint64

    @property
    def width(self) -> int:
        return -(-self.length // (4 if self.item_type is np.uint16 else 2))

    def orders(self, genes: Genes) -> Array:
        """A view of stored rows with one item a column. Zeros may follow the last item."""
        return genes.view(self.item_type)

    def sample(self, key: int, count: int) -> Genes:
        genes = np.zeros((count, self.width), self.dtype)
        _shuffle_rows(key, self.orders(genes), self.length)
        return genes

    def decode(self, genes: Genes) -> IntArray:
        items = np.empty((len(genes), self.length), np.int64)
        _widen_rows(self.orders(np.ascontiguousarray(genes)), items)
        return items

    def admits(self, genes: Genes) -> bool:
        return bool((np.sort(self.decode(genes)) == np.arange(self.length)).all())

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        items = require_items(genome_rows(genomes, self.length), self.length)
        genes = np.zeros((len(items), self.width), self.dtype)
        self.orders(genes)[:, : self.length] = items
        return genes

    def expression(self) -> Expression:
        widen = _widen_short if self.item_type is np.uint16 else _widen_long
        return Expression(widen, Scratch(self.length), (self.length,))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        """The share of places that hold different items."""
        return np.asarray((self.orders(first) != self.orders(second)).sum(axis=-1) / self.length)

    def default_crossover(self) -> Crossover:
        from speciate.spaces.permutation_crossovers import OrderCrossover

        return OrderCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.permutation_mutations import InversionMutation

        return InversionMutation()
