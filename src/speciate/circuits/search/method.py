"""The circuit search's method: tuned children, and a niche for each number of parts."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.circuits.search.breeding import breed_each, inherit
from speciate.circuits.search.fitness import UNMET, WORST, count_parts, grow_batch, misfit_of
from speciate.circuits.search.moves import make_moves
from speciate.circuits.specification import MAX_PARTS
from speciate.circuits.trees.space import Circuits
from speciate.circuits.tuning.scales import sharpness
from speciate.circuits.tuning.tuner import Terms, Tuner
from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.threads import Scratch, spread
from speciate.engine.method import Method, Strategy
from speciate.engine.scores import COST
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import LEARN, MUTATE, SELECT, Population, Problem
from speciate.spaces.space import Genes
from speciate.spaces.trees.nodes import BOX

CHAMPIONS = 12
_NICHE, _FIRST_BROOD, _BROOD_PER_PART = 8, 48, 8
_RIVALS = 3  # tuning gives up on a child that will not beat this many of its size
_LOWEST_BAR = 0.02
_AHEAD, _OVER = 4, 1  # parts that a child may have beyond the leader's, before and after success
_TILT = 2.0  # a part away from the size that is sought counts as this many places in a niche
_STALL, _GAIN = 40, 0.1  # so many generations without this gain bring a fresh start


@dataclass(frozen=True)
class CircuitSearch(Method):
    """Keeps the best few different circuits of each size, and starts afresh when they stall.

    Learning is Lamarckian: a child's values are tuned, and written to its tree, before it is
    scored. The first few members are champions: circuits as good as the best ever, of
    different shapes. They outlive a fresh start, and have no children.
    """

    space: Circuits
    terms: Terms

    def bind(self, problem: Problem) -> Strategy:
        return _SizeNiches(self.space, self.terms, problem)


class _SizeNiches(Strategy):
    def __init__(self, space: Circuits, terms: Terms, problem: Problem) -> None:
        specification, self.space, self.initial = space.specification, space, problem.initial
        self.tuner = Tuner(specification, terms, problem.threads)
        edges, hertz = specification.corners_hz, self.tuner.coarse.hertz
        hertz = np.append(edges, hertz[(edges[0] / 3 < hertz) & (hertz < 3 * edges[-1])])
        widths = math.log10(edges[-1] / edges[0]) + abs(np.log10(space.bench.resistors)).max()
        moves = make_moves(space, hertz, float(0.8 + sharpness(specification) / 2 + widths / 4))
        settings = moves, Scratch(8 * space.width), space.table, space.bench, *space.workspace
        self.breed = spread(breed_each, problem.threads, *settings)
        self.select = TournamentSelection(3).bind(1)
        self.embryo = space.encode([f"(THROUGH{' END' * space.bench.outputs})"])
        self.marks = np.arange(1, 2 * space.max_size, 2) ** 9  # for hashing a tree's shape
        # Scoring solves once, and again if it finds a resonance between the points.
        self.scoring = 2 * (1 + space.bench.outputs * terms.robust)
        self.propose(Population.empty(problem, 0))  # compiles before a time limit's clock starts

    def propose(self, population: Population) -> Genes:
        space, tuner = self.space, self.tuner
        if not population.memory:
            population.memory.update(progress=np.zeros(2), champions=np.zeros(1, np.int64))
        children, bars = self._vary(population)
        batch, knobs = grow_batch(space, children)
        bars, tuner.simulations = bars[batch.counts - space.bench.first_part], 0
        misfits = tuner.tune(population.key + LEARN, batch, bars)
        inherit(children, knobs, batch.netlists, space.bench.first_part)
        hopeful = misfits <= 2 * bars
        hopeful[misfits.argmin()] = True
        population.count("simulations", tuner.simulations + self.scoring * hopeful.sum())
        return children[hopeful]

    def _vary(self, population: Population) -> tuple[Genes, FloatArray]:
        """Untuned children, and for each size the misfit that is worth beating."""
        champions = population.memory["champions"][0]
        genes, scores = population.genes[champions:], population.scores[champions:]
        most, bars = self.space.specification.max_parts, np.full(MAX_PARTS + 1, math.inf)
        if len(genes):
            costs, parts = scores[:, COST], count_parts(genes)
            size, is_met = parts[costs.argmin()], costs.min() < UNMET
            most = min(most, size + (_OVER if is_met else _AHEAD))
            most = min(most, population.scores[0, COST] + _AHEAD)
            ranks, count = _ranks_within(parts, costs), _BROOD_PER_PART * max(size, 4)
            standing = ranks + _TILT * abs(parts - size + 0.8 * is_met)
            parents = self.select(2 * count, population.key + SELECT, standing, scores)
            last = (ranks == _RIVALS - 1) & (costs > UNMET)
            bars[parts[last]] = _LOWEST_BAR + misfit_of(costs[last], parts[last])
        else:
            genes, parents = self.embryo, np.zeros(2 * _FIRST_BROOD, np.int64)
        children = self.space.empty(len(parents) // 2)
        self.breed(len(children), population.key + MUTATE, genes, parents, children, int(most))
        if self.initial is not None and not len(population.genes):
            children = np.concatenate([self.initial, children])
        return children, bars

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        progress, champions = population.memory["progress"], population.memory["champions"]
        is_fresh = len(population.genes) == champions[0]
        genes = np.concatenate([children, np.roll(population.genes, -champions[0], axis=0)])
        every = np.concatenate([scores, np.roll(population.scores, -champions[0], axis=0)])
        costs, parts = every[:, COST], count_parts(genes)
        shapes = np.where(genes[:, 1:] < BOX, 0, genes[:, 1:]) @ self.marks

        kept = costs[: len(costs) - champions[0]].argsort(kind="stable")
        lead = costs[kept[0]]
        # Circuits of one shape, or of one size and misfit, count as the same. The newer stays.
        for traits in shapes, np.where(costs < UNMET, shapes, costs + 2 * WORST * parts):
            kept = kept[np.sort(np.unique(traits[kept], return_index=True)[1])]
        kept = kept[_ranks_within(parts[kept], costs[kept]) < _NICHE]
        kept = kept[parts[kept] <= lead + _OVER]
        if is_fresh or lead < progress[0] - _GAIN:
            progress[:] = lead, 0
        progress[1] += 1

        best = np.flatnonzero(costs == costs.min())
        best = best[np.unique(shapes[best], return_index=True)[1][:CHAMPIONS]]
        champions[0] = len(best)
        kept = np.append(best, kept if progress[1] <= _STALL else kept[:0])
        population.genes, population.scores = genes[kept], every[kept]

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        """Migrants compete for the niches, and so take nobody's place at once."""
        population.genes = np.concatenate([population.genes, genes])
        population.scores = np.concatenate([population.scores, scores])


def _ranks_within(groups: IntArray, costs: FloatArray) -> IntArray:
    """For each member, how many of its group come before it by cost."""
    order, ranks = np.lexsort((costs, groups)), np.empty_like(groups)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks
