"""The one reader behind every command: a CSV, TSV or xlsx file in, a `Table` out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError
from speciate.tables.columns import Cells, ColumnReader
from speciate.tables.identifiers import cases_named, is_identifier
from speciate.tables.layout import Grid, read_grid
from speciate.tables.numerals import with_decimal_point
from speciate.tables.table import (
    CategoryColumn,
    Column,
    ColumnSpec,
    Kind,
    NumberColumn,
    Schema,
    Table,
)
from speciate.tables.words import counted, find_name, listed


@dataclass(frozen=True)
class Overrides:
    """What the user says of a file. Messages name each one by its option on the commands."""

    kinds: Mapping[str, Kind | Literal["ignore"]] = field(default_factory=dict)
    """By column name: `--number`, `--category`, `--date` and `--ignore`."""
    decimal: str | None = None
    """`--decimal`: "." or ","."""
    day_first: bool | None = None
    """`--day-first` or `--month-first`."""
    header_line: int | None = None
    """`--header-line`: counted from 1, or 0 for a file with no header."""
    sheet: str | None = None
    """`--sheet`: a workbook's sheet, by name."""
    keep_case: bool = False
    """`--keep-case`: `Aa` and `AA` are different categories."""


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """A file read for learning."""

    source: str
    features: Table
    target: Column
    group: Column | None
    """The column whose rows belong together in a test: the user's, or else `repeated_key`."""
    time: NumberColumn | None
    repeated_key: Column | None
    """An identifier that was left out, and that gives several rows to one case."""
    lines: NDArray[np.int64]
    """The line of the file that each row came from."""
    notes: tuple[str, ...]
    """Sentences on all that was skipped, merged or left out. Show them to the user."""
    readings: Mapping[str, str]
    """How each column was read, by name: "numbers, 3 missing", "4 categories", "left out"."""


@dataclass(frozen=True, eq=False)
class ModelInput:
    """A file read for a saved model: `features` follows the schema, one row per row of the file."""

    features: Table
    notes: tuple[str, ...]
    grid: Grid
    """The file's cells, ready to be written with commas between them."""

    @property
    def header(self) -> tuple[str, ...]:
        """The names of all the file's columns."""
        return self.grid.header

    def rows(self) -> Iterator[tuple[str, ...]]:
        """The cells of each row, in the order of `header`."""
        return self.grid.rows()


def read_training(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    target_kind: Kind | None = None,
    group: str | None = None,
    time: str | None = None,
    overrides: Overrides | None = None,
) -> TrainingTable:
    """Read a table to learn from. Rows with no target are dropped.

    `target` defaults to the last column that has no other use. It is typed like any column unless
    `target_kind` is given. The columns `group` and `time` are read but are not features.
    """
    overrides = overrides or Overrides()
    grid = read_grid(path, overrides.header_line, overrides.sheet, overrides.decimal)
    header = grid.header
    kinds = {find_name(name, header, grid.source): kind for name, kind in overrides.kinds.items()}
    group_at, time_at = (
        None if name is None else find_name(name, header, grid.source) for name in (group, time)
    )
    if group_at == time_at is not None:
        raise InputError("--group and --time must name different columns.")
    aside = {group_at, time_at}
    used = [at for at in range(len(header)) if kinds.get(at) != "ignore" and at not in aside]
    if len(used) < 2:
        raise InputError(
            f"{grid.source} needs a target and at least one other column, separated by commas, "
            f"semicolons or tabs, but has {listed([header[at] for at in used]) or 'none'}."
        )
    for name, uses in Counter(header).items():
        if uses > 1:
            find_name(name, header, grid.source)  # refuses it
    target_at = used[-1] if target is None else find_name(target, header, grid.source)
    if target_at not in used:
        raise InputError(f"The target {header[target_at]!r} cannot also be set aside or ignored.")
    if target_kind is not None:
        kinds[target_at] = target_kind

    def read(reader: ColumnReader, at: int, kind: Kind | None = None) -> Column:
        chosen = kinds.get(at, kind)
        cells = Cells.of(header[at], grid.column(at))
        return reader.read(cells, kind if chosen == "ignore" else chosen)

    reader = _reader(grid, overrides)
    target_column = read(reader, target_at)
    missing = target_column.missing
    if missing.all():
        raise InputError(
            f"The target column {header[target_at]!r} has no values; choose another with --target."
        )
    notes = [*grid.notes, *reader.notes]
    if missing.any():
        notes.append(
            f"Dropped {counted(int(missing.sum()), 'row')} with no {header[target_at]!r}, "
            f"the first on line {grid.lines[missing][0]}."
        )
        grid, target_column = grid.take(~missing), target_column.take(~missing)

    reader = _reader(grid, overrides)
    readings = dict.fromkeys(header, "left out")
    readings[header[target_at]] = f"target, {_describe(target_column)}"
    groups, times = None, None
    if group_at is not None:
        groups = read(reader, group_at, "category")
        readings[groups.name] = f"groups for the test, {_describe(groups)}"
    if time_at is not None:
        if not isinstance(column := read(reader, time_at), NumberColumn):
            raise InputError(
                f"--time needs dates or numbers, but {column.name!r} holds categories."
            )
        times, readings[column.name] = column, f"time for the test, {_describe(column)}"
    candidates = [at for at in used if at != target_at]
    features, keys, alone = [], [], len(candidates) == 1
    for at in candidates:
        name, found = header[at], at not in kinds
        feature = (
            reader.read_unless_key(Cells.of(name, grid.column(at))) if found else read(reader, at)
        )
        cases = cases_named(feature) if feature and found and not alone else 0
        if feature and found and feature.missing.all():
            notes.append(f"Left out {name!r}, which has no values.")
        elif feature and cases:
            notes.append(
                f"Left out {name!r}, an identifier that repeats; --{feature.spec.kind} keeps it."
            )
            keys.append((cases, at, feature))
        elif not feature or (found and is_identifier(feature, alone)):
            option = feature.spec.kind if feature else "category"
            notes.append(f"Left out {name!r}, which identifies rows; --{option} keeps it.")
        else:
            features.append(feature)
            readings[name] = _describe(feature)
    if not features:
        raise InputError(
            f"{grid.source} has no column to learn from, since all but the target are empty, "
            "set aside or identifiers; --number or --category keeps an identifier."
        )
    notes += reader.notes
    # The coarsest key holds the others together too, as a customer does their orders.
    key = min(keys)[2] if keys and groups is None and times is None else None
    return TrainingTable(
        grid.source,
        Table(tuple(features)),
        target_column,
        key if groups is None else groups,
        times,
        key,
        grid.lines,
        tuple(notes),
        readings,
    )


def read_for_model(
    path: str | os.PathLike[str],
    schema: Schema,
    *,
    used: Collection[str] | None = None,
    overrides: Overrides | None = None,
) -> ModelInput:
    """Read a table as the training data was read. Columns are found by name; extras are ignored.

    Columns that are not among the `used` names need not be there, and are given as missing.
    """
    overrides = overrides or Overrides()
    known = [spec.name for spec in schema]
    names = [name for name in known if used is None or name in used]
    grid = read_grid(path, overrides.header_line, overrides.sheet, overrides.decimal, known, names)
    if absent := grid.absent(names):
        raise InputError(
            f"{grid.source} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listed(absent)}."
        )
    positions = [find_name(name, grid.header, grid.source) for name in names]
    if len(set(positions)) < len(positions):
        shared = [n for n, at in zip(names, positions, strict=True) if positions.count(at) > 1]
        raise InputError(f"{grid.source} needs a column for each of {listed(shared)}.")
    reader = _reader(grid, overrides)
    found = dict(zip(names, positions, strict=True))
    columns = [
        reader.read_as(spec, Cells.of(spec.name, grid.column(found[spec.name])))
        if spec.name in found
        else _all_missing(spec, len(grid.lines))
        for spec in schema
    ]
    if grid.separator != ",":
        read = {found[column.name]: column for column in columns if column.name in found}
        grid = _with_decimal_points(grid, read, overrides)
    return ModelInput(Table(tuple(columns)), (*grid.notes, *reader.notes), grid)


def _with_decimal_points(grid: Grid, read: Mapping[int, Column], overrides: Overrides) -> Grid:
    """The grid with `1234.5` for `1.234,5`, in the columns of numbers with a decimal comma."""
    reader, blocks, names = _reader(grid, overrides), [list(block) for block in grid.blocks], []
    for at, name in enumerate(grid.header):
        column = read.get(at) or reader.read_if_numbers(Cells.of(name, grid.column(at)))
        if isinstance(column, NumberColumn) and column.decimal == ",":
            names.append(name)
            for block in blocks:
                block[at] = with_decimal_point(block[at])
    notes = [f"Wrote the numbers of {listed(names)} with a decimal point."] if names else []
    return replace(grid, blocks=blocks, notes=(*grid.notes, *notes))


def _all_missing(spec: ColumnSpec, rows: int) -> Column:
    if spec.kind == "category":
        return CategoryColumn(spec.name, np.full(rows, -1, np.int32), spec.categories)
    return NumberColumn(spec.name, np.full(rows, np.nan), spec.kind == "date")


def _reader(grid: Grid, overrides: Overrides) -> ColumnReader:
    if overrides.decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {overrides.decimal!r}.")
    return ColumnReader(grid, overrides.decimal, overrides.day_first, overrides.keep_case)


def _describe(column: Column) -> str:
    if isinstance(column, CategoryColumn):
        text = counted(len(column.categories), "category", "categories")
    elif column.is_date:
        text = {None: "dates", True: "dates, day first", False: "dates, month first"}[
            column.day_first
        ]
    else:
        text = "numbers, decimal comma" if column.decimal == "," else "numbers"
    missing = int(column.missing.sum())
    return f"{text}, {missing:,} missing" if missing else text
