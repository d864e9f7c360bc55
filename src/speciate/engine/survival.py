"""Choosing who lives on, from the members and their children."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.engine.pareto import fill_places, sorted_rows
from speciate.engine.scores import is_better, lowest
from speciate.engine.selection import Select
from speciate.engine.state import Population, Problem
from speciate.errors import InputError, check_count, settle
from speciate.spaces.operators import copy_row
from speciate.spaces.space import Genes


class Survival(ABC):
    """A recipe for the next population."""

    def brood_size(self, population: int, offspring: int | None) -> int:
        """How many children a generation has, given the user's wish. Refuses what cannot work."""
        return offspring or population

    def mating(self) -> Select | None:
        """How parents are chosen, if this survival decides that too."""
        return None

    def standing(self, problem: Problem, population: Population) -> FloatArray:
        """One cost per member, for choosing parents."""
        return problem.standing(population.scores)

    def survivors(self, problem: Problem, population: Population) -> IntArray:
        """The members that may outlive the next generation."""
        return np.arange(len(population.scores))

    @abstractmethod
    def survive(
        self, problem: Problem, population: Population, children: Genes, scores: FloatArray
    ) -> None:
        """Update the population, keeping its size."""


@kernel
def _move_in(
    kept: BoolArray, genes: WordArray, scores: FloatArray, children: WordArray, theirs: FloatArray
) -> None:
    """Put the kept children in the places of members that are not kept. Children come first."""
    place = 0
    for child in range(len(children)):
        if kept[child]:
            while kept[len(children) + place]:
                place += 1
            copy_row(children[child], genes[place])
            copy_row(theirs[child], scores[place])
            place += 1


def keep(chosen: IntArray, population: Population, children: Genes, scores: FloatArray) -> None:
    """Keep the `chosen` positions of the children followed by the members. Survivors stay put."""
    kept = np.zeros(len(children) + len(population.genes), np.bool_)
    kept[chosen] = True
    genes = population.genes.view(np.uint64)
    _move_in(kept, genes, population.scores, children.view(np.uint64), scores)


@kernel
def _keep_the_best(genes: Genes, scores: FloatArray, children: Genes, theirs: FloatArray) -> None:
    """Put the best member in the place of the worst child."""
    best = worst = 0
    for row in range(1, len(scores)):
        if is_better(scores[row], scores[best]):
            best = row
        if is_better(theirs[worst], theirs[row]):
            worst = row
    copy_row(genes[best], children[worst])
    copy_row(scores[best], theirs[worst])


@dataclass(frozen=True)
class Generational(Survival):
    """The children replace the members, but the `elitism` best members displace the worst children.

    With more offspring than members, the best children survive: (mu, lambda).
    """

    elitism: int = 1

    def __post_init__(self) -> None:
        settle(self, elitism=check_count("elitism", self.elitism, 0))

    def brood_size(self, population: int, offspring: int | None) -> int:
        if self.elitism >= population:
            raise InputError(f"elitism must be below the population of {population}.")
        if offspring is not None and offspring + self.elitism < population:
            raise InputError(
                f"Generational survival needs at least {population - self.elitism} offspring; "
                "use SteadyState() or PlusSurvival() for fewer."
            )
        return offspring or population

    def survivors(self, problem: Problem, population: Population) -> IntArray:
        return lowest(problem.standing(population.scores), self.elitism)

    def survive(
        self, problem: Problem, population: Population, children: Genes, scores: FloatArray
    ) -> None:
        size = len(population.genes)
        if len(children) != size or self.elitism > 1 or len(problem.signs) > 1:
            elites = self.survivors(problem, population)
            best = lowest(problem.standing(scores), size - self.elitism)
            keep(np.concatenate([best, len(children) + elites]), population, children, scores)
            return
        # In the usual case the brood itself becomes the population, so nothing else is copied.
        if self.elitism:
            _keep_the_best(population.genes, population.scores, children, scores)
        population.genes, population.scores = children, scores


@dataclass(frozen=True)
class SteadyState(Survival):
    """A few children, two by default, replace the worst members."""

    def brood_size(self, population: int, offspring: int | None) -> int:
        if (offspring or 1) >= population:
            raise InputError(f"SteadyState needs fewer offspring than its {population} members.")
        return offspring or min(2, population - 1)

    def survive(
        self, problem: Problem, population: Population, children: Genes, scores: FloatArray
    ) -> None:
        worst = lowest(-problem.standing(population.scores), len(children))
        population.genes[worst], population.scores[worst] = children, scores


@kernel
def hash_row(row: WordArray) -> np.uint64:
    """A hash of a stored genome. The terms are independent, so the loop is not held up."""
    total = np.uint64(0)
    for cell in range(len(row)):
        word = row[cell] + np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        total += word ^ (word >> np.uint64(29))
    return (total ^ (total >> np.uint64(32))) * np.uint64(0x94D049BB133111EB)


@kernel
def _repeats_last(
    order: IntArray, scores: FloatArray, genes: WordArray, children: WordArray, seen: WordArray
) -> int:
    """Move repeats to the end of `order`, and count the rest. `seen` is an empty hash table."""
    distinct, previous = 0, -1
    for place in range(len(order)):
        member, repeated = order[place], False
        after = order[place + 1] if place + 1 < len(order) else -1
        # Only a member that ties with a neighbour can be a repeat, so few rows are hashed.
        if (previous >= 0 and scores[previous] == scores[member]) or (
            after >= 0 and scores[after] == scores[member]
        ):
            row = children[member] if member < len(children) else genes[member - len(children)]
            code = hash_row(row) | np.uint64(1)
            slot = np.int64(code >> np.uint64(33)) % len(seen)
            while seen[slot] and seen[slot] != code:
                slot = (slot + 1) % len(seen)
            repeated, seen[slot] = seen[slot] == code, code
        previous = member
        if not repeated:
            order[place], order[distinct] = order[distinct], member
            distinct += 1
    return distinct


@dataclass(frozen=True)
class PlusSurvival(Survival):
    """The best of the members and their children survive: (mu + lambda). A child wins a tie.

    With `distinct`, a repeated genome survives only if there are too few different ones.
    With several objectives this is NSGA-II's survival: whole fronts are kept while they fit, and
    the next loses its most crowded genome, one at a time.
    """

    distinct: bool = True

    def survive(
        self, problem: Problem, population: Population, children: Genes, scores: FloatArray
    ) -> None:
        size, pooled = len(population.genes), np.concatenate((scores, population.scores))
        several = len(problem.signs) > 1
        # Repeats sort side by side and tie in every cost, so any one cost will find them.
        costs = pooled[:, -1].copy() if several else problem.standing(pooled)
        order = sorted_rows(pooled) if several else costs.argsort(kind="stable")
        distinct = len(order)
        if self.distinct:
            seen = np.zeros(2 * len(order), np.uint64)
            genes = population.genes.view(np.uint64)
            distinct = _repeats_last(order, costs, genes, children.view(np.uint64), seen)
        if not several:
            keep(order[:size], population, children, scores)
            return
        costs, chosen = fill_places(pooled, order, distinct, size)
        population.genes = np.concatenate((children, population.genes)).take(chosen, 0)
        population.scores = pooled.take(chosen, 0)
        population.memory.update(ranked=population.scores.copy(), standing=costs.take(chosen))

    def standing(self, problem: Problem, population: Population) -> FloatArray:
        # Fronts are costly to sort, so survivors keep their ranks while no score has changed.
        ranked = population.memory.get("ranked")
        if ranked is not None and ranked.tobytes() == population.scores.tobytes():
            return population.memory["standing"]
        return problem.standing(population.scores)
