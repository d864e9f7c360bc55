"""Kernels that measure how far a netlist misses the limits."""

import math
from typing import NamedTuple

import numpy as np

from speciate.circuits.netlist import Bench
from speciate.circuits.simulation.solver import SOLVER_CELLS, differentiate, solve
from speciate.circuits.specification import MAX_PARTS
from speciate.circuits.tuning.points import Points, level
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.threads import Scratch

ROOMS, STEP, FREE, OLD, BEST, TALLY = range(6)
"""The rows of a desk's notes."""
SPENT, MISSING = range(2)
"""The cells of the tally: simulations so far, and the points that missed in the last."""
_LN10 = math.log(10)


class Desk(NamedTuple):
    """One netlist with a knob for each part, and room to work on it."""

    netlist: Array
    rows: int
    knobs: int
    spread: float
    """A random error in each part, in decades. Limits must hold with the error that it causes."""
    volts: Array
    slopes: FloatArray
    matrices: FloatArray
    """The normal equations' lower half with their right side as a last row, then their factor."""
    notes: FloatArray
    work: IntArray


def desk_scratch(outputs: int, points: int) -> tuple[Scratch, ...]:
    """A desk's arrays from `volts` on, for at most so many points."""
    return (
        Scratch((outputs, points), np.complex128),
        Scratch((MAX_PARTS + 1, outputs * points), np.float64),
        Scratch((2 * MAX_PARTS + 2, MAX_PARTS + 1), np.float64),
        Scratch((TALLY + 1, max(points, MAX_PARTS + 1)), np.float64),
        Scratch(SOLVER_CELLS),
    )


@kernel
def misfit(desk: Desk, bench: Bench, points: Points, aim: float, with_slopes: bool) -> float:
    """The sum of the squares by which points have less room than `aim`, or infinity.

    Each point's room goes to the notes. With slopes, each point that misses gets one of the first
    columns of `desk.slopes`: its level's slope for each knob, in nepers, and then its miss.
    """
    slopes, volts, hertz, knobs = desk.slopes, desk.volts, points.hertz, desk.knobs
    rooms, tally, count = at(desk.notes, ROOMS), at(desk.notes, TALLY), len(hertz)
    if with_slopes or desk.spread:
        tally[SPENT] += 1 + bench.outputs
        valid = differentiate(desk.netlist, desk.rows, bench, hertz, volts, slopes, desk.work)
    else:
        tally[SPENT] += 1
        valid = solve(desk.netlist, desk.rows, bench, hertz, volts, desk.work)
    if not valid:
        return math.inf
    total, missing = 0.0, 0
    for point in range(count):
        output, weight, gain = points.outputs[point], points.weights[point], points.gains[point]
        phasor, column = volts[output, point], output * count + point
        size = math.sqrt(phasor.real * phasor.real + phasor.imag * phasor.imag + 1e-300)
        height, steepness = level(size * size * gain)
        above, below = height - points.lows[point], points.highs[point] - height
        if desk.spread:
            variance = 0.0
            for knob in range(knobs):
                variance += slopes[knob, column] * slopes[knob, column]
            error = desk.spread * math.sqrt(variance)
            # In a pass band the error adds to the reflection, so it costs volts even at a peak.
            share, most = size * size * gain, size + error
            growth = gain * size * error * steepness
            least = share / (1 + error / size * (2 + growth))
            lowest, lower_steepness = level(least)
            highest, steepness = level(most * most * gain)
            above, below = lowest - points.lows[point], points.highs[point] - highest
            if above < below:
                steepness = lower_steepness * (1 + growth)
            else:
                size = most
        rooms[point] = weight * min(above, below)
        miss = aim - rooms[point]
        if miss > 0:
            total += miss * miss
            if with_slopes:
                factor = weight * steepness / (_LN10 * size)
                for knob in range(knobs):
                    slopes[knob, missing] = factor * slopes[knob, column]
                slopes[knobs, missing] = miss if above < below else -miss
                missing += 1
    tally[MISSING] = missing
    return total


@kernel
def least_room(desk: Desk, points: Points) -> float:
    """The least of the rooms that `misfit` noted, allowing for dips between the points."""
    rooms, least, last = at(desk.notes, ROOMS), math.inf, len(points.hertz) - 1
    for point in range(last + 1):
        room = rooms[point]
        if 0 < point < last and points.bands[point - 1] == points.bands[point + 1]:
            before, after = rooms[point - 1] - room, rooms[point + 1] - room
            if min(before, after) >= 0:  # twice as deep as a parabola through them dips
                room -= (before - after) * (before - after) / (4 * (before + after) + 1e-300)
        least = min(least, room)
    return least


@kernel
def copy_values(desk: Desk, note: int, saving: bool) -> None:
    """Save the netlist's values in a row of the notes, or bring them back."""
    netlist, values, first = desk.netlist, at(desk.notes, note), desk.rows - desk.knobs
    for knob in range(desk.knobs):
        if saving:
            values[knob] = netlist[first + knob].value
        else:
            netlist[first + knob].value = values[knob]
