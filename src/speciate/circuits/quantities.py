"""Numbers with SI prefixes and units, as engineers write them."""

import re
import unicodedata
from decimal import Decimal
from numbers import Real

from speciate.errors import InputError

UNITS = {"R": "ohm", "L": "H", "C": "F"}

_PREFIXES = dict(zip(range(-15, 13, 3), [*"fpnum", "", *"kMGT"], strict=True))
_POWERS = {"": 0, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "k": 3, "meg": 6, "g": 9}
_SPELLINGS = {"Hz": "hz|hertz", "V": "v|volts?", "ohm": "ohms?|ω|r", "": ""}
_EXAMPLES = {"Hz": '4700 or "4.7 kHz"', "V": '0.001 or "1 mV"', "ohm": '4700 or "4.7k"', "": "50"}
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?"
_LONGEST = 60


def read_quantity(name: str, given: object, unit: str, low: float, high: float) -> float:
    """A number from `low` to `high`, given as one or as text such as "4.7 kHz" or "4k7"."""
    value = _parsed(name, given, unit) if isinstance(given, str) else given
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number such as {_EXAMPLES[unit]}, not {given!r:.80}.")
    if value < low or not value <= high:
        span = f"{low:g} to {high:g} {unit}".strip()
        raise InputError(f"{name} must be from {span}, not {given!r:.80}.")
    return float(value)


def _parsed(name: str, given: str, unit: str) -> float | None:
    text = unicodedata.normalize("NFKC", given).strip()
    if len(text) > _LONGEST:
        return None
    if re.search(r"\d,\d", text):
        raise InputError(f"The comma in {name} = {given!r} is ambiguous; write 1.5 or 1500.")
    text = re.sub(r"^([0-9]+)(k|meg|m|r)([0-9]+)", r"\1.\3\2", text, flags=re.I | re.A)
    pattern = rf"({_NUMBER}) *(meg|[pnuμmkg]?) *({_SPELLINGS[unit]}|)"
    if not (found := re.fullmatch(pattern, text, re.I)):
        return None
    number, prefix, symbol = found.groups()
    power = _POWERS[prefix.lower()]
    if prefix in ("m", "M"):
        # SPICE reads M as milli and people type mhz for MHz, so only correct SI is taken as it is.
        if unit == "Hz":
            plain = symbol == "Hz" or (prefix == "M" and symbol != "HZ") or prefix + symbol == "MHZ"
        else:
            plain = unit != "V" or prefix == "m"
        if not plain:
            raise InputError(
                f"{name} = {given!r} could mean milli or mega; write {number}e-3 or {number}e6."
            )
        power = 6 if prefix == "M" else -3
    return float(Decimal(number).scaleb(power))


def scaled(value: float, digits: int | None = None) -> tuple[str, int]:
    """The digits and the power of 1,000 of a value. With no `digits` it reads back exactly."""
    exact = Decimal(repr(float(value)) if digits is None else f"{value:.{digits - 1}e}")
    power = exact.adjusted() // 3 * 3 if exact and exact.is_finite() else 0
    return f"{exact.scaleb(-power).normalize():f}", power


def spell(value: float, unit: str, digits: int | None = 6) -> str:
    """A value for people to read, such as "4.7 kHz"."""
    number, power = scaled(value, digits)
    if power not in _PREFIXES:
        return f"{number}e{power} {unit}"
    return f"{number} {_PREFIXES[power]}{unit}"
