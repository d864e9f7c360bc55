"""Comparing the scores of one objective in Python, where tuples are quicker than arrays."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem
from speciate.errors import InputError

Score = tuple[float, float]
"""A violation and a cost. Tuples compare as scores do."""

WORST: Score = (math.inf, math.inf)


def require_one_objective(method: object, problem: Problem) -> None:
    """Refuse a problem whose scores have no single order."""
    if (count := len(problem.signs)) > 1:
        name = type(method).__name__
        raise InputError(f"{name} takes one objective, not {count}; use NSGA2() for several.")


def score_of(scores: FloatArray, row: int) -> Score:
    """One row of scores."""
    return scores.item(row, VIOLATION), scores.item(row, COST)


def ranking(scores: FloatArray) -> IntArray:
    """The rows from best to worst."""
    return np.lexsort((scores[:, COST], scores[:, VIOLATION]))


def lead(ahead: Score, behind: Score) -> float:
    """By how much one score is better: in violation if that differs, otherwise in cost."""
    if ahead == behind:
        return 0.0
    column = COST if ahead[VIOLATION] == behind[VIOLATION] else VIOLATION
    return behind[column] - ahead[column]
