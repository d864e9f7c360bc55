"""Comparing names as people type them, and putting counts and lists into messages."""

import unicodedata
from collections.abc import Sequence

from speciate.errors import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def tidy(text: str) -> str:
    """The text without stray spaces or invisible marks, and with one spelling of each accent."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def fold(text: str) -> str:
    """What two spellings of one word have in common."""
    return tidy(text).casefold()


def fold_name(name: str) -> str:
    """What two spellings of one column's name have in common: `Loan amount`, `loan_amount`."""
    return fold(name.replace("_", " "))


def find_name(name: str, names: Sequence[str], source: str) -> int:
    """The position of a column. An exact match wins over one in another letter case."""
    found = [at for at, other in enumerate(names) if other == name]
    found = found or [at for at, other in enumerate(names) if fold_name(other) == fold_name(name)]
    if not found:
        raise InputError(f"{source} has no column {name!r}; it has {listed(names, 30)}.")
    if len(found) > 1:
        raise InputError(
            f"Columns {found[0] + 1} and {found[1] + 1} of {source} are both called {name!r}; "
            "rename one."
        )
    return found[0]


def counted(count: int, one: str, many: str | None = None) -> str:
    """`1 row`, `2 rows`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def quoted(text: str) -> str:
    """The user's text, cut short and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """`'a', 'b' and 3 more`."""
    shown = ", ".join(map(quoted, texts[:most]))
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown
