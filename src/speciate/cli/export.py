"""`speciate export`."""

from typing import Annotated, Literal

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import results, say
from speciate.errors import InputError


def export(
    model: options.ModelPath,
    form: Annotated[
        Literal["text", "sql", "python", "latex"],
        Option("--as", case_sensitive=False, help="The language to write."),
    ] = "text",
) -> None:
    """Write a saved model as text, SQL, Python or LaTeX."""
    from speciate.cli.models import load

    exports = load(model).exports
    if form not in exports:
        raise InputError(f"This kind of model is written --as {' or '.join(exports)}, not {form}.")
    text = exports[form]().rstrip("\n")
    with results() as output:
        if output.isatty():
            say(*text.split("\n"))
        else:  # exactly, since escaping a name or a value would change what the code computes
            output.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
