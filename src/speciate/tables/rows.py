"""Weighing and sampling a table's rows, as every learner does."""

import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import FloatArray
from speciate.errors import InputError


def relative_weights(weights: ArrayLike | None, n_rows: int) -> FloatArray:
    """Each row's weight as a share of the largest. Without `weights`, rows weigh alike."""
    given = np.ones(n_rows) if weights is None else np.asarray(weights)
    if given.shape != (n_rows,) or given.dtype.kind not in "biuf":
        raise InputError(f"There must be one number as weight for each of the {n_rows:,} rows.")
    if not (np.isfinite(given).all() and given.any() and given.min() >= 0):
        raise InputError("Weights must be finite, not negative, and not all zero.")
    return np.asarray(given / given.max(), np.float64)


def even_fractions(count: int) -> FloatArray:
    """Numbers in [0, 1), of which those below any bound are spread evenly over the rows.

    They are steps of the golden ratio, so no period in the order of the rows can line up with them.
    """
    return np.asarray(np.arange(count) * (5**0.5 - 1) / 2 % 1, np.float64)
