"""What the searches of real vectors share: their coordinates, and their place in the memory."""

import math
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import SAMPLE, Problem
from speciate.errors import InputError
from speciate.spaces.reals import Reals
from speciate.spaces.space import Genes

Value = TypeVar("Value")
Score = tuple[float, float]
"""A violation and a cost. Tuples compare as scores do."""

WORST: Score = (math.inf, math.inf)


class Box:
    """The genes that can vary, as points whose sides are from 1 to 2 long.

    Each gene is scaled by a power of two and not shifted, so no digit is lost either way.
    """

    def __init__(self, problem: Problem, method: object) -> None:
        space, name = problem.space, type(method).__name__
        if not isinstance(space, Reals):
            raise InputError(f"{name} searches Reals, not {type(space).__name__}.")
        if len(problem.signs) > 1:
            raise InputError(f"{name} takes one objective, not {len(problem.signs)}.")
        self.space = space
        varies = space.lower < space.upper
        varies[0] |= not varies.any()  # a space of one genome is a side of length 0
        self._free = None if varies.all() else np.flatnonzero(varies)
        lower, upper = space.lower[varies], space.upper[varies]
        self._unit: FloatArray = np.ldexp(1.0, np.frexp(upper / 2 - lower / 2)[1].clip(-1022, 1023))
        self.lower: FloatArray = lower / self._unit
        self.upper: FloatArray = upper / self._unit
        self.width = self.upper - self.lower
        self.length = len(lower)

    def points(self, genes: Genes) -> FloatArray:
        """Stored genomes as points."""
        return (genes if self._free is None else genes.take(self._free, -1)) / self._unit

    def genes(self, points: FloatArray) -> Genes:
        """Points of the box as stored genomes."""
        if self._free is None:
            return points * self._unit
        genes = np.tile(self.space.lower, (len(points), 1))
        genes[:, self._free] = points * self._unit
        return genes

    def sample(self, key: int, count: int) -> FloatArray:
        """Uniform points."""
        return self.points(self.space.sample(key + SAMPLE, count))

    def clip(self, points: FloatArray) -> FloatArray:
        """The nearest points of the box."""
        return np.minimum(np.maximum(points, self.lower), self.upper)


class Leader(NamedTuple):
    """The best point known."""

    point: FloatArray
    score: Score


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


class Searcher(ABC):
    """One way to search a box. Its `Kept` attributes live in `memory`, under its name."""

    def __init__(self, box: Box, name: str) -> None:
        self.box, self.prefix = box, f"{name}_"
        self.memory: dict[str, Array] = {}

    @abstractmethod
    def propose(self, key: int, leader: Leader) -> FloatArray:
        """The next points to score."""

    @abstractmethod
    def absorb(self, key: int, leader: Leader, points: FloatArray, scores: FloatArray) -> None:
        """Learn from them. The leader is still the one that `propose` saw."""


class Kept(Generic[Value]):
    """An attribute of a searcher that is stored as an array. It reads as `first` until set."""

    def __init__(self, first: Value) -> None:
        self.first = first
        self.read: Any = np.asarray
        if not isinstance(first, np.ndarray):
            is_score = isinstance(first, tuple)
            self.read = (lambda array: tuple(array.tolist())) if is_score else np.ndarray.item

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, searcher: Searcher, owner: type) -> Value:
        array = searcher.memory.get(searcher.prefix + self.name)
        return self.first if array is None else cast(Value, self.read(array))

    def __set__(self, searcher: Searcher, value: Value) -> None:
        searcher.memory[searcher.prefix + self.name] = np.asarray(value)


def kept_array() -> Kept[Array]:
    """A kept array that is empty at first."""
    return Kept(np.empty(0))
