"""Mutations of orders. Each makes one move, which always changes an order of two items or more."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import Array
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import check_probability, settle
from speciate.spaces.operators import Mutate, Mutation, each_genome, require_space
from speciate.spaces.permutation import Permutation
from speciate.spaces.space import Genes, Space


@kernel(inline=True)
def _invert(stream: Stream, order: Array, length: int, rate: float) -> None:
    if stream.chance(rate):
        first, last = stream.ordered_pair(length)
        for step in range((last + 1 - first) >> 1):
            left, right = np.uint64(first + step), np.uint64(last - step)
            order[left], order[right] = order[right], order[left]


@kernel(inline=True)
def _swap(stream: Stream, order: Array, length: int, rate: float) -> None:
    if stream.chance(rate):
        first, last = stream.ordered_pair(length)
        order[first], order[last] = order[last], order[first]


@kernel(inline=True)
def _insert(stream: Stream, order: Array, length: int, rate: float) -> None:
    if stream.chance(rate):
        first, last = stream.ordered_pair(length)
        source, target, step = (first, last, 1) if stream.chance(0.5) else (last, first, -1)
        item = order[source]
        for place in range(source, target, step):
            order[np.uint64(place)] = order[np.uint64(place + step)]
        order[target] = item


@dataclass(frozen=True)
class _Move(Mutation):
    rate: float = 1.0

    def __post_init__(self) -> None:
        settle(self, rate=check_probability("rate", self.rate))

    def _each_order(self, move: Callable[..., None], space: Space, threads: int) -> Mutate:
        permutation = require_space(self, space, Permutation)
        run = each_genome(move, threads, permutation.length, self.rate)

        def mutate(count: int, key: int, genes: Genes) -> None:
            run(count, key, permutation.orders(genes))

        return mutate


@dataclass(frozen=True)
class InversionMutation(_Move):
    """Reverse a random segment, in a genome with probability `rate`.

    On a symmetric tour this changes only two edges.
    """

    def bind(self, space: Space, threads: int) -> Mutate:
        return self._each_order(_invert, space, threads)


@dataclass(frozen=True)
class SwapMutation(_Move):
    """Exchange two random items, in a genome with probability `rate`."""

    def bind(self, space: Space, threads: int) -> Mutate:
        return self._each_order(_swap, space, threads)


@dataclass(frozen=True)
class InsertionMutation(_Move):
    """Move a random item to another place, in a genome with probability `rate`."""

    def bind(self, space: Space, threads: int) -> Mutate:
        return self._each_order(_insert, space, threads)
