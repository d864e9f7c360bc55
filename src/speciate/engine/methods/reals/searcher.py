"""What a searcher of real vectors is, and how its attributes live in the population's memory."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.methods.comparing import Score
from speciate.engine.methods.reals.box import Box
from speciate.engine.stored import Stored, within

Value = TypeVar("Value")


class Leader(NamedTuple):
    """The best point known."""

    point: FloatArray
    score: Score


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

    def check(self, memory: Stored, brood: int) -> None:
        """As `Strategy.check`, given the arrays under its prefix and the size of its own brood."""
        for name, kept in inspect.getmembers_static(self, lambda member: isinstance(member, Kept)):
            if name in memory and not isinstance(kept.first, np.ndarray):
                first = np.asarray(kept.first)
                value = memory.array(name, *first.shape, dtype=first.dtype)
                if first.dtype == np.int64:
                    within(value, 0, 2**53)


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
