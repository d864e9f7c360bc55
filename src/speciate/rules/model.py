"""The fitted model that both rule learners produce."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.errors import InputError
from speciate.rules.conditions import CategorySet, Condition, Interval, quote
from speciate.tables.table import Schema, Table

_BLOCK_ROWS = 1 << 16  # bounds the memory that prediction takes, and keeps it in the cache
_Kind = TypeVar("_Kind")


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
            totals.flat = np.bincount(cells, weights / weights[weights > 0].mean(), counts.size)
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
        shares = np.array([rule.weights for rule in self.rules]) + 1 / len(self.classes)
        for row, rule in zip(shares, self.rules, strict=True):
            if row.argmax() != rule.label:
                row[rule.label] = row.max() * (1 + 1e-6)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares[self.deciding_rules(table)]

    def __str__(self) -> str:
        lines, width = [], len(str(len(self.rules)))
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
        """Everything but the schema, as JSON values. Model files store the schema themselves."""
        rules = [
            {
                "if": [_write_condition(condition, self.schema) for condition in rule.conditions],
                "then": self.classes[rule.label],
                "counts": list(rule.counts),
                "weights": list(rule.weights),
            }
            for rule in self.rules
        ]
        return {"target": self.target, "classes": list(self.classes), "rules": rules}

    @classmethod
    def from_payload(cls, payload: Any, schema: Schema) -> RuleList:
        """The model that `to_payload` described. Anything else raises `InputError`."""
        try:
            classes = tuple(_list_of(str, payload["classes"]))
            labels = {name: label for label, name in enumerate(classes)}
            reader = _ConditionReader(schema)
            rules = tuple(
                Rule(
                    tuple(map(reader.read, _list_of(dict, rule["if"]))),
                    labels[rule["then"]],
                    tuple(map(int, _amounts(_list_of(int, rule["counts"]), len(classes)))),
                    tuple(map(float, _amounts(rule["weights"], len(classes)))),
                )
                for rule in _list_of(dict, payload["rules"])
            )
            if len(labels) < len(classes):
                raise ValueError("a class is listed twice")
            if not rules or rules[-1].conditions:
                raise ValueError("the default rule is missing")
            return cls(schema, classes, rules, _a(str, payload["target"]))
        except KeyError as error:
            raise InputError(f"The rules are damaged: {error} is missing or unknown.") from None
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The rules are damaged: {error}.") from None


def _write_condition(condition: Condition, schema: Schema) -> dict[str, Any]:
    spec = schema[condition.column]
    if isinstance(condition, CategorySet):
        values = [None if code < 0 else spec.categories[code] for code in condition.listed]
        return {"column": spec.name, "not_in" if condition.negated else "in": values}
    bounds = {"above": condition.low, "at_most": condition.high}
    bounds = {side: bound for side, bound in bounds.items() if math.isfinite(bound)}
    return {"column": spec.name, **bounds, "missing": condition.missing}


class _ConditionReader:
    """Turns the names in a payload back into positions in the schema."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._columns = {spec.name: column for column, spec in enumerate(schema)}
        self._codes: list[dict[str | None, int]] = [
            {None: -1} | {name: code for code, name in enumerate(spec.categories)}
            for spec in schema
        ]

    def read(self, entry: dict[str, Any]) -> Condition:
        column = self._columns[entry["column"]]
        kind, keys = self._schema[column].kind, entry.keys() - {"column"}
        if kind == "category" and keys in ({"in"}, {"not_in"}):
            listed = tuple(self._codes[column][value] for value in _a(list, entry[keys.pop()]))
            return CategorySet(column, listed, "not_in" in entry)
        if kind == "category" or not keys <= {"above", "at_most", "missing"}:
            raise ValueError(f"the test of {entry['column']!r} does not suit its kind of column")
        limit = 9e15 if kind == "date" else math.inf  # beyond it, a date cannot be printed
        low, high = (
            _number(entry[side], limit) if side in entry else unbounded
            for side, unbounded in (("above", -math.inf), ("at_most", math.inf))
        )
        return Interval(column, low, high, _a(bool, entry["missing"]))


def _a(kind: type[_Kind], value: object) -> _Kind:
    if type(value) is not kind:
        raise TypeError(f"a value of type {type(value).__name__} should be a {kind.__name__}")
    return value


def _list_of(kind: type[_Kind], values: object) -> list[_Kind]:
    return [_a(kind, value) for value in _a(list, values)]


def _number(value: Any, limit: float) -> float:
    if type(value) not in (int, float) or not abs(float(value)) < limit:
        raise ValueError("a number is out of range or is not a number")
    return float(value)


def _amounts(values: Sequence[float], classes: int) -> Sequence[float]:
    if len(_a(list, values)) != classes or any(_number(value, 1e18) < 0 for value in values):
        raise ValueError("a rule needs one count of zero or more for each class")
    return values
