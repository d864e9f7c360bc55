"""GABIL's crossover, its bit flips, and its operators AddAlternative and DropCondition."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.bits import popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream
from speciate.errors import check_probability, settle
from speciate.rules.gabil.genome import COUNT, FIRST_RULE, MAY_ADD, MAY_DROP, RuleStrings, all_ones
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Space


@kernel
def draw_cuts(
    stream: Stream, mothers: int, fathers: int, length: int, capacity: int
) -> tuple[int, int, int, int]:
    """Two cuts in each parent, given their numbers of rules and the `length` of a rule.

    The mother's are uniform, and are redrawn if the father has no pair to match. His are uniform
    among the pairs with the same offsets within a rule that leave both children within capacity.
    """
    while True:
        start, stop = stream.ordered_pair(mothers * length + 1)
        span = (stop - 1) // length - start // length  # the rule boundaries between the cuts
        least = max(int(start % length > (stop - 1) % length), fathers + span - capacity)
        most = min(fathers - 1, capacity - mothers + span)
        if least <= most:
            pick = stream.below((most - least + 1) * (2 * fathers - least - most) // 2)
            his_span = least
            while pick >= fathers - his_span:
                pick -= fathers - his_span
                his_span += 1
            his_start = pick * length + start % length
            return start, stop, his_start, his_start + stop - start + (his_span - span) * length


@kernel
def _locate(starts: IntArray, position: int) -> tuple[int, int]:
    """The cell that holds a bit of the string, and the bit's place in it."""
    fields, edges = len(starts) - 1, at(starts, 0)
    rule, offset = position // edges[fields], position % edges[fields]
    field = offset * fields // edges[fields]  # right at once if the fields are equally wide
    while edges[field] > offset:
        field -= 1
    while edges[field + 1] <= offset:
        field += 1
    return FIRST_RULE + rule * fields + field, offset - edges[field]


@kernel(inline=True)
def _copy(source: IntArray, target: IntArray, count: int) -> None:
    for cell in range(count):
        target[cell] = source[cell]


@kernel
def splice(
    outer: IntArray,
    inner: IntArray,
    child: IntArray,
    starts: IntArray,
    cuts: tuple[int, int, int, int],
) -> None:
    """Make `child` of `outer`'s ends and `inner`'s middle. `outer`'s two cuts come first."""
    fields = len(starts) - 1
    first, first_bit = _locate(starts, cuts[0])
    last, last_bit = _locate(starts, cuts[1] - 1)
    source = _locate(starts, cuts[2])[0]
    middle = _locate(starts, cuts[3] - 1)[0] - source
    growth = first + middle - last
    end = FIRST_RULE + outer[COUNT] * fields + growth
    _copy(at(outer, 0), at(child, 0), first)
    _copy(at(inner, source), at(child, first), middle + 1)
    _copy(at(outer, last + 1), at(child, first + middle + 1), end - first - middle - 1)
    for cell in range(len(child) - end):
        at(child, end)[cell] = 0
    child[COUNT] += growth // fields
    child[first] ^= (child[first] ^ outer[first]) & ((1 << first_bit) - 1)
    child[first + middle] ^= (child[first + middle] ^ outer[last]) & (-2 << last_bit)


@kernel
def _cross(
    stream: Stream,
    mother: IntArray,
    father: IntArray,
    daughter: IntArray,
    son: IntArray,
    starts: IntArray,
    capacity: int,
) -> None:
    cuts = draw_cuts(stream, mother[COUNT], father[COUNT], starts[-1], capacity)
    splice(mother, father, daughter, starts, cuts)
    splice(father, mother, son, starts, (cuts[2], cuts[3], cuts[0], cuts[1]))


@dataclass(frozen=True)
class AlignedCrossover(Crossover):
    """Two-point crossover whose cuts lie equally far into a rule in both parents."""

    def bind(self, space: Space, threads: int) -> Cross:
        strings = require_space(self, space, RuleStrings)
        return each_pair(_cross, threads, strings.starts, strings.max_rules)


@kernel
def _flip_bits(
    stream: Stream, genome: IntArray, starts: IntArray, rate: float, adaptive: bool
) -> None:
    length, position = genome[COUNT] * starts[-1], -1.0
    log_kept = math.log1p(-rate)
    while rate > 0:
        position += 1 + np.floor(math.log1p(-stream.random()) / log_kept)  # geometric
        if position >= length + 2 * adaptive:
            return
        if position >= length:
            genome[MAY_ADD + int(position) - length] ^= 1
        else:
            cell, bit = _locate(starts, int(position))
            genome[cell] ^= 1 << bit


@kernel
def _mutate(
    stream: Stream,
    genome: IntArray,
    starts: IntArray,
    rates: tuple[float, float, float],
    adaptive: bool,
) -> None:
    _flip_bits(stream, genome, starts, rates[0], adaptive)
    fields = len(starts) - 1
    for switch in range(MAY_ADD, MAY_DROP + 1):
        if fields > 1 and genome[switch] and stream.chance(rates[switch]):
            field = stream.below(fields - 1)
            cell = FIRST_RULE + stream.below(genome[COUNT]) * fields + field
            zeros = all_ones(starts, field) & ~genome[cell]
            if switch == MAY_ADD and zeros:
                for _ in range(stream.below(popcount(np.uint64(zeros)))):
                    zeros &= zeros - 1
                zeros = 1 << trailing_zeros(np.uint64(zeros))
            genome[cell] |= zeros


@dataclass(frozen=True, kw_only=True)
class GABILMutation(Mutation):
    """Flip each bit with probability `flip`. Then apply each operator that the genome allows.

    Each operator has its probability per genome, and takes a random attribute of a random rule.
    AddAlternative sets one of that attribute's zeros, and DropCondition sets them all.
    """

    flip: float = 0.001
    add_alternative: float = 0.01
    drop_condition: float = 0.6

    def __post_init__(self) -> None:
        settle(self, **{name: check_probability(name, rate) for name, rate in vars(self).items()})

    def bind(self, space: Space, threads: int) -> Mutate:
        strings = require_space(self, space, RuleStrings)
        rates = (self.flip, self.add_alternative, self.drop_condition)
        return each_genome(_mutate, threads, strings.starts, rates, bool(strings.adaptive))
