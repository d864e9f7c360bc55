"""Sets of a fixed size, stored in ascending order, and their operators."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_count, check_probability, settle
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    copy_row,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.permutation import require_items
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space, genome_rows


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


@kernel(inline=True)
def _copy_members(genome: IntArray, members: IntArray) -> int:
    copy_row(genome, members)
    return len(genome)


@dataclass(frozen=True)
class Subset(Space):
    """Sets of `length` different items from 0 to `items` - 1.

    A fitness function gets an `int64` array of the members, in ascending order.
    """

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

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        if isinstance(genomes, Sequence):
            genomes = [list(genome) if isinstance(genome, Set) else genome for genome in genomes]
        genes = require_items(genome_rows(genomes, self.length), self.items)
        genes.sort(axis=1)
        return genes

    def expression(self) -> Expression:
        return Expression(_copy_members, Scratch(self.length))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        """The members that only one of two sets has, as a share of the most there can be."""
        both = np.sort(np.concatenate(np.broadcast_arrays(first, second), axis=-1), axis=-1)
        shared = (both[..., 1:] == both[..., :-1]).sum(axis=-1)
        most = max(min(self.length, self.items - self.length), 1)
        return np.asarray((self.length - shared) / most)

    def default_crossover(self) -> Crossover:
        return SubsetCrossover()

    def default_mutation(self) -> Mutation:
        return SubsetMutation()


@kernel(inline=True)
def outsider(members: IntArray, rank: int) -> int:
    """The item that is number `rank`, from 0, among those that are not members."""
    low, high = 0, len(members)
    while low < high:
        middle = (low + high) >> 1
        if members[middle] - middle <= rank:
            low = middle + 1
        else:
            high = middle
    return rank + low


@kernel(inline=True)
def replace_member(members: IntArray, place: int, item: int) -> None:
    """Drop the member at `place` for `item`, which is not one, and keep the ascending order."""
    while place > 0 and members[place - 1] > item:
        members[place] = members[place - 1]
        place -= 1
    while place + 1 < len(members) and members[place + 1] < item:
        members[place] = members[place + 1]
        place += 1
    members[place] = item


@kernel(inline=True)
def _replace_one(stream: Stream, members: IntArray, items: int, rate: float) -> None:
    if items > len(members) and stream.chance(rate):
        item = outsider(members, stream.below(items - len(members)))
        replace_member(members, stream.below(len(members)), item)


@kernel(inline=True)
def _deal(
    stream: Stream,
    mother: IntArray,
    father: IntArray,
    daughter: IntArray,
    son: IntArray,
    merged: IntArray,
) -> None:
    size = len(mother)
    first = second = shared = 0
    for place in range(2 * size):
        if second == size or (first < size and mother[first] <= father[second]):
            merged[place], first = mother[first], first + 1
        else:
            merged[place], second = father[second], second + 1
        shared += place > 0 and merged[place] == merged[place - 1]
    wanted, left = size - shared, 2 * (size - shared)
    first = second = 0
    while first + second < 2 * size:
        place = first + second
        item = merged[place]
        if place + 1 < 2 * size and merged[place + 1] == item:
            daughter[first] = son[second] = item
            first, second = first + 1, second + 1
        elif stream.below(left) < wanted:
            daughter[first] = item
            first, wanted, left = first + 1, wanted - 1, left - 1
        else:
            son[second] = item
            second, left = second + 1, left - 1


@dataclass(frozen=True)
class SubsetCrossover(Crossover):
    """Give both children the members that the parents share, and deal out the rest at random."""

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(_deal, threads, Scratch(2 * require_space(self, space, Subset).length))


@dataclass(frozen=True)
class SubsetMutation(Mutation):
    """Replace a random member with a random outsider, in a genome with probability `rate`."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        settle(self, rate=check_probability("rate", self.rate))

    def bind(self, space: Space, threads: int) -> Mutate:
        items = require_space(self, space, Subset).items
        return each_genome(_replace_one, threads, items, self.rate)
