"""The numbers that a formula reads from a table's columns of numbers, dates and text."""

import keyword
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.display import printable
from speciate.tables.model_files import Fields
from speciate.tables.table import CategoryColumn, Column, NumberColumn, Schema, Table, format_bound

MAX_CATEGORIES = 30
"""Only this many of a column's commonest categories get a term."""
_DAY = 86_400.0
_LATEST = 2.0**62  # later dates do not print


@dataclass(frozen=True)
class Input:
    """A column's number, its date as days from `origin`, or 1 or 0 for a test of its cell."""

    column: int
    category: int | None = None
    """The test is for this category."""
    is_missing: bool = False
    """The test is for an empty cell."""
    fill: float | None = None
    """What an empty cell counts as. Without it, the formula has no value there."""
    origin: float | None = None

    @property
    def is_test(self) -> bool:
        """Whether the value is 1 or 0."""
        return self.is_missing or self.category is not None

    def read(self, column: Column) -> FloatArray:
        """The value in each row."""
        if self.is_missing:
            return column.missing.astype(np.float64)
        if isinstance(column, CategoryColumn):
            return np.asarray(column.codes == self.category, np.float64)
        values = column.values
        if self.fill is not None:
            values = np.where(column.missing, self.fill, values)
        return values if self.origin is None else (values - self.origin) / _DAY

    def name(self, schema: Schema) -> str:
        """The name of its symbol: the column's own, or a test such as `[town = Ayr]`."""
        spec = schema[self.column]
        if self.category is not None:
            return f"[{spec.name} = {spec.categories[self.category]}]"
        return f"[{spec.name} is missing]" if self.is_missing else spec.name

    def meaning(self, schema: Schema) -> list[str]:
        """What the name does not say, as phrases that follow it."""
        phrases = []
        if self.origin is not None:
            phrases.append(f"is in days from {format_bound(self.origin, True)}")
        if self.fill is not None:
            fill = format_bound(self.fill, schema[self.column].kind == "date")
            phrases.append(f"counts as {fill} where it is missing")
        return phrases

    def to_json(self, schema: Schema) -> dict[str, Any]:
        """As JSON data."""
        spec = schema[self.column]
        category = None if self.category is None else spec.categories[self.category]
        fields = {"column": spec.name, "category": category, "is_missing": self.is_missing or None}
        fields |= {"fill": self.fill, "origin": self.origin}  # type: ignore[dict-item]
        return {key: value for key, value in fields.items() if value is not None}

    @classmethod
    def from_json(cls, entry: Fields, schema: Schema, columns: Mapping[str, int]) -> "Input":
        """The input that `to_json` described; `columns` has the schema's positions by name."""
        column = columns.get(entry.text("column"))
        if column is None:
            entry.refuse("column", "one of the model's columns")
        spec = schema[column]
        if entry.has("is_missing") and entry.flag("is_missing"):
            return cls(column, is_missing=True)
        if spec.kind == "category":
            if entry.text("category") not in spec.categories:
                entry.refuse("category", "a category of its column")
            return cls(column, spec.categories.index(entry.text("category")))
        bounds = (-_LATEST, _LATEST) if spec.kind == "date" else ()
        fill = entry.number("fill", *bounds) if entry.has("fill") else None
        return cls(column, fill=fill, origin=entry.number("origin", *bounds) if bounds else None)


def choose_inputs(table: Table) -> tuple[tuple[Input, ...], FloatArray]:
    """The inputs that vary over these rows, and their values as (inputs, rows)."""
    inputs, rows = [], []
    for at, column in enumerate(table.columns):
        offered = _tests(at, column) if isinstance(column, CategoryColumn) else _numbers(at, column)
        for one in offered:
            if (values := one.read(column)).min() < values.max():
                inputs.append(one)
                rows.append(values)
    return tuple(inputs), np.array(rows).reshape(len(rows), table.n_rows)


def _numbers(at: int, column: NumberColumn) -> list[Input]:
    known = column.values[~column.missing]
    if not len(known):
        return []
    origin = float(known.min() // _DAY * _DAY) if column.is_date else None
    if len(known) == len(column):
        return [Input(at, origin=origin)]
    median = float(np.quantile(known, 0.5, method="lower"))  # a real cell, so it prints briefly
    return [Input(at, fill=median, origin=origin), Input(at, is_missing=True)]


def _tests(at: int, column: CategoryColumn) -> list[Input]:
    counts = np.bincount(column.codes + 1, minlength=1)
    codes = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    codes = codes[counts[codes] > 1]  # a term for one row would only remember it
    if np.count_nonzero(counts) == 2:
        codes = codes[-1:]  # one test tells two values apart
    return [
        Input(at, code - 1) if code else Input(at, is_missing=True)
        for code in sorted(codes.tolist())
    ]


def symbol_names(inputs: Sequence[Input], schema: Schema) -> list[str]:
    """A different name for each input, even if a column is named like another's test."""
    names: dict[str, None] = {}
    columns = {spec.name for spec in schema}
    for one in inputs:
        name = one.name(schema)
        while name in names or (one.is_test and name in columns):
            name += "'"
        names[name] = None
    return list(names)


def shown(name: str, reserved: Collection[str] = ()) -> str:
    """A name as it stands in a formula's text: in backticks unless it is a plain, free word."""
    if name.isidentifier() and not keyword.iskeyword(name) and name not in reserved:
        return name
    return f"`{printable(name.replace('`', '``'))}`"
