"""Scores: fitness in the form that selection and survival read, where lower is always better.

A row of scores holds the total violation of the constraints, then a cost for each objective.
A single objective that is a sum over cases is followed by the cost of each.
A failed evaluation has infinite violation, so it ranks below everything else.
"""

import math
import sys

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel

VIOLATION, COST, FIRST_CASE = 0, 1, 2
LARGEST = sys.float_info.max
_SORT_BELOW = 200  # a few costs are sorted sooner than they are partitioned


@kernel(inline=True)
def is_better(first: FloatArray, second: FloatArray) -> bool:
    """Compare two rows of scores: feasible first, then least violation, then the first cost."""
    if first[VIOLATION] != second[VIOLATION]:
        return bool(first[VIOLATION] < second[VIOLATION])
    return bool(first[COST] < second[COST])


@kernel
def grade(
    values: FloatArray, signs: FloatArray, scores: FloatArray, best: FloatArray
) -> tuple[int, int]:
    """Fill `scores` from rows of objectives followed by constraint values (at most 0 is met).

    Returns the number of failures, and the first best row if it beats `best`, otherwise -1.
    """
    # Column by column, because a loop of one or two steps for each row costs more than its work.
    rows, objectives = len(values), len(signs)
    for row in range(rows):
        scores[row, VIOLATION] = 0.0
    for column in range(values.shape[1]):
        if column < objectives:
            sign = signs[column]
            for row in range(rows):
                scores[row, COST + column] = sign * values[row, column]
        for row in range(rows):
            value = values[row, column]
            if math.isnan(value):
                scores[row, VIOLATION] = math.inf
            elif column >= objectives and value > 0 and scores[row, VIOLATION] < LARGEST:
                scores[row, VIOLATION] = min(scores[row, VIOLATION] + value, LARGEST)
    failures, leader = 0, -1
    least_violation, least_cost = best[VIOLATION], best[COST]
    for row in range(rows):
        violation = scores[row, VIOLATION]
        if violation == math.inf:
            failures += 1
            for column in range(objectives):
                scores[row, COST + column] = math.inf
        elif violation < least_violation or (
            violation == least_violation and scores[row, COST] < least_cost
        ):
            leader, least_violation, least_cost = row, violation, scores[row, COST]
    return failures, leader


@kernel
def sum_cases(values: FloatArray, sign: float, scores: FloatArray, summed: FloatArray) -> None:
    """Put the cases' costs in `scores`, and their sum and the constraint values in `summed`."""
    cases = scores.shape[1] - FIRST_CASE
    for row in range(len(values)):
        total = 0.0
        for case in range(cases):
            total += values[row, case]
            scores[row, FIRST_CASE + case] = sign * values[row, case]
        summed[row, 0] = total
        for constraint in range(1, summed.shape[1]):
            summed[row, constraint] = values[row, cases + constraint - 1]


@kernel
def _copy_costs(scores: FloatArray, costs: FloatArray) -> bool:
    for row in range(len(scores)):
        cost = scores[row, COST]
        if scores[row, VIOLATION]:
            if scores[row, VIOLATION] < math.inf:
                return True
        elif cost > LARGEST:
            cost = LARGEST
        costs[row] = cost
    return False


def standing(scores: FloatArray) -> FloatArray:
    """One cost per member that orders them as `is_better` does. Only failures are infinite.

    It is the objective's own cost unless some member breaks a constraint, and then a rank.
    """
    costs = np.empty(len(scores))
    if _copy_costs(scores, costs):
        return ranks_by(scores[:, VIOLATION], scores[:, COST])
    return costs


def ranks_by(first: FloatArray, second: FloatArray) -> FloatArray:
    """Ranks by `first`, then `second`. Ties share a rank. An infinite `first` stays so."""
    order = np.lexsort((second, first))
    major, minor = first[order], second[order]
    costs = np.zeros(len(order))
    costs[order[1:]] = np.cumsum((major[1:] != major[:-1]) | (minor[1:] != minor[:-1]))
    costs[first == math.inf] = math.inf
    return costs


def lowest(costs: FloatArray, count: int) -> IntArray:
    """The positions of the `count` lowest costs, lowest first. Ties break by position."""
    if count == 1:
        return np.array([costs.argmin()])
    if len(costs) < _SORT_BELOW + 4 * count or not count:
        return costs.argsort(kind="stable")[:count]
    rows: IntArray = (costs <= np.partition(costs, count - 1)[count - 1]).nonzero()[0]
    return rows[costs[rows].argsort(kind="stable")[:count]]
