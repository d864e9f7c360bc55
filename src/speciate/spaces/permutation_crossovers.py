"""Crossovers of orders. Each keeps something else: precedence, places or neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.bits import ZERO
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.spaces.operators import Cross, Crossover, copy_row, each_pair, require_space
from speciate.spaces.permutation import Permutation, locate
from speciate.spaces.space import Genes, Space


def _each_pair(
    cross: Callable[..., None], space: Permutation, threads: int, *scratch: Scratch
) -> Cross:
    run, view = each_pair(cross, threads, space.length, *scratch), space.orders

    def cross_orders(
        pairs: int, key: int, rate: float, genes: Genes, parents: IntArray, children: Genes
    ) -> None:
        run(pairs, key, rate, view(genes), parents, view(children))

    return cross_orders


@kernel(inline=True)
def _pad(daughter: Array, son: Array, length: int) -> None:
    for place in range(length, len(daughter)):
        daughter[place] = son[place] = 0


@kernel(inline=True)
def _gather(source: Array, free: Array, rest: Array, count: np.uint64) -> np.uint64:
    """Append the free items of `source` to `rest`. Each is written, so that nothing branches."""
    # Four are read before any is written, because a read may have to wait for earlier writes.
    for group in range(len(source) >> 2):
        at = 4 * group
        first, second, third, fourth = source[at], source[at + 1], source[at + 2], source[at + 3]
        one = count + free[first]
        two = one + free[second]
        three = two + free[third]
        end = three + free[fourth]
        rest[count], rest[one], rest[two], rest[three] = first, second, third, fourth
        count = end
    for place in range(np.uint64(len(source) & -4), np.uint64(len(source))):
        item = source[place]
        rest[count] = item
        count += free[item]
    return count


@kernel(inline=True)
def _fill_around(
    kept: Array, other: Array, child: Array, start: int, stop: int, free: Array, rest: Array
) -> None:
    length, segment = len(free), kept[start:stop]
    for item in range(length):
        free[item] = 1
    for place in range(len(segment)):
        free[segment[place]] = 0
    _gather(other[:stop], free, rest, _gather(other[stop:length], free, rest, ZERO))
    copy_row(segment, child[start:])
    copy_row(rest[: length - stop], child[stop:])
    copy_row(rest[length - stop : length - stop + start], child)


@kernel(inline=True)
def _cross_in_order(
    stream: Stream,
    mother: Array,
    father: Array,
    daughter: Array,
    son: Array,
    length: int,
    free: Array,
    rest: Array,
) -> None:
    start, stop = stream.ordered_pair(length + 1)
    for _ in range(2):
        _fill_around(mother, father, daughter, start, stop, free, rest)
        mother, father, daughter, son = father, mother, son, daughter
    _pad(daughter, son, length)


@kernel(inline=True)
def _cross_by_mapping(
    stream: Stream,
    mother: Array,
    father: Array,
    daughter: Array,
    son: Array,
    length: int,
    places: Array,
) -> None:
    start, stop = stream.ordered_pair(length + 1)
    for _ in range(2):
        copy_row(father, daughter)
        locate(father, places)
        for place in range(np.uint64(start), np.uint64(stop)):
            wanted, displaced = mother[place], daughter[place]
            vacated = places[wanted]
            daughter[vacated], places[displaced] = displaced, vacated
            daughter[place] = wanted
        mother, father, daughter, son = father, mother, son, daughter


@kernel(inline=True)
def _cross_by_cycles(
    stream: Stream,
    mother: Array,
    father: Array,
    daughter: Array,
    son: Array,
    length: int,
    places: Array,
) -> None:
    copy_row(mother, daughter)
    copy_row(father, son)
    locate(mother, places)
    exchange = False
    for first in range(length):
        # A visited place is marked by making it a cycle of its own.
        if places[father[first]] != first:
            place = first
            while places[father[place]] != place:
                following = np.int64(places[father[place]])
                places[father[place]] = place
                if exchange:
                    daughter[place], son[place] = father[place], mother[place]
                place = following  # type: ignore[assignment]
            exchange = not exchange


@kernel(inline=True)
def _list_neighbours(mother: Array, father: Array, neighbours: Array, counts: Array) -> None:
    length = len(counts)
    for item in range(length):
        counts[item] = 0
    for parent in (mother, father):
        for place in range(length):
            item = parent[place]
            for beside in (place - 1 if place else length - 1, (place + 1) % length):
                known = False
                for index in range(counts[item]):
                    known |= neighbours[item, index] == parent[beside]
                if not known:
                    neighbours[item, counts[item]] = parent[beside]
                    counts[item] += 1


@kernel
def _walk_edges(
    stream: Stream, mother: Array, father: Array, child: Array, neighbours: Array, lists: Array
) -> None:
    counts, places = lists[0], lists[1]
    length = len(counts)
    _list_neighbours(mother, father, neighbours, counts)
    # The child's tail holds the items not yet used, so that one of them can be drawn at once.
    copy_row(mother, child)
    locate(mother, places)
    chosen = 0
    for place in range(length):
        item, displaced = child[chosen], child[place]
        child[chosen], places[displaced] = displaced, chosen
        child[place], places[item] = item, place
        chosen = place + 1 + stream.below(length - place - 1)
        fewest, ties = 5, 0
        for index in range(4):
            if index == counts[item]:
                break
            neighbour = neighbours[item, index]
            if places[neighbour] > place:
                onward = 0
                for edge in range(counts[neighbour]):
                    onward += places[neighbours[neighbour, edge]] > place
                if onward <= fewest:
                    fewest, ties = onward, ties + 1 if onward == fewest else 1
                    if stream.below(ties) == 0:
                        chosen = places[neighbour]


@kernel(inline=True)
def _cross_by_edges(
    stream: Stream,
    mother: Array,
    father: Array,
    daughter: Array,
    son: Array,
    length: int,
    neighbours: Array,
    lists: Array,
) -> None:
    _walk_edges(stream, mother, father, daughter, neighbours, lists)
    _walk_edges(stream, father, mother, son, neighbours, lists)


@dataclass(frozen=True)
class OrderCrossover(Crossover):
    """Keep a segment of one parent, and go on round with the other items in the other's order.

    Davis (1985), as given by Oliver, Smith and Holland (1987).
    """

    def bind(self, space: Space, threads: int) -> Cross:
        space = require_space(self, space, Permutation)
        free, rest = Scratch(space.length, np.uint8), Scratch(space.length + 1, space.item_type)
        return _each_pair(_cross_in_order, space, threads, free, rest)


@dataclass(frozen=True)
class PartiallyMappedCrossover(Crossover):
    """Keep a segment of one parent, and the other's places for all items that it does not displace.

    Goldberg and Lingle (1985).
    """

    def bind(self, space: Space, threads: int) -> Cross:
        space = require_space(self, space, Permutation)
        return _each_pair(_cross_by_mapping, space, threads, Scratch(space.length, space.item_type))


@dataclass(frozen=True)
class CycleCrossover(Crossover):
    """Give each item the place that it has in one parent, by exchanging every second cycle.

    Oliver, Smith and Holland (1987). Places where the parents agree do not count as cycles.
    """

    def bind(self, space: Space, threads: int) -> Cross:
        space = require_space(self, space, Permutation)
        return _each_pair(_cross_by_cycles, space, threads, Scratch(space.length, space.item_type))


@dataclass(frozen=True)
class EdgeCrossover(Crossover):
    """Build a closed tour from the parents' edges, going next to the neighbour with fewest left.

    Edge recombination, by Whitley, Starkweather and Fuquay (1989).
    """

    def bind(self, space: Space, threads: int) -> Cross:
        space = require_space(self, space, Permutation)
        neighbours, lists = Scratch((space.length, 4), space.item_type), Scratch((2, space.length))
        return _each_pair(_cross_by_edges, space, threads, neighbours, lists)
