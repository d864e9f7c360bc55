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
from speciate.engine.scores import is_better, lowest
from speciate.engine.state import Population, Problem
from speciate.errors import InputError
from speciate.spaces.bits import Bits
from speciate.spaces.space import Genes

# A lane's row of the ledger starts with its best score. The lane whose clock is earliest runs.
_CLOCK, _SPENT, _GAINED, _COLUMNS = range(2, 6)
_FIRST_GENERATION = 8
_LEADER_WEIGHT = 6.0
# Each lane's best is also noted at ages that grow geometrically.
_MARKS_PER_E, _MARKS_AHEAD, _MARKS = 4, 16, 176


@kernel
def _book(
    ledger: FloatArray,
    marks: FloatArray,
    lane: int,
    length: int,
    children: Genes,
    scores: FloatArray,
    champion: Genes,
    champion_scores: FloatArray,
) -> int:
    """Charge a lane for its brood, note any gain, and return the lane that runs next."""
    row = ledger[lane]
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
        marks[lane, later, 0], marks[lane, later, 1] = row[0], row[1]
    # Others are judged by where they stood at this lane's age, or an early lead would last.
    leads = row[_SPENT] < 2.5 * row[_GAINED] + 2 * length
    for other in range(len(ledger)):
        is_older = ledger[other, _SPENT] > row[_SPENT]
        rival = marks[other, mark] if is_older else ledger[other]
        leads &= not is_better(rival, row)
    row[_CLOCK] += len(children) / (_LEADER_WEIGHT if leads else 1.0)
    for other in range(len(ledger)):
        if ledger[other, _CLOCK] < ledger[lane, _CLOCK]:
            lane = other
    return lane


@dataclass(frozen=True)
class BitRace(Method):
    """The default for `Bits`: annealing, linkage learning and a GA race for the evaluations.

    It starts with a hill climb. After that, the search with the best genome gets three quarters of
    the evaluations for as long as it keeps gaining.
    """

    def bind(self, problem: Problem) -> Strategy:
        if problem.cases:
            raise InputError("BitRace takes no cases; return their sum instead.")
        if not isinstance(problem.space, Bits):
            raise InputError(f"BitRace works on Bits, not on {type(problem.space).__name__}.")
        if len(problem.signs) > 1:
            raise InputError("BitRace takes one objective; NSGA2 takes several.")
        return _Race(problem, problem.space)


class _Race(Strategy):
    """The population is the best genome of any lane, followed by the GA's members."""

    def __init__(self, problem: Problem, space: Bits) -> None:
        self.problem, self.length = problem, space.length
        self.lanes = Annealer(space), Pyramid(space), Breeding(problem, space)

    def propose(self, population: Population) -> Genes:
        if not population.memory:
            return self.problem.first_genes(population.key, _FIRST_GENERATION)
        return self.lanes[population.memory["lane"].item()].propose(population)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory = population.memory
        if not memory:
            self._start(population, children, scores)
            return
        turn = memory["lane"]
        lane = turn.item()
        self.lanes[lane].absorb(population, children, scores)
        genes, standings = population.genes, population.scores
        turn[0] = _book(
            memory["ledger"], memory["marks"], lane, self.length, children, scores, genes, standings
        )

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
        ledger = np.zeros((len(self.lanes), _COLUMNS))
        ledger[:, :_CLOCK] = population.scores[0]
        ledger[1:, _CLOCK] = min(50, self.length) + self.length / 3  # the climb's head start
        marks = np.tile(population.scores[0], (len(ledger), _MARKS, 1))
        population.memory.update(ledger=ledger, marks=marks, lane=np.zeros(1, np.int64))
        for lane in self.lanes:
            lane.start(population)
