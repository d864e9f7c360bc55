"""Snapping constants to exact ones, or rounding them, as far as the data cannot tell."""

import math
from collections.abc import Callable

import numpy as np

from speciate.formulas.expressions.numbers import exact_between
from speciate.formulas.simplify.trials import Trial
from speciate.formulas.simplify.writing import Pinned

_REACH = 3.3  # standard errors from the fitted value to an exact one
_ROUNDING = 0.4  # and to one that is only rounded
_COINCIDENCE = 0.25
"""Among many exact constants one always fits. This bounds how many that simple are in reach."""


def snapped(trial: Trial, in_time: Callable[[], bool]) -> Trial:
    """Pin one constant after another, the plainest first, while the others make up for it."""
    floor = trial.sample.floor / 10
    # A formula with many constants has more chances to be lucky, and is seldom a law.
    coincidence = _COINCIDENCE / max(len(trial.free) / 3, 1) ** 2
    while trial.free and in_time():
        directions, steps = trial.linear
        lengths = np.hypot.reduce(steps, axis=1, initial=0)
        options = []
        for place, at in enumerate(trial.free):
            noise = trial.noise(directions @ (steps[place] / lengths[place])) + floor
            error = math.sqrt(noise) * float(lengths[place])
            candidates = _candidates(float(trial.values[at]), error, coincidence)
            options.append((candidates, place, noise))
        candidates, place, noise = min(options)
        at, following = trial.free[place], steps @ (steps[place] / lengths[place]) / lengths[place]
        for _, value, reach in candidates:
            limit = trial.error + 1.2 * reach**2 * noise + floor
            moved = trial.stepped(following * (value - trial.values[at]), {at: value})
            if moved.error > limit:
                moved = moved.refitted(limit)
            if moved.error <= limit:
                break
        else:
            moved = Trial(trial.changed({at: Pinned(trial.values[at])}), trial.sample)
        trial = moved
    return trial


def _candidates(value: float, error: float, coincidence: float) -> list[tuple[float, float, float]]:
    """(rank, constant, reach in standard errors) for a fitted value, the most welcome first."""
    size, found = abs(value), []
    if not size or not math.isfinite(error):
        return [(0, value, 0)]
    if error > 100 * size:  # others can take its place altogether
        found.append((0.0, 1.0, _ROUNDING))
    low, high, costliest = size - _REACH * error, size + _REACH * error, 0.0
    if low > 0:
        costliest = coincidence * size / (2 * _REACH * error + 1e-300)
        found += [(one.cost, one.value, _REACH) for one in exact_between(low, high)]
        found = [one for one in found if one[0] <= costliest]
    found, roundings = sorted(found)[:1], []
    for digits in range(1, 17):
        text = f"{size:.{digits - 1}e}"
        rounded, cost = float(text), float(text.partition("e")[0].replace(".", "")) + 3
        if low <= rounded <= high and cost <= min(costliest, 1e9):
            found.append((cost, rounded, _REACH))
        elif abs(rounded - size) <= _ROUNDING * error:
            roundings.append((1e9 + digits, rounded, _ROUNDING))
        if len(roundings) == 3:
            break
    ranked = [*sorted(found)[:2], *roundings] or [(2e9, size, 0)]
    return [(rank, math.copysign(one, value), reach) for rank, one, reach in ranked]
