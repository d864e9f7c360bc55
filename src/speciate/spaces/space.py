"""What a genome is: its storage, sampling, decoding and default operators."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import Scratch
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.spaces.operators import Crossover, Mutation

Genes: TypeAlias = Array
"""Stored genomes: a C-ordered array with one row of 8-byte cells for each."""

Family: TypeAlias = Literal["bits", "reals", "discrete", "mixed", "items", "trees", "other"]

MAX_GENES = 100_000_000


class Expression(NamedTuple):
    """How compiled code turns a stored row into the array that a fitness function takes.

    `express(genome, buffer, *settings)` fills the buffer and returns how much of it to pass on.
    """

    express: Callable[..., int]
    buffer: Scratch
    settings: tuple[Any, ...] = ()


@kernel(inline=True)
def copy_genes(genome: Array, buffer: Array) -> int:
    """The `express` of a space whose genomes are stored as users see them."""
    for gene in range(len(genome)):
        buffer[gene] = genome[gene]
    return len(genome)


class Space(ABC):
    """A kind of genome.

    A genome is stored as one row of `width` cells of `dtype`, which is 8 bytes wide. A genome of
    varying length keeps its length in the row and zeroes the rest, so equal genomes are equal rows.
    """

    family: ClassVar[Family] = "other"
    """Picks the default method, so that the engine need not import every space to tell."""

    @property
    def holds_code(self) -> bool:
        """Whether decoded genomes refer to functions that may share state with the fitness."""
        return False

    @property
    @abstractmethod
    def dtype(self) -> type[np.generic]:
        """The type of a stored cell."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of cells in a stored row."""

    @abstractmethod
    def sample(self, key: int, count: int) -> Genes:
        """Random genomes. Row i depends only on `Stream(key, i)`."""

    @abstractmethod
    def decode(self, genes: Genes) -> Any:
        """The genomes as users see them, one per item, sharing no memory with `genes`."""

    @abstractmethod
    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        """The reverse of `decode`. Raises `InputError` for a genome outside the space."""

    @abstractmethod
    def default_crossover(self) -> Crossover:
        """The crossover of a method that names none."""

    @abstractmethod
    def default_mutation(self) -> Mutation:
        """The mutation of a method that names none."""

    def admits(self, genes: Genes) -> bool:
        """Whether rows from a file, of the right width and type, are all genomes of the space."""
        return True

    def decode_each(self, genes: Genes) -> Any:
        """The genomes one by one, for spaces whose batches are laid out another way."""
        return self.decode(genes)

    def expression(self) -> Expression:
        """How a `numba.njit` fitness function gets its argument."""
        raise InputError(f"A numba.njit function cannot take a genome of {type(self).__name__}.")

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        """How unlike the genomes are, from 0 to 1, row by row. A single row is broadcast."""
        return np.asarray((first != second).mean(axis=-1))

    def sizes(self, genes: Genes) -> IntArray:
        """The size of each genome, for pressure toward small ones. Most spaces have one size."""
        return np.full(len(genes), self.width)

    def empty(self, count: int) -> Genes:
        """Uninitialised storage for `count` genomes."""
        width, dtype = self._layout
        return np.empty((count, width), dtype)

    @functools.cached_property
    def _layout(self) -> tuple[int, np.dtype[Any]]:
        return self.width, np.dtype(self.dtype)


def genome_rows(genomes: Sequence[Any] | Array, length: int) -> Array:
    """Users' genomes as a numeric array with `length` columns."""
    try:
        rows = np.asarray(genomes)
    except ValueError:
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] != length or rows.dtype.kind not in "biuf":
        raise InputError(f"Genomes must be given as a list of rows of {length} numbers each.")
    return rows


def require_genes(rows: Array, allowed: Array, rule: str) -> None:
    """Refuse `rows` if any entry of `allowed` is false, naming the first."""
    if not allowed.all():
        row, gene = np.argwhere(~allowed)[0]
        raise InputError(f"Genome {row} has {rows[row, gene]} at position {gene}, but {rule}.")
