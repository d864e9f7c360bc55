"""Trying one gene of the leader at a time over its whole range."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.methods.comparing import ranking, score_of
from speciate.engine.methods.reals.searcher import Kept, Leader, Searcher, kept_array
from speciate.engine.scores import COST
from speciate.engine.stored import Stored, require

_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill a range evenly, however many are taken
_FINE_ENOUGH = 700  # values of each gene


class Sweep(Searcher):
    """Finds the best basin of each gene, which solves a problem whose genes act independently.

    After the single changes, a brood ends with one child that joins those that helped last
    time, or, if there are none, all of its own, which tests whether their effects add up.
    """

    done, phases = Kept(0), kept_array()
    helpful = kept_array()
    """For each gene, a value that helped in the last brood, or NaN."""
    is_additive = Kept(False)

    @property
    def is_promising(self) -> bool:
        """Whether the genes seem independent, and a narrow basin may still have been missed."""
        return self.is_additive and self.done < _FINE_ENOUGH * self.box.length

    def _turns(self) -> tuple[IntArray, IntArray]:
        length, done = self.box.length, self.done
        count = min(max(8, length, done // 8), 64)
        return np.divmod(np.arange(done, done + count), length)

    def propose(self, key: int, leader: Leader) -> FloatArray:
        box, (rounds, genes) = self.box, self._turns()
        if not self.done:
            self.phases = box.sample(key, 1)[0] - box.lower
            self.helpful = np.full(box.length, np.nan)
        shares = (self.phases[genes] + rounds * _GOLDEN) % 1
        values = np.minimum(box.lower[genes] + shares * box.width[genes], box.upper[genes])
        points = np.empty((len(genes) + 1, box.length))
        points[:] = leader.point
        points[np.arange(len(genes)), genes] = values
        helps = ~np.isnan(self.helpful)
        if (self.helpful[helps] != leader.point[helps]).any():
            points[-1, helps] = self.helpful[helps]
        else:
            self.helpful = np.full(box.length, np.nan)
            points[-1, genes[: box.length]] = values[: box.length]
        return points

    def absorb(self, key: int, leader: Leader, points: FloatArray, scores: FloatArray) -> None:
        genes, length = self._turns()[1], self.box.length
        if np.isnan(self.helpful).all():
            with np.errstate(all="ignore"):
                rises = scores[:, COST] - leader.score[COST]
                parts = rises[:-1][:length]
                self.is_additive = bool(abs(parts.sum() - rises[-1]) < 1e-3 * abs(parts).sum())
        helpful = np.full(length, np.nan)
        for row in ranking(scores[:-1]).tolist():
            if not score_of(scores, row) < leader.score:
                break
            if math.isnan(helpful[genes[row]]):
                helpful[genes[row]] = points[row, genes[row]]
        self.helpful, self.done = helpful, self.done + len(genes)

    def check(self, memory: Stored, brood: int) -> None:
        super().check(memory, brood)
        require(brood in (0, len(self._turns()[1]) + 1))
        if self.done or brood:
            memory.array("phases", self.box.length)
            memory.array("helpful", self.box.length)
