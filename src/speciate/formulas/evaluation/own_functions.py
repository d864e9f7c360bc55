"""Users' own functions, compiled behind one signature so that our kernels call them by address."""

import functools
import math
from typing import Any

import numba
import numpy as np

from speciate.compiled.kernel import is_compiled
from speciate.errors import InputError
from speciate.formulas.evaluation.machine import FIRST_SLOPE, SECOND_SLOPE
from speciate.formulas.functions import Function

_STEP = 2.0**-17  # near the cube root of the precision, which is best for central differences


@functools.cache  # which also keeps the machine code alive
def _compile(own: Function) -> tuple[Any, Any]:
    given: Any = own.function
    if not is_compiled(given) and hasattr(given, "__code__"):
        given = numba.njit(given, error_model="numpy")
    call = numba.njit((lambda a, b: given(a)) if own.arity == 1 else (lambda a, b: given(a, b)))

    @numba.njit  # type: ignore[untyped-decorator]
    def value(a: float, b: float) -> float:
        try:
            return float(call(a, b))
        except Exception:
            return math.nan

    def value_or_slope(a: float, b: float, operation: int) -> Any:
        if operation == FIRST_SLOPE:
            step = _STEP * (abs(a) or 1.0)
            return (value(a + step, b) - value(a - step, b)) / (2 * step)
        if operation == SECOND_SLOPE:
            step = _STEP * (abs(b) or 1.0)
            return (value(a, b + step) - value(a, b - step)) / (2 * step)
        return value(a, b)

    try:
        entry = numba.cfunc("float64(float64, float64, int64)", error_model="numpy")(value_or_slope)
    except numba.core.errors.NumbaError as error:
        raise InputError(
            f"Numba cannot compile {own.name!r} as a function from {own.arity} number(s) to one."
        ) from error
    return entry, numba.vectorize(lambda a, b: value(a, b))


def address_of(own: Function) -> int:
    """Where `function(a, b, operation)` is, which gives the value or a slope."""
    return int(_compile(own)[0].address)


def apply(own: Function, *arguments: Any) -> Any:
    """The function of each element of its arguments."""
    first, last = (np.asarray(arguments[index], np.float64) for index in (0, -1))
    return _compile(own)[1](first, last)
