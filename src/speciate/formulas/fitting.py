"""From a table to a front of tidy formulas: what the estimator and the command both do."""

import math
from collections.abc import Iterable
from dataclasses import replace
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.errors import check_count, check_number
from speciate.formulas.functions import AnyFunction, Function, choose_functions
from speciate.formulas.inputs import choose_inputs
from speciate.formulas.linear import gap_weights
from speciate.formulas.model import MAX_SIZE, Front, Vocabulary
from speciate.formulas.simplify.front import CHECKED_ROWS, TrainingRows, measured, tidy_front
from speciate.tables.table import Table

_TIDYING_SHARE, _TIDYING_SECONDS = 0.08, 1.0  # of a time limit, and at most


def learn_formulas(
    table: Table,
    y: FloatArray,
    *,
    seed: int,
    target: str = "y",
    weights: FloatArray | None = None,
    functions: str | Iterable[str | AnyFunction] | None = None,
    max_size: int | None = None,
    max_seconds: float | None = None,
    max_generations: int | None = None,
    learning: str = "lamarckian",
    threads: int | None = None,
    started: float | None = None,
) -> Front:
    """Search and then tidy, all within `max_seconds` from `started`, a `perf_counter` reading."""
    started = perf_counter() if started is None else started
    chosen = choose_functions(functions)
    cap = MAX_SIZE if max_size is None else check_count("max_size", max_size, 1, MAX_SIZE)
    seconds = math.inf if max_seconds is None else check_number("max_seconds", max_seconds, 0)
    if weights is not None and not weights.all():
        table, y, weights = table.take(weights > 0), y[weights > 0], weights[weights > 0]
    inputs, values = choose_inputs(table)
    own = tuple(function for function in chosen if isinstance(function, Function))
    vocabulary = Vocabulary(table.schema, inputs, own, target)
    given = TrainingRows(values, y, weights, vocabulary)
    if (gaps := gap_weights(table, y)) is not None:
        weights = gaps if weights is None else gaps * (weights / weights.max())

    from speciate.formulas.search.runs import find_formulas  # slow to import, so on the clock

    tidying = min(_TIDYING_SHARE * seconds, _TIDYING_SECONDS)
    # Measuring the front, and checking the pick on every row, cannot be cut short.
    checking = 0.04 + min(0.06 * seconds, 0.3) + 1.5e-5 * min(len(y), CHECKED_ROWS) + 2e-7 * len(y)
    left = max(seconds - tidying - checking - (perf_counter() - started), 0)
    trees, pick = find_formulas(
        values.T if inputs else np.zeros((len(y), 1)),
        y,
        seed=seed,
        weights=weights,
        functions=chosen,
        max_size=None if max_size is None else cap,
        max_seconds=left if math.isfinite(left) else None,
        max_generations=max_generations,
        learning=learning,
        threads=threads,
    )
    # Even a search that overran, as it does while compiling, deserves a tidy answer.
    deadline = max(started + seconds - checking, perf_counter() + tidying / 2)
    data = replace(given, weights=weights)
    with np.errstate(all="ignore"):
        front = tidy_front(trees, pick, data, [f.name for f in chosen], cap, deadline)
        return front if gaps is None else measured(front, given)
