"""The entry point: the list of commands, and one plain sentence for every failure."""

import os
import signal
import sys
from typing import Annotated, Any, NoReturn

import typer

from speciate import __version__
from speciate.cli.circuit import circuit
from speciate.cli.experiment import experiment
from speciate.cli.export import export
from speciate.cli.formula import formula
from speciate.cli.network import network
from speciate.cli.optimize import optimize
from speciate.cli.predict import predict
from speciate.cli.rules import rules
from speciate.cli.searching import INTERRUPTED
from speciate.cli.terminal import complain, say
from speciate.errors import InputError

_STOPPED = "Stopped by Ctrl-C."

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (optimize, rules, formula, network, circuit, predict, export, experiment):
    app.command()(_command)


class _Stopped(BaseException):
    """Ctrl-C. A search would catch a KeyboardInterrupt and pass off its best so far as done."""


def _stop(*_: object) -> NoReturn:
    raise _Stopped


def _stop_anyway(unraisable: Any) -> None:
    """Python drops what is raised in a finaliser or a compiler's callback, Ctrl-C included."""
    if isinstance(unraisable.exc_value, _Stopped):
        complain(_STOPPED)
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(unraisable)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Evolutionary search and learning. To see it work: speciate rules --example"""
    if version:
        say(f"speciate {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise InputError("Name a command, as in 'speciate rules --example'; --help lists them.")


def run(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    command = typer.main.get_command(app)
    try:
        return int(command.main(arguments, "speciate", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, status = error.format_message(), error.exit_code
        message += "" if message.endswith((".", "?")) else "."
    except InputError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"Cannot use {error.filename or 'a file'}: {error.strerror}.", 1
    except MemoryError:
        message, status = "There is not enough memory for this job.", 1
    except _Stopped:
        message, status = _STOPPED, INTERRUPTED
    complain(message)
    return status


def main() -> NoReturn:
    """The `speciate` command."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
        sys.unraisablehook = _stop_anyway
    status = run()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # too late to stop anything but the tidying up
    sys.exit(status)
