"""What every command that learns from a table does before and after its search."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from speciate.cli.example import EXAMPLES
from speciate.cli.options import Job, table_file
from speciate.cli.plots import check_plot
from speciate.cli.terminal import say, wrapped
from speciate.display import printable
from speciate.errors import InputError
from speciate.files import check_writable
from speciate.tables.model_files import save_model
from speciate.tables.numerals import is_number
from speciate.tables.reading import Overrides, TrainingTable, read_training
from speciate.tables.table import CategoryColumn, Kind
from speciate.tables.words import counted, fold_name, quoted

_FEW_CLASSES = 20
_MOST_COLUMN_LINES = 30
_NAME_WIDTH = 36


def read_table(job: Job, kind: Kind | None) -> TrainingTable:
    """Read the table, with a target of this `kind`. None takes classes or numbers."""
    _check_destination(job.save, job.table)
    check_plot(job.plot, {"--save": job.save, "TABLE": job.table})
    name = "pendulums" if kind == "number" else "loans"
    with table_file(job.table, job.example, name) as path:
        data = read_training(
            path,
            job.target,
            target_kind=kind if kind == "category" else None,
            group=job.group,
            time=job.time,
            overrides=job.overrides,
        )
    if data.features.n_rows < 2:
        raise InputError(f"{path.name} has only one row, which is too few to learn and test on.")
    if (found := data.target.spec.kind) != kind and (kind is not None or found == "date"):
        held = "dates" if found == "date" else "text"
        raise InputError(
            f"The target {quoted(data.target.name)} holds {held}, not numbers; choose another with "
            "--target, or predict classes with 'speciate rules'."
        )
    if isinstance(data.target, CategoryColumn):
        _check_classes(data.target, job.overrides)
    return replace(data, notes=(EXAMPLES[name].note, *data.notes)) if job.example else data


def describe_table(data: TrainingTable) -> None:
    """Say how each column was read."""
    say(
        f"{data.source}: {counted(data.features.n_rows, 'row')}",
        *_column_lines(data),
        *(line for note in data.notes for line in wrapped(note)),
        "",
    )


def rows_used(count: int, most: int) -> str:
    """Words for what a learner that reads at `most` so many rows had of the whole table."""
    return f"all {count:,} rows" if count <= most else f"an even sample of all {count:,} rows"


def deliver(job: Job, kind: str, payload: Callable[[], dict[str, Any]], fitted: str) -> list[str]:
    """Save the model if the job asks, and return lines that say how it was `fitted` and saved."""
    if job.save is not None:
        save_model(job.save, kind, payload())
        fitted += f", and saved in {job.save}"
    return wrapped(f"{fitted}.")


def _check_destination(save: Path | None, table: Path | None) -> None:
    """Refuse, before any time is spent, a model path that is unwritable or that holds data."""
    if save is None:
        return
    check_writable(save)
    if save.exists():
        if table is not None and table.exists() and save.samefile(table):
            raise InputError(f"Saving to {save} would overwrite the table; choose another name.")
        with save.open("rb") as file:
            start = file.read(200)
        if start and b'"speciate model"' not in start:
            raise InputError(f"{save} exists and is not a model; remove it or choose another name.")


def _check_classes(target: CategoryColumn, overrides: Overrides) -> None:
    """Refuse a column of amounts or names, which is far likelier a wrong target than classes."""
    asked = {fold_name(name) for name, kind in overrides.kinds.items() if kind == "category"}
    count, rows = len(target.categories), len(target)
    if fold_name(target.name) in asked:
        return
    sample = target.categories[:: count // 200 + 1]
    numeric = sum(map(is_number, sample)) > 0.9 * len(sample)
    many = count > _FEW_CLASSES and (numeric or count**2 > 4 * rows)
    if many or (numeric and count > _FEW_CLASSES // 2 and 2 * count > rows):
        fix = "use 'speciate formula' to predict a number, " if numeric else ""
        raise InputError(
            f"The target {quoted(target.name)} has {count:,} different values in {rows:,} rows, "
            f"too many for classes; {fix}choose another with --target, or insist with "
            f"--category {quoted(target.name)}."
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
