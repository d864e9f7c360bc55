"""`speciate predict`, for every kind of model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument

from speciate.cli import options
from speciate.cli.terminal import printable, remark, results
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.tables.reading import Overrides
    from speciate.tables.table import Schema, Table


class Predictor(NamedTuple):
    """What the command needs of a model: its columns, its target's name, and a cell per row."""

    schema: "Schema"
    target: str
    predict: Callable[["Table"], Iterable[str]]


def _rules(payload: dict[str, Any]) -> Predictor:
    from speciate.rules.model import RuleList

    model = RuleList.from_payload(payload)
    name = model.classes.__getitem__
    return Predictor(model.schema, model.target, lambda t: map(name, model.predict(t).tolist()))


_KINDS = {"rules": _rules}


@options.reads_table(options.file_options)
def predict(
    overrides: "Overrides",
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A file written by --save.")],
    table: options.TablePath = None,
    example: options.Example = False,
) -> None:
    """Write a table as CSV, with a saved model's prediction last."""
    from speciate.tables.model_files import load_model
    from speciate.tables.reading import read_for_model
    from speciate.tables.words import fold_name, quoted
    from speciate.tables.writing import write_csv

    kind, payload = load_model(model)
    if kind not in _KINDS:
        raise InputError(f"{model.name} holds an unknown kind of model, {quoted(kind)}.")
    predictor = _KINDS[kind](payload)
    with options.table_file(table, example) as path:
        data = read_for_model(path, predictor.schema, overrides=overrides)
    remark(*data.notes, *(["The example table is generated."] if example else []))
    name, taken = f"predicted_{predictor.target}", set(map(fold_name, data.header))
    while fold_name(name) in taken:
        name += "_new"
    header = [*data.header, name]
    predictions = predictor.predict(data.features)
    rows = ((*cells, last) for cells, last in zip(data.rows(), predictions, strict=True))
    with results() as output:
        if output.isatty():
            header = list(map(printable, header))
            rows = (tuple(map(printable, row)) for row in rows)
        write_csv(output.buffer, header, rows)
