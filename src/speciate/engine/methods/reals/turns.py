"""The default method for real vectors: several searchers share the evaluations."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.comparing import ranking, score_of
from speciate.engine.methods.reals.box import Box
from speciate.engine.methods.reals.cmaes import CMAES, Adaptation, Refinement, usual_population
from speciate.engine.methods.reals.differential import Differences, DifferentialEvolution
from speciate.engine.methods.reals.quasi_newton import Descent
from speciate.engine.methods.reals.searcher import Leader, Searcher
from speciate.engine.methods.reals.sweeps import Sweep
from speciate.engine.scores import VIOLATION
from speciate.engine.state import Population, Problem
from speciate.engine.stored import Stored, require
from speciate.spaces.space import Genes

_DESCENT, _REFINEMENT, _SWEEP, _ADAPTATION, _DIFFERENCES = range(5)
_FIRST_CLOCKS = (0.0, 8.0, 16.0, 200.0, 400.0)  # those that pay soonest go first
_USUAL_SHARES = (0.15, 0.2, 0.05, 1.0, 0.05)
_GAINING_SHARES = (5.0, 3.0, 2.0, 8.0, 5.0)
_PATIENCE_BROODS = (0, 20, 10, 20, 20)
_FIRST_DESCENT_BOOST = 3  # on a small budget the first descent is most of the result


@dataclass(frozen=True)
class RealSearch(Method):
    """The default for `Reals`, in which several searches take turns.

    They are CMA-ES, differential evolution, quasi-Newton descent and sweeps of single genes. One
    that has lately improved the best gets more turns. On a noisy problem it is CMA-ES alone, which
    no lucky score can hold in place.
    """

    def bind(self, problem: Problem) -> Strategy:
        box = Box(problem, self)
        if problem.noisy:
            return CMAES(population=2 * usual_population(box.length)).bind(problem)
        return _Turns(problem, box)


class _Turns(Strategy):
    """The population is the leader, followed by the latest brood.

    A searcher's credit is the number of evaluations for which it still counts as gaining.
    """

    def __init__(self, problem: Problem, box: Box) -> None:
        self.problem, self.box, self.size = problem, box, usual_population(box.length)
        self.descent, self.sweep = Descent(box, "descent"), Sweep(box, "sweep")
        self.refinement = Refinement(box, "refinement", CMAES(step=0.1, growth=1))
        self.searchers: tuple[Searcher, ...] = (
            self.descent,
            self.refinement,
            self.sweep,
            Adaptation(box, "cmaes", CMAES(population=4 * self.size)),
            Differences(box, "differential", DifferentialEvolution()),
        )
        problem.check_size(1000)  # about as many rows as the searchers keep between them

    def _turn(self, population: Population) -> tuple[int, Leader]:
        for searcher in self.searchers:
            searcher.memory = population.memory
        leader = Leader(self.box.points(population.genes[0]), score_of(population.scores, 0))
        return int(population.memory["clocks"].argmin()), leader

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, self.size)
        if best := ranking(population.scores)[0]:  # a newcomer from another population
            for rows in (population.genes, population.scores):
                rows[[0, best]] = rows[[best, 0]]
        turn, leader = self._turn(population)
        return self.box.genes(self.searchers[turn].propose(population.key, leader))

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, order = population.memory, ranking(scores)
        genes, ranked = children.take(order, 0), scores.take(order, 0)
        if not len(population.scores):
            memory["clocks"] = np.array(_FIRST_CLOCKS)
            memory["credits"] = np.zeros(len(self.searchers))
            memory["credits"][_DESCENT] = self._patience(_DESCENT, 0)
        else:
            turn, leader = self._turn(population)
            self.searchers[turn].absorb(population.key, leader, self.box.points(children), scores)
            has_gained = score_of(ranked, 0) < leader.score
            if 0 < ranked.item(-1, VIOLATION) < np.inf:
                memory["constrained"] = np.array(True)
            self._charge(memory, turn, len(scores), has_gained)
            if not has_gained:
                genes = np.concatenate([population.genes[:1], genes])
                ranked = np.concatenate([population.scores[:1], ranked])
        population.genes, population.scores = genes, ranked

    def _patience(self, turn: int, count: int) -> int:
        """For how many evaluations after a gain a searcher still counts as gaining."""
        return max(3 * self.box.length + 20, _PATIENCE_BROODS[turn] * count)

    def _charge(self, memory: dict[str, Array], turn: int, count: int, has_gained: bool) -> None:
        clocks, credits = memory["clocks"], memory["credits"]
        credits[turn] = self._patience(turn, count) if has_gained else credits[turn] - count
        if turn == _SWEEP and has_gained and credits[_DESCENT] <= 0:
            # A new basin: go down it before sweeping on.
            self.descent.call_back()
            clocks[_DESCENT], credits[_DESCENT] = clocks[turn], self._patience(_DESCENT, 0)
        clocks[turn] += count / self._share(turn, credits[turn] > 0, "constrained" in memory)

    def _share(self, turn: int, is_gaining: bool, is_constrained: bool) -> float:
        if is_gaining:
            is_first = turn == _DESCENT and self.descent.runs == 1
            return _GAINING_SHARES[turn] * (_FIRST_DESCENT_BOOST if is_first else 1)
        if turn == _REFINEMENT and self.refinement.runs == 1:
            return 2.0  # it gains nothing while it learns a narrow valley's shape
        if turn == _SWEEP and self.sweep.is_promising:
            return 1.5
        if turn == _DIFFERENCES and is_constrained:
            return 4.0  # the best of them at creeping along a constraint
        return _USUAL_SHARES[turn]

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes))
        memory.array("clocks", len(self.searchers))
        memory.array("credits", len(self.searchers))
        turn = self._turn(population)[0]
        for at, searcher in enumerate(self.searchers):
            searcher.check(memory.under(searcher.prefix), len(brood) * (at == turn))
