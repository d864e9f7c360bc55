"""A table as GABIL sees it: attributes from columns, the fitness, and the rules of a genome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.threads import Scratch
from speciate.engine.fitness import KernelFitness
from speciate.errors import InputError, check_count
from speciate.rules.bitsets import RowIndex, class_weight, index_rows, keep_matching
from speciate.rules.encoding import class_bits
from speciate.rules.features import MAX_BINS, Feature, NumberFeature, discretise
from speciate.rules.gabil.genome import (
    COUNT,
    FIRST_RULE,
    Hypothesis,
    RuleStrings,
    all_ones,
)
from speciate.rules.model import Rule, RuleList
from speciate.tables.table import Table

MAX_ATTRIBUTES = 2000
_NEGLIGIBLE = 1e-3  # of the mean row's weight
_FIRST_BIN, _IS_NUMBER = range(2)


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column's field. Its bits stand for the feature's bins from `first_bin` up.

    Bin 0 has a bit only if training rows fall in it. A field of all ones is no condition at all.
    """

    feature: Feature
    first_bin: int

    @property
    def width(self) -> int:
        """The number of bits."""
        return self.feature.n_bins - self.first_bin


@dataclass(frozen=True, eq=False)
class Outcome:
    """The best rules found, their genome's fitness, and the population to go on from."""

    rules: RuleList
    fitness: float
    attributes: tuple[Attribute, ...]
    population: list[Hypothesis]


def attributes_of(table: Table, max_ranges: int) -> tuple[Attribute, ...]:
    """One for each column that varies. Categories past the commonest 61 share a bit."""
    attributes: dict[int, Attribute] = {}
    for feature in discretise(table, check_count("max_ranges", max_ranges, 2, MAX_BINS - 1)):
        if feature.column not in attributes:
            attributes[feature.column] = Attribute(feature, int(feature.bins(table).all()))
    if len(attributes) > MAX_ATTRIBUTES:
        raise InputError(
            f"GABIL takes at most {MAX_ATTRIBUTES:,} columns, not {len(attributes):,}; "
            "use RuleClassifier."
        )
    return tuple(attributes.values())


@kernel(inline=True)
def bin_mask(field: int, first_bin: int, is_number: int) -> int:
    """The bins that a field allows. Numbers run from its lowest set range to its highest."""
    mask = field << first_bin
    if is_number:
        ranges = below_highest = mask & ~1
        for step in range(6):
            below_highest |= below_highest >> (1 << step)
        mask |= below_highest & -(ranges & -ranges)
    return mask


@kernel(reorder=True)
def _score(
    genes: IntArray, whole: RowIndex, starts: IntArray, kinds: IntArray, n: int, work: WordArray
) -> float:
    genome, index, edges = at(genes, 0), by_reference(whole), at(starts, 0)
    undecided, matched, everything = at(work, 0), at(work, 1), at(index.from_bin, 0)
    for word in range(index.n_words):
        undecided[word] = everything[word]
    right, n_classes, attributes = 0.0, index.n_classes, len(kinds)
    for rule in range(genome[COUNT]):
        fields = at(genome, FIRST_RULE + rule * (attributes + 1))
        for word in range(index.n_words):
            matched[word] = undecided[word]
        for place in range(attributes):
            field, kind, full = fields[place], at(kinds, place), all_ones(edges, place)
            if field != full:
                mask = bin_mask(field, kind[_FIRST_BIN], kind[_IS_NUMBER])
                is_open = mask >> kind[_FIRST_BIN] == full
                if not (is_open or keep_matching(index, place, mask, matched)):
                    break  # no row is left
        right += class_weight(index, matched, fields[attributes] % n_classes)
        for word in range(index.n_words):
            undecided[word] ^= matched[word]
    by_default = 0.0
    for label in range(n_classes):
        by_default = max(by_default, class_weight(index, undecided, label))
    share = (right + by_default) / n
    return 1.0 if share > 1 - 1e-12 else share * share  # weights may not sum exactly


class Examples:
    """Training rows, with all that follows from them for a genome."""

    def __init__(
        self,
        table: Table,
        labels: Array,
        classes: Sequence[str],
        max_ranges: int,
        weights: FloatArray | None = None,
    ):
        if weights is not None:
            weights = weights / weights.max()
            rows = np.flatnonzero(weights)
            table, labels, weights = table.take(rows), labels[rows], weights[rows]
            weights /= weights.mean()
        self.weights = weights
        self.table, self.labels, self.classes = table, labels, tuple(classes)
        self.attributes = attributes_of(table, max_ranges)
        self.widths = (*(a.width for a in self.attributes), class_bits(len(classes)))
        kinds = [(a.first_bin, isinstance(a.feature, NumberFeature)) for a in self.attributes]
        self._kinds = np.array(kinds, np.int64).reshape(-1, 2)

    def fitness(self, space: RuleStrings) -> KernelFitness:
        """The square of the share of rows classed rightly.

        The first rule that matches a row decides it. The rest get their own commonest class.
        """
        features = [attribute.feature for attribute in self.attributes]
        index, _ = index_rows(self.table, features, self.labels, len(self.classes), self.weights)
        work = Scratch((2, index.from_bin.shape[1]), np.uint64)
        return KernelFitness(_score, index, space.starts, self._kinds, self.table.n_rows, work)

    def rule_list(self, hypothesis: Hypothesis) -> RuleList:
        """The genome's rules, less those that change no training row's class."""
        rules = []
        for *fields, code in hypothesis.rules.tolist():
            conditions = []
            for field, attribute, kind in zip(fields, self.attributes, self._kinds, strict=True):
                mask = bin_mask(field, *kind)
                if mask >> attribute.first_bin != (1 << attribute.width) - 1:
                    conditions.append(attribute.feature.condition(mask))
            rules.append(Rule(tuple(conditions), code % len(self.classes)))
        *rules, rest = self._measured([*rules, Rule((), 0)]).rules
        rules = [rule for rule in rules if sum(rule.weights) > _NEGLIGIBLE]
        # If no row is left over, the last rule in use may as well take every row that reaches it.
        left_over = sum(rest.weights) > _NEGLIGIBLE
        default = int(np.argmax(rest.weights)) if left_over else rules[-1].label
        while rules and rules[-1].label == default:
            rules.pop()
        return self._measured([*rules, Rule((), default)])

    def _measured(self, rules: list[Rule]) -> RuleList:
        model = RuleList(self.table.schema, self.classes, tuple(rules))
        return model.measured(self.table, self.labels, self.weights)

    def carry_over(self, earlier: Outcome) -> list[Hypothesis]:
        """An earlier population in today's fields, which new values and ranges may have changed.

        Each bit copies the old bit of a row in its bin. A new value starts out not allowed, unless
        its attribute had no condition.
        """
        rules = np.concatenate([hypothesis.rules for hypothesis in earlier.population])
        fields = np.empty((len(rules), len(self.widths)), np.int64)
        fields[:] = (1 << np.array(self.widths)) - 1
        fields[:, -1] = rules[:, -1]
        places = {old.feature.column: (n, old) for n, old in enumerate(earlier.attributes)}
        for place, new in enumerate(self.attributes):
            if new.feature.column in places:
                old_place, old = places[new.feature.column]
                bins, rows = np.unique(new.feature.bins(self.table), return_index=True)
                old_bins = old.feature.bins(self.table.take(rows)).astype(np.int64)
                bits = (rules[:, old_place, None] << old.first_bin >> old_bins) & 1
                moved = (bits << bins.astype(np.int64)).sum(axis=1) >> new.first_bin
                tested = rules[:, old_place] != (1 << old.width) - 1
                fields[tested, place] = moved[tested]
        ends = np.cumsum([len(hypothesis.rules) for hypothesis in earlier.population])
        parts = zip(earlier.population, np.split(fields, ends[:-1]), strict=True)
        return [hypothesis._replace(rules=part) for hypothesis, part in parts]
