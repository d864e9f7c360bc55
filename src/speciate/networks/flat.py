"""A network as flat arrays, and the kernels that evaluate it."""

import math
from typing import NamedTuple

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel

ACTIVATIONS = ("sigmoid", "tanh", "relu", "linear")
SIGMOID, TANH, RELU, LINEAR = range(4)


class Flat(NamedTuple):
    """The steps of an evaluation. Step s computes `units[s]` from units that are already known."""

    units: IntArray
    starts: IntArray
    """Step s reads the links from `starts[s]` up to `starts[s + 1]`."""
    sources: IntArray
    weights: FloatArray
    activations: IntArray
    """For each step, a position in `ACTIVATIONS`."""


@kernel(inline=True)
def activate(activation: int, total: float) -> float:
    """A unit's value, from the weighted sum of its sources."""
    if activation == SIGMOID:
        return 1.0 / (1.0 + math.exp(-total))
    if activation == TANH:
        return math.tanh(total)
    if activation == RELU and total < 0.0:
        return 0.0
    return total


@kernel(inline=True)
def forward(
    units: IntArray,
    starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    activations: IntArray,
    values: FloatArray,
) -> None:
    """Fill `values`, by unit. The caller sets the inputs, and 1 for the bias. Outputs are last."""
    for step in range(len(units)):
        total = 0.0
        for link in range(starts[step], starts[step + 1]):
            total += weights[link] * values[sources[link]]
        values[units[step]] = activate(activations[step], total)


@kernel(inline=True)
def forward_row(flat: Flat, row: FloatArray, values: FloatArray) -> None:
    """Fill `values` from a row of inputs."""
    for unit in range(len(row)):
        values[unit] = row[unit]
    values[len(row)] = 1.0
    forward(flat.units, flat.starts, flat.sources, flat.weights, flat.activations, values)


@kernel
def forward_rows(
    units: IntArray,
    starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    activations: IntArray,
    rows: FloatArray,
    values: FloatArray,
    results: FloatArray,
) -> bool:
    """Fill a row of `results` for each row of inputs, and tell whether all are finite."""
    flat = Flat(units, starts, sources, weights, activations)
    first, finite = len(values) - results.shape[1], True
    for row in range(len(rows)):
        forward_row(flat, rows[row], values)
        for unit in range(rows.shape[1]):
            finite &= math.isfinite(values[unit])
        for output in range(results.shape[1]):
            results[row, output] = values[first + output]
            finite &= math.isfinite(values[first + output])
    return finite
