"""The compiled passes of a dense network, on one flat float32 vector of parameters.

The first layer has a row for each input and then a row of biases, so that the zeros of one-hot
inputs cost nothing. Later layers have a row for each unit, which ends with its bias.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.stream import Stream

RELU, TANH, SIGMOID = range(3)
PARAMETERS, GRADIENT, MOMENTUM, SQUARES, AVERAGE = range(5)
"""The rows of a descent's state."""

_ZERO, _ONE = np.float32(0), np.float32(1)
_MOMENTUM_DECAY, _SQUARES_DECAY = 0.9, 0.99
_TINY = np.float32(1e-16)  # keeps idle moments away from subnormal numbers, which are slow
_NEGLIGIBLE = 1e-4  # a row with a smaller loss is not worth a backward pass
_AVERAGED_SHARE = 8  # the average spans about the last eighth of the steps


class Task(NamedTuple):
    """A table without its zeros, and the shape of the network that learns it."""

    starts: IntArray
    columns: Array
    cells: Array
    targets: Array
    weights: Array
    sizes: IntArray
    """The number of inputs, then of each layer's units."""
    depth: int
    classes: int
    activation: int


@kernel
def drop_zeros(table: Array, starts: IntArray, columns: Array, cells: Array) -> None:
    """List each row's other cells, and then a 1 for the bias."""
    count, width = 0, table.shape[1]
    for row in range(len(table)):
        source, places, kept = at(table, row), at(columns, 0), at(cells, 0)
        for column in range(width):
            places[count], kept[count] = column, source[column]
            count += source[column] != 0
        places[count], kept[count] = width, 1
        count += 1
        starts[row + 1] = count


@kernel(inline=True, reorder=True)
def _add(target: Any, factor: Any, source: Any, count: int) -> None:
    for index in range(count):
        target[index] += factor * source[index]


@kernel(reorder=True)
def _forward(task: Any, parameters: Any, row: int, values: Any) -> tuple[int, int]:
    """Fill `values` with each layer's units. Returns where the last starts, and the model's end."""
    width, cell, stop = task.sizes[1], task.starts[row], task.starts[row + 1]
    cells, columns = task.cells, task.columns
    for unit in range(width):
        values[unit] = 0
    while cell + 4 <= stop:  # four inputs at a time save most of the stores
        a, b, c, d = cells[cell], cells[cell + 1], cells[cell + 2], cells[cell + 3]
        first = at(parameters, columns[cell] * width)
        second = at(parameters, columns[cell + 1] * width)
        third = at(parameters, columns[cell + 2] * width)
        fourth = at(parameters, columns[cell + 3] * width)
        for unit in range(width):
            values[unit] += a * first[unit] + b * second[unit] + c * third[unit] + d * fourth[unit]
        cell += 4
    for rest in range(cell, stop):
        _add(values, cells[rest], at(parameters, columns[rest] * width), width)
    start, place = 0, (task.sizes[0] + 1) * width
    for layer in range(2, task.depth + 1):
        below = at(values, start)
        if task.activation == RELU:
            for unit in range(width):
                below[unit] = _ZERO if below[unit] < _ZERO else below[unit]
        elif task.activation == TANH:
            for unit in range(width):
                below[unit] = math.tanh(below[unit])
        else:
            for unit in range(width):
                below[unit] = _ONE / (_ONE + math.exp(-below[unit]))
        start += width
        for unit in range(task.sizes[layer]):
            links = at(parameters, place)
            total = links[width]
            for source in range(width):
                total += links[source] * below[source]
            values[start + unit] = total
            place += width + 1
        width = task.sizes[layer]
    return start, place


@kernel
def _finish(task: Any, row: int, outputs: Any) -> float:
    """Turn the last layer's sums into outputs, and return the log loss or half the square error."""
    if not task.classes:
        return 0.5 * float(outputs[0] - task.targets[row]) ** 2
    highest, total = outputs[0], _ZERO
    for unit in range(task.classes):
        highest = outputs[unit] if outputs[unit] > highest else highest
    shortfall = highest - outputs[int(task.targets[row])]
    for unit in range(task.classes):
        outputs[unit] = math.exp(outputs[unit] - highest) + _TINY
        total += outputs[unit]
    for unit in range(task.classes):
        outputs[unit] /= total
    return float(shortfall + math.log(total))


@kernel(reorder=True)
def _backpropagate(
    task: Any, parameters: Any, gradient: Any, row: int, values: Any, errors: Any
) -> float:
    """Add one row's weighted gradient, and return its weighted loss."""
    start, place = _forward(task, parameters, row, values)
    loss, weight = _finish(task, row, at(values, start)), task.weights[row]
    if task.classes and loss < _NEGLIGIBLE:
        return float(weight * loss)
    if task.classes:
        values[start + int(task.targets[row])] -= _ONE
    else:
        values[start] -= task.targets[row]
    for unit in range(start):
        errors[unit] = 0
    for unit in range(start, start + task.sizes[task.depth]):
        errors[unit] = weight * values[unit]
    for layer in range(task.depth, 1, -1):
        width = task.sizes[layer - 1]
        below, blame = at(values, start - width), at(errors, start - width)
        for unit in range(task.sizes[layer] - 1, -1, -1):
            place -= width + 1
            error = errors[start + unit]
            if error != 0:
                _add(at(gradient, place), error, below, width)
                gradient[place + width] += error
                _add(blame, error, at(parameters, place), width)
        if task.activation == RELU:
            for unit in range(width):
                blame[unit] *= _ONE if below[unit] > _ZERO else _ZERO
        else:
            low = -_ONE if task.activation == TANH else _ZERO
            for unit in range(width):
                blame[unit] *= (_ONE - below[unit]) * (below[unit] - low)
        start -= width
    width = task.sizes[1]
    for cell in range(task.starts[row], task.starts[row + 1]):
        _add(at(gradient, task.columns[cell] * width), task.cells[cell], errors, width)
    return float(weight * loss)


@kernel(reorder=True)
def _adam(state: Array, step: int, rate: float, scale: float, decay: float) -> None:
    """One step of Adam (Kingma and Ba, 2015), which also averages the parameters."""
    parameters, gradient, average = at(state, PARAMETERS), at(state, GRADIENT), at(state, AVERAGE)
    momentum, squares = at(state, MOMENTUM), at(state, SQUARES)
    unbiased = math.sqrt(1 - _SQUARES_DECAY ** float(step)) / (1 - _MOMENTUM_DECAY ** float(step))
    length, mean, pull = np.float32(rate * unbiased), np.float32(scale), np.float32(decay)
    share = np.float32(_AVERAGED_SHARE / (step + _AVERAGED_SHARE - 1))
    for index in range(state.shape[1]):
        value = parameters[index]
        slope = gradient[index] * mean + pull * value + _TINY
        drift = momentum[index] + np.float32(1 - _MOMENTUM_DECAY) * (slope - momentum[index])
        square = squares[index] + np.float32(1 - _SQUARES_DECAY) * (slope * slope - squares[index])
        value -= length * drift / (math.sqrt(square) + np.float32(1e-6))
        parameters[index], momentum[index], squares[index], gradient[index] = (
            value,
            drift,
            square,
            0,
        )
        average[index] += share * (value - average[index])


@kernel(reorder=True)
def descend(
    task: Task,
    key: int,
    rows: IntArray,
    state: Array,
    done: int,
    steps: int,
    batch: int,
    rate: float,
    decay: float,
    work: Array,
) -> float:
    """Take `steps` more steps after `done`, and return the mean loss met on the way.

    Steps are Adam's, on `batch` rows each, or plain ones on single rows if `batch` is 0. `rows`
    is shuffled in place as it is used. `work` has two rows with a cell for each unit.
    """
    shared, size, total = by_reference(task), batch if batch else 1, 0.0
    parameters, gradient, order = at(state, PARAMETERS), at(state, GRADIENT), at(rows, 0)
    position = done * size % len(rows)
    for step in range(done + 1, done + steps + 1):
        stream = Stream(key, step)
        for _ in range(size):
            other = position + stream.below(len(rows) - position)
            row = order[other]
            order[other], order[position] = order[position], row
            position = position + 1 if position + 1 < len(rows) else 0
            total += _backpropagate(shared, parameters, gradient, row, at(work, 0), at(work, 1))
        if batch:
            _adam(state, step, rate, 1 / batch, decay)
        else:
            average = at(state, AVERAGE)
            for index in range(state.shape[1]):
                average[index] = parameters[index] - np.float32(rate) * gradient[index]
                parameters[index], gradient[index] = average[index], 0
    return total / (steps * size)


@kernel(reorder=True)
def evaluate(
    start: int,
    stop: int,
    task: Task,
    models: Array,
    rows: IntArray,
    losses: Array,
    outputs: Array,
    values: Array,
) -> None:
    """Each model's total weighted loss, and its outputs row after row if there is room for them."""
    shared, width = by_reference(task), task.sizes[task.depth]
    for model in range(start, stop):
        total, kept = 0.0, at(outputs, model)
        for index in range(len(rows)):
            last = at(values, _forward(shared, at(models, model), rows[index], at(values, 0))[0])
            total += shared.weights[rows[index]] * _finish(shared, rows[index], last)
            for unit in range(width if outputs.shape[1] else 0):
                kept[index * width + unit] = last[unit]
        losses[model] = total
