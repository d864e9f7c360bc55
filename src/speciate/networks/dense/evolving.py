"""Training a dense network by evolution, alone or with backpropagation as the learning step."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.stream import derive_key
from speciate.engine.ga import GA
from speciate.engine.learning import Baldwinian, Improve, Lamarckian, LocalSearch, Score, accept
from speciate.engine.method import Method
from speciate.engine.methods.reals.cmaes import CMAES
from speciate.engine.optimize import minimize
from speciate.engine.result import Result
from speciate.engine.state import Problem
from speciate.errors import InputError
from speciate.networks.dense.descent import Descent, EarlyStopping
from speciate.networks.dense.task import Trainer
from speciate.spaces.exchange import TwoPointCrossover
from speciate.spaces.reals import Reals
from speciate.spaces.reals_operators import GaussianMutation
from speciate.spaces.space import Genes

_BOUND = 32.0  # on each weight
_STEP = 0.1  # the first deviation of a weight
_POPULATION, _LEARNING_POPULATION = 32, 12
_GENERATIONS = {"evolution": 2000, "baldwinian": 30, "lamarckian": 100}
_PATIENCE = {"evolution": 100, "baldwinian": 8, "lamarckian": 12}
# A Baldwinian child starts untrained, so it needs a longer lesson.
_LESSON_STEPS = {"baldwinian": 200, "lamarckian": 25}
_LOSS_SHARE = 0.3  # the log loss gives a slope to the flat steps of a cost
_MOST_OUTPUTS = 2**22  # held in memory at once


@dataclass(frozen=True)
class Objective:
    """What evolution minimises: the user's `score`, the `costs` of decisions, or the loss."""

    trainer: Trainer
    costs: FloatArray | None = None
    score: Callable[[Any, Any], float] | None = None

    def __post_init__(self) -> None:
        if self.score is not None and np.ptp(self.trainer.weights):
            raise InputError(
                "A score is not given the rows' weights, so leave them out or use costs instead."
            )

    def __call__(self, models: Array, rows: IntArray) -> FloatArray:
        """The value of each model on `rows`."""
        trainer, y = self.trainer, self.trainer.y[rows]
        if self.score is None and self.costs is None:
            return trainer.assess(models, rows)[0]
        if len(models) > 1 and len(models) * len(rows) * trainer.sizes[-1] > _MOST_OUTPUTS:
            return np.concatenate([self(half, rows) for half in np.array_split(models, 2)])
        losses, outputs = trainer.assess(models, rows, keep=True)
        if self.score is not None:
            outputs = (outputs if trainer.classes else outputs[..., 0]).astype(np.float64)
            return np.array([float(self.score(y.copy(), each)) for each in outputs])
        assert self.costs is not None
        paid = self.costs[y, (outputs @ self.costs).argmin(axis=2)]
        unit = np.ptp(self.costs, axis=1).mean() or 1
        cost: FloatArray = np.average(paid, axis=1, weights=trainer.weights[rows]) / unit
        return cost + _LOSS_SHARE * losses


@dataclass(frozen=True, eq=False)
class Backpropagation(LocalSearch):
    """A lesson of so many `steps` of descent on `rows`. A child keeps it unless it does harm."""

    trainer: Trainer
    rows: IntArray
    steps: int
    rate: float

    def bind(self, problem: Problem) -> Improve:
        def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            trained = genes.copy()
            for slot, start in enumerate(genes):
                descent = Descent(self.trainer, derive_key(key, slot), start, self.rows, self.rate)
                descent.advance(self.steps)
                trained[slot] = descent.model.clip(-_BOUND, _BOUND)
            accept(genes, scores, trained, score(trained), np.arange(len(genes)))

        return improve


def _method(trainer: Trainer, rows: IntArray, training: str, rate: float) -> Method:
    if training == "evolution":
        return CMAES(population=_POPULATION, step=_STEP / (2 * _BOUND), growth=1)
    lesson = Backpropagation(trainer, rows, _LESSON_STEPS[training], rate)
    return GA(
        population=_LEARNING_POPULATION,
        # Unrelated networks order their units differently, so most crosses of them do harm.
        crossover=TwoPointCrossover(),
        crossover_rate=0.3,
        mutation=GaussianMutation(_STEP / (2 * _BOUND), rate=0.2),
        learning=(Lamarckian if training == "lamarckian" else Baldwinian)(lesson),
    )


def evolve(
    objective: Objective,
    key: int,
    training: str,
    rate: float,
    generations: int | None,
    seconds: float | None,
    threads: int | None,
) -> Array:
    """The parameters of the run's champion that did best on held-out rows.

    A champion is the best network ever scored, so under Baldwinian learning it is a trained one.
    """
    trainer = objective.trainer
    rows, held = trainer.split(key)
    decay = trainer.decay if objective.score is None else 0  # a score has no known scale
    stopping = EarlyStopping(_PATIENCE[training], least_gain=objective.score is None)

    def fitness(models: FloatArray) -> FloatArray:
        penalty: FloatArray = 0.5 * decay * np.square(models).sum(axis=1)
        return objective(models, rows) + penalty

    def is_done(result: Result) -> bool:
        if (champion := result.best) is None:
            return True  # a whole generation has failed
        stopping.see(champion, float(objective(champion[None], held if len(held) else rows)[0]))
        return stopping.is_stalled

    starts = 1 if training == "evolution" else _LEARNING_POPULATION
    result = minimize(
        fitness,
        Reals(sum(trainer.counts), -_BOUND, _BOUND),
        method=_method(trainer, rows, training, rate),
        initial=[trainer.random_parameters(derive_key(key, slot)) for slot in range(starts)],
        vectorized=True,
        seed=key,
        workers=threads,
        max_generations=generations or _GENERATIONS[training],
        max_seconds=seconds,
        callback=is_done,
        progress=False,
    )
    if result.reason == "interrupted":  # a half-trained network must not pass for a fitted one
        raise KeyboardInterrupt
    is_done(result)  # time may have run out within a generation
    if not stopping.lowest < math.inf:
        raise InputError("The score was NaN or infinite for every network tried.")
    return stopping.best
