"""Telling the row of column names from titles above it and data below it."""

from itertools import pairwise

from speciate.errors import InputError
from speciate.tables.dates import is_date
from speciate.tables.numerals import NO_NUMBER, is_number
from speciate.tables.sources import Row
from speciate.tables.words import fold, fold_name


def find_header(sample: list[Row], wanted: set[str], needed: set[str], source: str) -> int:
    """The position of the header: past any title, the first row that spans the table."""
    if wanted:
        named = [len(wanted.intersection(map(fold_name, cells))) for _, cells in sample]
        best = named.index(max(named))
        if 2 * max(named) > len(wanted) or (
            needed and needed <= {*map(fold_name, sample[best][1])}
        ):
            return best
    rows = [[fold(cell) for cell in cells[:200]] for _, cells in sample]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[max(len(filled) * 3 // 4, len(filled) - 3)]
    at = next(at for at, count in enumerate(filled) if 2 * count > usual)
    if at and usual == 2 and len(rows[at - 1]) > 1 and _is_data(rows[at], rows[at + 1 :]):
        at -= 1  # one name, beside a column of unnamed row numbers
    # A title can be wide too. It gives way to a fuller row of names, or to one set apart from it.
    for later in range(at + 1, min(at + 12, len(rows) - 1)):
        below = rows[later + 1 :]
        titled = any(map(is_value, rows[at])) or rows[at][0].startswith("#")
        apart = titled or sample[later][0] - sample[later - 1][0] > 1
        if (
            filled[later] + apart <= filled[at]
            or rows[later] == rows[at]
            or not _is_clear_header(rows[later], below)
            or any(_is_data(cells, below) for cells in rows[at + 1 : later])
        ):
            continue
        if not titled and not any(holds_values(_under(n, below)) for n in range(len(rows[later]))):
            raise InputError(  # among words alone, a row of rare categories looks the same
                f"Line {sample[at][0]} or line {sample[later][0]} of {source} could be the header; "
                "say which with --header-line."
            )
        at = later
    if _is_data(rows[at], [cells for cells in rows[at + 1 :] if cells != rows[at]]):
        line = sample[at][0]
        raise InputError(
            f"Line {line} of {source} looks like data, not column names; add a header, or pass "
            f"--header-line {line} if it is one, or --header-line 0 if there is none."
        )
    return at


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return is_number(cell) or is_date(cell)


def _under(at: int, below: list[list[str]]) -> list[str]:
    return [cells[at] for cells in below if at < len(cells) and cells[at] not in NO_NUMBER]


def holds_values(column: list[str]) -> bool:
    """Whether a column starts mostly with numbers or dates."""
    return 2 * sum(map(is_value, column[:9])) > len(column[:9])


def _is_clear_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the row holds only distinct words that the columns under it never repeat."""
    names = {at: cell for at, cell in enumerate(cells) if cell}
    if len(set(names.values())) < len(names) or any(map(is_value, names.values())):
        return False
    columns = {at: _under(at, below) for at in names}
    if any(names[at] in column or names[at] in NO_NUMBER for at, column in columns.items()):
        return False
    return any(
        holds_values(cells) or 2 * len(set(cells)) < len(cells) for cells in columns.values()
    )


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the row is like those under it."""
    names = {at: cell for at, cell in enumerate(cells) if cell not in NO_NUMBER}
    values = [cell for cell in names.values() if is_value(cell)]
    words = {at: cell for at, cell in names.items() if cell not in values}
    repeated = sum(cell in _under(at, below) for at, cell in words.items())
    if not repeated and any(holds_values(_under(at, below)) for at in words):
        return False
    counts = [int(cell) for cell in values if cell.isdecimal() and len(cell) < 9]
    if len(counts) == len(values) > 2 and all(b == a + 1 for a, b in pairwise(counts)):
        return bool(repeated)  # years, or the 0, 1, 2 that stand in for names
    return bool(values) or 2 * repeated > len(words)
