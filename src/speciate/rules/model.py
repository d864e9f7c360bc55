"""The fitted model that both rule learners produce."""

from __future__ import annotations

import bisect
import functools
import math
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.rules.conditions import CategorySet, Condition, Interval, quote
from speciate.tables.model_files import Fields, schema_to_json
from speciate.tables.table import Schema, Table

_BLOCK_ROWS = 1 << 16  # bounds the memory that prediction takes, and keeps it in the cache


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold, the class is `label`, a position in the list's classes.

    `counts` has, for each class, the training rows that this rule decided. `weights` has their
    total weight, on a scale where the mean row weighs 1.
    """

    conditions: tuple[Condition, ...]
    label: int
    counts: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()


@dataclass(frozen=True)
class RuleList:
    """Ordered rules: the first that matches a row decides it. The last has no conditions.

    Tables given to it must have been read with its `schema`. `target` names the class in the text.
    """

    schema: Schema
    classes: tuple[str, ...]
    rules: tuple[Rule, ...]
    target: str = "class"

    def measured(self, table: Table, labels: Array, weights: Array | None = None) -> RuleList:
        """The same rules, each with the counts of the given rows that it decides."""
        shape = len(self.rules), len(self.classes)
        cells = self.deciding_rules(table) * shape[1] + labels
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        totals = counts.astype(np.float64)
        if weights is not None:
            weights = weights / weights.max()  # so that their sum cannot overflow
            weights /= weights[weights > 0].mean()
            totals[:] = np.bincount(cells, weights, counts.size).reshape(shape)
        rules = (
            replace(rule, counts=tuple(rows), weights=tuple(total))
            for rule, rows, total in zip(self.rules, counts.tolist(), totals.tolist(), strict=True)
        )
        return replace(self, rules=tuple(rules))

    @property
    def n_conditions(self) -> int:
        """The number of tests of one column, over all rules."""
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def n_values(self) -> int:
        """The number of values and bounds that the conditions list."""
        return sum(condition.n_values for rule in self.rules for condition in rule.conditions)

    def deciding_rules(self, table: Table) -> IntArray:
        """For each row, the position of the first rule that matches it."""
        blocks = range(0, max(table.n_rows, 1), _BLOCK_ROWS)
        return np.concatenate([self._decide(table.take(slice(b, b + _BLOCK_ROWS))) for b in blocks])

    def _decide(self, table: Table) -> IntArray:
        rows_of = functools.cache(lambda condition: np.packbits(condition.matches(table)))
        undecided = np.packbits(np.ones(table.n_rows, np.bool_))
        # Row bitsets throughout: one for each binary digit of the deciding rule's position.
        digits = np.zeros((len(self.rules).bit_length(), len(undecided)), np.uint8)
        for position, rule in enumerate(self.rules):
            captured = functools.reduce(np.bitwise_and, map(rows_of, rule.conditions), undecided)
            undecided = undecided ^ captured
            for digit in range(position.bit_length()):
                if position >> digit & 1:
                    digits[digit] |= captured
        positions = np.zeros(table.n_rows, np.int64)
        for bits in digits[::-1]:
            positions += positions + np.unpackbits(bits, count=table.n_rows)
        return positions

    def predict(self, table: Table) -> IntArray:
        """For each row, the position of its class in `classes`."""
        return np.array([rule.label for rule in self.rules], np.int64)[self.deciding_rules(table)]

    def probabilities(self, table: Table) -> FloatArray:
        """For each row, the class shares among the training rows that its rule decided.

        One imagined row, spread over the classes, keeps shares off 0 and 1. The predicted class
        always has the largest share.
        """
        shares = np.array([rule.weights for rule in self.rules], np.float64)
        shares += 1 / len(self.classes)
        for row, rule in zip(shares, self.rules, strict=True):
            if row.argmax() != rule.label:
                row[rule.label] = row.max() * (1 + 1e-6)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares[self.deciding_rules(table)]

    def __str__(self) -> str:
        lines: list[str] = []
        width = len(str(len(self.rules)))
        for number, rule in enumerate(self.rules, 1):
            verdict = f"{quote(self.target)} = {quote(self.classes[rule.label])}"
            if rows := sum(rule.counts):
                right = f"{1000 * rule.counts[rule.label] // rows / 10:g}% right"  # 100% means all
                verdict += f"   ({rows:,} {'row' if rows == 1 else 'rows'}, {right})"
            if number == len(self.rules):
                lines.append(f"{number:>{width}}. {'OTHERWISE' if lines else 'ALWAYS'} {verdict}")
            else:
                tests = " AND ".join(c.describe(self.schema) for c in rule.conditions)
                lines.append(f"{number:>{width}}. IF {tests or 'anything'}")
                lines.append(f"{'':>{width}}  THEN {verdict}")
        return "\n".join(lines)

    def to_payload(self) -> dict[str, Any]:
        """The whole model as JSON values."""
        rules = [
            {
                "if": [_write_condition(condition, self.schema) for condition in rule.conditions],
                "then": rule.label,
                "counts": list(rule.counts),
                "weights": list(rule.weights),
            }
            for rule in self.rules
        ]
        return {
            "columns": schema_to_json(self.schema),
            "target": self.target,
            "classes": list(self.classes),
            "rules": rules,
        }

    @classmethod
    def from_payload(cls, payload: dict[str, Any]) -> RuleList:
        """The model that `to_payload` described. Anything else raises `InputError`."""
        fields = Fields(payload)
        schema, classes = fields.schema("columns"), tuple(fields.texts("classes"))
        if not classes or len(set(classes)) < len(classes):
            fields.refuse("classes", "one or more different names")
        columns = {spec.name: column for column, spec in enumerate(schema)}
        rules = []
        for rule in fields.records("rules"):
            conditions = tuple(_read_condition(c, columns, schema) for c in rule.records("if"))
            label = rule.integer("then", 0, len(classes) - 1)
            counts = tuple(rule.integers("counts", length=len(classes)))
            weights = tuple(rule.numbers("weights", len(classes)))
            if not all(0 <= weight < 2**62 for weight in weights):
                rule.refuse("weights", "amounts of rows")
            rules.append(Rule(conditions, label, counts, weights))
        if not rules or rules[-1].conditions:
            fields.refuse("rules", "a list that ends with a rule without conditions")
        return cls(schema, classes, tuple(rules), fields.text("target"))


def _write_condition(condition: Condition, schema: Schema) -> dict[str, Any]:
    spec = schema[condition.column]
    entry: dict[str, Any] = {"column": spec.name}
    if isinstance(condition, CategorySet):
        names = [spec.categories[code] for code in condition.listed if code >= 0]
        entry["not_in" if condition.negated else "in"] = names
    else:
        bounds = {"above": condition.low, "at_most": condition.high}
        entry |= {side: bound for side, bound in bounds.items() if math.isfinite(bound)}
    return entry | {"missing": condition.missing}


def _read_condition(entry: Fields, columns: dict[str, int], schema: Schema) -> Condition:
    column, missing = columns.get(entry.text("column")), entry.flag("missing")
    if column is None:
        entry.refuse("column", "one of the model's columns")
    spec, negated = schema[column], entry.has("not_in")
    tests = {"not_in" if negated else "in"} if spec.kind == "category" else {"above", "at_most"}
    for key in entry.data.keys() - {"column", "missing", *tests}:
        entry.refuse(key, f"absent from this test of a {spec.kind}")
    if spec.kind == "category":
        key = tests.pop()
        names = entry.texts(key)
        codes = [bisect.bisect_left(spec.categories, name) for name in names]
        if any(spec.categories[c : c + 1] != (n,) for c, n in zip(codes, names, strict=True)):
            entry.refuse(key, "categories of its column")
        return CategorySet(column, (*codes, -1) if missing != negated else tuple(codes), negated)
    limit = 2.0**62 if spec.kind == "date" else sys.float_info.max  # later dates do not print
    low = entry.number("above", -limit, limit) if entry.has("above") else -math.inf
    high = entry.number("at_most", -limit, limit) if entry.has("at_most") else math.inf
    return Interval(column, low, high, missing)
