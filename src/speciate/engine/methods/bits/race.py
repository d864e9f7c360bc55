"""The race that shares the evaluations between annealing, gene-pool mixing and a GA."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.bits.annealing import Annealer
from speciate.engine.methods.bits.breeding import Breeding
from speciate.engine.methods.bits.pyramid import Pyramid
from speciate.engine.methods.comparing import require_one_objective
from speciate.engine.scores import is_better, lowest
from speciate.engine.state import Population, Problem
from speciate.engine.stored import Stored, require, within
from speciate.errors import InputError
from speciate.spaces.bits import Bits
from speciate.spaces.operators import require_space
from speciate.spaces.space import Genes

# A searcher's row of the ledger: its best score, its clock, and its evaluations so far and at its
# last gain.
_CLOCK, _SPENT, _GAINED, _COLUMNS = range(2, 6)
_FIRST_GENERATION = 8
_LEADER_SHARE = 6.0
# Each searcher's best is also noted in `marks`, at ages that grow geometrically.
_MARKS_PER_E, _MARKS_AHEAD, _MARKS = 4, 16, 176


@kernel
def _charge(
    ledger: FloatArray,
    marks: FloatArray,
    turn: int,
    length: int,
    children: Genes,
    scores: FloatArray,
    champion: Genes,
    champion_scores: FloatArray,
) -> int:
    """Advance a searcher's clock for its brood, note any gain, and return whose turn is next."""
    row = ledger[turn]
    row[_SPENT] += len(children)
    for slot in range(len(children)):
        if is_better(scores[slot], row):
            row[0], row[1], row[_GAINED] = scores[slot, 0], scores[slot, 1], row[_SPENT]
            if is_better(row, champion_scores[0]):
                champion_scores[0, 0], champion_scores[0, 1] = row[0], row[1]
                for word in range(children.shape[1]):
                    champion[0, word] = children[slot, word]
    mark = int(_MARKS_PER_E * math.log(row[_SPENT]))
    for later in range(mark, min(mark + _MARKS_AHEAD, marks.shape[1])):
        marks[turn, later, 0], marks[turn, later, 1] = row[0], row[1]
    # Others are judged by where they stood at this one's age, or an early lead would last.
    leads = row[_SPENT] < 2.5 * row[_GAINED] + 2 * length
    for other in range(len(ledger)):
        is_older = ledger[other, _SPENT] > row[_SPENT]
        rival = marks[other, mark] if is_older else ledger[other]
        leads &= not is_better(rival, row)
    row[_CLOCK] += len(children) / (_LEADER_SHARE if leads else 1.0)
    for other in range(len(ledger)):
        if ledger[other, _CLOCK] < ledger[turn, _CLOCK]:
            turn = other
    return turn


@dataclass(frozen=True)
class BitRace(Method):
    """The default for `Bits`: annealing, linkage learning and a GA race for the evaluations.

    It starts with a hill climb. After that, the search with the best genome gets three quarters of
    the evaluations for as long as it keeps gaining.
    """

    def bind(self, problem: Problem) -> Strategy:
        if problem.cases:
            raise InputError("BitRace takes no cases; return their sum instead.")
        require_one_objective(self, problem)
        return _Race(problem, require_space(self, problem.space, Bits))


class _Race(Strategy):
    """The population is the best genome of any searcher, followed by the GA's members."""

    def __init__(self, problem: Problem, space: Bits) -> None:
        self.problem, self.length = problem, space.length
        self.searchers = Annealer(space), Pyramid(space), Breeding(problem, space)

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, _FIRST_GENERATION)
        return self.searchers[population.memory["lane"].item()].propose(population)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory = population.memory
        if not len(population.scores):
            self._start(population, children, scores)
            return
        turn = memory["lane"].item()
        self.searchers[turn].absorb(population, children, scores)
        memory["lane"][0] = _charge(
            memory["ledger"], memory["marks"], turn, self.length, children, scores,
            population.genes, population.scores,
        )  # fmt: skip

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        genes = np.concatenate([population.genes, genes])
        scores = np.concatenate([population.scores, scores])
        costs = self.problem.standing(scores)
        rows = [costs.argmin(), *(1 + lowest(costs[1:], len(costs)))[: len(population.genes) - 1]]
        population.genes, population.scores = genes[rows], scores[rows]

    def _start(self, population: Population, children: Genes, scores: FloatArray) -> None:
        order = lowest(self.problem.standing(scores), len(scores))
        rows = [order[0], *order]
        population.genes, population.scores = children[rows], scores[rows]
        ledger = np.zeros((len(self.searchers), _COLUMNS))
        ledger[:, :_CLOCK] = population.scores[0]
        ledger[1:, _CLOCK] = min(50, self.length) + self.length / 3  # the climb's head start
        marks = np.tile(population.scores[0], (len(ledger), _MARKS, 1))
        population.memory.update(ledger=ledger, marks=marks, lane=np.zeros(1, np.int64))
        for searcher in self.searchers:
            searcher.start(population)

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes))
        count = len(self.searchers)
        turn = memory.integers("lane", 1, high=count - 1).item()
        within(memory.array("ledger", count, _COLUMNS)[:, _SPENT], 0, 2**53)
        memory.array("marks", count, _MARKS, 2)
        for at, searcher in enumerate(self.searchers):
            searcher.check(memory, population, brood if at == turn else brood[:0])
