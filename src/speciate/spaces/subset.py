"""Sets of a fixed size, stored in ascending order."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_count, settle
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.permutation import require_items
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space, copy_genes, genome_rows


@kernel
def _sample(key: int, genes: Genes, items: int, table: IntArray) -> None:
    """Floyd's sampling, with a hash table of the members, so that only their number costs."""
    size, mask = genes.shape[1], len(table) - 1
    for slot in range(len(genes)):
        stream = Stream(key, slot)
        for cell in range(len(table)):
            table[cell] = -1
        for member in range(size):
            highest = items - size + member
            item = stream.below(highest + 1)
            cell = (item * 0x9E3779B1) & mask
            while table[cell] >= 0:
                cell += 1
                if table[cell - 1] == item:
                    item, cell = highest, highest * 0x9E3779B1
                cell &= mask
            genes[slot, member] = table[cell] = item


@dataclass(frozen=True)
class Subset(Space):
    """Sets of `length` different items from 0 to `items` - 1.

    A fitness function gets an `int64` array of the members, in ascending order.
    """

    family = "items"

    items: int
    length: int

    def __post_init__(self) -> None:
        items = check_count("The number of items", self.items)
        length = check_count("The size of a subset", self.length, 1, min(items, MAX_GENES))
        settle(self, items=items, length=length)

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return self.length

    def sample(self, key: int, count: int) -> Genes:
        genes = self.empty(count)
        _sample(key, genes, self.items, np.empty(2 << self.length.bit_length(), np.int64))
        genes.sort(axis=1)
        return genes

    def decode(self, genes: Genes) -> IntArray:
        return genes.copy()

    def admits(self, genes: Genes) -> bool:
        is_inside = ((genes >= 0) & (genes < self.items)).all()
        return bool(is_inside and (np.diff(genes) > 0).all())

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        if isinstance(genomes, Sequence):
            genomes = [list(genome) if isinstance(genome, Set) else genome for genome in genomes]
        genes = require_items(genome_rows(genomes, self.length), self.items)
        genes.sort(axis=1)
        return genes

    def expression(self) -> Expression:
        return Expression(copy_genes, Scratch(self.length))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        """The members that only one of two sets has, as a share of the most there can be."""
        both = np.sort(np.concatenate(np.broadcast_arrays(first, second), axis=-1), axis=-1)
        shared = (both[..., 1:] == both[..., :-1]).sum(axis=-1)
        most = max(min(self.length, self.items - self.length), 1)
        return np.asarray((self.length - shared) / most)

    def default_crossover(self) -> Crossover:
        from speciate.spaces.subset_operators import SubsetCrossover

        return SubsetCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.subset_operators import SubsetMutation

        return SubsetMutation()
