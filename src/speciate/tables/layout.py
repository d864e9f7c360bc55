"""Finding the table within a file: its separator, header row, edges and footer."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError
from speciate.tables import sources
from speciate.tables.body import Body
from speciate.tables.headers import find_header
from speciate.tables.sources import MAX_COLUMNS, Row
from speciate.tables.words import counted, fold_name, tidy

_SAMPLE_ROWS = 120
_SAMPLE_CELLS = 20_000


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

    def column(self, at: int) -> str:
        """One column's cells, with a NUL before and after each."""
        return "\0".join(["", *(block[at] for block in self.blocks), ""])

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Each row's cells."""
        for block in self.blocks:
            yield from zip(*(cells.split("\0") for cells in block), strict=True)

    def sample(self) -> list[str]:
        """The first cells of every column."""
        count = max(_SAMPLE_CELLS // len(self.header), 400)
        return list(chain.from_iterable(islice(self.rows(), count)))

    def with_empty_rows(self, empty: list[int]) -> Grid:
        """The same grid, with a row of empty cells at each of these lines."""
        lines = np.union1d(self.lines, empty)
        filled, blocks, start, taken = np.searchsorted(lines, self.lines), [], 0, 0
        for block in self.blocks:
            places = filled[taken : taken + block[0].count("\0") + 1] - start
            size = int(places[-1]) + 1
            if size > len(places):
                cells = np.full((len(block), size), "", object)
                cells[:, places] = np.array([column.split("\0") for column in block], object)
                block = list(map("\0".join, cells))
            blocks.append(block)
            start, taken = start + size, taken + len(places)
        if start < len(lines):
            blocks.append(["\0" * (len(lines) - start - 1)] * len(self.header))
        note = (
            f"Predicted {counted(len(empty), 'empty row')} as if every cell were missing, the "
            f"first on line {empty[0]}."
        )
        return replace(self, blocks=blocks, lines=lines.astype(np.int64), notes=(*self.notes, note))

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
    needed: Sequence[str] = (),
) -> Grid:
    """Read a file's table.

    The names that a model `expected`, of which some are `needed`, settle which row is the header.
    With them, rows of empty cells are kept, so that predictions line up with the file.
    """
    source, content, separator = Path(path).name, sources.read_bytes(path), None
    notes: list[str] = []
    wanted = set(map(fold_name, expected))
    text_rows = None
    if sources.is_workbook(content):
        rows = sources.workbook_rows(content, source, sheet, decimal or ".", notes)
    else:
        text = sources.DelimitedText(content, source)
        separator = text.declared_separator or _find_separator(text, wanted)
        rows = text_rows = text.rows(separator)
        del text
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
        at = 0 if header_line else find_header(sample, wanted, set(map(fold_name, needed)), source)
        start, names = at + 1, sample[at][1]
        if at:
            notes.append(f"Took line {sample[at][0]} as the header and skipped the text above it.")
    body = Body(names, separator, source, notes)
    body.read(sample[start:], rows, text_rows)
    blocks, lines = body.blocks, np.concatenate(body.lines)
    empty = body.empty_lines(sample[start - 1][0] if start else 0, text_rows) if expected else []
    if not blocks and not empty:
        raise InputError(f"{source} has a header but no rows.")
    used = [
        at
        for at, name in enumerate(names)
        if tidy(name) or any(block[at].replace("\0", "").strip() for block in blocks)
    ]
    header = tuple(tidy(names[at]) or f"column {place}" for place, at in enumerate(used, 1))
    blocks = [[block[at] for at in used] for block in blocks]
    grid = Grid(source, separator, header, blocks, lines, tuple(notes))
    return grid.with_empty_rows(empty) if empty else grid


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
    first = next(text.rows("\t", strict=False), (0, [""]))[1]
    if len(first) == 1 and fold_name(first[0]) in wanted and best[0] <= 1:
        return "\t"  # a lone column's decimal commas separate nothing
    candidates = [separator for separator, score in scores.items() if score == best]
    if not best[1]:
        return ","
    return candidates[0] if len(candidates) == 1 else text.sniff(candidates)
