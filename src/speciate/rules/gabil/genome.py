"""GABIL's genome, a bit string of whole rules.

De Jong, Spears and Gordon, "Using genetic algorithms for concept learning" (1993).

A stored row holds the number of rules, the AA and DC bits, and then a cell for each field of each
rule: one per attribute, and the class last. A field's first bit is its cell's lowest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import InputError, check_count, settle
from speciate.spaces.operators import (
    Crossover,
    Mutation,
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
        from speciate.rules.gabil.operators import AlignedCrossover

        return AlignedCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.rules.gabil.operators import GABILMutation

        return GABILMutation()
