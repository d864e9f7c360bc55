"""A table and a network's shape, made ready for the compiled passes."""

import math
from itertools import pairwise

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.stream import derive_key
from speciate.compiled.threads import Scratch, spread
from speciate.errors import InputError
from speciate.networks.dense.kernels import (
    Task,
    drop_zeros,
    evaluate,
)
from speciate.networks.dense.layers import ACTIVATIONS, Layers
from speciate.networks.draws import uniform

MAX_PARAMETERS = 50_000_000
_FEWEST_TO_SPLIT = 100  # rows; with fewer, a held-out loss says too little
_HELD_SHARE, _MOST_HELD = 0.2, 4000
_RATE, _LONG_ROW = 0.01, 50
_PRIOR = 0.3  # the pull of the weights towards zero, in rows' worth of gradient
_MOST_DECAY = 1e-3


class Trainer:
    """Rows with positive weights, and the passes over them of a network of `hidden` layers."""

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: FloatArray,
        classes: int,
        hidden: tuple[int, ...],
        activation: str,
        threads: int | None = 1,
    ) -> None:
        self.y, self.weights, self.classes = y, weights / weights.mean(), classes
        self.sizes, self.activation = (X.shape[1], *hidden, classes or 1), activation
        self.counts = [(inputs + 1) * units for inputs, units in pairwise(self.sizes)]
        if sum(self.counts) > MAX_PARAMETERS:
            raise InputError(
                f"The network would have {sum(self.counts):,} weights, and the limit is "
                f"{MAX_PARAMETERS:,}: use fewer hidden units or columns."
            )
        room = np.count_nonzero(X != 0) + len(X)
        cells = np.zeros(len(X) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
        drop_zeros(X, *cells)
        self.task = Task(
            *cells,
            y.astype(np.float32),
            self.weights.astype(np.float32),
            np.array(self.sizes, np.int64),
            len(self.counts),
            classes,
            ACTIVATIONS.index(activation),
        )
        self.decay = min(_PRIOR / len(X), _MOST_DECAY)
        self.units = sum(self.sizes[1:])
        self._evaluate = spread(evaluate, threads, Scratch(self.units, np.float32))

    def split(self, key: int) -> tuple[IntArray, IntArray]:
        """The rows to learn from, and rows across the range of targets that say when to stop."""
        count = len(self.y)
        held = np.zeros(count, bool)
        if count >= _FEWEST_TO_SPLIT:
            every = max(round(1 / _HELD_SHARE), count // _MOST_HELD)
            order = np.argsort(uniform(derive_key(key, "split"), count))
            order = order[np.argsort(self.y[order], kind="stable")]
            held[order[every // 2 :: every]] = True
            if self.classes:  # a rare class needs all its rows, and cannot do without any
                held &= np.bincount(self.y)[self.y] >= every
        return np.flatnonzero(~held), np.flatnonzero(held)

    def usual_rate(self, online: bool) -> float:
        """A learning rate that is lower for longer rows, whose steps move a unit's sum further."""
        cells, starts = self.task.cells, self.task.starts
        if not online:
            return _RATE * min(1, _LONG_ROW * len(self.y) / float(np.abs(cells).sum()))
        lengths = np.add.reduceat(np.square(cells), starts[:-1]) * self.weights
        # Squared errors have no bound, so a single long row can set them swinging.
        return min(_RATE, 0.5 / float(lengths.mean() if self.classes else lengths.max()))

    def random_parameters(self, key: int) -> Array:
        """Glorot's uniform start."""
        gain = 4 if self.activation == "sigmoid" else 1
        bounds = [gain * math.sqrt(6 / sum(pair)) for pair in pairwise(self.sizes)]
        bounds[-1] /= gain
        draws = 2 * uniform(derive_key(key, "start"), sum(self.counts)) - 1
        return np.asarray(draws * np.repeat(bounds, self.counts), np.float32)

    def assess(self, models: Array, rows: IntArray, keep: bool = False) -> tuple[FloatArray, Array]:
        """Each model's mean loss on `rows` and, with `keep`, its outputs as (rows, outputs)."""
        losses, width = np.empty(len(models)), self.sizes[-1]
        outputs = np.empty((len(models), len(rows) * width * keep), np.float32)
        models = np.ascontiguousarray(models, np.float32)
        self._evaluate(len(models), self.task, models, rows, losses, outputs)
        return losses / self.weights[rows].sum(), outputs.reshape(len(models), -1, width)

    def loss(self, parameters: Array, rows: IntArray) -> float:
        """One model's mean loss on `rows`."""
        return float(self.assess(parameters[None], rows)[0][0])

    def layers(self, parameters: Array) -> Layers:
        """The model that a vector of parameters stands for."""
        parts = np.split(parameters.astype(np.float64), np.cumsum(self.counts)[:-1])
        matrices = [parts[0].reshape(-1, self.sizes[1])]
        matrices += [
            part.reshape(units, -1).T for part, units in zip(parts[1:], self.sizes[2:], strict=True)
        ]
        weights = tuple(matrix[:-1].copy() for matrix in matrices)
        biases = tuple(matrix[-1].copy() for matrix in matrices)
        return Layers(weights, biases, self.activation, self.classes)
