"""What a searcher of mixed genomes is."""

from abc import ABC, abstractmethod
from typing import TypeAlias

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.engine.methods.mixed.layout import Layout
from speciate.engine.stored import Stored

Memory: TypeAlias = dict[str, Array]
"""The population's memory. Its `leader`, `leader_scores` and `seen` belong to every searcher."""


class Searcher(ABC):
    """One way to search, which keeps all that it knows in the memory."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @abstractmethod
    def propose(self, key: int, memory: Memory) -> IntArray:
        """The next rows to score."""

    @abstractmethod
    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        """Learn from them."""

    @abstractmethod
    def check(self, memory: Stored, brood: int) -> None:
        """As `Strategy.check`, given the size of the brood if that is its own, and otherwise 0."""
