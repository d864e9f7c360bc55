"""The circuit search's space and its fitness."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.circuits.netlist import ELEMENT
from speciate.circuits.search.breeding import grow_each
from speciate.circuits.search.moves import FUNCTIONS
from speciate.circuits.specification import FilterSpecification
from speciate.circuits.trees.space import Circuits
from speciate.circuits.tuning.tuner import Batch, Terms, Tuner
from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.threads import spread
from speciate.engine.fitness import Evaluate, Fitness
from speciate.engine.state import Problem
from speciate.spaces.space import Genes
from speciate.spaces.trees.nodes import BOX

UNMET = 100.0
"""A circuit that meets the limits costs its number of parts, and any other more than this."""
WORST = 1000.0
_OFFSET, _GRAIN, _LEAST_MISFIT = UNMET + 20, 0.02, 1e-6
_PRICE = 0.05  # a part must lower the log of the misfit by this much


def search_space(specification: FilterSpecification) -> Circuits:
    """Trees of the moves' functions, with room for the most parts that are allowed."""
    size = 5 * specification.max_parts + 2 * len(specification.outputs) + 10
    return Circuits(specification, functions=FUNCTIONS, max_size=size, max_depth=size)


def count_parts(genes: Genes) -> IntArray:
    """The number of constants in each tree."""
    nodes = np.arange(1, genes.shape[1]) <= genes[:, :1]
    parts: IntArray = (nodes & (genes[:, 1:] < BOX)).sum(axis=1)
    return parts


def grow_batch(space: Circuits, genes: Genes) -> tuple[Batch, IntArray]:
    """The trees' netlists, and the knob of each node."""
    rows = space.bench.first_part + space.specification.max_parts
    batch = Batch(np.zeros((len(genes), rows), ELEMENT), np.empty(len(genes), np.int64))
    knobs, (netlist, _, work) = np.empty_like(genes), space.workspace
    spread(grow_each, 1, space.table, space.bench, netlist, work)(len(genes), genes, *batch, knobs)
    return batch, knobs


def misfit_of(costs: FloatArray, parts: IntArray) -> FloatArray:
    """The misfits of circuits that miss the limits, from their costs."""
    return np.exp(np.minimum(costs - _OFFSET - _PRICE * parts, 100))


@dataclass
class DesignFitness(Fitness):
    """The count of parts if the limits are met, and otherwise the log of the misfit, priced."""

    space: Circuits
    terms: Terms
    is_compiled = True
    part_seconds = math.inf

    @staticmethod
    def describe(cost: float) -> str:
        return f"met with {cost:.0f} parts" if cost < UNMET else "limits not yet met"

    def bind(self, problem: Problem) -> Evaluate:
        tuner = Tuner(self.space.specification, self.terms, problem.threads)

        def evaluate(genes: Genes) -> FloatArray:
            batch, _ = grow_batch(self.space, genes)
            misfits, met = tuner.judge(batch)
            parts = batch.counts - self.space.bench.first_part
            # In grains, so that a gain too small to matter does not keep the search going.
            costs = _GRAIN * np.round(np.log(misfits + _LEAST_MISFIT) / _GRAIN) + _PRICE * parts
            return np.where(met, parts, np.minimum(_OFFSET + costs, WORST))[:, None]

        return evaluate
