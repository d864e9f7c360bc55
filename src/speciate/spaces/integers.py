"""Vectors of whole numbers within bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.bits import ONE
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import check_count, settle
from speciate.spaces.bounds import (
    for_each_gene,
    per_gene,
    require_bounds,
    require_within,
)
from speciate.spaces.distances import relative_distances
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import (
    MAX_GENES,
    Expression,
    Genes,
    Space,
    copy_genes,
    genome_rows,
    require_genes,
)


@kernel
def _sample(key: int, genes: Genes, lower: IntArray, upper: IntArray) -> None:
    """Fill the rows with whole numbers that are uniform between inclusive bounds."""
    for slot in range(len(genes)):
        stream = Stream(key, slot)
        for gene in range(len(lower)):
            count: Any = np.uint64(upper[gene] - lower[gene]) + ONE
            genes[slot, gene] = lower[gene] + stream.below(count)


def _check_bound(name: str, value: Any) -> int:
    return check_count(name, value, -(2**63), 2**63 - 1)


@dataclass(frozen=True)
class Integers(Space):
    """`length` whole numbers from `low` to `high`, inclusive. A fitness gets an `int64` array.

    Each bound is one value for all genes, or a sequence with one for each. Near numbers count as
    alike: for labels that have no order, `Choice` searches better.
    """

    family = "discrete"

    length: int
    low: int | Sequence[int] | Array
    high: int | Sequence[int] | Array

    def __post_init__(self) -> None:
        length = check_count("The number of integers", self.length, 1, MAX_GENES)
        settle(
            self,
            length=length,
            low=per_gene("low", self.low, length, _check_bound),
            high=per_gene("high", self.high, length, _check_bound),
        )
        low, high = self.lower, self.upper
        require_bounds(low, high, low <= high, "low must not be above high")
        require_bounds(low, high, high - low >= 0, "they must be less than 2**63 apart")

    @cached_property
    def lower(self) -> IntArray:
        """The lowest value of each gene."""
        return for_each_gene(self.low, self.length, np.int64)

    @cached_property
    def upper(self) -> IntArray:
        """The highest value of each gene. `upper - lower` never overflows."""
        return for_each_gene(self.high, self.length, np.int64)

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return self.length

    def sample(self, key: int, count: int) -> Genes:
        genes = self.empty(count)
        _sample(key, genes, self.lower, self.upper)
        return genes

    def decode(self, genes: Genes) -> IntArray:
        return genes.copy()

    def admits(self, genes: Genes) -> bool:
        return bool(((self.lower <= genes) & (genes <= self.upper)).all())

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        rows = genome_rows(genomes, self.length)
        if rows.dtype.kind == "f":
            whole = (rows == np.floor(rows)) & (rows < np.float64(2**63))
            require_genes(rows, whole, "it must be a whole number of 64 bits")
        require_within(rows, self.lower, self.upper)
        genes = rows.astype(np.int64, order="C")
        require_within(genes, self.lower, self.upper)  # floats compare roughly with huge bounds
        return genes

    def expression(self) -> Expression:
        return Expression(copy_genes, Scratch(self.length, np.int64))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        return relative_distances(first, second, self.lower, self.upper)

    def default_crossover(self) -> Crossover:
        from speciate.spaces.exchange import UniformCrossover

        return UniformCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.integers_operators import StepMutation

        return StepMutation()
