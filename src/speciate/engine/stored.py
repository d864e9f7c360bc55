"""Checks of arrays that come from a file. Kernels do not check indices, so these must."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.engine.scores import COST, FIRST_CASE, VIOLATION
from speciate.engine.state import Problem
from speciate.spaces.space import Genes

Size = int | range
"""The length that an axis must have, or those that it may."""

ANY, SOME = range(2**62), range(1, 2**62)


def require(condition: object) -> None:
    """Report damage unless the condition holds."""
    if not condition:
        raise ValueError("The stored state is not one that a run could reach.")


def within(values: Array | float, low: Array | float, high: Array | float) -> None:
    """Require all the values to be from `low` to `high`, and so not NaN."""
    require(np.all((low <= values) & (values <= high)))


@dataclass(frozen=True)
class Stored:
    """Named arrays. One that is absent raises `KeyError`, and a wrong one `ValueError`."""

    problem: Problem
    arrays: Mapping[str, Array]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def under(self, prefix: str) -> Self:
        """Those whose names start with `prefix`, without it."""
        names = [name for name in self.arrays if name.startswith(prefix)]
        return replace(self, arrays={n.removeprefix(prefix): self.arrays[n] for n in names})

    def array(self, name: str, *shape: Size, dtype: DTypeLike = np.float64) -> Array:
        """An array of this shape and type."""
        array = self.arrays[name]
        require(array.dtype == dtype)
        for size, wanted in zip(array.shape, shape, strict=True):
            require(size in wanted if isinstance(wanted, range) else size == wanted)
        return array

    def numbers(self, name: str, *shape: Size, low: float = -1e300, high: float = 1e300) -> Array:
        """Floats from `low` to `high`."""
        within(array := self.array(name, *shape), low, high)
        return array

    def integers(self, name: str, *shape: Size, low: int = 0, high: int = 2**53) -> IntArray:
        """Whole numbers from `low` to `high`."""
        within(array := self.array(name, *shape, dtype=np.int64), low, high)
        return array

    def genes(self, name: str, *rows: Size, dtype: DTypeLike | None = None) -> Genes:
        """So many genomes of the space, or a single one, perhaps viewed as another `dtype`."""
        space = self.problem.space
        genes = self.array(name, *rows, space.width, dtype=dtype or space.dtype)
        require(space.admits(genes.view(space.dtype).reshape(-1, space.width)))
        return genes

    def scores(self, name: str, *rows: Size) -> FloatArray:
        """So many rows of scores, or a single one."""
        scores = self.array(name, *rows, self.problem.score_columns)
        require((scores[..., VIOLATION] >= 0).all())
        # A noisy run may average costs that are infinite both ways.
        require(self.problem.noisy or not np.isnan(scores[..., COST:FIRST_CASE]).any())
        return scores
