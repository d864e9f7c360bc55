"""Tests of one column: what they match, and how they are written."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from speciate.compiled.arrays import Array, BoolArray
from speciate.tables.table import CategoryColumn, NumberColumn, Schema, Table, format_bound

_NEEDS_QUOTES = re.compile(
    r"""^$|^\s|\s$|[,{}"]|^['(]|^not\b|^(missing|unseen)$|\s(AND|THEN|or|is|in)\s""", re.DOTALL
)


def quote(text: str) -> str:
    """The user's text as it is, or in quotes if it could be misread or could move the cursor."""
    return repr(text) if _NEEDS_QUOTES.search(text) or not text.isprintable() else text


@dataclass(frozen=True)
class Interval:
    """`low < value <= high` in the numbered column. A missing cell matches only if `missing`.

    With `low == high` no number matches.
    """

    column: int
    low: float = -math.inf
    high: float = math.inf
    missing: bool = False

    @property
    def n_values(self) -> int:
        """How many bounds the text lists, with "missing" as one more."""
        if self.low >= self.high:
            return 1
        return max(1, math.isfinite(self.low) + math.isfinite(self.high) + self.missing)

    @property
    def bounds(self) -> list[tuple[str, float]]:
        """The comparisons that a number must pass."""
        sides = (">", self.low), ("<=", self.high)
        return [(sign, bound) for sign, bound in sides if math.isfinite(bound)]

    def matches(self, table: Table) -> BoolArray:
        """Which rows pass the test."""
        column = table.columns[self.column]
        assert isinstance(column, NumberColumn)
        return self.passes(column.values, 0)

    def passes(self, cells: Array, n_categories: int) -> BoolArray:
        """Which of the column's numbers pass the test."""
        passes = cells > self.low if self.high == math.inf else cells <= self.high
        if self.low > -math.inf and self.high < math.inf:
            passes &= cells > self.low
        if self.missing:
            passes |= np.isnan(cells)
        return passes

    def describe(self, schema: Schema) -> str:
        """The test in the user's words: `30 < age <= 45`, `(age > 45 or missing)`."""
        name, is_date = quote(schema[self.column].name), schema[self.column].kind == "date"
        if self.low >= self.high:
            return f"{name} is missing" if self.missing else f"{name} in {{}}"
        bounds = [format_bound(b, is_date) for b in (self.low, self.high) if math.isfinite(b)]
        if not bounds:
            return f"{name} is anything" if self.missing else f"{name} is not missing"
        if len(bounds) == 2:
            text = f"{bounds[0]} < {name} <= {bounds[1]}"
        else:
            text = f"{name} {'>' if self.high == math.inf else '<='} {bounds[0]}"
        return f"({text} or missing)" if self.missing else text


@dataclass(frozen=True)
class CategorySet:
    """The numbered column's value is among `listed` or, if `negated`, is not among them.

    `listed` holds category codes, with -1 for a missing cell. A category that training never saw
    goes with the missing cells, so `not in {a, b}` matches both and `in {a, b}` matches neither.
    """

    column: int
    listed: tuple[int, ...]
    negated: bool = False

    @classmethod
    def matching(cls, column: int, allowed: BoolArray) -> CategorySet:
        """The shorter wording for `allowed`: a flag for each category, then one for missing."""
        negated = 2 * int(allowed.sum()) > len(allowed)
        codes = np.flatnonzero(allowed != negated).tolist()
        return cls(column, tuple(-1 if c == len(allowed) - 1 else c for c in codes), negated)

    @property
    def missing(self) -> bool:
        """Whether a missing cell matches."""
        return (-1 in self.listed) != self.negated

    @property
    def n_values(self) -> int:
        """How many values the text lists."""
        return len(self.listed)

    def matches(self, table: Table) -> BoolArray:
        """Which rows pass the test."""
        column = table.columns[self.column]
        assert isinstance(column, CategoryColumn)
        return self.passes(column.codes, len(column.categories))

    def passes(self, cells: Array, n_categories: int) -> BoolArray:
        """Which of the column's codes pass the test."""
        allowed = np.full(n_categories + 1, self.negated)
        allowed[list(self.listed)] = not self.negated
        return allowed.take(cells)

    def describe(self, schema: Schema) -> str:
        """The test in the user's words: `colour is red`, `colour in {red, missing, unseen}`."""
        spec = schema[self.column]
        words = [quote(spec.categories[code]) for code in self.listed if code >= 0]
        words += ["missing", "unseen"] if -1 in self.listed else []
        negation = "not " if self.negated else ""
        if len(words) == 1:
            return f"{quote(spec.name)} is {negation}{words[0]}"
        return f"{quote(spec.name)} {negation}in {{{', '.join(words)}}}"


Condition: TypeAlias = Interval | CategorySet
