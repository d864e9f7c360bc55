"""The arguments that the commands on tables share."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from speciate.cli.terminal import remark
from speciate.errors import InputError, check_count, check_number

if TYPE_CHECKING:
    from speciate.tables.reading import Overrides


def _column(purpose: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=purpose, show_default=False)


TablePath = Annotated[
    Path | None, Argument(metavar="TABLE", help="A CSV, TSV or xlsx file.", show_default=False)
]
ModelPath = Annotated[Path, Argument(metavar="MODEL.json", help="A file written by --save.")]
Cost = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS=N",
        help="Missing a CLASS costs N, not 1; 'TRUE as PREDICTED=N' prices one error. May be "
        "repeated.",
    ),
]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Save a picture of the result, as png, svg or pdf.")
]
Example = Annotated[bool, Option("--example", help="Use a generated table as TABLE.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Workers = Annotated[int | None, Option(metavar="N", help="Threads; by default one for each core.")]
Islands = Annotated[
    int | None, Option(metavar="N", help="Evolve N populations that exchange members.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]


@dataclass(frozen=True)
class Job:
    """The options that every command that learns from a table has."""

    overrides: "Overrides"
    table: TablePath = None
    example: Example = False
    target: Annotated[str | None, _column("The column to predict; by default the last.")] = None
    seed: Seed = 0
    save: Annotated[
        Path | None, Option(metavar="MODEL.json", help="Save the model for 'predict'.")
    ] = None
    plot: Plot = None
    group: Annotated[
        str | None, _column("Test only on values of this column not learned from.")
    ] = None
    time: Annotated[str | None, _column("Test on the latest rows by this column.")] = None
    max_seconds: Annotated[
        float | None,
        Option(metavar="S", help="A time limit for all the learning together."),
    ] = None
    workers: Workers = None
    cluster: Cluster = None


def check_limit(name: str, value: int | None, low: int = 1, high: int = 2**62) -> None:
    """Refuse a count that was given and is out of range."""
    if value is not None:
        check_count(name, value, low, high)


def check_run(seed: int, workers: int | None, max_seconds: float | None) -> None:
    """Refuse bad values of the options that every learner has."""
    check_count("--seed", seed, 0)
    check_limit("--workers", workers, 1, 1024)
    if max_seconds is not None:
        check_number("--max-seconds", max_seconds, 0)


def file_options(
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark: '.' or ','.")
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="How to read 03/04/2026.", show_default=False),
    ] = None,
    header_line: Annotated[
        int | None, Option(metavar="N", help="The line with the column names; 0 if none.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> dict[str, Any]:
    """How a file is laid out and spelled, as fields of `Overrides`."""
    return {"decimal": decimal, "day_first": day_first, "header_line": header_line, "sheet": sheet}


def column_options(
    ignore: Annotated[list[str] | None, _column("Leave a column out; may be repeated.")] = None,
    number: Annotated[list[str] | None, _column("Read a column as numbers; likewise.")] = None,
    category: Annotated[list[str] | None, _column("Read a column as categories; likewise.")] = None,
    date: Annotated[list[str] | None, _column("Read a column as dates; likewise.")] = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Treat 'Aa' and 'AA' as different categories.")
    ] = False,
) -> dict[str, Any]:
    """What the columns hold, as fields of `Overrides`. A saved model already knows."""
    from speciate.tables.words import fold_name

    kinds: dict[str, str] = {}
    given = {"ignore": ignore, "number": number, "category": category, "date": date}
    for kind, names in given.items():
        for name in names or ():
            for other, its_kind in kinds.items():
                if fold_name(other) == fold_name(name) and its_kind != kind:
                    raise InputError(f"{name!r} cannot have both --{its_kind} and --{kind}.")
            kinds[name] = kind
    return {"kinds": kinds, "keep_case": keep_case}


def reads_table(
    *groups: Callable[..., dict[str, Any]],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups' options. It gets them as its first argument, an `Overrides`."""
    options = {group: inspect.signature(group).parameters for group in groups}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_overrides(**given: Any) -> None:
            from speciate.tables.reading import Overrides

            fields = {}
            for group, names in options.items():
                fields.update(group(**{name: given.pop(name) for name in names}))
            command(Overrides(**fields), **given)

        shared = [parameter for names in options.values() for parameter in names.values()]
        return _taking(with_overrides, [*_parameters(command)[1:], *shared])

    return decorate


def learns(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of a `Job`, which it gets as its first argument, and time it."""
    shared = _parameters(Job)

    @functools.wraps(command)
    def with_job(overrides: "Overrides", **given: Any) -> None:
        started = perf_counter()
        job = Job(overrides, **{each.name: given.pop(each.name) for each in shared[1:]})
        check_run(job.seed, job.workers, job.max_seconds)
        command(job, **given)
        remark(f"Took {perf_counter() - started:.1f} s.")

    add_reading = reads_table(column_options, file_options)
    return add_reading(_taking(with_job, [*shared, *_parameters(command)[1:]]))


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _taking(
    command: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """The command, showing Typer these parameters in place of its `**given`."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


@contextlib.contextmanager
def table_file(table: Path | None, example: bool, name: str = "loans") -> Iterator[Path]:
    """The file to read: the user's, or the named example for as long as it is needed."""
    if (table is None) != example:
        raise InputError("Give either a TABLE or --example.")
    if table is not None:
        yield table
        return
    import tempfile

    from speciate.cli.example import EXAMPLES

    with tempfile.TemporaryDirectory() as folder:
        EXAMPLES[name].write(path := Path(folder, f"{name}.csv"))
        yield path
