"""The space of rule lists over one table's features."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.stream import derive_key
from speciate.errors import InputError
from speciate.rules.conditions import CategorySet, Condition, Interval
from speciate.rules.features import CategoryFeature, Feature
from speciate.rules.model import Rule
from speciate.rules.search.genome import FIRST_CONDITION, LABEL, LENGTH, SLOT, RuleProblem
from speciate.rules.search.operators import ReworkMutation, SpliceCrossover, bind_sweep
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import Genes, Space

_FIRST_EAGERNESS = (5.0, 10.0)
_FIRST_EFFORT = 3.0
# The first lists are grown for some passes, and then while they are empty, or are short for the
# number of classes and get much longer. On a large noisy table they would never stop growing.
_LEAST_PASSES, _MOST_PASSES, _GROWTH = 7, 40, 1.1


@dataclass(frozen=True, eq=False)
class RuleLists(Space):
    """Lists of at most `max_rules` rules. A decoded genome is its rules, with the default last.

    Sampling reads the table, on `threads` threads, and hurries once `perf_counter()` passes
    `deadline`.
    """

    features: tuple[Feature, ...]
    problem: RuleProblem
    max_rules: int
    threads: int = 1
    deadline: float = math.inf

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return SLOT * (self.max_rules + 1)

    def sample(self, key: int, count: int) -> Genes:
        """Lists grown too eagerly and then tidied, since some rules pay only once all are there."""
        genes = np.zeros((count, self.width), np.int64)
        sizes = np.diff(self.problem.rows.first_word)
        largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        genes[:, LABEL] = np.resize(largest_first, count)
        grow = bind_sweep(self.problem, self.width, self.threads, _FIRST_EAGERNESS, _FIRST_EFFORT)
        for number in range(_MOST_PASSES):
            before = genes[:, LENGTH].sum()
            grow(count, derive_key(key, number), genes)
            after = genes[:, LENGTH].sum()
            is_short = after < count or _GROWTH * before < after < 2 * count * len(sizes)
            if (number >= _LEAST_PASSES and not is_short) or perf_counter() > self.deadline:
                break
        bind_sweep(self.problem, self.width, self.threads, (1.0, 1.0), 0.0)(count, key, genes)
        return genes

    def decode(self, genes: Genes) -> list[tuple[Rule, ...]]:
        return [self._rules(genome) for genome in genes]

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        raise InputError("A search for rules cannot start from given rules.")

    def default_crossover(self) -> Crossover:
        return SpliceCrossover(self.problem.max_conditions)

    def default_mutation(self) -> Mutation:
        return ReworkMutation(self.problem)

    def _rules(self, genome: IntArray) -> tuple[Rule, ...]:
        head, *slots = genome.reshape(-1, SLOT)[: genome[LENGTH] + 1].tolist()
        condition, rules = functools.cache(_condition), []
        for slot in slots:
            cells = slot[FIRST_CONDITION : FIRST_CONDITION + 2 * slot[LENGTH]]
            by_column = defaultdict(list)
            for feature, mask in sorted(zip(cells[::2], cells[1::2], strict=True)):
                by_column[self.features[feature].column].append((self.features[feature], mask))
            rules.append(Rule(tuple(condition(*t) for t in by_column.values()), slot[LABEL]))
        return (*rules, Rule((), head[LABEL]))


def _condition(*tests: tuple[Feature, int]) -> Condition:
    """One condition for masks on the features of one column."""
    feature, mask = tests[0]
    if len(tests) == 1:
        return feature.condition(mask)
    parts = [test for f, mask in tests if isinstance(test := f.condition(mask), Interval)]
    if parts:
        low, high = max(part.low for part in parts), min(part.high for part in parts)
        bounds = (low, high) if low < high else (0.0, 0.0)
        return Interval(feature.column, *bounds, all(part.missing for part in parts))
    allowed = [f.allowed(mask) for f, mask in tests if isinstance(f, CategoryFeature)]
    return CategorySet.matching(feature.column, np.logical_and.reduce(allowed))
