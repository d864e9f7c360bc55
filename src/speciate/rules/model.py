"""The fitted model that both rule learners produce."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.display import html_table
from speciate.rules.conditions import Condition, quote
from speciate.rules.drawing import plot_rules
from speciate.rules.matching import Matcher
from speciate.rules.saving import read_condition, write_condition
from speciate.tables.model_files import Fields, schema_to_json
from speciate.tables.table import Schema, Table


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

    def listed_categories(self) -> dict[int, list[int]]:
        """For each column that the rules test, the codes that they must tell from the rest."""
        listed: dict[int, set[int]] = {column: set() for column in self.matcher.columns}
        for rule in self.rules:
            for condition in rule.conditions:
                listed[condition.column].update(getattr(condition, "listed", ()))
        return {
            column: sorted(range(len(self.schema[column].categories)) if -1 in codes else codes)
            for column, codes in listed.items()
        }

    @functools.cached_property
    def matcher(self) -> Matcher:
        """The conditions, arranged for prediction."""
        return Matcher([rule.conditions for rule in self.rules], self.schema)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def deciding_rules(self, table: Table) -> IntArray:
        """For each row, the position of the first rule that matches it."""
        return self.matcher.decide([table.columns[c] for c in self.matcher.columns], table.n_rows)

    @functools.cached_property
    def verdicts(self) -> IntArray:
        """For each rule, the position of its class in `classes`."""
        return np.array([rule.label for rule in self.rules], np.int64)

    def predict(self, table: Table) -> IntArray:
        """For each row, the position of its class in `classes`."""
        return self.verdicts[self.deciding_rules(table)]

    def probabilities(self, table: Table) -> FloatArray:
        """For each row, the `shares` of its rule."""
        return self.shares[self.deciding_rules(table)]

    @functools.cached_property
    def shares(self) -> FloatArray:
        """For each rule, the class shares among the training rows that it decided.

        One imagined row, spread over the classes, keeps shares off 0 and 1. The predicted class
        wins a tie; under unequal costs it may rightly not be the likeliest.
        """
        shares = np.array([rule.weights for rule in self.rules], np.float64)
        shares += 1 / len(self.classes)
        for row, rule in zip(shares, self.rules, strict=True):
            if row.argmax() != rule.label and row[rule.label] >= row.max() * (1 - 1e-9):
                row[rule.label] = row.max() * (1 + 1e-6)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def to_text(self) -> str:
        """The numbered rules, as `print` shows them."""
        return str(self)

    def to_sql(self, labels: Sequence[Any] | None = None) -> str:
        """An SQLite CASE expression for a row's class, or for its entry in `labels`."""
        from speciate.rules.export.sql import to_sql

        return to_sql(self, self._plain(labels))

    def to_python(self, labels: Sequence[Any] | None = None) -> str:
        """Source that defines `predict(row)`, which gives a class, or its entry in `labels`."""
        from speciate.rules.export.python import to_python

        return to_python(self, self._plain(labels))

    def _plain(self, labels: Sequence[Any] | None) -> list[bool | int | float | str]:
        """Labels that have literals. Any other is written as its class's name."""
        pairs = zip(self.classes if labels is None else labels, self.classes, strict=True)
        return [label if type(label) in (bool, int, float, str) else name for label, name in pairs]

    def tests(self, rule: Rule) -> str:
        """One rule's conditions in words."""
        return " AND ".join(c.describe(self.schema) for c in rule.conditions) or "anything"

    def plot(self, axes: Any = None) -> Any:
        """Draw each rule with the training rows that it decides. Returns Matplotlib's axes."""
        return plot_rules(self, axes)

    def _repr_html_(self) -> str:
        rows = (
            (n, self.tests(r), quote(self.classes[r.label]), f"{sum(r.counts):,}", _share_right(r))
            for n, r in enumerate(self.rules, 1)
        )
        titles = "rule", "if", f"then {quote(self.target)} is", "training rows", "right"
        return html_table("The first rule that matches a row decides it", titles, rows, 2)

    def __str__(self) -> str:
        lines: list[str] = []
        width = len(str(len(self.rules)))
        for number, rule in enumerate(self.rules, 1):
            verdict = f"{quote(self.target)} = {quote(self.classes[rule.label])}"
            if rows := sum(rule.counts):
                right = f"{_share_right(rule)} right"
                verdict += f"   ({rows:,} {'row' if rows == 1 else 'rows'}, {right})"
            if number == len(self.rules):
                lines.append(f"{number:>{width}}. {'OTHERWISE' if lines else 'ALWAYS'} {verdict}")
            else:
                lines.append(f"{number:>{width}}. IF {self.tests(rule)}")
                lines.append(f"{'':>{width}}  THEN {verdict}")
        return "\n".join(lines)

    def to_payload(self) -> dict[str, Any]:
        """The whole model as JSON values."""
        rules = [
            {
                "if": [write_condition(condition, self.schema) for condition in rule.conditions],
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
            conditions = tuple(read_condition(c, columns, schema) for c in rule.records("if"))
            label = rule.integer("then", 0, len(classes) - 1)
            counts = tuple(rule.integers("counts", length=len(classes)))
            weights = tuple(rule.numbers("weights", len(classes)))
            if not all(0 <= weight < 2**62 for weight in weights):
                rule.refuse("weights", "amounts of rows")
            rules.append(Rule(conditions, label, counts, weights))
        if not rules or rules[-1].conditions:
            fields.refuse("rules", "a list that ends with a rule without conditions")
        return cls(schema, classes, tuple(rules), fields.text("target"))


def _share_right(rule: Rule) -> str:
    """Rounded down, so that 100% means all."""
    rows = sum(rule.counts)
    return f"{1000 * rule.counts[rule.label] // rows / 10:g}%" if rows else ""
