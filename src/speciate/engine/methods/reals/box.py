"""The coordinates in which real vectors are searched."""

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine.methods.comparing import require_one_objective
from speciate.engine.state import SAMPLE, Problem
from speciate.spaces.operators import require_space
from speciate.spaces.reals import Reals
from speciate.spaces.space import Genes


class Box:
    """The genes that can vary, as points whose sides are from 1 to 2 long.

    Each gene is scaled by a power of two and not shifted, so no digit is lost either way.
    """

    def __init__(self, problem: Problem, method: object) -> None:
        self.space = space = require_space(method, problem.space, Reals)
        require_one_objective(method, problem)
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
