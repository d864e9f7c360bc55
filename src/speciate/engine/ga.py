"""The genetic algorithm: any selection, crossover, mutation and survival."""

from dataclasses import dataclass

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.learning import Learning
from speciate.engine.lexicase import LexicaseSelection
from speciate.engine.method import Method, Strategy
from speciate.engine.niching import FitnessSharing
from speciate.engine.scores import lowest
from speciate.engine.selection import Selection, TournamentSelection
from speciate.engine.state import CROSS, MUTATE, SELECT, SELECT_AGAIN, SHRINK, Population, Problem
from speciate.engine.stored import Stored, require
from speciate.engine.survival import Generational, Survival
from speciate.errors import InputError, check_count, check_kind, check_probability, settle
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import Genes


@dataclass(frozen=True, kw_only=True)
class GA(Method):
    """A genetic algorithm.

    Each generation, pairs of parents chosen by `selection` are crossed with probability
    `crossover_rate` and otherwise copied. The `offspring` children are mutated and scored, and
    `survival` forms the next `population`. Operators left as None are the space's defaults.
    `sharing=FitnessSharing()` or `survival=DeterministicCrowding()` keeps several peaks alive.
    With probability `size_pressure`, a parent is the smaller of two that selection chose.
    """

    population: int = 100
    offspring: int | None = None
    selection: Selection = TournamentSelection(3)
    crossover: Crossover | None = None
    crossover_rate: float = 0.9
    mutation: Mutation | None = None
    survival: Survival = Generational()
    learning: Learning | None = None
    sharing: FitnessSharing | None = None
    size_pressure: float = 0.0

    def __post_init__(self) -> None:
        settle(self, population=check_count("population", self.population))
        settle(self, crossover_rate=check_probability("crossover_rate", self.crossover_rate))
        settle(self, size_pressure=check_probability("size_pressure", self.size_pressure))
        if self.offspring is not None:
            settle(self, offspring=check_count("offspring", self.offspring))
        check_kind("selection", self.selection, Selection, "TournamentSelection(3)")
        check_kind("survival", self.survival, Survival, "Generational(elitism=1)")
        if self.crossover is not None:
            check_kind("crossover", self.crossover, Crossover, "CustomCrossover(function)")
        if self.mutation is not None:
            check_kind("mutation", self.mutation, Mutation, "CustomMutation(function)")
        if self.learning is not None:
            check_kind("learning", self.learning, Learning, "Lamarckian()")
        self.survival.brood_size(self.population, self.offspring)
        survival = type(self.survival).__name__
        if self.survival.mating() and self.selection != GA.selection:
            raise InputError(f"{survival} pairs the parents itself, so leave selection out.")
        if self.survival.mating() and self.size_pressure:
            raise InputError(f"{survival} pairs the parents itself, so leave size_pressure out.")
        if self.sharing is not None:
            check_kind("sharing", self.sharing, FitnessSharing, "FitnessSharing(radius=0.1)")
            if not isinstance(self.survival, Generational):
                raise InputError(f"Sharing needs Generational survival; {survival} would undo it.")

    def bind(self, problem: Problem) -> Strategy:
        return Breeder(self, problem)


@kernel
def _prefer_smaller(
    key: int, pressure: float, sizes: IntArray, parents: IntArray, rivals: IntArray
) -> None:
    """The second round of a double tournament (Luke and Panait, 2002)."""
    for slot in range(len(parents)):
        if sizes[rivals[slot]] < sizes[parents[slot]] and Stream(key, slot).chance(pressure):
            parents[slot] = rivals[slot]


class Breeder(Strategy):
    """A GA at work."""

    def __init__(self, recipe: GA, problem: Problem) -> None:
        space, threads = problem.space, problem.threads
        self.recipe, self.problem = recipe, problem
        self.offspring = recipe.survival.brood_size(recipe.population, recipe.offspring)
        problem.check_size(self.offspring)
        if isinstance(recipe.selection, LexicaseSelection) and not problem.cases:
            raise InputError("LexicaseSelection needs cases=, and a fitness value for each case.")
        self.select = recipe.survival.mating() or recipe.selection.bind(threads)
        self.cross = (recipe.crossover or space.default_crossover()).bind(space, threads)
        self.mutate = (recipe.mutation or space.default_mutation()).bind(space, threads)

    def propose(self, population: Population) -> Genes:
        key, scores, count = population.key, population.scores, self.offspring
        if not len(scores):
            return self.problem.first_genes(key, self.recipe.population)
        costs = self.recipe.survival.standing(self.problem, population)
        if self.recipe.sharing is not None:
            costs = self.recipe.sharing.share(self.problem.space, population, costs)
        parents = self.select(count + count % 2, key + SELECT, costs, scores)
        if self.recipe.size_pressure:
            rivals = self.select(len(parents), key + SELECT_AGAIN, costs, scores)
            sizes = self.problem.space.sizes(population.genes)
            _prefer_smaller(key + SHRINK, self.recipe.size_pressure, sizes, parents, rivals)
        children = self.recombine(key + CROSS, population.genes, parents)
        self.mutate(count, key + MUTATE, children)
        return children[:count]

    def recombine(self, key: int, genes: Genes, parents: IntArray) -> Genes:
        """Two children for each two parents."""
        children = self.problem.space.empty(len(parents))
        self.cross(len(parents) // 2, key, self.recipe.crossover_rate, genes, parents, children)
        return children

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        if len(population.scores):
            self.recipe.survival.survive(self.problem, population, children, scores)
            return
        if len(children) > self.recipe.population:  # more starting genomes than places
            best = lowest(self.problem.standing(scores), self.recipe.population)
            children, scores = children[best], scores[best]
        population.genes, population.scores = children, scores

    def survivors(self, population: Population) -> IntArray:
        return self.recipe.survival.survivors(self.problem, population)

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        size = self.recipe.population
        require(len(population.genes) == size and len(brood) in (0, self.offspring))
        if "ranked" in memory:
            memory.array("standing", size)
