"""Where a circuit rings, so that no peak or dip can hide between two points of a grid."""

import math

import numpy as np

from speciate.circuits.netlist import CAPACITOR, INDUCTOR, Bench
from speciate.compiled.arrays import Array, FloatArray, IntArray

# Near a pole the response runs round a circle. These offsets, in half-widths, go evenly round it.
_OFFSETS = np.tan(np.linspace(-1, 1, 24) * 0.48 * math.pi)
_NARROWEST = 1e-9  # of a frequency; a pole with no damping at all is hidden from the outputs
_STEPS_ACROSS = 2  # a grid shows a resonance whose half-width spans this many of its steps


def poles(netlist: Array, bench: Bench) -> Array:
    """The complex natural frequencies of a netlist, in hertz. Those that ring come in pairs."""
    kinds, values = netlist["kind"], netlist["value"]
    nodes = np.unique(np.append(netlist["first"], netlist["second"]))[1:, None]
    ends = (nodes == netlist["first"]) * 1.0 - (nodes == netlist["second"])
    coils = np.flatnonzero(kinds == INDUCTOR)
    count, size = len(nodes), len(nodes) + len(coils)
    # (still + s * moving) x = 0, for the nodes' volts and the inductors' scaled currents.
    still, moving = np.zeros((2, size, size))
    still[:count, :count] = ends * ((kinds < INDUCTOR) / values) @ ends.T
    moving[:count, :count] = ends * ((kinds == CAPACITOR) * values) @ ends.T
    still[:count, count:] = ends[:, coils] / np.sqrt(values[coils])
    still[count:, :count] = -still[:count, count:].T
    own = np.arange(count, size)
    still[own, own], moving[own, own] = bench.loss, 1
    # No passive circuit has a pole at s = 1, so the pencil can be inverted there.
    inverses = np.linalg.eigvals(np.linalg.solve(still + moving, moving))
    found: Array = bench.hertz * (1 - 1 / inverses[np.abs(inverses) > 1e-14])
    return found


def hidden_points(
    netlist: Array, bench: Bench, hertz: FloatArray, bands: IntArray
) -> tuple[IntArray, FloatArray]:
    """Bands and frequencies across each resonance that is too narrow for a grid.

    The grid's `hertz` rise within each of its `bands`.
    """
    found = poles(netlist, bench)
    found = found[found.imag > 0]
    widths = np.maximum(-found.real, _NARROWEST * found.imag)[:, None]
    lower, upper = hertz[:-1], np.where(bands[1:] == bands[:-1], hertz[1:], hertz[:-1])
    centres, steps = found.imag[:, None], upper - lower
    near = (lower - steps < centres) & (centres < upper + steps)
    narrow = (near & (widths < _STEPS_ACROSS * steps)).any(axis=1)
    wanted = (centres[narrow] + widths[narrow] * _OFFSETS).reshape(-1, 1)
    chosen, gaps = np.nonzero((lower < wanted) & (wanted < upper))
    return bands[gaps], wanted[chosen, 0]
