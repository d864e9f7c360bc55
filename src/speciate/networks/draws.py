"""Random numbers for a network's first weights, and for holding rows out."""

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream


@kernel
def _fill_uniform(key: int, values: FloatArray) -> None:
    stream = Stream(key, 0)
    for index in range(len(values)):
        values[index] = stream.random()


def uniform(key: int, count: int) -> FloatArray:
    """Uniform numbers in [0, 1)."""
    values = np.empty(count)
    _fill_uniform(key, values)
    return values
