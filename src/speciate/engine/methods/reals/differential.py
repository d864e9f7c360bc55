"""Differential evolution that learns its own rates: SHADE, by Tanabe and Fukunaga (2013)."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.comparing import WORST, lead, ranking, score_of
from speciate.engine.methods.reals.box import Box
from speciate.engine.methods.reals.searcher import Kept, Leader, Searcher, kept_array
from speciate.engine.scores import COST, VIOLATION, is_better
from speciate.engine.state import CROSS, SURVIVE, Population, Problem
from speciate.engine.stored import Stored, require
from speciate.errors import check_count, settle
from speciate.spaces.space import Genes

_SCALE, _CROSSING = range(2)
_HISTORY = 6
_ELITE_SHARE = 0.2
_PATIENCE = 300


@dataclass(frozen=True, kw_only=True)
class DifferentialEvolution(Method):
    """Differential evolution for `Reals`, with scales and crossover rates learnt from success.

    Each member has one child, which moves towards one of the best members and along the
    difference of two others, and takes the member's place unless it is worse. A population that
    has converged is drawn again. By default it has 6 members a gene, from 24 to 100.
    """

    population: int | None = None

    def __post_init__(self) -> None:
        if self.population is not None:
            settle(self, population=check_count("population", self.population, 4))

    def bind(self, problem: Problem) -> Strategy:
        return _Alone(self, problem)


@kernel
def breed(
    key: int, members: FloatArray, archive: FloatArray, order: IntArray, history: FloatArray,
    lower: FloatArray, upper: FloatArray, rates: FloatArray, children: FloatArray,
) -> None:  # fmt: skip
    """Fill a child for each member by current-to-pbest/1/bin, and the `rates` that made it."""
    count, length = members.shape
    for member in range(count):
        stream = Stream(key, member)
        slot, scale = stream.below(len(history)), 0.0
        while scale <= 0:
            scale = history[slot, _SCALE] + 0.1 * math.tan(math.pi * (stream.random() - 0.5))
        scale = min(scale, 1.0)
        crossing = min(max(history[slot, _CROSSING] + 0.1 * stream.normal(), 0.0), 1.0)
        rates[member, _SCALE], rates[member, _CROSSING] = scale, crossing
        elite = order[stream.below(2 + int(_ELITE_SHARE * count * stream.random()))]
        first = second = (member + 1 + stream.below(count - 1)) % count
        while second == first or second == member:  # noqa: SIM109
            second = stream.below(2 * count)
        away = members[second] if second < count else archive[second - count]
        surely = stream.below(length)
        for gene in range(length):
            value = own = members[member, gene]
            if stream.chance(crossing) or gene == surely:
                value += scale * (members[elite, gene] - own + (members[first, gene] - away[gene]))
                if value < lower[gene]:
                    value = (own + lower[gene]) / 2
                elif value > upper[gene]:
                    value = (own + upper[gene]) / 2
            children[member, gene] = value


@kernel
def replace(
    key: int, members: FloatArray, scores: FloatArray, archive: FloatArray, children: FloatArray,
    child_scores: FloatArray, rates: FloatArray, learnt: FloatArray,
) -> None:  # fmt: skip
    """Let children replace members, and set `learnt` to the winners' rates, weighted by gain."""
    total = scales = squares = crossings = 0.0
    for member in range(len(members)):
        old, new = scores[member], child_scores[member]
        if is_better(old, new):
            continue
        if is_better(new, old):
            column = COST if old[VIOLATION] == new[VIOLATION] else VIOLATION
            gain, scale = min(old[column] - new[column], 1e300), rates[member, _SCALE]
            total += gain
            scales += gain * scale
            squares += gain * scale * scale
            crossings += gain * rates[member, _CROSSING]
            slot = Stream(key, member).below(len(archive))
            for gene in range(members.shape[1]):
                archive[slot, gene] = members[member, gene]
        old[VIOLATION], old[COST] = new[VIOLATION], new[COST]
        for gene in range(members.shape[1]):
            members[member, gene] = children[member, gene]
    if squares > 0:
        learnt[_SCALE], learnt[_CROSSING] = squares / scales, crossings / total


class Differences(Searcher):
    """Runs of differential evolution, each from a random population."""

    members, scores, archive = kept_array(), kept_array(), kept_array()
    history, rates = kept_array(), kept_array()
    age = Kept(0)
    """Zero between runs."""
    median, median_age = Kept(WORST), Kept(0)

    def __init__(self, box: Box, name: str, recipe: DifferentialEvolution) -> None:
        super().__init__(box, name)
        self.size = recipe.population or min(max(24, 6 * box.length), 100)

    def propose(self, key: int, leader: Leader | None) -> FloatArray:
        box, members = self.box, self.members
        if not self.age:
            return box.sample(key, self.size)
        children, order = np.empty_like(members), ranking(self.scores)
        breed(
            key + CROSS, members, self.archive, order, self.history, box.lower, box.upper,
            self.rates, children,
        )  # fmt: skip
        return children

    def absorb(
        self, key: int, leader: Leader | None, points: FloatArray, scores: FloatArray
    ) -> None:
        age = self.age
        self.age = age + 1
        if not age:
            best = ranking(scores)[: self.size]
            self.members, self.scores, self.archive = points[best], scores[best], points[best]
            self.history, self.rates = np.full((_HISTORY, 2), 0.5), np.zeros((self.size, 2))
            self.median, self.median_age = WORST, 0
            return
        replace(
            key + SURVIVE, self.members, self.scores, self.archive, points, scores, self.rates,
            self.history[age % _HISTORY],
        )  # fmt: skip
        if not age % 10 and self._is_over():
            self.age = 0

    def _is_over(self) -> bool:
        order = ranking(self.scores)
        best, median, worst = (score_of(self.scores, order[at]) for at in (0, self.size // 2, -1))
        if median < self.median:
            self.median, self.median_age = median, self.age
        is_level = not lead(best, worst) > 1e-14 * abs(best[VIOLATION] or best[COST])
        is_collapsed = bool(np.ptp(self.members, axis=0).max() < 1e-19)
        return is_level or is_collapsed or self.age - self.median_age > _PATIENCE

    def check(self, memory: Stored, brood: int) -> None:
        super().check(memory, brood)
        require(brood in (0, self.size))
        if self.age:
            memory.array("members", self.size, self.box.length)
            memory.array("archive", self.size, self.box.length)
            memory.scores("scores", self.size)
            # A scale is drawn round its history until it is positive.
            for name, rows in (("rates", self.size), ("history", _HISTORY)):
                require(not (memory.array(name, rows, 2) < 0).any())


class _Alone(Strategy):
    """Differential evolution as a whole method, whose members are the population."""

    def __init__(self, recipe: DifferentialEvolution, problem: Problem) -> None:
        self.problem, self.box = problem, Box(problem, recipe)
        self.searcher = Differences(self.box, "differential", recipe)
        problem.check_size(4 * self.searcher.size)

    def _attach(self, population: Population) -> Differences:
        # Between generations, re-scoring or migration may have changed the population.
        searcher = self.searcher
        searcher.memory = population.memory
        searcher.members, searcher.scores = self.box.points(population.genes), population.scores
        return searcher

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, self.searcher.size)
        return self.box.genes(self._attach(population).propose(population.key, None))

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        searcher = self._attach(population)
        searcher.absorb(population.key, None, self.box.points(children), scores)
        population.genes, population.scores = self.box.genes(searcher.members), searcher.scores

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes) == self.searcher.size)
        self.searcher.memory = population.memory
        self.searcher.check(memory.under(self.searcher.prefix), len(brood))
