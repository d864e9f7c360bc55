"""Finding the table within a file: its separator, header row, edges and footer."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError
from speciate.tables import sources
from speciate.tables.headers import find_header, holds_values, is_value
from speciate.tables.numerals import NO_NUMBER
from speciate.tables.sources import MAX_CELLS, MAX_COLUMNS, Row
from speciate.tables.words import counted, fold, fold_name, quoted, tidy

_SAMPLE_ROWS = 120
_FOOTER_ROWS = 10
_BLOCK_CELLS = 5000  # small enough to stay in the cache
_MEANS = ("average", "mean")
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt|average|mean):?( \(.*\))?"
)


@dataclass(frozen=True, eq=False)
class Grid:
    """A header and the cells under it, as text."""

    source: str
    separator: str | None
    """None for a workbook."""
    header: tuple[str, ...]
    blocks: list[list[str]]
    """For each block of rows, each column's cells joined by NUL: no object per cell."""
    lines: NDArray[np.int64]
    notes: tuple[str, ...]

    def column(self, at: int) -> Iterator[str]:
        """One column's cells."""
        return chain.from_iterable(block[at].split("\0") for block in self.blocks)

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Each row's cells."""
        for block in self.blocks:
            yield from zip(*(cells.split("\0") for cells in block), strict=True)

    def sample(self) -> list[str]:
        """The first cells of every column."""
        return "\0".join(chain.from_iterable(self.blocks[:4])).split("\0")

    def take(self, keep: NDArray[np.bool_]) -> Grid:
        """The same grid with only the marked rows."""
        blocks, start = [], 0
        for block in self.blocks:
            marks = keep[start : start + block[0].count("\0") + 1].tolist()
            start += len(marks)
            if all(marks):
                blocks.append(block)
            elif any(marks):
                blocks.append(["\0".join(compress(cells.split("\0"), marks)) for cells in block])
        return replace(self, blocks=blocks, lines=self.lines[keep])

    def absent(self, names: Sequence[str]) -> list[str]:
        """The names that no column has."""
        present = set(map(fold_name, self.header))
        return [name for name in names if fold_name(name) not in present]


def read_grid(
    path: str | os.PathLike[str],
    header_line: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    expected: Sequence[str] = (),
) -> Grid:
    """Read a file's table. Names that are `expected` settle which row is the header."""
    source, content, separator = Path(path).name, sources.read_bytes(path), None
    notes: list[str] = []
    wanted = set(map(fold_name, expected))
    if sources.is_workbook(content):
        rows = sources.workbook_rows(content, source, sheet, decimal or ".", notes)
    else:
        text = sources.DelimitedText(content, source)
        separator = text.declared_separator or _find_separator(text, wanted)
        rows = text.rows(separator)
    del content
    if header_line:
        rows = (row for row in rows if row[0] >= header_line)
    sample = _sample(rows, source)
    if not sample:
        raise InputError(
            f"{source} is empty" + (f" from line {header_line} on." if header_line else ".")
        )
    if header_line == 0:
        start, names = 0, [""] * len(sample[0][1])
    else:
        at = 0 if header_line else find_header(sample, wanted, source)
        start, names = at + 1, sample[at][1]
        if at:
            notes.append(f"Took line {sample[at][0]} as the header and skipped the text above it.")
    blocks, lines = _read_body(chain(sample[start:], rows), names, separator, source, notes)
    if not blocks:
        raise InputError(f"{source} has a header but no rows.")
    used = [
        at
        for at, name in enumerate(names)
        if tidy(name) or any(block[at].replace("\0", "").strip() for block in blocks)
    ]
    header = tuple(tidy(names[at]) or f"column {place}" for place, at in enumerate(used, 1))
    blocks = [[block[at] for at in used] for block in blocks]
    return Grid(source, separator, header, blocks, lines, tuple(notes))


def _sample(rows: Iterator[Row], source: str) -> list[Row]:
    sample = []
    for line, cells in islice(rows, _SAMPLE_ROWS):
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"Line {line} of {source} has more than {MAX_COLUMNS:,} columns.")
        sample.append((line, cells))
    return sample


def _find_separator(text: sources.DelimitedText, wanted: set[str]) -> str:
    """Keep the separators under which most rows line up; the library picks among those."""
    scores = {}
    for separator in "\t;,|":
        rows = [cells for _, cells in islice(text.rows(separator, strict=False), _SAMPLE_ROWS)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        named = max((len(wanted.intersection(map(fold_name, row))) for row in rows), default=0)
        scores[separator] = (named, max(widths.values(), default=0))
    best = max(scores.values())
    if len(wanted) == 1:  # a lone column's decimal commas separate nothing
        first = next(text.rows("\t", strict=False), (0, [""]))[1]
        if set(map(fold_name, first)) == wanted:
            return "\t"
    candidates = [separator for separator, score in scores.items() if score == best]
    if not best[1]:
        return ","
    return candidates[0] if len(candidates) == 1 else text.sniff(candidates)


def _read_body(
    rows: Iterator[Row], names: list[str], separator: str | None, source: str, notes: list[str]
) -> tuple[list[list[str]], NDArray[np.int64]]:
    width = len(names)
    named = max((at + 1 for at, name in enumerate(names) if name.strip()), default=width)
    size = max(_BLOCK_CELLS // width, 100)
    blocks: list[list[str]] = []
    lines = [np.empty(0, np.int64)]
    pending = list(islice(rows, size))
    while pending:
        following = list(islice(rows, size))
        if len(following) < size:
            pending, following = _without_footer(pending + following, names, notes), []
        kept = []
        for line, cells in pending:
            if len(cells) != width:
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise InputError(_ragged(line, cells, width, separator, source))
                cells = (cells + [""] * width)[:width]
            if cells == names and width > 1:
                notes.append(f"Skipped line {line}, which repeats the header.")
            else:
                kept.append((line, cells))
        if kept:
            numbers, body = zip(*kept, strict=True)
            blocks.append(list(map("\0".join, zip(*body, strict=True))))
            lines.append(np.array(numbers, np.int64))
        if len(blocks) * size * width > MAX_CELLS:
            raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells.")
        pending = following
    return blocks, np.concatenate(lines)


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
