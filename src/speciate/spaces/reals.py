"""Vectors of real numbers within bounds."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.errors import InputError, check_count, settle
from speciate.spaces.bounds import (
    for_each_gene,
    per_gene,
    require_bounds,
    require_within,
)
from speciate.spaces.distances import relative_distances
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space, copy_genes, genome_rows

_HUGE, _HUGE_UNIT = 1e300, 2.0**32
_LOW, _HIGH, _LOWER, _UPPER, _UNIT = range(5)


@kernel
def _sample(key: int, genes: Genes, lower: FloatArray, upper: FloatArray) -> None:
    for slot in range(len(genes)):
        stream = Stream(key, slot)
        for gene in range(len(lower)):
            value = lower[gene] + stream.random() * (upper[gene] - lower[gene])
            genes[slot, gene] = value if value < upper[gene] else upper[gene]


@kernel
def convert(genome: FloatArray, values: FloatArray, scales: FloatArray) -> int:
    """Turn stored genes into the values that they stand for. The bounds come out exactly."""
    for gene in range(len(genome)):
        stored, scale = genome[gene], scales[gene]
        value = stored * scale[_UNIT] if scale[_UNIT] else math.exp(stored)
        if value < scale[_LOW] or stored <= scale[_LOWER]:
            value = scale[_LOW]
        elif value > scale[_HIGH] or stored >= scale[_UPPER]:
            value = scale[_HIGH]
        values[gene] = value
    return len(genome)


@kernel
def _convert_rows(genes: Genes, values: FloatArray, scales: FloatArray) -> None:
    for slot in range(len(genes)):
        convert(genes[slot], values[slot], scales)


def _check_bound(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r:.80}.")
    bound = value.item() if isinstance(value, np.generic) else value
    if not abs(bound) <= sys.float_info.max:  # type: ignore[operator]
        raise InputError(f"{name} must be finite, not {value!s:.80}.")
    return float(value)


def _check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r:.80}.")
    return bool(value)


@dataclass(frozen=True)
class Reals(Space):
    """`length` real numbers from `low` to `high`. A fitness function gets a `float64` array.

    With `log`, the search is even over the orders of magnitude. The bounds and `log` are each one
    value for all genes, or a sequence with one for each.
    """

    family = "reals"

    length: int
    low: float | Sequence[float] | Array
    high: float | Sequence[float] | Array
    log: bool | Sequence[bool] | Array = False

    def __post_init__(self) -> None:
        length = check_count("The number of reals", self.length, 1, MAX_GENES)
        settle(
            self,
            length=length,
            low=per_gene("low", self.low, length, _check_bound),
            high=per_gene("high", self.high, length, _check_bound),
            log=per_gene("log", self.log, length, _check_flag),
        )
        low, high = self._bounds
        require_bounds(low, high, low <= high, "low must not be above high")
        require_bounds(low, high, (low > 0) | (self._units > 0), "a log scale needs low above 0")

    @cached_property
    def _bounds(self) -> tuple[FloatArray, FloatArray]:
        low, high = (for_each_gene(bound, self.length, float) for bound in (self.low, self.high))
        return low, high

    @cached_property
    def _units(self) -> FloatArray:
        """What a stored 1 stands for, or 0 on a log scale. In large units no sum can overflow."""
        units = np.where(np.abs(self._bounds).max(axis=0) > _HUGE, _HUGE_UNIT, 1.0)
        return np.where(for_each_gene(self.log, self.length, bool), 0.0, units)

    @cached_property
    def _is_plain(self) -> bool:
        return bool((self._units == 1).all())

    @cached_property
    def scales(self) -> FloatArray:
        """What `convert` needs to know of each gene."""
        return np.stack([*self._bounds, self.lower, self.upper, self._units], axis=1)

    def _store(self, values: Array) -> FloatArray:
        logs = self._units == 0
        stored = np.ascontiguousarray(values / np.where(logs, 1.0, self._units), np.float64)
        stored[..., logs] = np.log(stored[..., logs])
        return stored

    @cached_property
    def lower(self) -> FloatArray:
        """The low bounds as stored: logarithms for log genes. `upper - lower` is always finite."""
        return self._store(self._bounds[0])

    @cached_property
    def upper(self) -> FloatArray:
        """The high bounds as stored."""
        return self._store(self._bounds[1])

    @property
    def dtype(self) -> type[np.generic]:
        return np.float64

    @property
    def width(self) -> int:
        return self.length

    def sample(self, key: int, count: int) -> Genes:
        genes = self.empty(count)
        _sample(key, genes, self.lower, self.upper)
        return genes

    def decode(self, genes: Genes) -> FloatArray:
        if self._is_plain:
            return genes.copy()
        values = self.empty(len(genes))
        _convert_rows(np.ascontiguousarray(genes), values, self.scales)
        return values

    def admits(self, genes: Genes) -> bool:
        return bool(((self.lower <= genes) & (genes <= self.upper)).all())

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        rows = genome_rows(genomes, self.length)
        require_within(rows, *self._bounds)
        return np.clip(self._store(rows), self.lower, self.upper)

    def expression(self) -> Expression:
        buffer = Scratch(self.length, np.float64)
        if self._is_plain:
            return Expression(copy_genes, buffer)
        return Expression(convert, buffer, (self.scales,))

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        return relative_distances(first, second, self.lower, self.upper)

    def default_crossover(self) -> Crossover:
        from speciate.spaces.reals_operators import SimulatedBinaryCrossover

        return SimulatedBinaryCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.reals_operators import PolynomialMutation

        return PolynomialMutation()
