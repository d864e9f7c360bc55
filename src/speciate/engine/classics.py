"""The two textbook genetic algorithms."""

from dataclasses import dataclass

from speciate.compiled.arrays import IntArray
from speciate.engine.ga import GA, Breeder
from speciate.engine.method import Method, Strategy
from speciate.engine.selection import ProportionateSelection, Selection
from speciate.engine.state import Problem
from speciate.engine.survival import Generational
from speciate.errors import check_probability
from speciate.spaces.bits import BitFlipMutation, OneBitMutation
from speciate.spaces.exchange import SinglePointCrossover
from speciate.spaces.operators import Crossover
from speciate.spaces.space import Genes


@dataclass(frozen=True)
class SimpleGA(Method):
    """Goldberg's simple GA (1989): roulette, single-point crossover, bit flips and no elitism."""

    population: int = 100
    crossover_rate: float = 0.6
    mutation_rate: float = 0.001

    def __post_init__(self) -> None:
        check_probability("mutation_rate", self.mutation_rate)
        self.as_ga()

    def as_ga(self) -> GA:
        """The same recipe, spelled out."""
        return GA(
            population=self.population,
            selection=ProportionateSelection(),
            crossover=SinglePointCrossover(),
            crossover_rate=self.crossover_rate,
            mutation=BitFlipMutation(self.mutation_rate),
            survival=Generational(elitism=0),
        )

    def bind(self, problem: Problem) -> Strategy:
        return self.as_ga().bind(problem)


@dataclass(frozen=True)
class MitchellGA(Method):
    """Mitchell's GA(Fitness, threshold, p, r, m) (Machine Learning, 1997, chapter 9).

    Of the `population` (p) places, a `crossover_share` (r), rounded to whole pairs, goes to
    children and the rest to selected members. Then one bit flips in a `mutation_share` (m) of
    them. The threshold is the run's `target`.
    """

    population: int = 100
    crossover_share: float = 0.6
    mutation_share: float = 0.05
    selection: Selection = ProportionateSelection()
    crossover: Crossover = SinglePointCrossover()

    def __post_init__(self) -> None:
        check_probability("crossover_share", self.crossover_share)
        check_probability("mutation_share", self.mutation_share)
        self.parts()

    def parts(self) -> GA:
        """Its settings as a GA's. Where that would toss coins, it crosses `crossed_pairs`."""
        return GA(
            population=self.population,
            selection=self.selection,
            crossover=self.crossover,
            crossover_rate=self.crossover_share,
            mutation=OneBitMutation(self.mutation_share),
            survival=Generational(elitism=0),
        )

    def bind(self, problem: Problem) -> Strategy:
        return _FixedShareBreeder(self.parts(), problem)


def crossed_pairs(parts: GA) -> int:
    """How many pairs Mitchell's GA crosses in each generation."""
    return min(int(parts.crossover_rate * parts.population / 2 + 0.5), parts.population // 2)


class _FixedShareBreeder(Breeder):
    """Crosses an exact number of pairs, where a GA tosses a coin for each."""

    def recombine(self, key: int, genes: Genes, parents: IntArray) -> Genes:
        pairs = crossed_pairs(self.recipe)
        children = genes[parents]
        if pairs:
            self.cross(pairs, key, 1.0, genes, parents, children)
        return children
