"""Mutation and crossover of rule lists."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key
from speciate.compiled.threads import Scratch
from speciate.rules.features import MAX_BINS
from speciate.rules.genome import LABEL, LENGTH, SLOT, Problem, copy_rule
from speciate.rules.sweep import SPARE_SETS, sweep
from speciate.spaces.operators import Cross, Crossover, Mutate, Mutation, each_genome, each_pair
from speciate.spaces.space import Genes, Space

_EAGERNESS = (0.0, 5.0)  # what falls below 1 counts as 1


def bind_sweep(
    problem: Problem, width: int, threads: int, eagerness: tuple[float, float], effort: float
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
def jolt(stream: Stream, genome: IntArray) -> None:
    """Half the time, move or delete a random rule."""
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

    problem: Problem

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
    for _ in range(2):
        start, stop = stream.ordered_pair(father[LENGTH] + 1)
        cut = int((start + stream.random()) * (mother[LENGTH] + 1) / (father[LENGTH] + 1))
        cut, given, room = min(cut, mother[LENGTH]), stop - start, most
        for cell in range(len(daughter)):
            daughter[cell] = 0
        daughter[LABEL] = mother[LABEL]
        for position in range(mother[LENGTH] + given):
            parent, source = mother, position if position < cut else position - given
            if cut <= position < cut + given:
                parent, source = father, start + position - cut
            rule, end = parent[SLOT * (source + 1) :], SLOT * (daughter[LENGTH] + 1)
            if rule[LENGTH] <= room and end < len(daughter):
                copy_rule(rule, daughter[end:])
                daughter[LENGTH] += 1
                room -= rule[LENGTH]
        mother, father, daughter = father, mother, son


@dataclass(frozen=True)
class SpliceCrossover(Crossover):
    """Put some of one parent's rules into the other's list. Mutation then keeps those that pay."""

    max_conditions: int

    def bind(self, space: Space, threads: int) -> Cross:
        return each_pair(exchange_rules, threads, self.max_conditions)
