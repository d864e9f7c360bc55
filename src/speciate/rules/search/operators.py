"""Mutation and crossover of rule lists."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream, derive_key
from speciate.compiled.threads import Scratch
from speciate.rules.features import MAX_BINS
from speciate.rules.search.genome import LABEL, LENGTH, SLOT, RuleProblem, copy_rule
from speciate.rules.search.sweep import SPARE_SETS, sweep
from speciate.spaces.operators import Cross, Crossover, Mutate, Mutation, each_genome, each_pair
from speciate.spaces.space import Genes, Space

_EAGERNESS = (0.0, 5.0)  # what falls below 1 counts as 1


def bind_sweep(
    problem: RuleProblem, width: int, threads: int, eagerness: tuple[float, float], effort: float
) -> Mutate:
    """A function that makes one pass down each genome of `width` cells. See `sweep`."""
    n_features, n_words = len(problem.costs), len(problem.rows.word_weight)
    memory = (
        Scratch(width + SLOT),
        Scratch((SPARE_SETS + width // SLOT, n_words), np.uint64),
        Scratch(n_features),
        Scratch((n_features, MAX_BINS), np.float64),
    )
    return each_genome(sweep, threads, *eagerness, effort, problem, *memory)


@kernel
def jolt(stream: Stream, genes: IntArray) -> None:
    """Half the time, move or delete a random rule."""
    genome = at(genes, 0)
    count = genome[LENGTH]
    if not count or stream.chance(0.5):
        return
    delete, slot = stream.chance(0.5), 1 + stream.below(count)
    target = count if delete else 1 + stream.below(count)
    while slot != target:
        neighbour = slot + 1 if target > slot else slot - 1
        for cell in range(SLOT):
            here, there = SLOT * slot + cell, SLOT * neighbour + cell
            genome[here], genome[there] = genome[there], genome[here]
        slot = neighbour
    if delete:
        genome[LENGTH] -= 1
        for cell in range(SLOT * count, SLOT * (count + 1)):
            genome[cell] = 0


@dataclass(frozen=True, eq=False)
class ReworkMutation(Mutation):
    """Jolt the list, grow rules in it, at times too eagerly, and drop what does not pay."""

    problem: RuleProblem

    def bind(self, space: Space, threads: int) -> Mutate:
        steps = (
            each_genome(jolt, threads),
            bind_sweep(self.problem, space.width, threads, _EAGERNESS, 1.0),
            bind_sweep(self.problem, space.width, threads, (1.0, 1.0), 0.0),
        )

        def mutate(count: int, key: int, genes: Genes) -> None:
            for number, step in enumerate(steps):
                step(count, derive_key(key, number), genes)

        return mutate


@kernel
def exchange_rules(
    stream: Stream, mother: IntArray, father: IntArray, daughter: IntArray, son: IntArray, most: int
) -> None:
    """Make each child from one parent and a run of the other's rules, at the same relative place.

    Rules that would pass the genome's width, or `most` conditions, are left out.
    """
    host, donor, child, width = at(mother, 0), at(father, 0), at(daughter, 0), len(daughter)
    for _ in range(2):
        gaps, host_gaps = donor[LENGTH] + 1, host[LENGTH] + 1
        start, stop = stream.below(gaps), stream.below(gaps - 1)
        start, given = (start, stop + (gaps > 1) - start) if start <= stop else (stop, start - stop)
        cut, room = (start * host_gaps + stream.below(host_gaps)) // gaps, most
        for cell in range(width):
            child[cell] = 0
        child[LABEL] = host[LABEL]
        for position in range(host[LENGTH] + given):
            parent, source = host, position if position < cut else position - given
            if cut <= position < cut + given:
                parent, source = donor, start + position - cut
            rule, end = at(parent, SLOT * (source + 1)), SLOT * (child[LENGTH] + 1)
            if rule[LENGTH] <= room and end < width:
                copy_rule(rule, at(child, end))
                child[LENGTH] += 1
                room -= rule[LENGTH]
        host, donor, child = donor, host, at(son, 0)


@dataclass(frozen=True)
class SpliceCrossover(Crossover):
    """Put some of one parent's rules into the other's list. Mutation then keeps those that pay."""

    max_conditions: int

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(exchange_rules, threads, self.max_conditions)
