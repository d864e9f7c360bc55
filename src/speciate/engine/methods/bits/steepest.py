"""Steepest-ascent hill climbing on bit strings, as a way of learning during life."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine.learning import Improve, LocalSearch, Score
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem
from speciate.errors import check_count, settle
from speciate.spaces.bits import Bits
from speciate.spaces.operators import require_space
from speciate.spaces.space import Genes


@dataclass(frozen=True)
class SteepestAscent(LocalSearch):
    """Try every single bit flip and make the best, `steps` times or until none gains.

    A step costs an evaluation for each bit. Of equal flips, the first is made.
    """

    steps: int = 1

    def __post_init__(self) -> None:
        settle(self, steps=check_count("steps", self.steps))

    def bind(self, problem: Problem) -> Improve:
        length = require_space(self, problem.space, Bits).length

        def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            climbers = np.arange(len(genes))
            for _ in range(self.steps):
                if not len(climbers):
                    break
                starts, gained = genes[climbers], np.zeros(len(climbers), np.bool_)
                for bit in range(length):
                    trials = starts.copy()
                    trials[:, bit // 64] ^= np.uint64(1 << bit % 64)
                    theirs = score(trials)
                    better = _beats(theirs, scores[climbers])
                    rows = climbers[better]
                    genes[rows], scores[rows] = trials[better], theirs[better]
                    gained |= better
                climbers = climbers[gained]

        return improve


def _beats(new: FloatArray, old: FloatArray) -> np.ndarray:
    """Which rows of `new` are strictly better: by violation, and then by the first cost."""
    level = new[:, VIOLATION] == old[:, VIOLATION]
    return np.where(level, new[:, COST] < old[:, COST], new[:, VIOLATION] < old[:, VIOLATION])
