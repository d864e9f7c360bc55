"""`speciate predict`, for every kind of model."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import remark, results
from speciate.display import printable
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.tables.reading import Overrides

_MEANT_FOR = {
    "--probabilities": "rules and networks that classify",
    "--rule": "rules",
    "--abstain": "networks that classify",
}


@options.reads_table(options.file_options)
def predict(
    overrides: "Overrides",
    model: options.ModelPath,
    table: options.TablePath = None,
    example: options.Example = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    rule: Annotated[bool, Option("--rule", help="Add the number of the deciding rule.")] = False,
    abstain: Annotated[
        bool, Option("--abstain", help="Add the class only where its output is above 0.9.")
    ] = False,
) -> None:
    """Write a table as CSV, with a saved model's prediction last."""
    from speciate.cli.models import load
    from speciate.tables.reading import read_for_model
    from speciate.tables.words import fold_name
    from speciate.tables.writing import write_csv

    saved = load(model)
    asked = {"--probabilities": probabilities, "--rule": rule, "--abstain": abstain}
    for option, wanted in asked.items():
        if wanted and option not in saved.extras:
            raise InputError(
                f"{option} is for {_MEANT_FOR[option]}; {model.name} holds another kind of model."
            )
    outputs = [saved.extras[option] for option, wanted in asked.items() if wanted]
    with options.table_file(table, example, saved.example) as path:
        data = read_for_model(path, saved.schema, used=saved.used, overrides=overrides)
    remark(*data.notes, *(["The example table is generated."] if example else []))
    header, added, taken = list(data.header), [], set(map(fold_name, data.header))
    for compute in (*outputs, saved.prediction):
        for name, cells in compute(data.features).items():
            while fold_name(name) in taken or name in header:
                name += "_new"
            header.append(name)
            added.append(cells)
    answers = zip(*added, strict=True)
    rows = (own + new for own, new in zip(data.rows(), answers, strict=True))
    with results() as output:
        if output.isatty():
            header = list(map(printable, header))
            rows = (tuple(map(printable, row)) for row in rows)
        write_csv(output.buffer, header, rows)
