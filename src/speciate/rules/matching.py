"""Finding the first rule that matches each row, in NumPy alone so that nothing is compiled."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from speciate.compiled.arrays import Array, BoolArray, IntArray
from speciate.rules.conditions import CategorySet, Condition, Interval
from speciate.tables.table import CategoryColumn, Column, Schema

BLOCK_ROWS = 1 << 15  # bounds the memory that prediction takes, and keeps it in the cache
_FEW_ROWS, _FEW_CELLS = 1000, 1 << 21


class Matcher:
    """Decides rows by the conditions of each rule. It reads only the numbered `columns`."""

    def __init__(self, rules: Sequence[tuple[Condition, ...]], schema: Schema) -> None:
        tests = list(dict.fromkeys(condition for rule in rules for condition in rule))
        self._tests = sorted(tests, key=lambda test: isinstance(test, CategorySet))
        self.columns = sorted({test.column for test in tests})
        self.is_numeric = all(schema[column].kind == "number" for column in self.columns)
        places = {column: place for place, column in enumerate(self.columns)}
        self._places = np.array([places[test.column] for test in self._tests], np.intp)
        self._sizes = [len(schema[test.column].categories) for test in self._tests]
        numbers = {test: number for number, test in enumerate(self._tests)}
        self._rules = [[numbers[condition] for condition in rule] for rule in rules]
        self._longest = max(1, *map(len, rules))
        cells = len(rules) * self._longest + sum(self._sizes)
        self._few_rows = min(_FEW_ROWS, _FEW_CELLS // cells)

    def decide(self, columns: Sequence[Column], n_rows: int) -> IntArray:
        """Each row's rule, given the table's columns at `self.columns`."""
        cells = [c.codes if isinstance(c, CategoryColumn) else c.values for c in columns]
        positions = np.empty(n_rows, np.int64)
        for start in range(0, n_rows, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            positions[rows] = self.decide_block([c[rows] for c in cells], len(positions[rows]))
        return positions

    def decide_block(self, cells: Sequence[Array] | Array, n_rows: int) -> Array:
        """Each row's rule, given the numbers or category codes of each of `self.columns`."""
        if not self.columns:
            return np.zeros(n_rows, np.int64)
        if n_rows <= self._few_rows:
            return self._all_at_once(np.asarray(cells, np.float64))
        passed = [
            np.packbits(test.passes(cells[place], size))
            for test, place, size in zip(self._tests, self._places, self._sizes, strict=True)
        ]
        # Row bitsets throughout: one for each binary digit of the deciding rule's position.
        undecided = np.full(len(passed[0]), 255, np.uint8)
        digits = np.zeros((len(self._rules).bit_length(), len(undecided)), np.uint8)
        for position, rule in enumerate(self._rules):
            captured = functools.reduce(np.bitwise_and, [passed[at] for at in rule], undecided)
            undecided = undecided ^ captured
            for digit in range(position.bit_length()):
                if position >> digit & 1:
                    digits[digit] |= captured
        positions = np.zeros(n_rows, np.min_scalar_type(len(self._rules)))
        for bits in np.unpackbits(digits, axis=1, count=n_rows)[::-1]:
            positions += positions + bits
        return positions

    def _all_at_once(self, cells: Array) -> Array:
        """On few rows the cost is the number of calls, which here does not grow with the rules."""
        low, high, missing, allowed, starts, members = self._arrays
        values = cells.take(self._places, axis=0)
        passed: BoolArray = np.ones((len(values) + 1, cells.shape[1]), np.bool_)
        numbers, codes = values[: len(low)], values[len(low) :]
        passed[: len(low)] = (numbers > low) & (numbers <= high) | np.isnan(numbers) & missing
        if len(codes):
            passed[len(low) : -1] = allowed.take(codes.astype(np.intp) + starts)
        matches = np.logical_and.reduce(passed.take(members, axis=0))
        return np.asarray(matches.argmax(axis=0))

    @functools.cached_property
    def _arrays(self) -> tuple[Array, ...]:
        intervals = [test for test in self._tests if isinstance(test, Interval)]
        bounds = np.array([(t.low, t.high, t.missing) for t in intervals], float).reshape(-1, 3, 1)
        sets = list(zip(self._tests, self._sizes, strict=True))[len(intervals) :]
        flags = [test.passes(np.arange(-1, size), size) for test, size in sets]
        starts = np.cumsum([1, *map(len, flags)])[:-1, None]
        members = np.full((self._longest, len(self._rules)), -1)  # every row passes the last test
        for position, rule in enumerate(self._rules):
            members[: len(rule), position] = rule
        allowed = np.concatenate([*flags, [False]])
        return bounds[:, 0], bounds[:, 1], bounds[:, 2] > 0, allowed, starts, members
