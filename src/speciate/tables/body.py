"""The rows under a header: checked, rid of totals and remarks, and stored by column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from speciate.errors import InputError
from speciate.tables.headers import holds_values, is_value
from speciate.tables.numerals import NO_NUMBER
from speciate.tables.sources import MAX_CELLS, Row, TextRows
from speciate.tables.words import counted, fold, quoted, tidy

_FOOTER_ROWS = 10
_CONTEXT_ROWS = 200  # the last rows, by which a footer is judged
_BLOCK_CELLS = 5000  # small enough to stay in the cache
_MEANS = ("average", "mean")
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt|average|mean):?( \(.*\))?"
)


class Body:
    """Collects blocks of rows, each as its columns' cells joined by NUL, and the rows' lines."""

    def __init__(self, names: list[str], separator: str | None, source: str, notes: list[str]):
        self.blocks: list[list[str]] = []
        self.lines = [np.empty(0, np.int64)]
        self._names, self._separator, self._source, self._notes = names, separator, source, notes
        self._cells = 0
        self._skipped: list[int] = []
        self._has_footer = False

    def read(self, pending: list[Row], rows: Iterator[Row], text: TextRows | None) -> None:
        """Take the `pending` rows and then the rest, which come from `text` unless in a sheet."""
        size = max(_BLOCK_CELLS // len(self._names), _CONTEXT_ROWS)
        while len(following := list(islice(rows, size))) == size:
            self._add_rows(pending)
            pending = following
            while text is not None and (block := text.block(self._names)):
                self._add_rows(pending)
                self._add(block[0], np.arange(block[1].start, block[1].stop))
                pending = []
        pending += following
        last = pending[-_CONTEXT_ROWS:]
        kept = _without_footer(last, self._names, self._notes)
        self._has_footer = len(kept) < len(last)
        self._add_rows(pending[:-_CONTEXT_ROWS] + kept)

    def empty_lines(self, header: int, text: TextRows | None) -> list[int]:
        """The lines under the `header` line that stand for a row whose cells are all empty."""
        lines = np.concatenate(self.lines)
        last = int(lines[-1]) if len(lines) else header
        if text is None:
            between = np.setdiff1d(np.arange((header or lines[0]) + 1, last), lines)
            return list(np.setdiff1d(between, self._skipped).tolist())
        alone = len(self._names) == 1  # then a blank line is how a missing cell is saved
        return [
            line
            for line, cells in text.empty
            if line > header
            and (cells >= len(self._names) or (alone and line < last))
            and (line < last or not self._has_footer)
        ]

    def _add_rows(self, rows: list[Row]) -> None:
        names, width = self._names, len(self._names)
        named = max((at + 1 for at, name in enumerate(names) if name.strip()), default=width)
        kept = []
        for line, cells in rows:
            if len(cells) != width:
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise InputError(_ragged(line, cells, width, self._separator, self._source))
                cells = (cells + [""] * width)[:width]
            if cells == names and width > 1:
                self._notes.append(f"Skipped line {line}, which repeats the header.")
                self._skipped.append(line)
            else:
                kept.append((line, cells))
        if kept:
            numbers, body = zip(*kept, strict=True)
            self._add(list(map("\0".join, zip(*body, strict=True))), numbers)

    def _add(self, columns: list[str], lines: ArrayLike) -> None:
        self.blocks.append(columns)
        self.lines.append(np.array(lines, np.int64))
        self._cells += len(self.lines[-1]) * len(columns)
        if self._cells > MAX_CELLS:
            raise InputError(f"{self._source} has more than the limit of {MAX_CELLS:,} cells.")


def _ragged(line: int, cells: list[str], width: int, separator: str | None, source: str) -> str:
    fix = f"put quotes around any cell that holds {separator!r}"
    fix = fix if len(cells) > width else f"keep a {separator!r} for each empty cell"
    count = counted(len(cells), "cell")
    return f"Line {line} of {source} has {count} but the header has {width}; {fix}."


def _without_footer(rows: list[Row], names: list[str], notes: list[str]) -> list[Row]:
    """Drop totals and remarks from the end."""
    width = sum(bool(name.strip()) for name in names)
    start = end = len(rows)
    for at in range(end - 1, max(end - _FOOTER_ROWS, 1) - 1, -1):
        cells = rows[at][1]
        filled = [(place, fold(cell)) for place, cell in enumerate(cells) if cell.strip()]
        place, first = filled[0]
        column = [fold(other[place]) for _, other in rows[:at] if place < len(other)]
        is_word = not is_value(first) and first not in NO_NUMBER and first not in column
        # In a column of words, "average" can be a rare category, and a lone word a sparse row.
        misfit = is_word and holds_values([cell for cell in column if cell not in NO_NUMBER])
        gap = rows[at][0] - rows[at - 1][0] > 1
        sparse = len(filled) < width
        sums = first not in _MEANS and all(is_value(cell) for _, cell in filled[1:])
        total = is_word and _TOTAL.fullmatch(first) and (misfit or sums)
        remark = is_word and sparse and len(filled) == 1
        remark = remark and (gap or ": " in first or (misfit and " " in first))
        if total or remark or (is_word and sparse and gap and len(cells) < width):
            start = at
        elif not (is_word and sparse and len(filled) == 1):
            break
        elif len(cells) < width and " " in first:
            start = at
    for line, cells in rows[start:]:
        text = quoted(next(filter(None, map(tidy, cells))))
        notes.append(f"Skipped line {line}, a total or remark under the table: {text}.")
    return rows[:start]
