"""The few numbers that a run keeps for each generation."""

import math
from typing import TYPE_CHECKING

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.kernel import kernel
from speciate.engine.scores import COST, VIOLATION

if TYPE_CHECKING:
    import polars

COLUMNS = ("evaluations", "best", "population_best", "mean", "deviation")
ISLAND_COLUMNS = len(COLUMNS) + 1  # an island also notes how many members its statistics cover


def with_room(history: FloatArray, rows: int) -> FloatArray:
    """The history with at least so many rows."""
    if rows <= len(history):
        return history
    return np.concatenate([history, np.empty((max(64, rows), history.shape[1]))])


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
    if history.shape[1] == ISLAND_COLUMNS:
        history[generation, 5] = count


@kernel
def combine(rows: FloatArray, history: FloatArray) -> None:
    """Write each generation's row for all members, from a row for each island."""
    for generation in range(len(rows)):
        own, whole = rows[generation], history[generation]
        whole[0], whole[1], whole[2], count, total, squares = 0.0, math.nan, math.nan, 0.0, 0.0, 0.0
        for island in range(len(own)):
            whole[0] += own[island, 0]
            for column in range(1, 3):
                if math.isnan(whole[column]) or own[island, column] < whole[column]:
                    whole[column] = own[island, column]
            if own[island, 5]:
                count, total = count + own[island, 5], total + own[island, 5] * own[island, 3]
        for island in range(len(own)):
            if own[island, 5]:
                gap = own[island, 3] - total / count
                squares += own[island, 5] * (own[island, 4] * own[island, 4] + gap * gap)
        whole[3], whole[4] = total / count, math.sqrt(squares / count)


def as_records(rows: FloatArray, sign: float) -> Array:
    """The history as a structured array, in the user's own fitness."""
    names = ("generation", *COLUMNS)
    types = [(name, np.int64 if index < 2 else np.float64) for index, name in enumerate(names)]
    records = np.empty(len(rows), types)
    records["generation"] = np.arange(len(rows))
    for name, column, factor in zip(COLUMNS, rows.T, (1, sign, sign, sign, 1), strict=True):
        records[name] = factor * column
    return records


def as_frame(records: Array) -> "polars.DataFrame":
    """A structured array as a data frame."""
    import polars

    return polars.DataFrame(records)
