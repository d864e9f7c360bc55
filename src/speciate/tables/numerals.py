"""Numbers as people write them: decimal commas, thousands, percent and currency signs."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

NO_VALUE = frozenset(
    {"", "?", "n/a", "#n/a", "n.a.", "na", "nan", "nat", "null", "(null)", "<na>", "\\n", "#na"}
    | {"-", "--", "\u2013", "\u2014", "(blank)", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
"""Folded spellings of a missing cell in any column."""
NO_NUMBER = NO_VALUE | {"none", "nil", "missing", "unknown", ".", "..", "---", "n.a", "-nan"}
"""The same among numbers or dates, where these words cannot be categories."""

_CURRENCY = r"[$€£¥₹₩₽₺₪]|(?:US|[ACR])\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł"
_GAP = r"[ \xa0\u202f\u2009'\u2019]"


def _whole(group: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"


_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+\u2212\u2013])?\s*(?P<before>{_CURRENCY})?\s*"
        rf"(?P<inner>[-\u2212(])?(?=[{mark}]?\d)(?P<whole>{_whole(f'(?:[{other}]|{_GAP})')}|\d*)"
        rf"(?:[{mark}](?P<part>\d*))?(?:[eE](?P<power>[-+]?\d{{1,3}}))?"
        rf"\s*(?P<after>%|{_CURRENCY})?(?P<close>\))?(?P<late>-)?"
    )
    for mark, other in (".,", ",.")
}
_AFFIX = rf"(?:[-+\u2212\u2013()%\s]|{_CURRENCY}){{0,8}}"
_DOUBTFUL = re.compile(rf"\0{_AFFIX}[1-9]\d{{0,2}}([.,])\d{{3}}{_AFFIX}(?=\0)")
_MARKED = re.compile(r"\0(?!-?[1-9]\d{0,2}[.,]\d{3}\0)([^\0.,]{0,30}[.,][^\0]{0,40})(?=\0)")


def parse_number(text: str, mark: str) -> tuple[float, str] | None:
    """A cell's value and its unit (a percent or currency sign, or ""), if it is a number."""
    found = _NUMBER[mark].fullmatch(text.strip()) if len(text) < 80 else None
    if not found:
        return None
    signs = (found["open"] or "") + (found["sign"] or "") + (found["inner"] or "")
    if found["late"]:  # as ledgers write amounts; a bare 3- is more often a grade
        signs += "-" if found["part"] else "??"
    if len(signs) > 1 or (signs == "(") != bool(found["close"]):
        return None
    unit = found["before"] or found["after"] or ""
    whole = found["whole"] if found["whole"].isdecimal() else re.sub(r"\D", "", found["whole"])
    power = int(found["power"] or 0) - 2 * (unit == "%")  # exact, as dividing by 100 is not
    value = float(f"{whole}.{found['part'] or 0}e{power}")
    return (-value if signs not in ("", "+") else value, unit) if math.isfinite(value) else None


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return bool(parse_number(text, ".") or parse_number(text, ","))


def with_decimal_point(text: str) -> str:
    """Numbers with a decimal comma, such as `1.234,5 €`, spelled as `1234.5 €`."""
    return re.sub(rf"(?<=\d)(?:\.|{_GAP})(?=\d\d)", "", text).replace(",", ".")


def marks_shown(joined: str, most: int = 2000) -> dict[str, str]:
    """The decimal marks that cells prove, each with a cell that fits no other mark.

    `joined` holds the cells with a NUL before and after each. It is searched until `most` cells
    have given proof.
    """
    shown: dict[str, str] = {}
    for found in _MARKED.finditer(joined):
        text = found[1]
        fits = [mark for mark in ".," if parse_number(text, mark)]
        if len(fits) == 2 and "," in text and text.lstrip("-( ").startswith(("$", "£")):
            fits = ["."]
        if len(fits) == 1:
            other = "," if fits[0] == "." else "."
            if fits[0] not in shown or other in text:  # proof of the thousands mark too is best
                shown[fits[0]] = text
            most -= 1
            if not most:
                break
    return shown


def first_doubtful(joined: str) -> tuple[int, str] | None:
    """The position and mark of the first cell that has two readings, such as `1,234`."""
    found = _DOUBTFUL.search(joined)
    return (joined.count("\0", 0, found.start()), found[1]) if found else None


def parse_numbers(
    texts: Sequence[str], joined: str, mark: str
) -> tuple[NDArray[np.float64], list[int], dict[str, int]]:
    """The values, the positions of cells that are words, and each unit's first position."""
    # Most cells are plain and go through float() in bulk; "!" sends the others to the pattern.
    plain = joined.replace("_", "!")
    if mark == ",":
        plain = plain.replace(".", "!").replace(",", ".")
    if isinstance(texts, list):
        values = _floats(texts if plain == joined else plain[1:-1].split("\0"))
        others = [texts[at] for at in np.flatnonzero(~np.isfinite(values)).tolist()]
    else:
        from speciate.tables.bulk import Texts

        assert isinstance(texts, Texts)
        plain_texts = texts if plain == joined else Texts(plain)
        values = plain_texts.floats()
        declined = np.flatnonzero(np.isnan(values))
        values[declined] = _floats(plain_texts.pick(declined))
        others = texts.pick(np.flatnonzero(~np.isfinite(values)))
    is_plain = np.isfinite(values)
    words: list[int] = []
    units: dict[str, int] = {}
    for at, text in zip(np.flatnonzero(~is_plain).tolist(), others, strict=True):
        if text.strip().lower() in NO_NUMBER:
            continue
        if number := parse_number(text, mark):
            values[at] = number[0]
            units.setdefault(number[1], at)
        else:
            values[at] = math.nan
            words.append(at)
    if units and (bare := is_plain & (values != 0)).any():
        units.setdefault("", int(bare.argmax()))
    return values, words, units


def _floats(texts: list[str]) -> NDArray[np.float64]:
    remaining, parsed = map(float, texts), array("d")
    while len(parsed) < len(texts):
        try:
            parsed.extend(remaining)
        except ValueError:
            parsed.append(math.nan)
    return np.array(parsed)
