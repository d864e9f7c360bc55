"""A `Mixed` space that is really one plain space, searched as that space."""

from dataclasses import dataclass, replace

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.method import Method, Strategy
from speciate.engine.state import Population, Problem
from speciate.engine.stored import Stored
from speciate.spaces.mixed import Mixed
from speciate.spaces.reals import Reals
from speciate.spaces.space import Genes, Space

_FEW_GENES = 8  # so few are usually costly settings, which MixedSearch's opening suits


def plain_space(space: Space) -> Space | None:
    """The space that stores its genomes as `space` does, if its own default method is better."""
    if not isinstance(space, Mixed):
        return None
    leaves = [block.space for block in space.leaves()]
    reals = [leaf for leaf in leaves if isinstance(leaf, Reals)]
    if len(reals) < len(leaves):
        return leaves[0] if len(leaves) == 1 else None
    if space.width <= _FEW_GENES:
        return None
    lower, upper = np.concatenate([(leaf.lower, leaf.upper) for leaf in reals], axis=1)
    joined = Reals(space.width, lower, upper)
    # Reals with huge bounds are stored scaled down, and might be again.
    return joined if (joined.lower == lower).all() and (joined.upper == upper).all() else None


@dataclass(frozen=True)
class Joined(Method):
    """Runs `method` on `space`, which stores its genomes as the problem's space does."""

    space: Space
    method: Method

    def bind(self, problem: Problem) -> Strategy:
        initial = None if problem.initial is None else problem.initial.view(self.space.dtype)
        inner = replace(problem, space=self.space, initial=initial)
        return _Viewed(self.method.bind(inner), inner, problem.space.dtype)


class _Viewed(Strategy):
    def __init__(self, strategy: Strategy, problem: Problem, outer: type[np.generic]) -> None:
        self.strategy, self.problem = strategy, problem
        self.inner, self.outer = problem.space.dtype, outer

    def propose(self, population: Population) -> Genes:
        population.genes = population.genes.view(self.inner)
        children = self.strategy.propose(population)
        population.genes = population.genes.view(self.outer)
        return children.view(self.outer)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        population.genes = population.genes.view(self.inner)
        self.strategy.absorb(population, children.view(self.inner), scores)
        population.genes = population.genes.view(self.outer)

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        population.genes = population.genes.view(self.inner)
        self.strategy.welcome(population, places, genes.view(self.inner), scores)
        population.genes = population.genes.view(self.outer)

    def survivors(self, population: Population) -> IntArray:
        return self.strategy.survivors(replace(population, genes=population.genes.view(self.inner)))

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        viewed = replace(population, genes=population.genes.view(self.inner))
        self.strategy.check(replace(memory, problem=self.problem), viewed, brood.view(self.inner))
