"""Calling a plain Python fitness function. Worker processes import this, so it avoids Numba."""

import array
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError

ANY_NUMBER = 0
"""As a count of outputs: constraint values, however many, which are summed into one violation."""


Calls: TypeAlias = tuple[NDArray[np.float64], Exception | None]
"""A row of values for each genome up to the first error (or all, if forgiven), and the error."""


def wrong_output(outputs: int, found: str, each: str = "") -> InputError:
    """The error for a function that returned `found` in place of `outputs` numbers."""
    if outputs == ANY_NUMBER:
        return InputError(f"constraints must return numbers, at most 0 when met, not {found}.")
    wanted = f"{outputs} numbers{each}" if outputs > 1 else f"one number{each} (or set objectives=)"
    return InputError(f"The fitness function must return {wanted}, not {found}.")


def as_rows(returned: Any, count: int, outputs: int) -> NDArray[np.float64]:
    """A batch of results as a new array with a row per genome. A tuple is taken as columns."""
    try:
        values = np.asarray(returned)
    except ValueError:
        raise wrong_output(outputs, "rows of different lengths") from None
    if isinstance(returned, tuple):
        values = values.T
    # "x <= limit" as a constraint would mean the opposite of what it says, so bool is refused.
    kinds = "iuf" if outputs == ANY_NUMBER else "biuf"
    columns = values.shape[1] if values.ndim == 2 else 1
    fits = values.shape in ((count,), (count, columns)) and outputs in (ANY_NUMBER, columns)
    if not fits or values.dtype.kind not in kinds:
        found = f"{values.dtype} values of shape {values.shape} for a batch of {count} rows"
        raise wrong_output(outputs, found, " a row")
    rows = values.astype(np.float64, order="C").reshape(count, columns)
    return rows if outputs else np.maximum(rows, 0).sum(axis=1, keepdims=True)


def _violation(value: Any) -> float:
    total = 0.0
    for term in value if np.iterable(value) else (value,):
        if isinstance(term, bool | np.bool_):
            raise TypeError
        if not term <= 0:  # NaN too
            total += term
    return total


def _numbers(value: Any, outputs: int) -> Any:
    if outputs == ANY_NUMBER:
        return (_violation(value),)
    if isinstance(value, float) and math.isnan(value):
        return (math.nan,) * outputs
    if len(value) != outputs:
        raise TypeError
    return iter(value)


def call_each(
    function: Callable[[Any], Any], genomes: Sequence[Any], outputs: int, forgiving: bool
) -> Calls:
    """Call `function` on each genome. If `forgiving`, an exception counts as NaN."""
    values = array.array("d")  # unlike NumPy, it refuses None and text, and it copies at once
    columns, raised = outputs or 1, None
    for genome in genomes:
        try:
            value = function(genome)
        except Exception as error:
            raised, value = error, math.nan
            if not forgiving:
                break
        try:
            if outputs == 1:
                values.append(value)
            else:
                values.extend(_numbers(value, outputs))
        except (TypeError, ValueError, OverflowError):
            raise wrong_output(outputs, f"{value!r:.80}") from None
    return np.ndarray((len(values) // columns, columns), np.float64, values), raised
