"""What every command that learns from a table does before its search."""

import os
import tempfile
from pathlib import Path

from speciate.cli.example import NOTE
from speciate.cli.options import table_file
from speciate.cli.terminal import printable, say, wrapped
from speciate.errors import InputError
from speciate.tables.reading import Overrides, TrainingTable, read_training
from speciate.tables.table import CategoryColumn, Kind
from speciate.tables.words import counted, fold_name, quoted

_FEW_CLASSES = 20
_MOST_COLUMN_LINES = 30
_NAME_WIDTH = 36


def check_destination(save: Path | None, table: Path | None) -> None:
    """Refuse, before any time is spent, a model path that is unwritable or that holds data."""
    if save is None:
        return
    if save.is_dir():
        raise InputError(f"Cannot write {save}: it is a folder.")
    if save.exists():
        if table is not None and table.exists() and save.samefile(table):
            raise InputError(f"Saving to {save} would overwrite the table; choose another name.")
        if not save.is_file() or not os.access(save, os.W_OK):
            raise InputError(f"Cannot write {save}: it is read-only or not an ordinary file.")
        with save.open("rb") as file:
            start = file.read(200)
        if start and b'"speciate model"' not in start:
            raise InputError(f"{save} exists and is not a model; remove it or choose another name.")
    try:
        tempfile.TemporaryFile(dir=Path(os.path.realpath(save)).parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {save}: {error.strerror}.") from None


def read_table(
    table: Path | None, example: bool, target: str | None, kind: Kind, overrides: Overrides
) -> TrainingTable:
    """Read the table with a target of this `kind`, and say how each column was read."""
    with table_file(table, example) as path:
        data = read_training(path, target, target_kind=kind, overrides=overrides)
    rows = data.features.n_rows
    if rows < 2:
        raise InputError(f"{path.name} has only one row, which is too few to learn and test on.")
    if isinstance(data.target, CategoryColumn):
        _check_classes(data.target, overrides)
    notes = [NOTE, *data.notes] if example else data.notes
    say(
        f"{path.name}: {counted(rows, 'row')}",
        *_column_lines(data),
        *(line for note in notes for line in wrapped(note)),
        "",
    )
    return data


def _check_classes(target: CategoryColumn, overrides: Overrides) -> None:
    """Refuse a column of amounts or names, which is far likelier a wrong target than classes."""
    asked = {fold_name(name) for name, kind in overrides.kinds.items() if kind == "category"}
    count = len(target.categories)
    if count > _FEW_CLASSES and count**2 > 4 * len(target) and fold_name(target.name) not in asked:
        raise InputError(
            f"The target {quoted(target.name)} has {count:,} different values in {len(target):,} "
            f"rows, too many for classes; choose another with --target, or insist with --category."
        )


def _column_lines(data: TrainingTable) -> list[str]:
    readings = {printable(name): reading for name, reading in data.readings.items()}
    if len(readings) <= _MOST_COLUMN_LINES:
        width = min(max(map(len, readings)), _NAME_WIDTH)
        return [f"  {name:<{width}}  {reading}" for name, reading in readings.items()]
    alike: dict[str, list[str]] = {}
    for name, reading in readings.items():
        alike.setdefault(reading, []).append(name)
    return [
        line
        for reading, names in alike.items()
        for line in wrapped(f"{reading}: {', '.join(names)}", "  ", "    ")
    ]
