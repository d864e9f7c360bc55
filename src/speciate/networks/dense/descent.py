"""Gradient descent on a dense network, and the rule for when to stop."""

import math

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.errors import InputError
from speciate.networks.dense.kernels import (
    AVERAGE,
    PARAMETERS,
    descend,
)
from speciate.networks.dense.task import Trainer

_BATCH, _LARGEST_BATCH, _STEPS_AN_EPOCH = 32, 256, 50
# A smaller fall of the loss, as a share or in all, is no progress.
_GAIN, _LEAST_GAIN = 0.005, 5e-4
_DIVERGED = 30  # times the loss of the untrained network


class Descent:
    """Gradient descent from `start`: Adam on batches or, if `online`, plain and row by row."""

    def __init__(
        self,
        trainer: Trainer,
        key: int,
        start: Array,
        rows: IntArray,
        rate: float,
        online: bool = False,
    ) -> None:
        self.trainer, self.key, self.rows, self.rate, self.steps = (
            trainer,
            key,
            rows.copy(),
            rate,
            0,
        )
        batch = min(max(_BATCH, len(trainer.y) // _STEPS_AN_EPOCH), _LARGEST_BATCH, len(rows))
        self.batch = 0 if online else batch
        self.state = np.zeros((AVERAGE + 1, len(start)), np.float32)
        self.state[[PARAMETERS, AVERAGE]] = start
        self.epoch = math.ceil(len(rows) / (self.batch or 1))
        """The number of steps that see every row."""
        self._work = np.empty((2, trainer.units), np.float32)
        self._start = start

    @property
    def model(self) -> Array:
        """The parameters so far. Adam's are averaged over its latest steps."""
        model: Array = self.state[AVERAGE].copy()
        return model

    def advance(self, steps: int) -> float:
        """Take so many steps, and return the mean loss met on the way."""
        settings = self.steps, steps, self.batch, self.rate, self.trainer.decay, self._work
        loss = descend(self.trainer.task, self.key, self.rows, self.state, *settings)
        self.steps += steps
        if not np.isfinite(self.state).all() or (not loss < _DIVERGED and self._is_lost()):
            raise InputError(
                f"Training diverged at a learning rate of {self.rate:g}: use a smaller one."
            )
        return loss

    def _is_lost(self) -> bool:
        """Whether the loss has soared over all the rows, and not just on an outlier."""
        models = np.stack([self._start, self.state[PARAMETERS]])
        before, now = self.trainer.assess(models, self.rows)[0]
        return not now < _DIVERGED * max(before, 1)


class EarlyStopping:
    """Early stopping: keeps the best model seen, and counts the looks since a real gain."""

    def __init__(self, patience: int, least_gain: bool = True) -> None:
        self.best: Array = np.empty(0)
        self.lowest = self._goal = math.inf
        self._patience, self._idle = patience, 0
        self._least_gain = _LEAST_GAIN if least_gain else 0

    def see(self, model: Array, loss: float) -> bool:
        """Note a model's loss, and return whether it is the lowest yet."""
        self._idle += 1
        if loss < self._goal:
            self._goal, self._idle = loss - _GAIN * abs(loss) - self._least_gain, 0
        if is_lowest := loss < self.lowest:
            self.best, self.lowest = model, loss
        return is_lowest

    @property
    def is_stalled(self) -> bool:
        """Whether patience has run out."""
        return self._idle >= self._patience
