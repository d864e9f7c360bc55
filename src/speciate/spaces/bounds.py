"""Reading the settings of numeric spaces, which are one value for all genes or one for each."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from speciate.compiled.arrays import Array
from speciate.errors import InputError

Value = TypeVar("Value")


def per_gene(
    name: str, given: Any, length: int, check: Callable[[str, Any], Value]
) -> Value | tuple[Value, ...]:
    """One checked value, or a tuple with one for each gene."""
    if hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    if isinstance(given, str) or not isinstance(given, Sequence):
        return check(name, given)
    if len(given) != length:
        raise InputError(
            f"{name} must be one value, or one for each of the {length:,} genes, "
            f"not {len(given):,} values."
        )
    values = tuple(check(f"{name}[{gene}]", value) for gene, value in enumerate(given))
    return values[0] if len(set(values)) == 1 else values


def for_each_gene(setting: Any, length: int, dtype: DTypeLike) -> Array:
    """A setting as an array with an entry for each gene."""
    return np.full(length, np.asarray(setting, dtype))


def require_bounds(low: Array, high: Array, allowed: Array, rule: str) -> None:
    """Refuse the bounds if any entry of `allowed` is false, naming the first."""
    if not allowed.all():
        gene = allowed.argmin()
        raise InputError(f"Gene {gene} has low {low[gene]} and high {high[gene]}, but {rule}.")


def require_within(rows: Array, low: Array, high: Array) -> None:
    """Refuse genomes with a gene outside its bounds, naming the first."""
    inside = (rows >= low) & (rows <= high)
    if not inside.all():
        row, gene = np.argwhere(~inside)[0]
        raise InputError(
            f"Genome {row} has {rows[row, gene]} at position {gene}, "
            f"but it must be from {low[gene]} to {high[gene]}."
        )
