"""Comma-separated output that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import BinaryIO

_FORMULA_STARTS = frozenset("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-][$€£]?[.,]?\d[\d.,' \xa0\u202f]*([eE][+-]?\d+)?[%$€£]?")
# A formula's start that neither follows a letter or a digit, nor is the sign of a plain number.
_DOUBTFUL = re.compile(
    rf"[{re.escape(''.join(sorted(_FORMULA_STARTS)))}](?<![0-9A-Za-z].)"
    r"(?!(?<=[+-])[0-9][0-9.]*(?:[eE][+-]?[0-9]+)?[,\n])"
)


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it. Numbers and signs stay."""
    bare = cell.strip()
    if bare[:1] in _FORMULA_STARTS and not _HARMLESS.fullmatch(bare):
        return "'" + cell
    return cell


def _careful_lines(rows: list[Sequence[str]]) -> str:
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        joined = "".join(row)
        # A spreadsheet set to other separators would start a new cell at these.
        splits = ";" in joined or "\t" in joined or "\r" in joined
        (quoting if splits else plain).writerow(map(as_text, row))
    return text.getvalue()


def _lines(rows: list[Sequence[str]]) -> str:
    """The rows as text. Most need no quote and no apostrophe, and are just joined."""
    text = "\n".join(map(",".join, rows)) + "\n"
    is_plain = (
        min(map(len, rows)) > 1
        and text.count(",") + text.count("\n") == sum(map(len, rows))
        and not any(mark in text for mark in '";\t\r')
        and not _DOUBTFUL.search(text)
    )
    return text if is_plain else _careful_lines(rows)


def write_csv(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write UTF-8 to a binary file, such as `sys.stdout.buffer`, a block of rows at a time."""
    remaining = chain([header], rows)
    while block := list(islice(remaining, 200)):
        file.write(_lines(block).encode(errors="replace"))
