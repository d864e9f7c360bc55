"""Bit strings, packed 64 to a word with the first bit lowest, and their operators."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, BoolArray, FloatArray, IntArray, WordArray
from speciate.compiled.bits import ALL_ONES, ONE, store_bits
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_count, check_probability, settle
from speciate.spaces.operators import Crossover, Mutate, Mutation, each_genome, require_space
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space, genome_rows, require_genes

_MASKED_FLIPS = 3


@kernel(inline=True)
def low_bits(count: int) -> np.uint64:
    """A word whose lowest `count` bits are set. `count` may be negative or above 64."""
    partial = (ONE << np.uint64(max(count, 0) & 63)) - ONE
    return ALL_ONES if count >= 64 else partial


@kernel(inline=True)
def flip_bit(genome: WordArray, position: int) -> None:
    """Invert one bit."""
    genome[np.uint64(position >> 6)] ^= ONE << np.uint64(position & 63)


@kernel
def _sample(key: int, genes: Genes, length: int) -> None:
    for slot in range(len(genes)):
        stream = Stream(key, slot)
        for word in range(genes.shape[1]):
            genes[slot, word] = stream.bits() & low_bits(length - 64 * word)


@kernel
def _unpack_rows(genes: Genes, flags: BoolArray, length: int) -> None:
    # A row's last word spills into the next row, which then overwrites the spill.
    for slot in range(len(genes)):
        for word in range(genes.shape[1]):
            store_bits(flags, slot * length + 64 * word, genes[slot, word])


@kernel(inline=True)
def _unpack(genome: WordArray, flags: BoolArray, length: int) -> int:
    for word in range(len(genome)):
        store_bits(flags, 64 * word, genome[word])
    return length


@dataclass(frozen=True)
class Bits(Space):
    """Strings of `length` bits. A fitness function gets a `bool` array."""

    family = "bits"

    length: int

    def __post_init__(self) -> None:
        settle(self, length=check_count("The number of bits", self.length, 1, MAX_GENES))

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint64

    @property
    def width(self) -> int:
        return (self.length + 63) // 64

    def sample(self, key: int, count: int) -> Genes:
        genes = self.empty(count)
        _sample(key, genes, self.length)
        return genes

    def decode(self, genes: Genes) -> BoolArray:
        size = len(genes) * self.length
        flags = np.empty(size + 64, np.bool_)
        _unpack_rows(genes, flags, self.length)
        return flags[:size].reshape(len(genes), self.length)

    def admits(self, genes: Genes) -> bool:
        return not (genes[:, -1] >> np.uint64((self.length - 1) % 64) > ONE).any()

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        rows = genome_rows(genomes, self.length)
        if rows.dtype != np.bool_:
            require_genes(rows, (rows == 0) | (rows == 1), "a bit must be 0 or 1")
        packed = np.zeros((len(rows), 8 * self.width), np.uint8)
        packed[:, : (self.length + 7) // 8] = np.packbits(rows != 0, axis=1, bitorder="little")
        return packed.view(np.uint64)

    def expression(self) -> Expression:
        return Expression(_unpack, Scratch(64 * self.width, np.bool_), (self.length,))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        return np.asarray(np.bitwise_count(first ^ second).sum(axis=-1) / self.length)

    def default_crossover(self) -> Crossover:
        from speciate.spaces.exchange import UniformCrossover

        return UniformCrossover()

    def default_mutation(self) -> Mutation:
        return BitFlipMutation()


def _poisson_thresholds(mean: float) -> FloatArray:
    """The cumulative Poisson distribution, ending in a value that no draw can reach."""
    counts = np.arange(1, int(mean + 10 * math.sqrt(mean)) + 25)
    logs = np.concatenate([[0.0], np.cumsum(np.log(mean / counts))]) - mean
    return np.append(np.cumsum(np.exp(logs))[:-1], math.inf)


@kernel(inline=True)
def _flip_few(stream: Stream, genome: WordArray, length: int, thresholds: FloatArray) -> None:
    """Flip a Poisson number of random bits, so each bit's own count is Poisson and independent."""
    draw = stream.random()
    # The first few flips are masked, not skipped: a mispredicted branch costs more than a flip.
    for flips in range(_MASKED_FLIPS):
        position = np.uint64(stream.below(length))
        flip = np.uint64(draw >= thresholds[flips])
        genome[position >> np.uint64(6)] ^= flip << (position & np.uint64(63))
    flips = _MASKED_FLIPS
    while draw >= thresholds[flips]:
        flip_bit(genome, stream.below(length))
        flips += 1


@kernel(inline=True)
def _flip_many(stream: Stream, genome: WordArray, length: int, rate: float) -> None:
    for position in range(length):
        genome[position >> 6] ^= np.uint64(stream.chance(rate)) << np.uint64(position & 63)


@dataclass(frozen=True)
class BitFlipMutation(Mutation):
    """Flip each bit independently with probability `rate`; by default one over the length."""

    rate: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            settle(self, rate=check_probability("rate", self.rate))

    def rate_for(self, length: int) -> float:
        """The chance that each of so many bits flips."""
        return min(1 / length, 0.5) if self.rate is None else self.rate

    def bind(self, space: Space, threads: int) -> Mutate:
        length = require_space(self, space, Bits).length
        rate = self.rate_for(length)
        if rate > 0.25:
            return each_genome(_flip_many, threads, length, rate)
        # At this mean, a bit is flipped an odd number of times with probability `rate`.
        mean = -length * math.log1p(-2 * rate) / 2
        thresholds = _poisson_thresholds(mean) if mean else np.ones(_MASKED_FLIPS + 1)
        return each_genome(_flip_few, threads, length, thresholds)


@kernel
def _flip_one_in_some(key: int, genes: Genes, length: int, chosen: int, members: IntArray) -> None:
    for slot in range(chosen):
        stream = Stream(key, slot)
        pick = slot + stream.below(len(members) - slot)
        members[slot], members[pick] = members[pick], members[slot]
        flip_bit(genes[members[slot]], stream.below(length))


@dataclass(frozen=True)
class OneBitMutation(Mutation):
    """Flip one random bit in a `share` of the members, rounded to a whole number of members."""

    share: float

    def __post_init__(self) -> None:
        settle(self, share=check_probability("share", self.share))

    def mutants(self, count: int) -> int:
        """How many of `count` members change."""
        return int(self.share * count + 0.5)

    def bind(self, space: Space, threads: int) -> Mutate:
        length = require_space(self, space, Bits).length

        def mutate(count: int, key: int, genes: Genes) -> None:
            _flip_one_in_some(key, genes, length, self.mutants(count), np.arange(count))

        return mutate
