"""Telling row numbers and keys, from which nothing can be learned, from measurements."""

import re

import numpy as np

from speciate.tables.table import CategoryColumn, Column

_ENOUGH_ROWS = 20
_KEY_NAME = re.compile(
    r"(.* )?(id|uid|key|no\.?|nr\.?|#)|id .*|(row|record|case|serial|line)( ?(number|num))?"
    r"|(customer|account|order|invoice|patient) number|index|idx|column 1|unnamed: 0"
)
_AXIS_NAME = re.compile(r"[xtn]\d?|(.* )?(year|month|week|day|hour|time|age|step)s?( .*)?")
_CASE = r"(customer|client|account|order|invoice|patient|subject|participant|user|person)"
_CASE_NAME = re.compile(
    rf"(.* )?(id|uid|uuid)|id .*|{_CASE} ?(id|key|no\.?|nr\.?|number|code|name|#)?"
)


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", name).lower()


def cases_named(column: Column) -> int:
    """How many cases a column names, if it is an identifier that repeats; otherwise 0."""
    named = _CASE_NAME.fullmatch(_spaced(column.name))
    if isinstance(column, CategoryColumn):
        cases = len(column.categories)
    elif named and not column.is_date:
        values = np.unique(column.values[~column.missing])
        cases = len(values) if (values == np.rint(values)).all() else 0
    else:
        return 0
    rows = len(column) - int(column.missing.sum())
    many = cases >= _ENOUGH_ROWS if named else cases >= max(50, rows / 5)
    return cases if many and cases < rows else 0


def is_identifier(column: Column, alone: bool) -> bool:
    """Whether a column only names its rows. One that is the sole feature needs a key's name."""
    name = _spaced(column.name)
    named = bool(_KEY_NAME.fullmatch(name))
    count = len(column) - int(column.missing.sum())
    if count < (3 if named else _ENOUGH_ROWS):
        return False
    if isinstance(column, CategoryColumn):
        return len(column.categories) >= 0.95 * count
    values = column.values[~column.missing]
    if column.is_date or (values != np.rint(values)).any():
        return False
    if named:
        return len(np.unique(values)) >= 0.95 * count
    # Otherwise only counting gives it away: distinct incomes or prices do not run 1, 2, 3.
    counts_up = np.median(np.diff(values)) == 1 and (np.diff(values) > 0).all()
    counts_up = counts_up or (np.ptp(values) == count - 1 and len(np.unique(values)) == count)
    return bool(counts_up) and not alone and not _AXIS_NAME.fullmatch(name)
