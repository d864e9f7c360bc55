"""What counts as a gain with several objectives, for the rules that stop a stalled run."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.kernel import kernel
from speciate.engine.pareto import non_dominated
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import State

# Points shift along a settled front for ever. So it has advanced only when a share of a few
# earlier points, its landmarks, are each dominated by a margin relative to its extent.
_SHARE, _MARGIN, _LANDMARKS = 0.1, 1e-3, 20

FRONT_INTERVAL = 25
"""The front is looked at every so many generations, as a look costs a fifth of one."""


@kernel
def _has_advanced(scores: FloatArray, landmark: FloatArray) -> bool:
    extent, beaten = landmark[-1], 0
    for point in range(len(landmark) - 1):
        for row in range(len(scores)):
            most, least = -math.inf, math.inf
            for objective in range(len(extent)):
                lead = landmark[point, objective] - scores[row, COST + objective]
                most, least = max(most, lead - _MARGIN * extent[objective]), min(least, lead)
            if least >= 0 and most > 0 and scores[row, VIOLATION] == 0:
                beaten += 1
                break
    return beaten > _SHARE * (len(landmark) - 1)


def watch_front(state: State) -> None:
    """Note a gain if the front has advanced since the last."""
    scores = state.population.scores
    if len(state.landmark) and not _has_advanced(scores, state.landmark):
        return
    costs = scores[non_dominated(scores) & (scores[:, VIOLATION] == 0), COST:]
    costs = costs[np.isfinite(costs).all(axis=1)]
    if len(costs):
        state.landmark = np.vstack([costs[:: 1 + len(costs) // _LANDMARKS], np.ptp(costs, axis=0)])
        state.gain_generation, state.gain_evaluations = state.generations, state.evaluations
