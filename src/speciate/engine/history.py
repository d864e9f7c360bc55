"""The few numbers that a run keeps for each generation."""

import math

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.kernel import kernel
from speciate.engine.scores import COST, VIOLATION

COLUMNS = ("evaluations", "best", "population_best", "mean", "deviation")


@kernel(reorder=True)
def summarise(
    history: FloatArray, generation: int, evaluations: int, best: FloatArray, scores: FloatArray
) -> None:
    """Write a generation's row, in costs. Statistics cover the feasible members of finite cost."""
    count, total, least = 0, 0.0, math.inf
    for row in range(len(scores)):
        cost = scores[row, COST]
        if scores[row, VIOLATION] == 0 and abs(cost) < math.inf:
            count, total = count + 1, total + cost
            if cost < least:
                least = cost
    mean, squares = total / count, 0.0
    for row in range(len(scores)):
        cost = scores[row, COST]
        counts = (scores[row, VIOLATION] == 0) & (abs(cost) < math.inf)
        squares += (cost - mean) * (cost - mean) if counts else 0.0
    history[generation, 0] = evaluations
    history[generation, 1] = best[COST] if best[VIOLATION] == 0 else math.nan
    history[generation, 2] = least if count else math.nan
    history[generation, 3] = mean
    history[generation, 4] = math.sqrt(squares / count)


def as_records(rows: FloatArray, sign: float) -> Array:
    """The history as a structured array, in the user's own fitness."""
    names = ("generation", *COLUMNS)
    types = [(name, np.int64 if index < 2 else np.float64) for index, name in enumerate(names)]
    records = np.empty(len(rows), types)
    records["generation"] = np.arange(len(rows))
    for name, column, factor in zip(COLUMNS, rows.T, (1, sign, sign, sign, 1), strict=True):
        records[name] = factor * column
    return records
