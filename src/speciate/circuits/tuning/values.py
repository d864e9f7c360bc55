"""Kernels that tune a netlist's values to the limits, and move them to standard values."""

import math
from typing import NamedTuple

from speciate.circuits.netlist import CAPACITOR, Bench
from speciate.circuits.tuning.misfit import (
    BEST,
    FREE,
    MISSING,
    OLD,
    SPENT,
    STEP,
    TALLY,
    Desk,
    copy_values,
    least_room,
    misfit,
)
from speciate.circuits.tuning.points import Points
from speciate.circuits.tuning.standard import nearest_standard
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream

_FIRST_DAMPING, _MOST_DAMPING = 0.03, 1e7
_SLOW_STEPS, _SETTLING_STEPS, _NUDGES = 3, 4, 4
MISFIT, ROOM, SIMULATIONS = range(3)
"""The columns of the results."""


class Task(NamedTuple):
    """What to do with each netlist. With no steps and no dives it is only measured."""

    aim: float
    """The room to leave at every limit, in levels."""
    lowest: float
    highest: float
    """The range of a part's impedance at the centre frequency."""
    spread: float
    """As for a `Desk`."""
    steps: int = 0
    least_gain: float = 0.0
    """Tuning gives up after some steps in a row that each gain less than this share."""
    dives: int = 0
    """How often to try for standard values that meet the limits; see `_dive`."""


@kernel(reorder=True)
def _dot(left: FloatArray, right: FloatArray, count: int) -> float:
    total = 0.0
    for cell in range(count):
        total += left[cell] * right[cell]
    return total


@kernel
def _find_step(matrices: FloatArray, knobs: int, damping: float, step: FloatArray) -> float:
    """Solve the damped normal equations by Cholesky's method. Returns the gain that they expect."""
    factor = knobs + 1
    for row in range(knobs + 1):
        own = at(matrices, factor + row)
        for column in range(min(row + 1, knobs)):
            other = at(matrices, factor + column)
            rest = at(matrices, row)[column] - _dot(own, other, column)
            if row == column:
                own[column] = math.sqrt(max(rest, 0.0) + damping)
            else:
                own[column] = rest / other[column]
    side = at(matrices, factor + knobs)
    for row in range(knobs - 1, -1, -1):
        rest = side[row]
        for later in range(row + 1, knobs):
            rest -= at(matrices, factor + later)[row] * step[later]
        step[row] = rest / at(matrices, factor + row)[row]
    return _dot(side, side, knobs)


@kernel
def _take_step(desk: Desk, task: Task, step: FloatArray) -> None:
    """Change the free parts by so many nepers, but keep them in range."""
    for row in range(desk.rows - desk.knobs, desk.rows):
        part, low, high = desk.netlist[row], task.lowest, task.highest
        if part.kind == CAPACITOR:
            low, high = 1 / high, 1 / low
        if desk.notes[FREE, part.knob]:
            part.value = min(max(part.value * math.exp(step[part.knob]), low), high)


@kernel
def _descend(desk: Desk, bench: Bench, points: Points, task: Task, steps: int, bar: float) -> float:
    """Levenberg-Marquardt on the logs of the free knobs. Returns the misfit that it reached.

    It gives up early when its pace would not take it below `bar` in the steps that are left.
    """
    knobs, step, free = desk.knobs, at(desk.notes, STEP), at(desk.notes, FREE)
    cost, damping, expected, slow = math.inf, _FIRST_DAMPING, math.inf, 0
    if steps:
        for knob in range(knobs):
            step[knob] = 0.0
        _take_step(desk, task, step)
    for turn in range(steps + 1):
        new = misfit(desk, bench, points, task.aim, steps > 0)
        if new < cost:
            if turn:
                gain = cost - new
                damping *= 0.3 if gain > 0.5 * expected else 1.0 if gain > 0.2 * expected else 2.0
                pace = max(task.least_gain, math.log(new / bar) / (steps + 1 - turn))
                slow = slow + 1 if gain < pace * new else 0
            cost, missing = new, int(at(desk.notes, TALLY)[MISSING])
            if turn == steps or cost <= 0.25 * task.aim * task.aim or slow == _SLOW_STEPS:
                break
            copy_values(desk, OLD, True)
            free[knobs] = 1.0
            for row in range(knobs + 1):
                for column in range(row + 1):
                    product = _dot(at(desk.slopes, row), at(desk.slopes, column), missing)
                    desk.matrices[row, column] = free[row] * free[column] * product
        elif not turn:
            break
        else:
            copy_values(desk, OLD, False)
            damping *= 5
        expected = _find_step(desk.matrices, knobs, damping * cost, step)
        if turn == steps or damping > _MOST_DAMPING or not expected > 1e-4 * cost:
            break
        _take_step(desk, task, step)
    return cost


@kernel
def _move_to_standard(netlist: Array, row: int, standards: FloatArray, steps: int) -> None:
    part = netlist[row]
    place = nearest_standard(standards, part.kind, part.value) + steps
    part.value = standards[part.kind, min(max(place, 0), standards.shape[1] - 1)]


@kernel(inline=True)
def _dive(
    stream: Stream, desk: Desk, bench: Bench, points: Points, task: Task, standards: FloatArray
) -> float:
    """Fix one part after another at a standard value while the rest make up for it.

    Then try moving a few parts at a time to their next values. Returns a misfit, which is 0 if the
    limits are met with a little room.
    """
    first, knobs, free, netlist = bench.first_part, desk.knobs, at(desk.notes, FREE), desk.netlist
    for fixed in range(knobs):
        row = first + stream.below(knobs)
        while not free[netlist[row].knob]:
            row = first + stream.below(knobs)
        _move_to_standard(netlist, row, standards, 0)
        free[netlist[row].knob] = 0.0
        _descend(desk, bench, points, task, min(_SETTLING_STEPS, knobs - fixed - 1), math.inf)
    cost = math.inf
    for nudge in range(1 + _NUDGES * knobs):
        copy_values(desk, OLD, True)
        for _ in range(1 + stream.below(3) if nudge else 0):
            _move_to_standard(
                netlist, first + stream.below(knobs), standards, 2 * stream.below(2) - 1
            )
        new = misfit(desk, bench, points, task.aim / 10, False)
        copy_values(desk, OLD, new < cost)
        cost = min(cost, new)
        if not cost:
            break
    return cost


@kernel
def tune_each(
    start: int,
    stop: int,
    key: int,
    netlists: Array,
    counts: IntArray,
    bars: FloatArray,
    results: FloatArray,
    task: Task,
    points: Points,
    bench: Bench,
    standards: FloatArray,
    volts: Array,
    slopes: FloatArray,
    matrices: FloatArray,
    notes: FloatArray,
    work: IntArray,
) -> None:
    """Do the task on each netlist in place, and fill its row of results.

    The room is found only for a netlist that is just measured.
    """
    for slot in range(start, stop):
        count, stream = counts[slot], Stream(key, slot)
        netlist, knobs, spread = netlists[slot], count - bench.first_part, task.spread
        desk = Desk(netlist, count, knobs, spread, volts, slopes, matrices, notes, work)
        notes[TALLY, SPENT], cost = 0, math.inf
        for turn in range(max(task.dives, 1)):
            for knob in range(knobs):
                notes[FREE, knob] = 1.0
            if not task.dives:
                cost = _descend(desk, bench, points, task, task.steps, bars[slot])
                break
            if turn:  # go on from the best so far
                _descend(desk, bench, points, task, task.steps, math.inf)
            new = _dive(stream, desk, bench, points, task, standards)
            copy_values(desk, BEST, new < cost or not turn)
            cost = min(cost, new)
            if not cost:
                break
        is_measured = not task.steps + task.dives and cost < math.inf
        results[slot, MISFIT], results[slot, SIMULATIONS] = cost, notes[TALLY, SPENT]
        results[slot, ROOM] = least_room(desk, points) if is_measured else -math.inf
