"""Training a dense network on an encoded table."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.stream import derive_key
from speciate.errors import InputError, check_count, check_function, check_number
from speciate.networks.dense.layers import ACTIVATIONS, TRAININGS, Layers
from speciate.networks.dense.task import Course, Descent, Watch

_HIDDEN, _EVOLVED_HIDDEN = (96,), (8,)
_ROUNDS = 200
_ROWS_A_ROUND, _MOST_ROWS_A_ROUND = 500, 20_000  # between looks at the loss and the clock
_PATIENCE = 8  # rounds
_MOST_TO_REPEAT = 10_000  # rows; with more, those held out are not missed


def train(
    X: ArrayLike,
    y: ArrayLike,
    *,
    classes: int,
    seed: int,
    weights: ArrayLike | None = None,
    hidden: int | Sequence[int] | None = None,
    activation: str = "relu",
    training: str = "backpropagation",
    costs: ArrayLike | None = None,
    score: Callable[[Any, Any], float] | None = None,
    learning_rate: float | None = None,
    max_epochs: int | None = None,
    max_seconds: float | None = None,
    threads: int | None = None,
) -> Layers:
    """Fit a network to scaled inputs. The seed fixes the result, unless time runs out.

    Args:
        X: A row of finite numbers for each example.
        y: Class numbers from 0, or scaled numbers if `classes` is 0.
        classes: The number of classes.
        seed: Fixes the start, the rows held out and the order of rows.
        weights: How much each row counts.
        hidden: The number of units in each hidden layer.
        activation: "relu", "tanh" or "sigmoid".
        training: "backpropagation" (Adam on batches), "online" (plain descent, row by row),
            "evolution", or evolution with backpropagation as "baldwinian" or "lamarckian" learning.
        costs: The cost of each decision, as [true, predicted]. The decision for a row is the class
            of least expected cost, and evolution minimises the cost of those decisions.
        score: For evolution to minimise instead: a function of `y` and the outputs for its rows.
        learning_rate: The length of a step of descent.
        max_epochs: The most passes over the rows, or generations of evolution.
        max_seconds: When to stop and return the best so far.
        threads: For evolution, by default every core.
    """
    _check_choice("activation", activation, ACTIVATIONS)
    _check_choice("training", training, TRAININGS)
    evolves = training not in ("backpropagation", "online")
    if (
        learning_rate is not None
        and not 0 < check_number("learning_rate", learning_rate) < math.inf
    ):
        raise InputError(f"learning_rate must be finite and above 0, not {learning_rate!r}.")
    if max_epochs is not None:
        max_epochs = check_count("max_epochs", max_epochs)
    seconds = math.inf if max_seconds is None else check_number("max_seconds", max_seconds, 0)
    if score is not None:
        check_function("score", score)
        if not evolves:
            raise InputError(
                "A score has no gradient, so it needs training by 'evolution', 'baldwinian' or "
                "'lamarckian'."
            )
    if hidden is None:
        hidden = _EVOLVED_HIDDEN if evolves else _HIDDEN
    sizes = tuple(check_count("A hidden layer's size", size) for size in np.ravel(hidden).tolist())
    classes = check_count("classes", classes, 0)
    matrix = None if costs is None else _checked_costs(costs, classes)
    rows = _checked_rows(X, y, weights, classes)
    course = Course(*rows, classes, sizes, activation, threads if evolves else 1)
    key, online = derive_key(seed, "network"), training == "online"
    rate = float(learning_rate or course.usual_rate(online))
    if not evolves:
        return course.layers(_backpropagate(course, key, online, rate, max_epochs, seconds))
    from speciate.networks.dense.evolving import Objective, evolve  # the engine is slow to import

    objective = Objective(course, matrix, score)
    return course.layers(evolve(objective, key, training, rate, max_epochs, max_seconds, threads))


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _checked_costs(costs: ArrayLike, classes: int) -> FloatArray:
    matrix = np.asarray(costs, np.float64)
    if matrix.shape != (classes, classes) or not np.isfinite(matrix).all():
        raise InputError("costs needs a finite number for each true and each predicted class.")
    return matrix


def _checked_rows(
    X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, classes: int
) -> tuple[Array, Array, FloatArray]:
    """The rows that count. The kernels check no index, so every one is checked here."""
    table, targets = np.require(X, np.float32, ["C", "W"]), np.asarray(y, np.float64)
    if table.ndim != 2 or targets.shape != table.shape[:1]:
        raise InputError("Training needs a table of inputs, and one target for each of its rows.")
    if not (np.isfinite(table).all() and np.isfinite(targets).all()):
        raise InputError("The inputs and targets of a network must be finite.")
    if classes and not np.isin(targets, np.arange(classes)).all():
        raise InputError(f"Class numbers must be whole, from 0 to {classes - 1}.")
    shares = np.ones(len(table)) if weights is None else np.asarray(weights, np.float64)
    if shares.shape != targets.shape or not (np.isfinite(shares) & (shares >= 0)).all():
        raise InputError("Each row needs one finite weight that is not negative.")
    if not shares.any():
        raise InputError("Training needs at least one row with a weight above zero.")
    if not shares.all():
        table, targets, shares = table[shares > 0], targets[shares > 0], shares[shares > 0]
    return table, targets.astype(np.int64) if classes else targets, shares / shares.max()


def _backpropagate(
    course: Course, key: int, online: bool, rate: float, epochs: int | None, seconds: float
) -> Array:
    """Descend until the loss on held-out rows stops falling, then as far again on all the rows."""
    count, start = len(course.y), course.random_parameters(key)
    rows, held = course.split(key)
    descent = Descent(course, key, start, rows, rate, online)
    size = descent.batch or 1
    stride = math.ceil(min(max(len(rows), _ROWS_A_ROUND), _MOST_ROWS_A_ROUND) / size)
    limit = descent.epoch * epochs if epochs else max(stride, descent.epoch) * _ROUNDS
    descent.advance(1)  # so that compiling is not on the clock
    deadline = perf_counter() + seconds
    watch, best_steps = Watch(_PATIENCE), 0
    while True:
        model = descent.model
        if watch.see(model, course.loss(model, held if len(held) else rows)):
            best_steps = descent.steps
        if descent.steps >= limit or watch.is_stalled or perf_counter() >= deadline:
            break
        descent.advance(min(stride, limit - descent.steps))
    if not len(held) or count > _MOST_TO_REPEAT:
        return watch.best
    again = Descent(course, key, start, np.arange(count), rate, online)
    limit = best_steps * again.epoch // descent.epoch
    while again.steps < limit:
        if perf_counter() >= deadline:
            return watch.best
        again.advance(min(stride, limit - again.steps))
    return again.model
