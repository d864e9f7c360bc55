"""Crossovers that exchange genes between the same positions of two parents."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.spaces.bits import Bits, low_bits
from speciate.spaces.operators import Cross, Crossover, each_pair, require_space
from speciate.spaces.space import Space


@kernel(inline=True)
def exchange_bits(
    mother: WordArray, father: WordArray, daughter: WordArray, son: WordArray, start: int, stop: int
) -> None:
    """Make children that are their parents with bits `start` to `stop` - 1 exchanged."""
    for word in range(len(mother)):
        first, second = mother[word], father[word]
        swapped = (first ^ second) & low_bits(stop - 64 * word) & ~low_bits(start - 64 * word)
        daughter[word], son[word] = first ^ swapped, second ^ swapped


@kernel(inline=True)
def _cut_bits_once(
    stream: Stream,
    mother: WordArray,
    father: WordArray,
    daughter: WordArray,
    son: WordArray,
    length: int,
) -> None:
    exchange_bits(mother, father, daughter, son, 1 + stream.below(length - 1), length)


@kernel(inline=True)
def _cut_bits_twice(
    stream: Stream,
    mother: WordArray,
    father: WordArray,
    daughter: WordArray,
    son: WordArray,
    length: int,
) -> None:
    first, second = stream.ordered_pair(length - 1)
    exchange_bits(mother, father, daughter, son, 1 + first, 1 + second)


@kernel(inline=True)
def _mix_bits(
    stream: Stream, mother: WordArray, father: WordArray, daughter: WordArray, son: WordArray
) -> None:
    for word in range(len(mother)):
        first, second = mother[word], father[word]
        swapped = (first ^ second) & np.uint64(stream.bits())
        daughter[word], son[word] = first ^ swapped, second ^ swapped


@dataclass(frozen=True)
class SinglePointCrossover(Crossover):
    """Exchange the tails after one cut, which is uniform over the gaps between genes."""

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(_cut_bits_once, threads, require_space(self, space, Bits).length)


@dataclass(frozen=True)
class TwoPointCrossover(Crossover):
    """Exchange the genes between two different cuts."""

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(_cut_bits_twice, threads, require_space(self, space, Bits).length)


@dataclass(frozen=True)
class UniformCrossover(Crossover):
    """Exchange each gene with probability one half."""

    def bind(self, space: Space, threads: int) -> Cross:
        require_space(self, space, Bits)
        return each_pair(_mix_bits, threads)
