"""`--cost`: what each kind of error costs, in the user's own class names."""

import math
import re
from collections.abc import Sequence

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.errors import InputError
from speciate.tables.categories import match
from speciate.tables.numerals import first_doubtful, parse_number
from speciate.tables.words import listed, quoted

_MOST = 1e12


def cost_matrix(entries: Sequence[str] | None, classes: tuple[str, ...]) -> FloatArray | None:
    """`costs[true, predicted]`. An error that no entry names costs 1."""
    if not entries:
        return None
    given: dict[tuple[int, ...], float] = {}
    for entry in entries:
        names, _, number = entry.rpartition("=")
        parsed = parse_number(number, ".") or parse_number(number, ",")
        amount = parsed[0] if parsed else math.nan
        if not names or not 0 <= amount <= _MOST:
            raise InputError(
                f"--cost {quoted(entry)} must be CLASS=N or 'TRUE as PREDICTED=N', with N from 0 "
                f"to {_MOST:g}."
            )
        if "," in number and first_doubtful(f"\0{number}\0"):
            raise InputError(f"Write the number in --cost {quoted(entry)} without a comma.")
        if given.setdefault(_classes_named(names, entry, classes), amount) != amount:
            raise InputError(f"--cost gives two different costs for {quoted(names)}.")
    costs = np.ones((len(classes), len(classes)))
    for where in sorted(given, key=len):  # a pair overrides its whole class
        costs[where] = given[where]
    np.fill_diagonal(costs, 0)
    if not costs.any():
        raise InputError("With --cost, at least one error must cost more than 0.")
    return costs


def _classes_named(names: str, entry: str, classes: tuple[str, ...]) -> tuple[int, ...]:
    """Names may hold any sign, so every way to split them is tried against the real classes."""
    splits = [[names[: m.start()], names[m.end(1) :]] for m in re.finditer("(?=(:| as ))", names)]
    readings = {tuple(match(parts, classes).tolist()) for parts in ([names], *splits)}
    fitting = [reading for reading in readings if min(reading) >= 0]
    if not fitting:
        raise InputError(
            f"--cost {quoted(entry)} must be CLASS=N or 'TRUE as PREDICTED=N', where the classes "
            f"are {listed(classes, 20)}."
        )
    if len(fitting) > 1:
        raise InputError(
            f"--cost {quoted(entry)} has two readings; name both classes, joined by whichever of "
            "' as ' and ':' they do not contain."
        )
    if len(set(fitting[0])) < len(fitting[0]):
        raise InputError(f"--cost {quoted(entry)} names a right answer, which costs nothing.")
    return fitting[0]
