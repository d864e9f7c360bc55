"""What a method is: a frozen recipe, and the strategy that it becomes for one problem."""

from abc import ABC, abstractmethod

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.learning import Learning
from speciate.engine.state import Population, Problem
from speciate.engine.stored import Stored
from speciate.spaces.space import Genes


class Strategy(ABC):
    """A method prepared for a problem. It keeps nothing between calls but in the population."""

    @abstractmethod
    def propose(self, population: Population) -> Genes:
        """Select and vary: return at least one child. The population is empty at first."""

    @abstractmethod
    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        """Survive: update the population from the scored children, which it may keep.

        Repair or learning may have changed the children since they were proposed.
        """

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        """Take in migrants, best first, between generations. Migration offers a place for each."""
        population.genes[places], population.scores[places] = genes, scores

    def survivors(self, population: Population) -> IntArray:
        """The members whose scores matter next generation. A noisy run re-scores them."""
        return np.arange(len(population.scores))

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:  # noqa: B027
        """Raise `ValueError` if going on from a checkpoint could index outside an array, or hang.

        The genes and scores are sound, and the first generation is over. The brood is empty
        between generations.
        """


class Method(ABC):
    """A recipe for a search."""

    learning: Learning | None = None
    """How children improve during their life, between being scored and competing to survive."""

    @abstractmethod
    def bind(self, problem: Problem) -> Strategy:
        """Prepare for a run, or raise `InputError` if the recipe does not suit the problem."""
