"""Scores: fitness in the form that selection and survival read, where lower is always better.

A row of scores holds the total violation of the constraints, then a cost for each objective.
A failed evaluation has infinite violation, so it ranks below everything else.
"""

import math
import sys

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel

VIOLATION, COST = 0, 1
LARGEST = sys.float_info.max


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
    failures, leader, objectives = 0, -1, len(signs)
    least_violation, least_cost = best[VIOLATION], best[COST]
    for row in range(len(values)):
        violation, failed = 0.0, False
        for column in range(values.shape[1]):
            value = values[row, column]
            failed |= math.isnan(value)
            if column < objectives:
                scores[row, COST + column] = signs[column] * value
            elif value > 0:
                violation = min(violation + value, LARGEST)
        scores[row, VIOLATION] = violation
        if failed:
            failures += 1
            for column in range(scores.shape[1]):
                scores[row, column] = math.inf
        elif violation < least_violation or (
            violation == least_violation and scores[row, COST] < least_cost
        ):
            leader, least_violation, least_cost = row, violation, scores[row, COST]
    return failures, leader


@kernel
def _copy_costs(scores: FloatArray, costs: FloatArray) -> bool:
    infeasible = False
    for row in range(len(scores)):
        violation = scores[row, VIOLATION]
        costs[row] = min(scores[row, COST], LARGEST) if violation == 0 else math.inf
        infeasible |= (violation > 0) & (violation < math.inf)
    return infeasible


def standing(scores: FloatArray) -> FloatArray:
    """One cost per member that orders them as `is_better` does. Only failures are infinite.

    It is the objective's own cost unless some member breaks a constraint, and then a rank.
    """
    costs = np.empty(len(scores))
    if _copy_costs(scores, costs):
        return ranks_by(scores[:, VIOLATION], scores[:, COST])
    return costs


def ranks_by(first: FloatArray, second: FloatArray) -> FloatArray:
    """Ranks by `first`, then `second`. Ties share a rank, and an infinite `first` stays infinite."""
    order = np.lexsort((second, first))
    major, minor = first[order], second[order]
    costs = np.zeros(len(order))
    costs[order[1:]] = np.cumsum((major[1:] != major[:-1]) | (minor[1:] != minor[:-1]))
    costs[first == math.inf] = math.inf
    return costs


def lowest(costs: FloatArray, count: int) -> IntArray:
    """The positions of the `count` lowest costs, lowest first. Ties break by position."""
    if count == 1:
        return costs.argmin(keepdims=True)
    return costs.argsort(kind="stable")[:count]
