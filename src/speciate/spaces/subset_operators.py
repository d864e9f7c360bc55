"""The crossover and the mutation of subsets. Both keep the members in ascending order."""

from dataclasses import dataclass

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_probability, settle
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Space
from speciate.spaces.subset import Subset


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
