"""Choices among any Python values, stored as their positions."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import Scratch
from speciate.errors import InputError, check_count, settle
from speciate.spaces.integers import Integers
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import MAX_GENES, Expression, Genes, Space

MAX_VALUES = 10_000_000


@kernel(inline=True)
def _look_up(genome: IntArray, buffer: Array, table: Array) -> int:
    for gene in range(len(genome)):
        buffer[gene] = table[genome[gene]]
    return len(genome)


def _is_equal(first: Any, second: Any) -> bool:
    with suppress(AssertionError, TypeError, ValueError):
        np.testing.assert_equal(first, second)  # unlike ==, it takes arrays within containers
        return np.shape(first) == np.shape(second) if hasattr(first, "shape") else True
    return False


@dataclass(frozen=True)
class Choice(Space):
    """One of `values`, which have no order. A fitness function gets the value itself.

    With `length`, it gets an array of that many choices: of `bool`, `int64` or `float64` if the
    values are such, and otherwise of objects.
    """

    family = "discrete"

    values: Collection[Any]
    length: int | None = None

    def __post_init__(self) -> None:
        given: Any = self.values
        if isinstance(given, Set) and not hasattr(given, "mapping"):  # a dict's keys have an order
            raise InputError("Choice needs a list, not a set, whose order differs between runs.")
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise InputError(f"Choice needs a list of values, not {given!r:.80}.")
        values = tuple(islice(given, MAX_VALUES + 1))
        check_count("The number of values", len(values), 1, MAX_VALUES)
        settle(self, values=values)
        if self.length is not None:
            settle(self, length=check_count("The number of choices", self.length, 1, MAX_GENES))

    def __hash__(self) -> int:
        return hash((len(self.values), self.length))  # the values may be lists or dicts

    @property
    def holds_code(self) -> bool:
        # A fitness may know an object by its identity, which a separate copy would lack.
        return not set(map(type, self.values)) <= {type(None), bool, int, float, str}

    @cached_property
    def indices(self) -> Integers:
        """The space of the stored positions."""
        return Integers(self.width, 0, len(self.values) - 1)

    @cached_property
    def _objects(self) -> Array:
        return np.fromiter(self.values, object, len(self.values))

    @cached_property
    def _table(self) -> Array:
        """The values as numbers, if that changes none of them."""
        kinds = {type(value) for value in self.values}
        if kinds <= {bool, np.bool_}:
            return self._objects.astype(np.bool_)
        for dtype, allowed in ((np.int64, int), (np.float64, int | float | np.floating)):
            if all(kind in (int, float) or issubclass(kind, np.number) for kind in kinds) and all(
                issubclass(kind, allowed | np.integer) for kind in kinds
            ):
                with suppress(OverflowError):
                    table = self._objects.astype(dtype)
                    if table.tolist() == list(self.values):
                        return table
        return self._objects

    @cached_property
    def _positions(self) -> dict[Any, int]:
        positions: dict[Any, int] = {}
        for position, value in enumerate(self.values):
            positions.setdefault(("is", id(value)), position)
            with suppress(TypeError):
                positions.setdefault((type(value), value), position)  # 1, 1.0 and True may differ
                positions.setdefault(("equals", value), position)
        return positions

    def _position(self, value: Any, row: int) -> int:
        for key in (("is", id(value)), (type(value), value), ("equals", value)):
            with suppress(KeyError, TypeError):
                return self._positions[key]
        for position, known in enumerate(self.values):
            if type(known) is type(value) and _is_equal(known, value):
                return position
        raise InputError(f"Genome {row} has {value!r:.80}, which is not one of the choices.")

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return self.length or 1

    def sample(self, key: int, count: int) -> Genes:
        return self.indices.sample(key, count)

    def decode(self, genes: Genes) -> Array:
        return self._table.take(genes if self.length else genes[:, 0])

    def decode_each(self, genes: Genes) -> Any:
        return self.decode(genes) if self.length else self._objects[genes[:, 0]].tolist()

    def admits(self, genes: Genes) -> bool:
        return self.indices.admits(genes)

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        if isinstance(genomes, str) or not isinstance(genomes, Collection):
            raise InputError("Genomes must be given as a list.")
        genes = self.empty(len(genomes))
        for row, genome in enumerate(genomes):
            values = genome if self.length else [genome]
            if not isinstance(values, Collection) or len(values) != self.width:
                raise InputError(f"Genomes must be given as a list of rows of {self.width} values.")
            genes[row] = [self._position(value, row) for value in values]
        return genes

    def expression(self) -> Expression:
        if not self.length or self._table.dtype == object:
            raise InputError("A numba.njit function needs a Choice among numbers, with a length.")
        return Expression(_look_up, Scratch(self.length, self._table.dtype), (self._table,))

    def default_crossover(self) -> Crossover:
        return self.indices.default_crossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.integers_operators import ResetMutation

        return ResetMutation()
