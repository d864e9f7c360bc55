"""GABIL's genome, a bit string of whole rules, and its operators.

De Jong, Spears and Gordon, "Using genetic algorithms for concept learning" (1993).

A stored row holds the number of rules, the AA and DC bits, and then a cell for each field of each
rule: one per attribute, and the class last. A field's first bit is its cell's lowest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.bits import popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import InputError, check_count, check_probability, settle
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Genes, Space

COUNT, MAY_ADD, MAY_DROP, FIRST_RULE = range(4)
_FIRST_CONDITIONS = 3  # on average, in a random rule


class Hypothesis(NamedTuple):
    """A genome: a row of fields for each rule, and whether each operator may be applied to it."""

    rules: IntArray
    may_add: bool = True
    may_drop: bool = True


@kernel(inline=True)
def all_ones(starts: IntArray, field: int) -> int:
    """The field with every bit set. Field `f` has a rule's bits from `starts[f]` to the next."""
    return int((1 << (starts[field + 1] - starts[field])) - 1)


@kernel
def _sample(key: int, genes: Genes, starts: IntArray, most: int, adaptive: bool) -> None:
    fields = len(starts) - 1
    for slot in range(len(genes)):
        stream, genome = Stream(key, slot), genes[slot]
        genome[COUNT] = 1 + stream.below(most)
        genome[MAY_ADD] = stream.below(2) if adaptive else 1
        genome[MAY_DROP] = stream.below(2) if adaptive else 1
        for cell in range(genome[COUNT] * fields):
            field = cell % fields
            value = all_ones(starts, field)
            # With many attributes, a rule of random bits throughout would match no row at all.
            if field == fields - 1:
                value = stream.below(value + 1)
            elif stream.chance(_FIRST_CONDITIONS / (fields - 1)):
                value = 1 + stream.below(value)
            genome[FIRST_RULE + cell] = value


@dataclass(frozen=True)
class RuleStrings(Space):
    """From 1 to `max_rules` rules, whose fields have the given `widths` in bits, the class last.

    If `adaptive`, the AA and DC bits evolve; otherwise they start set and are never flipped.
    """

    widths: tuple[int, ...]
    max_rules: int
    adaptive: bool = False

    def __post_init__(self) -> None:
        settle(self, max_rules=check_count("max_rules", self.max_rules, 1, 10_000))
        settle(self, widths=tuple(check_count("A field's width", w, 1, 62) for w in self.widths))

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return FIRST_RULE + self.max_rules * len(self.widths)

    @property
    def starts(self) -> IntArray:
        """Where each field starts in a rule, and then the rule's length."""
        return np.cumsum([0, *self.widths], dtype=np.int64)

    def sample(self, key: int, count: int) -> Genes:
        genes = np.zeros((count, self.width), np.int64)
        _sample(key, genes, self.starts, self.max_rules, self.adaptive)
        return genes

    def decode(self, genes: Genes) -> list[Hypothesis]:
        rules = genes[:, FIRST_RULE:].reshape(len(genes), self.max_rules, len(self.widths))
        return [
            Hypothesis(fields[:count].copy(), bool(may_add), bool(may_drop))
            for fields, (count, may_add, may_drop) in zip(
                rules, genes[:, :FIRST_RULE].tolist(), strict=True
            )
        ]

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        genes, widths = np.zeros((len(genomes), self.width), np.int64), np.array(self.widths)
        for row, (rules, may_add, may_drop) in zip(genes, genomes, strict=True):
            fits = rules.shape[1:] == widths.shape and 1 <= len(rules) <= self.max_rules
            if not fits or (rules >> widths).any():
                raise InputError(
                    f"A genome must have 1 to {self.max_rules} rules with fields of "
                    f"{self.widths} bits."
                )
            row[:FIRST_RULE] = len(rules), may_add, may_drop
            row[FIRST_RULE : FIRST_RULE + rules.size] = rules.ravel()
        return genes

    def default_crossover(self) -> Crossover:
        return AlignedCrossover()

    def default_mutation(self) -> Mutation:
        return GABILMutation()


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
    rule, offset = position // starts[-1], position % starts[-1]
    field = 0
    while starts[field + 1] <= offset:
        field += 1
    return FIRST_RULE + rule * (len(starts) - 1) + field, offset - starts[field]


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
    for cell in range(first):
        child[cell] = outer[cell]
    for cell in range(middle + 1):
        child[first + cell] = inner[source + cell]
    for cell in range(first + middle + 1, end):
        child[cell] = outer[cell - growth]
    for cell in range(end, len(child)):
        child[cell] = 0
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
    while rate > 0:
        position += 1 + np.floor(math.log1p(-stream.random()) / math.log1p(-rate))  # geometric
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
