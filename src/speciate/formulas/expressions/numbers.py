"""The constants that have an exact spelling, such as 2/3, 1/(4*pi) and sqrt(2)."""

import bisect
import functools
import math
from typing import NamedTuple

_LARGEST = 32
_COSTLIEST = 400
# A power of pi, a number under a root, and how much rarer than a plain fraction that is. Half a
# power of pi goes under the root.
_UNITS = (
    *((0, 1, 1), (1, 1, 4), (-1, 1, 4), (2, 1, 12), (-2, 1, 12), (3, 1, 30), (-3, 1, 30)),
    *((0, 2, 8), (0, 3, 12), (0, 5, 30), (0, 6, 40), (0, 7, 40), (0, 10, 40)),
    *((0.5, 1, 25), (-0.5, 1, 25), (0.5, 2, 25), (-0.5, 2, 15)),
)


class Exact(NamedTuple):
    """`top / bottom * (root * pi)**power` for half a power, else `... * sqrt(root) * pi**power`."""

    value: float
    cost: float
    """Roughly how many simpler constants there are of about this size."""
    top: int
    bottom: int
    power: float
    root: int


@functools.cache
def _table() -> tuple[list[float], list[Exact]]:
    found = []
    for power, root, rarity in _UNITS:
        unit = (root * math.pi) ** power if power % 1 else math.sqrt(root) * math.pi**power
        for top in range(1, _LARGEST + 1):
            for bottom in range(1, min(_LARGEST, _COSTLIEST // (top * rarity)) + 1):
                if math.gcd(top, bottom) == 1:
                    cost = top * bottom * rarity
                    found.append(Exact(top * unit / bottom, cost, top, bottom, power, root))
    found.sort()
    return [one.value for one in found], found


def exact_between(low: float, high: float) -> list[Exact]:
    """The positive exact constants in a range."""
    values, found = _table()
    return found[bisect.bisect_left(values, low) : bisect.bisect_right(values, high)]


def exact_form(value: float) -> Exact | None:
    """The exact spelling of a positive number, unless its decimals are as plain: 2.1, not 21/10."""
    for one in exact_between(value, value):
        if one.power or one.root > 1 or one.bottom == 1 or float(f"{value:.6g}") != value:
            return one
        if one.top <= 3 and one.bottom % 5:
            return one
    return None


def cleaned(value: float) -> float:
    """The exact or short number that differs from this one only by the rounding of arithmetic."""
    slack = abs(value) * 1e-15
    for one in exact_between(abs(value) - slack, abs(value) + slack):
        return math.copysign(one.value, value)
    short = float(f"{value:.13g}")
    return short if abs(short - value) <= slack else float(value)
