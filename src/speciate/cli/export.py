"""`speciate export`."""

from typing import Annotated, Literal

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import results, say


def export(
    model: options.ModelPath,
    form: Annotated[
        Literal["text", "sql", "python"],
        Option("--as", case_sensitive=False, help="The language to write."),
    ] = "text",
) -> None:
    """Write a saved model as text, a SQL expression or a Python function."""
    from speciate.cli.models import load

    text = load(model).exports[form]().rstrip("\n")
    with results() as output:
        if output.isatty():
            say(*text.split("\n"))
        else:  # exactly, since escaping a name or a value would change what the code computes
            output.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
