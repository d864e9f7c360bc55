"""SciPy's local methods as a way of learning."""

import contextlib
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.stream import Stream
from speciate.engine.learning import Improve, LocalSearch, Pupil, one_by_one
from speciate.engine.state import Problem
from speciate.errors import (
    InputError,
    check_count,
    settle,
)
from speciate.spaces.operators import require_space
from speciate.spaces.reals import Reals


class _Enough(Exception):
    """A SciPy method has had its evaluations, or has lost its way."""


@dataclass(frozen=True)
class ScipySearch(LocalSearch):
    """A `method` of `scipy.optimize.minimize` on `Reals`, with at most `evaluations` a child."""

    method: str = "L-BFGS-B"
    evaluations: int = 100

    _BOUNDED: ClassVar = ("L-BFGS-B", "NELDER-MEAD", "POWELL", "TNC", "SLSQP", "COBYLA", "COBYQA")
    _UNBOUNDED: ClassVar = ("BFGS", "CG")

    def __post_init__(self) -> None:
        settle(self, evaluations=check_count("evaluations", self.evaluations))
        known = self._BOUNDED + self._UNBOUNDED
        if str(self.method).upper() not in known:
            raise InputError(f"method must be one of {', '.join(known)}, not {self.method!r}.")

    def bind(self, problem: Problem) -> Improve:
        from scipy.optimize import Bounds, minimize

        space = require_space(self, problem.space, Reals)
        bounds = Bounds(space.lower, space.upper) if self.method.upper() in self._BOUNDED else None

        def search(stream: Stream, pupil: Pupil) -> None:
            allowance = iter(range(self.evaluations))

            def cost(point: FloatArray) -> float:
                if next(allowance, None) is None or np.isnan(point).any():
                    raise _Enough
                with np.errstate(**users_settings):
                    return pupil.cost(np.clip(point, space.lower, space.upper)[None])

            users_settings = np.geterr()
            with contextlib.suppress(_Enough), np.errstate(invalid="ignore", over="ignore"):
                minimize(cost, pupil.genes[0].copy(), method=self.method, bounds=bounds)

        return one_by_one(search)
