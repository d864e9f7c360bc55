"""From a file to numbered rows of text: delimited text, or a sheet of a workbook."""

from __future__ import annotations

import csv
import datetime
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from speciate.errors import InputError
from speciate.tables.words import find_name, fold_name, listed

MAX_BYTES = 2**30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
LARGE_BYTES = 2**23
"""From this size, Polars saves more time than importing it takes."""
_CHUNK_BYTES = 2**22
_LAST_LINES = 1000

Row: TypeAlias = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    """A file's content, or one sentence on why it cannot be had."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None
    if max(size, len(content)) > limit:
        raise InputError(f"{Path(path).name} is larger than the limit of {limit >> 20:,} MiB.")
    return content


def is_workbook(content: bytes) -> bool:
    """Whether the content starts as an xlsx or xls file does."""
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


class DelimitedText:
    """Decoded text, which can be split into rows by any separator."""

    def __init__(self, content: bytes, source: str) -> None:
        from charset_normalizer import from_bytes

        # These settings take the first encoding that fits every byte. The defaults judge how much
        # the text is like prose, and so refuse or garble tables that are full of signs such as £.
        match = from_bytes(
            content,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            steps=1,
            chunk_size=1,
            threshold=100,
            preemptive_behaviour=False,
        ).best()
        text = "\0" if match is None else str(match).removesuffix("\x1a")
        if "\0" in text:
            raise InputError(
                f"{source} is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252; "
                "save it as CSV UTF-8."
            )
        self.source = source
        self.head = text[:20_000]
        declared = re.match(r'"?sep=(.)"?[,;\t ]*[\r\n]', self.head, re.IGNORECASE)
        self.declared_separator = declared[1] if declared else None
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.content = text.encode()  # a quarter of the memory that StringIO would take

    def rows(self, separator: str, strict: bool = True) -> TextRows:
        """Every row that holds anything. Unless `strict`, only the first few, read leniently."""
        return TextRows(self, separator, strict)

    def sniff(self, candidates: list[str]) -> str:
        """The likeliest of several separators that each give a table, best first."""
        sniffer = csv.Sniffer()
        sniffer.preferred = candidates
        try:
            # Quoted text says nothing of the separator, and can take the sniffer quadratic time.
            sample = re.sub(r"\"[^\"]*\"|['\"]", "", self.head[:4000])
            return sniffer.sniff(sample, "".join(candidates)).delimiter
        except csv.Error:
            return candidates[0]


class TextRows(Iterator[Row]):
    """The rows of delimited text: one at a time or, where they are plain, many at once."""

    def __init__(self, text: DelimitedText, separator: str, strict: bool) -> None:
        self.empty: list[tuple[int, int]] = []
        """The line of each empty row so far, and how many cells it has."""
        content, mark = text.content if strict else text.content[: 2**22], separator.encode()
        if b'"' not in content:
            density = content.count(mark, 0, 2**20) / 2**20  # counting all is worth it only if near
            if (
                2 * density * len(content) > MAX_CELLS
                and content.count(mark) + content.count(b"\n") > MAX_CELLS
            ):
                raise InputError(f"{text.source} has more than the limit of {MAX_CELLS:,} cells.")
        elif b'" ' in content:  # the strict parser refuses a stray space after a closing quote
            content = re.sub(rb'" +(?=[\n%b]|\Z)' % re.escape(mark), b'"', content)
        self._source, self._separator, self._strict = text.source, separator, strict
        self._content, self._file = content, io.BytesIO(content)
        self._first = 2 if text.declared_separator else 1
        if text.declared_separator:
            next(self._file)
        self._reader = csv.reader(
            map(bytes.decode, self._file), delimiter=separator, skipinitialspace=True, strict=strict
        )
        self._bulk_from = self._bulk_until = 0
        if strict and len(content) >= LARGE_BYTES and len(mark) == 1:
            self._bulk_until = len(content.rstrip(b"\n\t " + mark))
            for _ in range(_LAST_LINES):  # where totals and remarks may be
                self._bulk_until = max(content.rfind(b"\n", 0, self._bulk_until), 0)

    def __next__(self) -> Row:
        while True:
            line = self._reader.line_num + self._first
            try:
                cells = next(self._reader)
            except csv.Error as error:
                if not self._strict:
                    raise StopIteration from None
                cause = 'a quote (") that is not closed at the end of its cell'
                if "limit" in str(error):
                    cause += f", or a cell of more than {csv.field_size_limit():,} characters"
                raise InputError(f"Line {line} of {self._source} has {cause}.") from None
            if any(map(str.strip, cells)):
                return line, cells
            self.empty.append((line, len(cells)))

    def block(self, names: list[str]) -> tuple[list[str], range] | None:
        """The next many rows as NUL-joined columns, with their lines, if they are all plain."""
        start = self._file.tell()
        if not self._bulk_from <= start < self._bulk_until:
            return None
        from speciate.tables.bulk import split_columns

        end = self._content.index(b"\n", min(start + _CHUNK_BYTES, self._bulk_until)) + 1
        chunk = self._content[start:end]
        columns = split_columns(chunk, self._separator, names, csv.field_size_limit())
        if columns is None:
            self._bulk_from = end
            return None
        line, count = self._reader.line_num + self._first, columns[0].count("\0") + 1
        self._file.seek(end)
        self._first += count
        return columns, range(line, line + count)


def workbook_rows(
    content: bytes, source: str, sheet: str | None, decimal: str, notes: list[str]
) -> Iterator[Row]:
    """The rows of the named sheet, or else of the only visible sheet that holds a table."""
    import python_calamine as calamine

    try:
        _check_unpacked_size(content, source)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            entry.name
            for entry in book.sheets_metadata
            if entry.typ == calamine.SheetTypeEnum.WorkSheet
            and (sheet is not None or entry.visible == calamine.SheetVisibleEnum.Visible)
        ]
        if sheet is not None:
            if fold_name(sheet) not in map(fold_name, names):
                raise InputError(f"{source} has no sheet {sheet!r}; it has {listed(names)}.")
            names = [names[find_name(sheet, names, source)]]
        pages = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        filled = [page for page in pages if page.height]
    except calamine.CalamineError:
        raise InputError(
            f"{source} is damaged, locked by a password or not an Excel workbook."
        ) from None
    tables = [page for page in filled if page.height > 1 and page.width > 1] or filled
    if len(tables) > 1:
        titles = listed([page.name for page in tables])
        raise InputError(f"{source} has tables on the sheets {titles}; choose one with --sheet.")
    for page in tables:
        if len(filled) > 1:
            notes.append(f"Read the sheet {page.name!r}.")
        yield from _sheet_rows(page, decimal)


def _sheet_rows(page: Any, decimal: str) -> Iterator[Row]:
    """A cell that is merged down a column gives its value to each of its rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, right) in page.merged_cell_ranges:
        if left == right and 0 <= left - page.start[1] < page.width:
            merges.setdefault(top, []).append((left - page.start[1], bottom))
    carried: dict[int, tuple[int, str]] = {}
    for row, values in enumerate(page.iter_rows()):
        cells = [_spell(value, decimal) for value in values]
        carried.update({at: (bottom, cells[at]) for at, bottom in merges.get(row, ())})
        if any(map(str.strip, cells)):
            for at, (bottom, text) in carried.items():
                cells[at] = text if row <= bottom else cells[at]
            yield row + 1, cells


def _check_unpacked_size(content: bytes, source: str) -> None:
    """A sheet is loaded whole, gaps included, and running out of memory there aborts Python."""
    import zipfile
    import zlib

    if not content.startswith(b"PK"):
        return
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in archive.infolist()) > 2 * MAX_BYTES:
            raise InputError(f"{source} unpacks to more than the limit of 2 GiB.")
        for part in archive.namelist():
            with archive.open(part) as file:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MAX_CELLS:
                    raise InputError(
                        f"A sheet of {source} reaches cell {(corner[1] + corner[2]).decode()}, "
                        f"past the limit of {MAX_CELLS:,} cells; delete unused rows and columns."
                    )
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError(
            f"{source} is damaged, locked by a password or not an Excel workbook."
        ) from None


def _spell(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).replace("\0", "")
