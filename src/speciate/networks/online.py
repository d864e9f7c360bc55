"""Backpropagation at its plainest: after each row, every weight steps down its gradient."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key
from speciate.errors import InputError, check_count, check_kind, check_number
from speciate.networks.draws import uniform
from speciate.networks.flat import RELU, SIGMOID, TANH, Flat, forward_row
from speciate.networks.network import Network, as_numbers

_WORK_PER_CALL = 20_000_000  # links visited between two chances for Ctrl-C
_RUNAWAY = 1e6  # an error so many times the first one is divergence, though still finite
_RANGES = ("sigmoid", 0, 1), ("tanh", -1, 1), ("relu", 0, math.inf)


class Training(NamedTuple):
    """The end of `train_online`."""

    network: Network
    epochs: int
    error: float
    """The network's mean squared error on the rows."""
    converged: bool
    """Whether every output is within the tolerance of its target."""


@kernel(inline=True)
def _slope(activation: int, value: float) -> float:
    if activation == SIGMOID:
        return value * (1.0 - value)
    if activation == TANH:
        return 1.0 - value * value
    return 0.0 if activation == RELU and value <= 0.0 else 1.0


@kernel(inline=True)
def _backward(
    flat: Flat,
    target: FloatArray,
    values: FloatArray,
    blames: FloatArray,
    scale: float,
    changed: FloatArray,
) -> None:
    """Add `scale` times one row's gradient to `changed`, which may be the weights themselves."""
    first = len(values) - len(target)
    for unit in range(len(values)):
        blames[unit] = values[unit] - target[unit - first] if unit >= first else 0.0
    for step in range(len(flat.units) - 1, -1, -1):
        unit = flat.units[step]
        blame = blames[unit] * _slope(flat.activations[step], values[unit])
        for link in range(flat.starts[step], flat.starts[step + 1]):
            source = flat.sources[link]
            blames[source] += blame * flat.weights[link]
            changed[link] += scale * blame * values[source]


@kernel
def _present(
    flat: Flat,
    rows: FloatArray,
    targets: FloatArray,
    order: IntArray,
    work: FloatArray,
    scale: float,
    changed: FloatArray,
) -> tuple[float, float]:
    """Go through the rows once. Returns the mean squared error and the largest error."""
    values, outputs = work[0], targets.shape[1]
    total = worst = 0.0
    for row in order:
        forward_row(flat, rows[row], values)
        for output in range(outputs):
            error = abs(values[len(values) - outputs + output] - targets[row, output])
            total, worst = total + error * error, max(worst, error)
        if scale:
            _backward(flat, targets[row], values, work[1], scale, changed)
    return total / targets.size, worst


@kernel
def _descend(
    flat: Flat,
    rows: FloatArray,
    targets: FloatArray,
    order: IntArray,
    work: FloatArray,
    key: int,
    start: int,
    stop: int,
    rate: float,
    tolerance: float,
    ceiling: float,
) -> int:
    """Run the epochs from `start`, and return the first that was not run."""
    for epoch in range(start, stop):
        stream = Stream(key, epoch)
        for row in range(len(order)):
            place = stream.below(row + 1)
            order[row] = order[place]
            order[place] = row
        error, worst = _present(flat, rows, targets, order, work, -rate, flat.weights)
        if worst < tolerance or not error < ceiling:
            return epoch + 1
    return stop


def _examples(network: Network, inputs: ArrayLike, targets: ArrayLike) -> tuple[FloatArray, ...]:
    check_kind("network", network, Network, "Network.layered([2, 3, 1])")
    rows, wanted = as_numbers("The inputs", inputs), as_numbers("The targets", targets)
    if rows.ndim != 2 or not len(rows):
        raise InputError(f"The inputs must be one or more rows, not the shape {rows.shape}.")
    shape = network(rows).shape
    if wanted.shape != shape and (network.outputs > 1 or wanted.shape != shape[:1]):
        raise InputError(f"The targets must have the shape {shape}, not {wanted.shape}.")
    if not np.isfinite(wanted).all():
        raise InputError("The targets must be finite numbers, with none missing.")
    return rows, wanted.reshape(shape)


def gradient(network: Network, inputs: ArrayLike, targets: ArrayLike) -> FloatArray:
    """The gradient of half the summed squared error, in the order of the network's weights."""
    rows, wanted = _examples(network, inputs, targets)
    flat, work = network.flat, np.empty((2, network.units))
    slopes = np.zeros(len(flat.weights))
    _present(flat, rows, wanted, np.arange(len(rows)), work, 1.0, slopes)
    return network.with_flat_weights(slopes).weights


def _random_weights(flat: Flat, key: int) -> FloatArray:
    """Uniform, and scaled so that a unit's total has about the spread of one of its sources."""
    counts, draws = np.diff(flat.starts), uniform(key, len(flat.weights))
    return np.asarray((2 * draws - 1) * np.sqrt(3 / counts.repeat(counts)))


def train_online(
    network: Network,
    inputs: ArrayLike,
    targets: ArrayLike,
    *,
    learning_rate: float | None = None,
    max_epochs: int = 10_000,
    tolerance: float = 0.1,
    seed: int = 0,
) -> Training:
    """Train by gradient descent on the squared error, a row at a time, in shuffled order.

    Training starts from the network's weights, or from random ones if they are all 0. It ends
    when every output is within `tolerance` of its target. The default `learning_rate` is 1 if
    every unit is a sigmoid, and otherwise 0.05. Divergence raises `InputError`.
    """
    rows, wanted = _examples(network, inputs, targets)
    flat, work, order = network.flat, np.empty((2, network.units)), np.arange(len(rows))
    if learning_rate is None:
        learning_rate = 1.0 if (flat.activations == SIGMOID).all() else 0.05
    rate = check_number("learning_rate", learning_rate, 1e-300, 1e300)
    max_epochs = check_count("max_epochs", max_epochs, 0)
    tolerance = check_number("tolerance", tolerance, 0)
    seed = check_count("seed", seed, 0, 2**128)
    for name, low, high in _RANGES:
        beyond = wanted[:, np.array(network.activations[-network.outputs :]) == name]
        if len(beyond := beyond[(beyond < low) | (beyond > high)]):
            raise InputError(
                f"A {name} output cannot reach the target {beyond[0]:g}; "
                "scale the targets, or use a linear output."
            )
    if not flat.weights.any():
        flat.weights[:] = _random_weights(flat, derive_key(seed, "weights"))
    data, key, epochs = (flat, rows, wanted, order, work), derive_key(seed, "order"), 0
    stride = 1 + _WORK_PER_CALL // (len(rows) * (len(flat.weights) + network.units))
    error, worst = _present(*data, 0.0, flat.weights)
    ceiling = _RUNAWAY * (error + 1)
    while epochs < max_epochs and not worst < tolerance:
        stop = min(epochs + stride, max_epochs)
        epochs = _descend(*data, key, epochs, stop, rate, tolerance, ceiling)
        error, worst = _present(*data, 0.0, flat.weights)
        if not (error < ceiling and np.isfinite(flat.weights).all()):
            raise InputError(
                f"Training diverged in epoch {epochs:,}; "
                f"scale the data, or use a learning_rate below {rate:g}."
            )
    return Training(network.with_flat_weights(flat.weights), epochs, error, worst < tolerance)
