"""Keeping several peaks alive, in any space, through the space's distances."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.shuffling import shuffle
from speciate.engine.scores import VIOLATION, ranks_by
from speciate.engine.selection import ProportionateSelection, Select
from speciate.engine.state import SELECT, Population, Problem
from speciate.engine.survival import Survival
from speciate.errors import InputError, check_number, settle
from speciate.spaces.space import Genes, Space

_BLOCK_CELLS = 2**14  # small genomes are compared several at a time, to spare calls


@dataclass(frozen=True)
class FitnessSharing:
    """Members near each other share their fitness when parents are chosen.

    Fitness, measured as `ProportionateSelection` measures it, is divided by the sum of
    1 - (distance / `radius`) ** `power` over the members within `radius` (Goldberg and
    Richardson, 1987). Distances run from 0 to 1. Time is quadratic in the population.
    """

    radius: float = 0.1
    power: float = 1.0

    def __post_init__(self) -> None:
        settle(self, radius=check_number("radius", self.radius, 0, 1))
        settle(self, power=check_number("power", self.power, 0))
        if not self.radius or not self.power:
            raise InputError("The radius and power of FitnessSharing must be above 0.")

    def niche_counts(self, space: Space, genes: Genes) -> FloatArray:
        """How many members each shares with, itself included, weighted by nearness."""
        counts, start = np.zeros(len(genes)), 0
        while len(rest := genes[start:]):
            block = rest[: max(1, _BLOCK_CELLS // rest.size)]
            if len(block) > 1:
                apart = space.distances(block.repeat(len(rest), 0), np.tile(rest, (len(block), 1)))
            else:
                apart = space.distances(block, rest)
            shares = 1 - (np.minimum(apart, self.radius) / self.radius) ** self.power
            shares, stop = shares.reshape(len(block), -1), start + len(block)
            counts[start:stop] += shares.sum(axis=1)
            counts[stop:] += shares[:, len(block) :].sum(axis=0)
            start = stop
        return counts

    def share(self, space: Space, population: Population, costs: FloatArray) -> FloatArray:
        """The costs after sharing. Feasible members stay first, and failures last."""
        merits = ProportionateSelection().weights(costs)
        shared = -merits / self.niche_counts(space, population.genes)
        violations = population.scores[:, VIOLATION]
        failed = violations == np.inf
        if violations[~failed].any():
            return ranks_by(violations, shared)
        shared[failed] = np.inf
        return shared


def _pair_off(count: int, key: int, costs: FloatArray, scores: FloatArray) -> IntArray:
    """Every member once, in random order. An odd one out mates with the first."""
    parents = np.arange(count)
    shuffle(key, parents[: len(costs)])
    parents[len(costs) :] = parents[0]
    return parents


@dataclass(frozen=True)
class DeterministicCrowding(Survival):
    """Members mate in random pairs, and each child competes with the parent nearer to it.

    A child wins a tie (Mahfoud, 1992). It takes the place of a GA's selection too.
    """

    def brood_size(self, population: int, offspring: int | None) -> int:
        if offspring not in (None, population):
            raise InputError(f"DeterministicCrowding needs {population} offspring, one a member.")
        return population

    def mating(self) -> Select:
        return _pair_off

    def survive(
        self, problem: Problem, population: Population, children: Genes, scores: FloatArray
    ) -> None:
        genes, size, distances = population.genes, len(children), problem.space.distances
        costs = problem.standing(np.concatenate((scores, population.scores)))
        rivals = _pair_off(size, population.key + SELECT, costs[size:], scores)
        if size > 1:
            pairs = rivals[: size - size % 2].reshape(-1, 2)
            paired = children[: pairs.size]
            straight = distances(paired, genes[pairs.ravel()]).reshape(-1, 2).sum(axis=1)
            across = distances(paired, genes[pairs[:, ::-1].ravel()]).reshape(-1, 2).sum(axis=1)
            pairs[across < straight] = pairs[across < straight, ::-1]
        wins = costs[:size] <= costs[size + rivals]
        genes[rivals[wins]], population.scores[rivals[wins]] = children[wins], scores[wins]
