"""All that commands print. It is plain text, so nothing in a user's cell is markup or a control."""

import contextlib
import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TextIO

from speciate.display import printable
from speciate.errors import InputError

_FILE_WIDTH = 80


def width() -> int:
    """The length of a line: the terminal's, and a fixed one in a file."""
    on_terminal = sys.stdout is not None and sys.stdout.isatty()
    return max(shutil.get_terminal_size().columns, 40) if on_terminal else _FILE_WIDTH


def wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    """Lines that fit, each behind an indent."""
    return textwrap.wrap(
        printable(text),
        width(),
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def columns_taken(text: str) -> int:
    """How wide a terminal draws the text."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


def aligned(rows: list[list[str]], left: int = 1) -> list[str]:
    """An indented table, with its first `left` columns flush left and the others flush right."""
    widths = [max(map(columns_taken, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - columns_taken(cell))
        return cell + gap if at < left else gap + cell

    return ["".join(f"  {padded(at, cell)}" for at, cell in enumerate(row)) for row in rows]


@contextlib.contextmanager
def results() -> Iterator[TextIO]:
    """Standard output, flushed afterwards. A closed pipe or a full disk becomes one sentence."""
    if sys.stdout is None:
        raise InputError("Cannot write the results: standard output is closed.")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        raise InputError(f"Cannot write the results: {error.strerror}.") from None


def say(*lines: str) -> None:
    """Print results."""
    with results() as output:
        output.write(_encodable(lines, output))


def remark(*lines: str) -> None:
    """Print progress, timings and notes on standard error, if it can still be written."""
    if sys.stderr is not None:
        try:
            print(_encodable(lines, sys.stderr), end="", file=sys.stderr, flush=True)
        except OSError:
            _discard(sys.stderr)


def complain(message: str) -> None:
    """Print an error, on one line."""
    remark(f"speciate: {message}")


@contextlib.contextmanager
def activity(text: str) -> Iterator[None]:
    """On a terminal, show what is under way until it is done."""
    shown = sys.stderr is not None and sys.stderr.isatty()
    if shown:
        # The cursor goes back, so that any other message overwrites this one.
        print(text, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if shown:
            print("\r" + " " * len(text), end="\r", file=sys.stderr, flush=True)


def _encodable(lines: Iterable[str], stream: TextIO) -> str:
    text = "".join(printable(line) + "\n" for line in lines)
    return text.encode(stream.encoding, "backslashreplace").decode(stream.encoding)


def _discard(stream: TextIO) -> None:
    """Python flushes the stream again on exit, which would print a second error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
