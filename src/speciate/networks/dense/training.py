"""Training a dense network on an encoded table."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.stream import derive_key
from speciate.errors import InputError, check_count, check_function, check_number, require_known
from speciate.networks.dense.descent import Descent, EarlyStopping
from speciate.networks.dense.layers import ACTIVATIONS, TRAININGS, Layers
from speciate.networks.dense.task import Trainer
from speciate.tables.rows import relative_weights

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
    require_known("activation", activation, ACTIVATIONS)
    require_known("training", training, TRAININGS)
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
    trainer = Trainer(*rows, classes, sizes, activation, threads if evolves else 1)
    key, online = derive_key(seed, "network"), training == "online"
    rate = float(learning_rate or trainer.usual_rate(online))
    if not evolves:
        return trainer.layers(_backpropagate(trainer, key, online, rate, max_epochs, seconds))
    from speciate.networks.dense.evolving import Objective, evolve  # the engine is slow to import

    objective = Objective(trainer, matrix, score)
    return trainer.layers(evolve(objective, key, training, rate, max_epochs, max_seconds, threads))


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
    shares = relative_weights(weights, len(table))
    if not shares.all():
        table, targets, shares = table[shares > 0], targets[shares > 0], shares[shares > 0]
    return table, targets.astype(np.int64) if classes else targets, shares


def _backpropagate(
    trainer: Trainer, key: int, online: bool, rate: float, epochs: int | None, seconds: float
) -> Array:
    """Descend until the loss on held-out rows stops falling, then as far again on all the rows."""
    count, start = len(trainer.y), trainer.random_parameters(key)
    rows, held = trainer.split(key)
    descent = Descent(trainer, key, start, rows, rate, online)
    size = descent.batch or 1
    stride = math.ceil(min(max(len(rows), _ROWS_A_ROUND), _MOST_ROWS_A_ROUND) / size)
    limit = descent.epoch * epochs if epochs else max(stride, descent.epoch) * _ROUNDS
    descent.advance(1)  # so that compiling is not on the clock
    deadline = perf_counter() + seconds
    stopping, best_steps = EarlyStopping(_PATIENCE), 0
    while True:
        model = descent.model
        if stopping.see(model, trainer.loss(model, held if len(held) else rows)):
            best_steps = descent.steps
        if descent.steps >= limit or stopping.is_stalled or perf_counter() >= deadline:
            break
        descent.advance(min(stride, limit - descent.steps))
    if not len(held) or count > _MOST_TO_REPEAT:
        return stopping.best
    again = Descent(trainer, key, start, np.arange(count), rate, online)
    limit = best_steps * again.epoch // descent.epoch
    while again.steps < limit:
        if perf_counter() >= deadline:
            return stopping.best
        again.advance(min(stride, limit - again.steps))
    return again.model
