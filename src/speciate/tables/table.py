"""A table as every learner sees it: columns of numbers and columns of categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "date", "category"]
Rows: TypeAlias = NDArray[np.integer] | NDArray[np.bool_] | slice


@dataclass(frozen=True)
class ColumnSpec:
    """What a model remembers of a column, so that new data is read as the training data was.

    `decimal` and `day_first` record how the training file spelled numbers and dates. They decide
    only where a new file leaves that open.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None


Schema: TypeAlias = tuple[ColumnSpec, ...]


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """Finite numbers, with NaN for a missing cell. Dates are seconds since 1970, in UTC.

    `values` is contiguous and may share memory with the user's data: never write to it.
    """

    name: str
    values: NDArray[np.float64]
    is_date: bool = False
    decimal: str | None = None
    day_first: bool | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which cells are missing."""
        return np.isnan(self.values)

    @property
    def spec(self) -> ColumnSpec:
        """This column's entry in a schema."""
        kind: Kind = "date" if self.is_date else "number"
        return ColumnSpec(self.name, kind, decimal=self.decimal, day_first=self.day_first)

    def take(self, rows: Rows) -> Self:
        """The same column with only the given rows."""
        return replace(self, values=np.ascontiguousarray(self.values[rows]))


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    """Positions in the sorted `categories`, with -1 for a missing cell.

    Read with a schema, the column has exactly the schema's categories, and a value that is not
    among them counts as missing.
    """

    name: str
    codes: NDArray[np.int32]
    categories: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which cells are missing."""
        return self.codes < 0

    @property
    def spec(self) -> ColumnSpec:
        """This column's entry in a schema."""
        return ColumnSpec(self.name, "category", self.categories)

    def take(self, rows: Rows) -> Self:
        """The same column, and the same categories, with only the given rows."""
        return replace(self, codes=np.ascontiguousarray(self.codes[rows]))


Column: TypeAlias = NumberColumn | CategoryColumn


@dataclass(frozen=True, eq=False)
class Table:
    """One or more columns of equal length."""

    columns: tuple[Column, ...]

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0])

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns."""
        return tuple(column.name for column in self.columns)

    @property
    def schema(self) -> Schema:
        """What a model must store to read new data in the same way."""
        return tuple(column.spec for column in self.columns)

    def take(self, rows: Rows) -> Table:
        """The same columns with only the given rows."""
        return Table(tuple(column.take(rows) for column in self.columns))


def format_bound(value: float, is_date: bool = False) -> str:
    """The shortest text that reads back as the value: `3`, `0.25`, `2026-03-04 12:30:00`."""
    if not is_date:
        return repr(float(value) + 0.0).removesuffix(".0")
    seconds, microseconds = divmod(round(value * 1_000_000), 1_000_000)
    text = str(np.datetime64(seconds, "s")).replace("T", " ")
    if microseconds:
        return f"{text}.{microseconds:06d}".rstrip("0")
    return text.removesuffix(" 00:00:00")
