"""Comma-separated output that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import BinaryIO

_FORMULA_STARTS = frozenset("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-][$€£]?[.,]?\d[\d.,' \xa0\u202f]*([eE][+-]?\d+)?[%$€£]?")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it. Numbers and signs stay."""
    bare = cell.strip()
    if bare[:1] in _FORMULA_STARTS and not _HARMLESS.fullmatch(bare):
        return "'" + cell
    return cell


def write_csv(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write UTF-8 to a binary file, such as `sys.stdout.buffer`, a block of rows at a time."""
    remaining = chain([header], rows)
    while block := list(islice(remaining, 2000)):
        text = io.StringIO()
        plain = csv.writer(text, lineterminator="\n")
        quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in block:
            joined = "".join(row)
            # A spreadsheet set to other separators would start a new cell at these.
            splits = ";" in joined or "\t" in joined or "\r" in joined
            (quoting if splits else plain).writerow(map(as_text, row))
        file.write(text.getvalue().encode(errors="replace"))
