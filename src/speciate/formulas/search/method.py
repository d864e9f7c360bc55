"""The formula search's method: grammar moves, and survival by error for each size."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import Scratch
from speciate.engine.learning import Learning
from speciate.engine.method import Method, Strategy
from speciate.engine.scores import COST
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import CROSS, MUTATE, SELECT, Population, Problem
from speciate.formulas.search.moves import Grammar
from speciate.formulas.search.operators import SPARE, mark_new, vary
from speciate.spaces.operators import each_pair
from speciate.spaces.space import Genes

_FORMS = 2**16  # remembered, at most
_ALIKE = 0.25  # costs within this share of a node's price count as the same formula
_TILT = 3.0  # being the cheapest of all is worth this many fewer betters
_RIVALS = 4  # a child must come near the cost of this many members that are no larger


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontSearch(Method):
    """Keeps the members that the fewest others beat in both cost and size.

    A cost is the logarithm of the error plus `price` for each node, so a larger tree must earn
    its nodes. Of trees with the same error only the smallest survives.
    """

    grammar: Grammar
    start: Genes
    """The first generation."""
    most: int
    """The most nodes of a child."""
    price: float
    bars: FloatArray
    """Kept up to date for the learning step: for each size, the cost that is worth beating."""
    learning: Learning | None
    population: int = 100
    offspring: int = 200

    def bind(self, problem: Problem) -> Strategy:
        return _FrontKeeper(self, problem)


@kernel
def _count_betters(
    order: IntArray,
    costs: FloatArray,
    sizes: IntArray,
    price: float,
    seen: IntArray,
    counts: IntArray,
    betters: FloatArray,
    bars: FloatArray,
) -> None:
    """For each tree, count those before it in `order` that are no larger. Repeats get infinity."""
    for size in range(len(bars)):
        bars[size] = math.inf
    for place in range(len(order)):
        tree = order[place]
        betters[tree] = math.inf
        if costs[tree] < math.inf:
            level = int((costs[tree] / price - sizes[tree]) / _ALIKE) - 1
            if seen[level & (len(seen) - 1)] != level:
                seen[level & (len(seen) - 1)] = level
                betters[tree] = counts[sizes[tree]] + _TILT * place / len(order)
                for size in range(sizes[tree], len(counts)):
                    counts[size] += 1
                    if counts[size] == _RIVALS:
                        bars[size] = costs[tree]


class _FrontKeeper(Strategy):
    def __init__(self, recipe: FrontSearch, problem: Problem) -> None:
        self.recipe, self.problem = recipe, problem
        width = problem.space.width
        self.select = TournamentSelection(2).bind(1)
        scratch = Scratch(3 * width + 2 * SPARE)
        self.vary = each_pair(vary, problem.threads, recipe.grammar, recipe.most, scratch)
        self.stack = np.empty(width)

    def propose(self, population: Population) -> Genes:
        recipe, key, memory = self.recipe, population.key, population.memory
        if not len(population.scores):
            recipe.bars[:] = math.inf
            memory["forms"] = np.zeros(_FORMS, np.int64)
            return recipe.start.copy()
        count = recipe.offspring
        parents = self.select(count, key + SELECT, memory["standing"], population.scores)
        children, new = self.problem.space.empty(count), np.zeros(count, np.int64)
        self.vary(count // 2, key + CROSS, 1.0, population.genes, parents, children)
        count = mark_new(key + MUTATE, children, recipe.grammar, memory["forms"], self.stack, new)
        return children.take(new[: max(count, 1)], 0)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        recipe = self.recipe
        genes = np.concatenate([population.genes, children])
        scores = np.concatenate([population.scores, scores])
        costs, betters = scores[:, COST].copy(), np.empty(len(scores))
        order, seen = costs.argsort(kind="stable"), np.zeros(4096, np.int64)
        sizes, counts = genes[:, 0].copy(), np.zeros(len(recipe.bars), np.int64)
        _count_betters(order, costs, sizes, recipe.price, seen, counts, betters, recipe.bars)
        kept = betters.argsort(kind="stable")[: min(recipe.population, max(counts[-1], 1))]
        population.genes, population.scores = genes.take(kept, 0), scores.take(kept, 0)
        population.memory["standing"] = betters.take(kept)
