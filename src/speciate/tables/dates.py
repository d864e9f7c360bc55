"""Dates as people write them, as seconds since 1970. A time with no zone is taken as UTC."""

from __future__ import annotations

import re
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from speciate.tables.categories import factorize

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(
    r"(?:,? (?:at )?|t)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY_NAME = re.compile(r"(?:(\d\d?)(?:st|nd|rd|th|\.)?[- /]?)?([a-z]{3,9})\.?,?[- /]?(\d{4}|\d\d)")
_NAME_DAY = re.compile(r"([a-z]{3,9})\.?[- /](\d\d?)(?:st|nd|rd|th)?,?[- /](\d{4}|\d\d)")
_CLOCK = re.compile(
    r"\0(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?=[ T]\d\d?:\d\d(?::\d\d)?(?:Z| [AP]M|[-+]\d\d:\d\d)?\0)"
    r"|[^\0]*)([^\0]*)(?=\0)"
)


def split_clocks(joined: str) -> tuple[list[str], NDArray[np.int32], NDArray[np.float64]]:
    """Distinct days, each cell's position among them, and the seconds that its clock adds.

    Moments seldom repeat, but days and clocks do, so each is parsed once. A cell in any other form
    stays whole, as its own day. `joined` holds the cells with a NUL before and after each.
    """
    parts = _CLOCK.split(joined)
    days, day_of = factorize(parts[1::3])
    clocks, clock_of = factorize(parts[2::3])
    seconds = np.array([parse_date("1970-01-01" + clock, False) for clock in clocks], np.float64)
    return days, day_of, seconds[clock_of]


def parse_date(text: str, day_first: bool) -> float | None:
    """A cell's moment, if it is a date. `day_first` matters only for the likes of 03/04/2026."""
    text = text.strip()
    try:
        if not _ISO.match(text):
            return _parse(text, day_first) if 6 <= len(text) <= 60 else None
        try:
            return _seconds(datetime.fromisoformat(text))
        except ValueError:
            return _parse(text, day_first)
    except (ValueError, KeyError):
        return None


def is_date(text: str) -> bool:
    """Whether a cell is a date in either order."""
    return parse_date(text, True) is not None or parse_date(text, False) is not None


def is_season(text: str) -> bool:
    """Whether a cell, such as 2010-11, can be a span of two years."""
    found = _YEAR_MONTH.fullmatch(text.strip())
    return found is not None and int(found[2]) == (int(found[1]) + 1) % 100


def _seconds(moment: datetime) -> float:
    """Seconds since 1970, whatever the machine's own time zone."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def order_mark(text: str) -> str | None:
    """The mark between day and month, if a date's reading depends on their order."""
    found = _YEAR_LAST.match(text.strip())
    return found[2] if found else None


def orders_shown(texts: list[str]) -> dict[bool, str]:
    """The values of `day_first` that cells prove, each with a cell that fits no other order."""
    shown: dict[bool, str] = {}
    for text in filter(order_mark, texts):
        fits = [order for order in (True, False) if parse_date(text, order) is not None]
        if len(fits) == 1:
            shown.setdefault(fits[0], text)
    return shown


def _parse(text: str, day_first: bool) -> float | None:
    text, clock = _WEEKDAY.sub("", " ".join(text.lower().split())), 0.0
    if time := _TIME.search(text):
        text = text[: time.start()]
        hour, minute, second = int(time[1]), int(time[2]), float((time[3] or "0").replace(",", "."))
        if hour > (12 if time[4] else 23) or minute > 59 or second >= 61:
            return None
        if time[4]:
            hour = hour % 12 + 12 * (time[4] == "pm")
        clock = 3600 * hour + 60 * minute + second
        if time[5]:
            clock -= int(time[5] + "1") * (3600 * int(time[6]) + 60 * int(time[7] or 0))
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found[1], int(found[3]), int(found[4])
    elif found := _YEAR_MONTH.fullmatch(text):
        year, month, day = found[1], int(found[2]), 1
    elif found := _YEAR_LAST.fullmatch(text):
        if found[2] != "/" and len(found[4]) == 2 and len(text) < 8:
            return None  # a version or a code, such as 1.2.10
        year, day, month = found[4], int(found[1]), int(found[3])
        day, month = (day, month) if day_first else (month, day)
    elif (found := _DAY_NAME.fullmatch(text)) and (found[1] or len(found[3]) == 4):
        year, month, day = found[3], _MONTHS[found[2]], int(found[1] or 1)
    elif found := _NAME_DAY.fullmatch(text):
        year, month, day = found[3], _MONTHS[found[1]], int(found[2])
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    return _seconds(datetime(century + int(year), month, day)) + clock
