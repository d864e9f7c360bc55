"""Crossovers that exchange genes between the same positions of two parents."""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from speciate.compiled.arrays import Array, WordArray
from speciate.compiled.bits import ONE
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import InputError
from speciate.spaces.bits import Bits, low_bits
from speciate.spaces.operators import Cross, Crossover, each_pair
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


@kernel(inline=True)
def _exchange_cells(
    mother: Array, father: Array, daughter: Array, son: Array, start: int, stop: int
) -> None:
    for cell in range(len(mother)):
        first, second, swapped = mother[cell], father[cell], (start <= cell) & (cell < stop)
        daughter[cell], son[cell] = second if swapped else first, first if swapped else second


@kernel(inline=True)
def _cut_once(stream: Stream, mother: Array, father: Array, daughter: Array, son: Array) -> None:
    _exchange_cells(mother, father, daughter, son, 1 + stream.below(len(mother) - 1), len(mother))


@kernel(inline=True)
def _cut_twice(stream: Stream, mother: Array, father: Array, daughter: Array, son: Array) -> None:
    first, second = stream.ordered_pair(len(mother) - 1)
    _exchange_cells(mother, father, daughter, son, 1 + first, 1 + second)


@kernel(inline=True)
def _mix(stream: Stream, mother: Array, father: Array, daughter: Array, son: Array) -> None:
    for start in range(0, len(mother), 64):
        coins = stream.bits()
        for place in range(min(64, len(mother) - start)):
            cell, swapped = np.uint64(start + place), (coins >> np.uint64(place)) & ONE
            first, second = mother[cell], father[cell]
            daughter[cell], son[cell] = second if swapped else first, first if swapped else second


def _is_packed(space: Space, operator: Crossover) -> TypeGuard[Bits]:
    """Whether the genes are bits, not cells. Refuses a space whose genes cannot be exchanged."""
    if space.family not in ("bits", "reals", "discrete"):
        raise InputError(
            f"{type(operator).__name__} works on Bits or Reals or Integers or Choice, "
            f"not {type(space).__name__}."
        )
    return isinstance(space, Bits)


@dataclass(frozen=True)
class SinglePointCrossover(Crossover):
    """Exchange the tails after one cut, which is uniform over the gaps between genes."""

    def bind(self, space: Space, threads: int) -> Cross:
        if _is_packed(space, self):
            return each_pair(_cut_bits_once, threads, space.length)
        return each_pair(_cut_once, threads)


@dataclass(frozen=True)
class TwoPointCrossover(Crossover):
    """Exchange the genes between two different cuts."""

    def bind(self, space: Space, threads: int) -> Cross:
        if _is_packed(space, self):
            return each_pair(_cut_bits_twice, threads, space.length)
        return each_pair(_cut_twice, threads)


@dataclass(frozen=True)
class UniformCrossover(Crossover):
    """Exchange each gene with probability one half."""

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(_mix_bits if _is_packed(space, self) else _mix, threads)
