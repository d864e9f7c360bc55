"""The exchange of members between islands that have all reached the same generation."""

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.shuffling import shuffle
from speciate.engine.islands.recipe import Islands
from speciate.engine.method import Strategy
from speciate.engine.scores import VIOLATION, is_better, lowest
from speciate.engine.selection import Selection
from speciate.engine.state import EMIGRATE, IMMIGRATE, Population, Problem


def _shuffled(key: int, rows: IntArray) -> IntArray:
    rows = rows.copy()
    shuffle(key, rows)
    return rows


class Migration:
    """A recipe for islands, prepared for a problem."""

    def __init__(self, recipe: Islands, problem: Problem, strategy: Strategy) -> None:
        self.recipe, self.problem, self.strategy = recipe, problem, strategy
        self.sources = [recipe.sources(island) for island in range(recipe.count)]
        self._select = recipe.send.bind(1) if isinstance(recipe.send, Selection) else None

    def exchange(self, populations: list[Population]) -> None:
        """All migrants leave before any arrives, so the order of the islands plays no part."""
        if not self.recipe.migrants:
            return
        leaving, places = zip(*map(self._choose, populations), strict=True)
        genes = [home.genes[rows] for home, rows in zip(populations, leaving, strict=True)]
        scores = [home.scores[rows] for home, rows in zip(populations, leaving, strict=True)]
        for population, sources, free in zip(populations, self.sources, places, strict=True):
            theirs = np.concatenate([scores[source] for source in sources])
            rows = lowest(self.problem.standing(theirs), len(free))
            rows = rows[theirs[rows, VIOLATION] < np.inf]
            is_alone = len(population.scores) == 1
            if len(rows) and (not is_alone or is_better(theirs[rows[0]], population.scores[0])):
                arrivals = np.concatenate([genes[source] for source in sources])[rows]
                if population.memory:  # which may be a view of them
                    population.genes = population.genes.copy()
                    population.scores = population.scores.copy()
                self.strategy.welcome(population, free[: len(rows)], arrivals, theirs[rows])

    def _choose(self, population: Population) -> tuple[IntArray, IntArray]:
        """The members that leave, and the places that arrivals may take, first to last."""
        costs, key = self.problem.standing(population.scores), population.key
        order = lowest(costs, len(costs))
        count = min(self.recipe.migrants, len(order))
        if self._select:
            leaving = self._select(count, key + EMIGRATE, costs, population.scores)
        else:
            leaving = order if self.recipe.send == "best" else _shuffled(key + EMIGRATE, order)
        places = order[:0:-1] if len(order) > 1 else order
        if self.recipe.replace == "random":
            places = _shuffled(key + IMMIGRATE, places)
        return leaving[:count], places[: max(len(order) // 2, 1)]
