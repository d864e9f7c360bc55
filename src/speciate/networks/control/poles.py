"""Balancing one or two poles on a cart, as a compiled fitness for networks."""

from __future__ import annotations

import functools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import spread
from speciate.engine.calling import wrong_output
from speciate.engine.fitness import Evaluate, Fitness
from speciate.engine.optimize import maximize
from speciate.engine.result import Result
from speciate.engine.state import Problem
from speciate.errors import InputError, check_count, settle
from speciate.networks.control.cart import advance
from speciate.networks.flat import SIGMOID, Flat, forward
from speciate.networks.network import Network
from speciate.networks.weights import Weights, check_fit
from speciate.networks.wiring.genome import Shape, unpack
from speciate.networks.wiring.space import Wirings
from speciate.spaces.space import Genes, Space

_TRACK, _MOST_FORCE, _FIRST_ANGLE = 2.4, 10.0, math.radians(4)
_FALLEN = (math.radians(12), math.radians(36))
_GAINS = (1 / 4.8, 1 / 2, 1 / 0.52, 1 / 2, 1 / 0.52, 1 / 2)


@kernel
def _balance(
    units: IntArray,
    starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    activations: IntArray,
    values: FloatArray,
    poles: int,
    steps: int,
) -> int:
    """The number of steps after which the poles still stand. `values` has a cell for each unit."""
    inputs, fallen = 2 + 2 * poles, _FALLEN[poles - 1]
    output, floor = inputs + len(units), -1.0
    for step in range(len(units)):
        if units[step] == output and activations[step] == SIGMOID:
            floor = 0.0
    values[inputs] = 1.0
    state = (0.0, 0.0, _FIRST_ANGLE, 0.0, 0.0, 0.0)
    for step in range(steps):
        for unit in range(inputs):
            values[unit] = state[unit] * _GAINS[unit]
        forward(units, starts, sources, weights, activations, values)
        push = 2 * values[output] - 1 if floor == 0 else values[output]
        push = 1.0 if push > 1 else -1.0 if push < -1 else push
        state = advance(state, _MOST_FORCE * push, poles)
        if not (abs(state[0]) <= _TRACK and abs(state[2]) <= fallen and abs(state[4]) <= fallen):
            return step
    return steps


@kernel(allocates=True)
def _score_weights(
    start: int, stop: int, genes: Genes, scores: FloatArray, flat: Flat, poles: int, steps: int
) -> None:
    units, starts, sources, _, activations = flat
    values = np.empty(3 + 2 * poles + len(units))
    for slot in range(start, stop):
        weights = genes[slot]
        scores[slot, 0] = _balance(
            units, starts, sources, weights, activations, values, poles, steps
        )


@kernel(allocates=True)
def _score_wirings(
    start: int, stop: int, genes: Genes, scores: FloatArray, shape: Shape, poles: int, steps: int
) -> None:
    cells = genes.shape[1] + 1  # more than there can be units or links
    units, starts = np.empty(cells, np.int64), np.empty(cells, np.int64)
    sources, activations = np.empty(cells, np.int64), np.empty(cells, np.int64)
    weights, values = np.empty(cells), np.empty(cells)
    for slot in range(start, stop):
        used = unpack(genes[slot], shape, units, starts, sources, weights, activations)
        scores[slot, 0] = _balance(
            units[:used], starts, sources, weights, activations, values, poles, steps
        )


@dataclass(frozen=True)
class PoleBalancing(Fitness):
    """A fitness to maximise: for how many steps of 0.02 s a network keeps the poles up.

    The network reads the position and velocity of the cart and of each pole, and pushes the cart.
    The task is solved at `steps`. It scores `Weights` and `Wirings` in compiled code.
    """

    poles: int = 2
    _: KW_ONLY
    steps: int = 100_000
    is_compiled = True

    def __post_init__(self) -> None:
        settle(
            self,
            poles=check_count("poles", self.poles, 1, 2),
            steps=check_count("steps", self.steps, 1, 10**8),
        )

    @property
    def inputs(self) -> int:
        """The number of values that a network reads."""
        return 2 + 2 * self.poles

    @property
    def outputs(self) -> int:
        """The number of values that a network gives."""
        return 1

    @property
    def target(self) -> int:
        """The fitness that solves the task."""
        return self.steps

    @functools.cached_property
    def space(self) -> Weights:
        """The default networks for this task."""
        return Weights(self.inputs, self.outputs)

    def bind(self, problem: Problem) -> Evaluate:
        space, task = problem.space, (self.poles, self.steps)
        if isinstance(space, Weights):
            run = spread(_score_weights, problem.threads, space.template.flat, *task)
        elif isinstance(space, Wirings):
            run = spread(_score_wirings, problem.threads, space.shape, *task)
        else:
            raise InputError(f"Poles need Weights or Wirings, not {type(space).__name__}.")
        check_fit(space, self.inputs, self.outputs, Space)
        if problem.outputs > 1:
            raise wrong_output(problem.outputs, "one")

        def evaluate(genes: Genes) -> FloatArray:
            scores = np.empty((len(genes), 1))
            run(len(genes), genes, scores)
            return scores

        return evaluate

    def score(self, network: Network) -> int:
        """The fitness of one network."""
        check_fit(network, self.inputs, self.outputs)
        return _balance(*network.flat, np.empty(network.units), self.poles, self.steps)

    def solve(self, space: Space | None = None, **options: Any) -> Result:
        """Evolve networks until one reaches the target, for at most 100,000 evaluations.

        The keywords are those of `maximize`, and replace these settings.
        """
        settings: Any = {"target": self.target, "max_evaluations": 100_000}
        return maximize(self, self.space if space is None else space, **settings | options)
