"""How far apart genomes of numbers are."""

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.kernel import kernel


@kernel(reorder=True)
def _mean_gaps(first: Array, second: Array, lower: Array, upper: Array, gaps: FloatArray) -> None:
    for row in range(len(gaps)):
        one, other = first[min(row, len(first) - 1)], second[min(row, len(second) - 1)]
        total = 0.0
        for gene in range(len(lower)):
            span = upper[gene] - lower[gene]
            total += abs(one[gene] - other[gene]) / (span if span > 0 else 1)
        gaps[row] = total / len(lower)


def relative_distances(first: Array, second: Array, lower: Array, upper: Array) -> FloatArray:
    """The mean gap between genes, each as a share of its range. A single row is broadcast."""
    gaps = np.empty(np.broadcast(first[..., 0], second[..., 0]).shape)
    first, second = (np.ascontiguousarray(rows).reshape(-1, len(lower)) for rows in (first, second))
    _mean_gaps(first, second, lower, upper, gaps.reshape(-1))
    return gaps
