"""Plain stretches of a large file, handled by Polars.

Nothing is decided here: each function gives what the ordinary reader would, or declines.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


def split_columns(chunk: bytes, separator: str, names: list[str], longest: int) -> list[str] | None:
    """Each column's cells joined by NUL, if every line is one full row that is not the header."""
    lines = _lines(chunk)
    mark = f"\\x{ord(separator):02x}"
    bare, unquoted = lines, chunk
    if b'"' in chunk:
        cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        if not lines.str.contains(f"^{cell}(?:{mark}{cell})*$").all():
            return None
        bare = lines.str.replace_all('"[^"]*"', "")
        unquoted = (bare + "\n").str.join()[0].encode()
    widths = _widths(unquoted, separator)
    if (
        len(lines) != len(widths)
        or chunk.startswith(b"\xef\xbb\xbf")  # Polars would take it for a byte-order mark
        or (lines.str.len_bytes() > longest).any()
        or not lines.str.contains(f'[[:graph:]&&[^"{mark}]]').all()
        or (widths != len(names)).any()
    ):
        return None
    frame = pl.read_csv(chunk, has_header=False, separator=separator, infer_schema=False)
    cells = pl.all().fill_null("")
    if bare.str.contains(f"(?:^|{mark}) ").any():
        if b'"' in chunk:  # spaces are dropped from the start of a cell only outside quotes
            return None
        cells = cells.str.strip_chars_start(" ")
    frame = frame.select(cells)
    if (frame.to_series() == names[0]).any() and names in map(list, frame.iter_rows()):
        return None
    return list(frame.select(pl.all().str.join("\0")).row(0))


class Texts(Sequence[str]):
    """A long column's cells, which become Python strings only when asked for."""

    def __init__(self, joined: str) -> None:
        """`joined` holds the cells with a NUL before and after each."""
        self._cells: pl.Series = pl.Series([joined]).str.split("\0")[0][1:-1]

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells.to_list())

    def __getitem__(self, at: Any) -> Any:
        return self._cells[at]

    def pick(self, positions: NDArray[np.intp]) -> list[str]:
        """The cells at these positions."""
        return self._cells.gather(positions).to_list()

    def factorize(self) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct cells in the order they first come, and each cell's position among them."""
        distinct = self._cells.unique(maintain_order=True)
        codes = self._cells.cast(pl.Enum(distinct)).to_physical()
        return distinct.to_list(), codes.to_numpy().astype(np.int32)

    def floats(self) -> NDArray[np.float64]:
        """What `float` gives for plain numbers, and NaN for other cells."""
        return self._cells.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _widths(unquoted: bytes, separator: str) -> NDArray[np.intp]:
    """The cells on each line. NumPy counts them several times faster than Polars."""
    content = np.frombuffer(unquoted, np.uint8)
    marks = np.flatnonzero(content == ord(separator))
    return 1 + np.diff(np.searchsorted(marks, np.flatnonzero(content == ord("\n"))), prepend=0)


def _lines(chunk: bytes) -> pl.Series:
    schema = {"line": pl.String}
    frame = pl.read_csv(chunk, has_header=False, separator="\0", quote_char=None, schema=schema)
    return frame.to_series().fill_null("")
