"""Searches that take turns, with most turns for those that have lately improved the best."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.mixed.arm import Arm
from speciate.engine.methods.mixed.breeding import Breeding
from speciate.engine.methods.mixed.genes import HIGH, KIND, LOW, REAL, SEEN_PLACES, Layout
from speciate.engine.methods.mixed.model import EVALUATIONS, MOST_GENES, Model
from speciate.engine.methods.mixed.relaxation import Relaxation
from speciate.engine.methods.mixed.sieve import Sieve
from speciate.engine.methods.mixed.walk import Walk
from speciate.engine.state import MUTATE, Population, Problem
from speciate.errors import InputError
from speciate.spaces.space import Genes

_FIRST = 16
_WIDE = 6  # whole numbers with a smaller range gain little from being treated as reals
_DEBT, _GAINS, _SPENT = range(3)


@dataclass(frozen=True)
class MixedSearch(Method):
    """The default for `Integers`, `Choice` and `Mixed`. It has no settings.

    A Gaussian process guides the first 300 evaluations of a genome of up to 40 genes. Then
    simulated annealing, differential evolution, CMA-ES on the numbers and exact differences of the
    best genomes share the evaluations.
    """

    def bind(self, problem: Problem) -> Strategy:
        if len(problem.signs) > 1:
            raise InputError(f"MixedSearch takes one objective, not {len(problem.signs)}.")
        problem.check_size(1000)
        return _Portfolio(problem)


class _Portfolio(Strategy):
    """The population is the best genome known, then the latest brood."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.layout = layout = Layout(problem.space)
        self.breeding, self.model = Breeding(layout), Model(layout)
        self.opening = 0
        if 0 < len(layout.table) <= MOST_GENES and not layout.wholes:
            self.opening = EVALUATIONS
        # Each search's least share of the evaluations depends on how many genes suit it.
        numbers, genes = layout.ordered, len(layout.table) + sum(b.size for b in layout.wholes)
        wholes = numbers[numbers[:, KIND] != REAL]
        wide_wholes = int((wholes[:, HIGH] - wholes[:, LOW] >= _WIDE).sum())
        wide = wide_wholes + len(numbers) - len(wholes)
        self.priors: dict[Arm, float] = {Walk(layout): 1.0}
        self.priors[self.breeding] = 0.25 + 0.5 * wide / max(genes, 1)
        if wide > 1:
            self.priors[Relaxation(layout)] = 0.25 + 2.5 * wide / genes
        self.sifts = len(wholes) > 1
        if self.sifts:
            self.priors[Sieve(layout)] = 0.1 + 0.5 * wide_wholes / genes
        self.arms = list(self.priors)

    def _turn(self, population: Population) -> int:
        """The search that has had least of its share, or -1 during the opening."""
        memory = population.memory
        return int(memory["accounts"][_DEBT].argmin()) if "accounts" in memory else -1

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, _FIRST)
        turn = self._turn(population)
        arm = self.arms[turn] if turn >= 0 else self.model
        return arm.propose(population.key, population.memory).view(self.problem.space.dtype)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, key, rows = population.memory, population.key, children.view(np.int64)
        listed, turn = scores.tolist(), self._turn(population)
        best = min(listed)
        if not memory:
            memory["members"], memory["members_scores"] = rows.copy(), scores.copy()
            memory["seen"], memory["leader_scores"] = np.zeros(SEEN_PLACES, np.int64), scores[0]
            memory["age"] = np.zeros(1)
            self.layout.freshen(key + MUTATE, rows.copy(), self.layout.usual_steps, memory["seen"])
        else:
            (self.arms[turn] if turn >= 0 else self.model).absorb(key, memory, rows, scores)
        if self.sifts:
            Sieve.admit(memory, rows, scores, best)
        memory["age"] += len(rows)
        leading = memory["leader_scores"].tolist()
        if best <= leading:
            memory["leader"] = rows[listed.index(best), None].copy()
            memory["leader_scores"] = np.array(best)
        if turn >= 0:
            self._account(memory["accounts"], turn, len(rows), best < leading, memory["age"][0])
        elif memory["age"][0] >= self.opening:
            members, own = memory["members"], memory["members_scores"]
            self.breeding.adopt(memory, members, own, self.breeding.size)
            memory["accounts"] = np.zeros((3, len(self.arms)))
        leader = memory["leader"].view(children.dtype)
        population.genes = np.concatenate([leader, children])
        population.scores = np.concatenate([memory["leader_scores"][None], scores])

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        if scores[0].tolist() < population.memory["leader_scores"].tolist():
            population.memory.update(leader=genes[:1].view(np.int64), leader_scores=scores[0])
            population.genes[0], population.scores[0] = genes[0], scores[0]

    def _account(self, accounts: FloatArray, turn: int, count: int, won: bool, age: float) -> None:
        """Charge a search for its brood: less, the more of the recent gains were its own."""
        debts, gains, spent = accounts.tolist()
        fading = 1 - min(count / (200 + age / 20), 0.5)
        gains[turn], spent[turn] = gains[turn] * fading + won, spent[turn] * fading + count
        rates = [gain / (cost + 50) for gain, cost in zip(gains, spent, strict=True)]
        merit = rates[turn] / (max(rates) + 0.1 / (200 + age / 20))
        accounts[_DEBT, turn] = debts[turn] + count / (self.priors[self.arms[turn]] + 2 * merit)
        accounts[_GAINS, turn], accounts[_SPENT, turn] = gains[turn], spent[turn]
