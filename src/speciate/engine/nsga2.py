"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002), for several objectives."""

from dataclasses import dataclass

from speciate.engine.ga import GA
from speciate.engine.method import Method, Strategy
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import Problem
from speciate.engine.survival import PlusSurvival
from speciate.spaces.operators import Crossover, Mutation


@dataclass(frozen=True, kw_only=True)
class NSGA2(Method):
    """Finds the trade-offs between several objectives, in any space.

    Parents win tournaments of two, and the best of members and children survive. Both go by
    violation, then front, then crowding. The front holds at most `population` genomes.
    Operators left as None are the space's defaults.
    """

    population: int = 100
    offspring: int | None = None
    crossover: Crossover | None = None
    crossover_rate: float = 0.9
    mutation: Mutation | None = None

    def __post_init__(self) -> None:
        self.as_ga()

    def as_ga(self) -> GA:
        """The same recipe, spelled out."""
        return GA(**vars(self), selection=TournamentSelection(2), survival=PlusSurvival())

    def bind(self, problem: Problem) -> Strategy:
        return self.as_ga().bind(problem)
