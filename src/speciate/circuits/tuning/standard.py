"""The preferred values of IEC 60063."""

import numpy as np

from speciate.circuits.netlist import DECADES, Bench
from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.kernel import kernel

# These are older than the rule that gives the finer series, and stray from it.
_E24 = "10 11 12 13 15 16 18 20 22 24 27 30 33 36 39 43 47 51 56 62 68 75 82 91"


def mantissas(series: str) -> FloatArray:
    """The values from 1 to below 10 of a series such as "E12"."""
    count = int(series[1:])
    if count <= 24:
        return np.array(_E24.split()[:: 24 // count], np.float64) / 10
    return np.round(10 ** (np.arange(count) / count), 2)


def standard_values(series: str | None, bench: Bench) -> FloatArray:
    """For each kind, the standard values that a tree can hold, in order. Empty with no series."""
    if series is None:
        return np.empty((len(bench.units), 0))
    decades = np.arange(1 - DECADES, DECADES - 1)[:, None]
    steps = (10**decades * mantissas(series)).ravel()
    return np.outer(10 ** (np.ceil(np.log10(bench.units))) / bench.units, steps)


@kernel
def nearest_standard(standards: FloatArray, kind: int, value: float) -> int:
    """The position of the standard value that is nearest in ratio."""
    low, high = 0, standards.shape[1] - 1
    while low < high:
        middle = (low + high) // 2
        if value * value > standards[kind, middle] * standards[kind, middle + 1]:
            low = middle + 1
        else:
            high = middle
    return low


def is_standard(standards: FloatArray, parts: Array) -> bool:
    """Whether all these rows of a netlist have standard values, or there is no series."""
    errors = abs(standards[parts["kind"]] / parts["value"][:, None] - 1)
    return not standards.size or bool(errors.min(axis=1).max(initial=0) < 1e-9)
