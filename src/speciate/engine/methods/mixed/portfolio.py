"""Searchers that take turns, with most turns for those that have lately improved the best."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.comparing import require_one_objective
from speciate.engine.methods.mixed.annealing import Annealer
from speciate.engine.methods.mixed.breeding import Breeding
from speciate.engine.methods.mixed.differences import EliteDifferences
from speciate.engine.methods.mixed.genes import HIGH, KIND, LOW, REAL
from speciate.engine.methods.mixed.layout import Layout
from speciate.engine.methods.mixed.relaxation import Relaxation
from speciate.engine.methods.mixed.repeats import SEEN_PLACES
from speciate.engine.methods.mixed.searcher import Searcher
from speciate.engine.methods.mixed.surrogate import EVALUATIONS, MOST_GENES, Surrogate
from speciate.engine.state import MUTATE, Population, Problem
from speciate.engine.stored import SOME, Stored, require
from speciate.spaces.space import Genes

_FIRST_GENERATION = 16
_WIDE = 6  # whole numbers with a smaller range gain little from being treated as reals
# Rows of the accounts, with a column for each searcher. Gains and evaluations fade with time.
_CLOCK, _GAINS, _SPENT = range(3)


@dataclass(frozen=True)
class MixedSearch(Method):
    """The default for `Integers`, `Choice` and `Mixed`. It has no settings.

    A Gaussian process guides the first 300 evaluations of a genome of up to 40 genes. Then
    simulated annealing, differential evolution, CMA-ES on the numbers and exact differences of the
    best genomes share the evaluations.
    """

    def bind(self, problem: Problem) -> Strategy:
        require_one_objective(self, problem)
        problem.check_size(1000)
        return _Portfolio(problem)


class _Portfolio(Strategy):
    """The population is the best genome known, then the latest brood."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.layout = layout = Layout(problem.space)
        self.breeding, self.surrogate = Breeding(layout), Surrogate(layout)
        self.opening = 0
        if 0 < len(layout.table) <= MOST_GENES and not layout.blocks:
            self.opening = EVALUATIONS
        # Each searcher's least share of the evaluations depends on how many genes suit it.
        numbers, genes = layout.ordered, len(layout.table) + sum(b.size for b in layout.blocks)
        wholes = numbers[numbers[:, KIND] != REAL]
        wide_wholes = int((wholes[:, HIGH] - wholes[:, LOW] >= _WIDE).sum())
        wide = wide_wholes + len(numbers) - len(wholes)
        self.least_shares: dict[Searcher, float] = {Annealer(layout): 1.0}
        self.least_shares[self.breeding] = 0.25 + 0.5 * wide / max(genes, 1)
        if wide > 1:
            self.least_shares[Relaxation(layout)] = 0.25 + 2.5 * wide / genes
        self.keeps_elite = len(wholes) > 1
        if self.keeps_elite:
            self.least_shares[EliteDifferences(layout)] = 0.1 + 0.5 * wide_wholes / genes
        self.searchers = list(self.least_shares)

    def _turn(self, population: Population) -> int:
        """The searcher whose clock is earliest, or -1 during the opening."""
        memory = population.memory
        return int(memory["accounts"][_CLOCK].argmin()) if "accounts" in memory else -1

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, _FIRST_GENERATION)
        turn = self._turn(population)
        searcher = self.searchers[turn] if turn >= 0 else self.surrogate
        return searcher.propose(population.key, population.memory).view(self.problem.space.dtype)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, key, rows = population.memory, population.key, children.view(np.int64)
        listed, turn = scores.tolist(), self._turn(population)
        best = min(listed)
        if not len(population.scores):
            memory["members"], memory["members_scores"] = rows.copy(), scores.copy()
            memory["seen"], memory["leader_scores"] = np.zeros(SEEN_PLACES, np.int64), scores[0]
            memory["age"] = np.zeros(1)
            self.layout.change_repeats(
                key + MUTATE, rows.copy(), self.layout.usual_steps, memory["seen"]
            )
        else:
            (self.searchers[turn] if turn >= 0 else self.surrogate).absorb(
                key, memory, rows, scores
            )
        if self.keeps_elite:
            EliteDifferences.admit(memory, rows, scores, best)
        memory["age"] += len(rows)
        leading = memory["leader_scores"].tolist()
        if best <= leading:
            memory["leader"] = rows[listed.index(best), None].copy()
            memory["leader_scores"] = np.array(best)
        if turn >= 0:
            self._charge(memory["accounts"], turn, len(rows), best < leading, memory["age"][0])
        elif memory["age"][0] >= self.opening:
            members, own = memory["members"], memory["members_scores"]
            self.breeding.adopt(memory, members, own, self.breeding.size)
            memory["accounts"] = np.zeros((3, len(self.searchers)))
        leader = memory["leader"].view(children.dtype)
        population.genes = np.concatenate([leader, children])
        population.scores = np.concatenate([memory["leader_scores"][None], scores])

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        if scores[0].tolist() < population.memory["leader_scores"].tolist():
            population.memory.update(leader=genes[:1].view(np.int64), leader_scores=scores[0])
            population.genes[0], population.scores[0] = genes[0], scores[0]

    def _charge(self, accounts: FloatArray, turn: int, count: int, won: bool, age: float) -> None:
        """Advance a searcher's clock: by less, the more of the recent gains were its own."""
        clocks, gains, spent = accounts.tolist()
        fading = 1 - min(count / (200 + age / 20), 0.5)
        gains[turn], spent[turn] = gains[turn] * fading + won, spent[turn] * fading + count
        rates = [gain / (cost + 50) for gain, cost in zip(gains, spent, strict=True)]
        merit = rates[turn] / (max(rates) + 0.1 / (200 + age / 20))
        accounts[_CLOCK, turn] = clocks[turn] + count / (
            self.least_shares[self.searchers[turn]] + 2 * merit
        )
        accounts[_GAINS, turn], accounts[_SPENT, turn] = gains[turn], spent[turn]

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes))
        memory.scores("members_scores", len(memory.genes("members", SOME, dtype=np.int64)))
        memory.genes("leader", 1, dtype=np.int64)
        memory.scores("leader_scores")
        memory.array("seen", SEEN_PLACES, dtype=np.int64)
        memory.numbers("age", 1, low=0)
        if "accounts" in memory or not self.opening:
            memory.numbers("accounts", 3, len(self.searchers), low=0)
        turn = self._turn(population)
        for at, searcher in enumerate([self.surrogate, *self.searchers], -1):
            searcher.check(memory, len(brood) * (at == turn))
