"""The error for bad input, and the checks of arguments that raise it."""

import difflib
import importlib
import math
import sys
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """An argument or a file cannot be used. The message is one sentence that names the cause."""


class MissingExtraError(InputError, ImportError):
    """An optional package is not installed. The message gives the command that installs it."""


def import_extra(module: str, extra: str, need: str) -> Any:
    """Import a module that comes with one of our extras."""
    try:
        importlib.import_module(module.partition(".")[0])
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtraError(f'{need}: pip install "speciate[{extra}]"') from None


def check_count(name: str, value: object, low: int = 1, high: int = 2**62) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`, such as 3 or 1e6."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r:.80}.")
    if int(value) > high:
        raise InputError(f"{name} must be at most {high:,}, not {format(int(value), ','):.80}.")
    return int(value)


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float if it is a number from `low` to `high`."""
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError(f"{name} is too large a number.")
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        span = f" of at least {low:g}" if low > -math.inf else ""
        span = f" from {low:g} to {high:g}" if high < math.inf else span
        raise InputError(f"{name} must be a number{span}, not {value!r:.80}.")
    return float(value)


def check_probability(name: str, value: object) -> float:
    """Return `value` as a float if it is a number from 0 to 1."""
    return check_number(name, value, 0, 1)


def check_function(name: str, value: object) -> None:
    """Refuse a `value` that cannot be called."""
    if not callable(value):
        raise InputError(f"{name} must be a function, not {value!r}.")


def check_kind(name: str, value: object, kind: type, example: str) -> None:
    """Refuse a `value` that is not an instance of `kind`."""
    if not isinstance(value, kind):
        given = f"the class {value.__name__} itself" if isinstance(value, type) else repr(value)
        raise InputError(f"{name} must be a {kind.__name__}, such as {example}, not {given}.")


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a keyword that is not known, and suggest the nearest that is."""
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known)}."
            raise TypeError(f"There is no keyword {name!r}; {hint}")


def require_known(what: str, given: object, known: Collection[str]) -> None:
    """Refuse a word that is not known, and suggest the nearest that is."""
    if not isinstance(given, str) or given not in known:
        nearest = difflib.get_close_matches(str(given).lower(), known, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known)}."
        raise InputError(f"There is no {what} {given!r:.80}; {hint}")


def settle(recipe: object, **fields: object) -> None:
    """Store checked values in a frozen dataclass."""
    for name, value in fields.items():
        object.__setattr__(recipe, name, value)
