from typing import NamedTuple

import numpy as np

from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference


class Inner(NamedTuple):
    flat: np.ndarray
    scale: float


class Outer(NamedTuple):
    grid: np.ndarray
    inner: Inner


@kernel
def scale_row(outer, row):
    for column in range(2):
        at(outer.grid, row)[column] = at(outer.inner.flat, 1)[column] * outer.inner.scale


@kernel
def scale_last_row(outer):
    scale_row(by_reference(outer), len(outer.grid) - 1)


def test_addresses_reach_the_same_cells_as_indexing():
    grid = np.zeros((2, 3))
    scale_last_row(Outer(grid, Inner(np.array([1, 2, 3], np.uint8), 0.5)))
    assert grid.tolist() == [[0, 0, 0], [1, 1.5, 0]]
