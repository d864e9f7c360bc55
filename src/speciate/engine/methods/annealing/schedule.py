"""The method for orders and subsets: simulated annealing that needs no schedule."""

import hashlib
import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import specialise
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.annealing.choosing import (
    EFFECT,
    KIND,
    KIND_CELLS,
    MODEL,
    PLAN_CELLS,
    SHARE,
    SUM_CELLS,
    TRIALS,
    breeding_loop,
    review,
)
from speciate.engine.methods.annealing.judging import (
    ACCEPTED,
    BEST,
    CALM,
    CURRENT,
    FRUITLESS,
    GAIN,
    GAUGES,
    HEAT,
    IS_MERGED,
    LENGTH,
    SPENT,
    TEMPERATURE,
    UPHILL,
    judging_loop,
)
from speciate.engine.methods.annealing.moves import MOST_TERMS, MOVE_CELLS, Moves
from speciate.engine.methods.annealing.permutation_moves import permutation_moves
from speciate.engine.methods.annealing.subset_moves import subset_moves
from speciate.engine.methods.comparing import require_one_objective
from speciate.engine.methods.metropolis import QUENCH
from speciate.engine.scores import VIOLATION, is_better, lowest
from speciate.engine.state import MUTATE, SAMPLE, SURVIVE, Population, Problem
from speciate.engine.stored import SOME, Stored, require, within
from speciate.spaces.operators import require_space
from speciate.spaces.permutation import Permutation
from speciate.spaces.space import Genes
from speciate.spaces.subset import Subset

_SMALLEST_BROOD, _LARGEST_BROOD = 8, 32
_LARGEST_TABLE = 2**20
_LONGER = 1.5  # each round, compared with the last
_HOTTEST = 5.0  # worse moves accepted, per square root of the number of moves
_COOLING = 3.0  # the logarithm of the fall in that rate over a round


def _draw_salts(count: int) -> IntArray:
    """Fixed, patternless factors that turn a genome into a fingerprint."""
    return np.frombuffer(hashlib.shake_128().digest(8 * count), np.int64).copy()


@dataclass(frozen=True)
class Annealing(Method):
    """Simulated annealing for `Permutation` and `Subset`, which sets its own schedule.

    It descends, and then heats and cools in ever longer rounds, and starts afresh when those stop
    gaining. It favours the kinds of move that have lately gained. From the scores it learns what
    neighbours, places, precedence or members cost, and screens moves as far as that predicts.
    The population is the current genome and the best since the last fresh start.
    """

    def bind(self, problem: Problem) -> Strategy:
        space = problem.space
        require_space(self, space, Permutation, Subset)
        require_one_objective(self, problem)
        if isinstance(space, Permutation):
            return _Annealer(problem, permutation_moves(space))
        return _Annealer(problem, subset_moves(cast(Subset, space)))


class _Annealer(Strategy):
    def __init__(self, problem: Problem, moves: Moves) -> None:
        self.problem, self.moves = problem, moves
        self.breed = specialise(breeding_loop, moves.draw, moves.apply, moves.terms, moves.locate)
        self.judge = specialise(
            judging_loop, moves.apply, moves.terms, moves.locate, moves.transfer
        )
        self.scratch = (
            moves.items,
            np.empty(moves.length, np.int64),
            np.empty((MOST_TERMS, 2), np.int64),
        )
        self.move, self.rises = np.zeros(MOVE_CELLS, np.int64), np.empty(_LARGEST_BROOD)
        self.salts = _draw_salts(moves.length)
        self.spare = moves.view(problem.space.empty(1))[0, : moves.length]

    def propose(self, population: Population) -> Genes:
        memory, view = population.memory, self.moves.view
        if "gauges" not in memory:
            return self.problem.first_genes(population.key, _SMALLEST_BROOD)
        gauges = memory["gauges"]
        if not gauges[LENGTH]:
            return self.problem.space.sample(population.key + SAMPLE, _SMALLEST_BROOD)
        count = min(max(int(1 / gauges[ACCEPTED]), _SMALLEST_BROOD), _LARGEST_BROOD)
        children = memory["base"].repeat(count, axis=0)
        review(memory["kinds"], memory["sums"])
        self.breed(
            population.key + MUTATE,
            int(gauges[IS_MERGED]),
            view(memory["base"])[0, : self.moves.length],
            view(children),
            memory["plans"],
            memory["kinds"],
            memory["weights"],
            memory["hints"],
            memory["tried"],
            *self.scratch,
            self.spare,
            self.salts,
            self.move,
        )
        return children

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, view = population.memory, self.moves.view
        if "gauges" not in memory or not memory["gauges"][LENGTH]:
            self._start(population, children, scores)
            return
        was_infeasible = population.scores[CURRENT, VIOLATION]
        self.judge(
            population.key + SURVIVE,
            view(children.copy()),
            scores,
            view(population.genes),
            population.scores,
            view(memory["base"])[0, : self.moves.length],
            memory["gauges"],
            memory["plans"],
            memory["kinds"],
            memory["sums"],
            memory["weights"],
            *self.scratch,
            self.spare,
            self.rises,
        )
        if was_infeasible and not population.scores[CURRENT, VIOLATION]:
            self._start(population, population.genes, population.scores)  # the scale has changed
        else:
            self._cool(population, len(children))

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        if not is_better(scores[0], population.scores[BEST]):
            return
        if population.scores[CURRENT, VIOLATION] and not scores[0, VIOLATION]:
            self._start(population, genes, scores)
            return
        population.genes[:], population.scores[:] = genes[0], scores[0]
        population.memory["base"] = genes[:1].copy()
        population.memory["gauges"][[IS_MERGED, CALM]] = 0

    def _start(self, population: Population, children: Genes, scores: FloatArray) -> None:
        """Set out from the best of these, forgetting all that was learnt."""
        moves, best = self.moves, lowest(self.problem.standing(scores), 1).repeat(2)
        population.genes, population.scores = children[best], scores[best]
        gauges, kinds = np.zeros(GAUGES), np.zeros((len(moves.shares), KIND_CELLS))
        gauges[ACCEPTED], gauges[LENGTH] = 0.5, max(0.7 * moves.variety, 50)
        kinds[:, SHARE] = moves.shares
        table = min(1 << (moves.items * (moves.items | 1)).bit_length(), _LARGEST_TABLE)
        population.memory.update(
            base=children[best[:1]],
            gauges=gauges,
            kinds=kinds,
            plans=np.zeros((_LARGEST_BROOD, PLAN_CELLS), np.int64),
            sums=np.zeros((len(kinds), moves.models, SUM_CELLS)),
            weights=np.zeros((moves.models, table), np.float32),
            hints=np.zeros(moves.hints, np.int64),
            tried=np.zeros(min(max(4 * table, 2**12), 2**16), np.int32),
        )

    def _cool(self, population: Population, evaluations: int) -> None:
        """Lower the wanted share of uphill moves, and reheat when a round ends."""
        gauges = population.memory["gauges"]
        spent, length, heat, fruitless = gauges[SPENT : FRUITLESS + 1].tolist()
        spent += evaluations
        # A descent that still gains may finish, unless that takes as long again as its round.
        if spent >= length and (gauges[CALM] >= self.moves.variety or spent >= 2 * length):
            count = self.moves.variety + 1
            spent, length = 0, length * _LONGER
            # A short round could not cool from much heat.
            heat = _HOTTEST * math.sqrt(min(length / (4 * count), 1) / count)
            gauges[LENGTH], gauges[HEAT], gauges[FRUITLESS] = length, heat, fruitless + 1
            if fruitless >= 4 and length > 30 * self.moves.variety:
                gauges[LENGTH] = 0
            gauges[TEMPERATURE] = max(gauges[GAIN], 1e-300)
            population.memory["tried"][:] = 0
        share = spent / length
        gauges[SPENT] = spent
        gauges[UPHILL] = heat * math.exp(-_COOLING * share) if share < QUENCH else 0

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        moves, gauges = self.moves, memory.array("gauges", GAUGES)
        require(len(population.genes) == 2 and gauges[IS_MERGED] in (0, 1))
        within(gauges[ACCEPTED], 1e-4, 1)
        within(gauges[SPENT:], 0, 1e300)
        kinds = memory.array("kinds", len(moves.shares), KIND_CELLS)
        within(kinds[:, [SHARE, TRIALS, EFFECT]], 0, 2**53)
        within(kinds[:, MODEL], 0, moves.models - 1)
        memory.array("sums", len(kinds), moves.models, SUM_CELLS)
        memory.array("weights", moves.models, SOME, dtype=np.float32)
        memory.array("tried", SOME, dtype=np.int32)
        memory.integers("hints", *moves.hints, high=moves.items - 1)
        base = moves.view(memory.genes("base", 1))[0, : moves.length]
        plans = memory.array("plans", _LARGEST_BROOD, PLAN_CELLS, dtype=np.int64)
        require(len(brood) <= _LARGEST_BROOD)
        for plan in plans[int(gauges[IS_MERGED]) : len(brood) if gauges[LENGTH] else 0]:
            within(plan[KIND], -1, len(kinds) - 1)
            require(plan[KIND] < 0 or moves.allows(plan[:MOVE_CELLS], base))
