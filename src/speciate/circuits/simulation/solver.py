"""AC nodal analysis of a netlist: its output voltages, and their slopes by each knob."""

import math

from speciate.circuits.netlist import CAPACITOR, Bench
from speciate.circuits.simulation import phasors
from speciate.circuits.simulation.elimination import (
    BLOCK,
    NETWORK_CELLS,
    SPARE,
    Network,
    factorise,
    inject,
    prepare,
    respond,
)
from speciate.circuits.simulation.phasors import address, floats_at
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference

SOLVER_CELLS = NETWORK_CELLS
_EVERY_NODE = -1
_LN10 = math.log(10)


@kernel
def _solve_block(
    network: Network, netlist: Array, count: int, bench: Bench, wanted: int
) -> tuple[int, int]:
    """Find the voltages of a set of nodes. Return as `factorise` does."""
    removed, free = factorise(network, netlist, count)
    if free:
        phasors.fill(network.span, (free, bench.volts / netlist[0].value))
        inject(network, network.voltages, netlist[0].first, free)
        free = respond(network, removed, network.voltages, wanted, free + 2 * network.span)
    return removed, free


@kernel(inline=True)
def _read_output(network: Network, node: int, target: Array, length: int) -> None:
    spare = network.rows + 2 * network.span * SPARE
    phasors.interleave(network.span, (spare, network.voltages[node]))
    cells, source = floats_at(address(target)), floats_at(spare)
    for cell in range(2 * length):
        cells[cell] = source[cell]


@kernel
def solve(
    netlist: Array, count: int, bench: Bench, hertz: FloatArray, volts: Array, work: IntArray
) -> bool:
    """Write the complex voltages to `volts[output, point]`, and say whether they are valid.

    They are not if a pivot vanishes at any of the frequencies, or if parts form an island.
    `volts` may have more columns than there are frequencies. `work` has `SOLVER_CELLS`.
    """
    fixture, outputs = by_reference(bench), 0
    for row in range(1, bench.first_part):
        outputs |= 1 << netlist[row].first
    for start in range(0, len(hertz), BLOCK):
        length = min(BLOCK, len(hertz) - start)
        network = prepare(fixture, at(hertz, start), length, at(work, 0))
        if not _solve_block(network, netlist, count, fixture, outputs)[1]:
            return False
        for output in range(bench.outputs):
            _read_output(network, netlist[1 + output].first, at(at(volts, output), start), length)
    return True


@kernel
def differentiate(
    netlist: Array,
    count: int,
    bench: Bench,
    hertz: FloatArray,
    volts: Array,
    slopes: FloatArray,
    work: IntArray,
) -> bool:
    """Like `solve`, and also the change of each `abs(volts)` for a decade of each knob.

    That goes to `slopes[knob, output * len(hertz) + point]`. By the adjoint method, all knobs
    together cost about as much as one more `solve` for each output.
    """
    fixture = by_reference(bench)
    for place in range(bench.first_part, count):
        cells = at(slopes, netlist[place].knob)
        for point in range(bench.outputs * len(hertz)):
            cells[point] = 0.0
    for start in range(0, len(hertz), BLOCK):
        length = min(BLOCK, len(hertz) - start)
        network = prepare(fixture, at(hertz, start), length, at(work, 0))
        removed, free = _solve_block(network, netlist, count, fixture, _EVERY_NODE)
        if not free:
            return False
        span, voltages, adjoints = network.span, network.voltages, network.adjoints
        spare = network.rows + 2 * span * SPARE
        for output in range(bench.outputs):
            node = netlist[1 + output].first
            _read_output(network, node, at(at(volts, output), start), length)
            phasors.direction(span, (free, voltages[node]))
            inject(network, adjoints, node, free)
            respond(network, removed, adjoints, _EVERY_NODE, free + 2 * span)
            for place in range(bench.first_part, count):
                part = netlist[place]
                a, b, unit = part.first, part.second, network.rows + 2 * span * part.kind
                phasors.sensitivity(
                    span, (spare, unit, voltages[a], voltages[b], adjoints[a], adjoints[b])
                )
                factor = _LN10 * (-part.value if part.kind == CAPACITOR else 1 / part.value)
                cells = at(at(slopes, part.knob), output * len(hertz) + start)
                for point in range(length):
                    cells[point] += factor * floats_at(spare)[point]
    return True
