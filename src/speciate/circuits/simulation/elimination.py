"""Solving a network of admittances, at a block of frequencies at once.

Nodes are removed by the star-mesh transform, those with the fewest neighbours first, until only
the input is left. That is Gaussian elimination in which each pivot is summed afresh from its
branches, so a near short loses no digits. Only a resonance can cancel a pivot, and one that
cancels too far makes the result invalid.
"""

from typing import NamedTuple

from speciate.circuits.netlist import CAPACITOR, INDUCTOR, MAX_NODES, Bench
from speciate.circuits.simulation import phasors
from speciate.circuits.simulation.phasors import LANES, address, floats_at
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.bits import popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at

_LEAST_SQUARE = 1e-7**2
"""Of a pivot, as a share of its branches'. Rounding errors grow by the inverse of the root."""
BLOCK = 128
"""The most frequencies that are solved together, so that their rows stay in the cache."""

# The first rows: the admittance of each kind at value 1, zeros, and two for passing results.
_ZERO, SPARE, _SIZES, _FIXED_ROWS = 3, 4, 5, 6
_ROWS = _FIXED_ROWS + MAX_NODES * (MAX_NODES + 7) // 2
_TABLES = MAX_NODES * (MAX_NODES + 5)
NETWORK_CELLS = _TABLES + 2 * BLOCK * _ROWS + LANES
"""The length of `work`. A usual circuit touches only its first few pages."""


class Network(NamedTuple):
    """Where the parts of `work` are. The tables hold the addresses of rows."""

    span: int
    rows: int
    zero: int
    near: IntArray
    """For each node, its set of neighbours; once it is removed, those that it had then."""
    branches: IntArray
    """For two neighbours, the admittance between them; then its share of the removed one's sum.
    For a node and itself, the inverse of that sum."""
    order: IntArray
    voltages: IntArray
    adjoints: IntArray


@kernel(inline=True)
def _branch(network: Network, first: int, second: int, free: int) -> tuple[int, int, int]:
    """The row of a branch, what that holds so far, and the next free row."""
    if network.near[first] >> second & 1:
        row = network.branches[first * MAX_NODES + second]
        return row, row, free
    network.near[first] |= 1 << second
    network.near[second] |= 1 << first
    network.branches[first * MAX_NODES + second] = free
    network.branches[second * MAX_NODES + first] = free
    return free, network.zero, free + 2 * network.span


@kernel(inline=True)
def _remove(network: Network, node: int, free: int) -> int:
    """Replace a star by a mesh, and return the next free row, or 0 if the pivot vanishes."""
    span, own = network.span, at(network.branches, node * MAX_NODES)
    pivot, spare = free, network.rows + 2 * span * SPARE
    own[node], free = pivot, free + 2 * span
    total, sizes, waiting = network.zero, network.zero, network.near[node]
    if not waiting:
        return 0
    if popcount(waiting) == 2:  # as for most nodes of a ladder, which is worth a single pass
        one, other = trailing_zeros(waiting), trailing_zeros(waiting & (waiting - 1))
        network.near[one] &= ~(1 << node)
        network.near[other] &= ~(1 << node)
        row, start, free = _branch(network, one, other, free)
        cancels = phasors.join(span, (row, start, pivot, own[one], own[other], _LEAST_SQUARE))
        return 0 if cancels else free
    while waiting & (waiting - 1):
        all_sizes = network.rows + 2 * span * _SIZES
        phasors.gather(span, (spare, all_sizes, total, sizes, own[trailing_zeros(waiting)]))
        total, sizes, waiting = spare, all_sizes, waiting & (waiting - 1)
    last = own[trailing_zeros(waiting)]
    if phasors.invert(span, (pivot, total, sizes, last, _LEAST_SQUARE)):
        return 0

    waiting = network.near[node] & ~1
    others = network.near[node]
    while waiting:
        one = trailing_zeros(waiting)
        waiting &= waiting - 1
        network.near[one] &= ~(1 << node)
        share = own[one]
        phasors.add_product(span, (share, network.zero, share, pivot))
        others &= ~(1 << one)
        unmet = others
        while unmet:
            other = trailing_zeros(unmet)
            unmet &= unmet - 1
            row, start, free = _branch(network, one, other, free)
            phasors.add_product(span, (row, start, share, own[other]))
    return free


@kernel(inline=True)
def factorise(network: Network, netlist: Array, count: int) -> tuple[int, int]:
    """Remove every node but ground, the input last. Return their number and the next free row."""
    span, near = network.span, network.near
    free, left = network.rows + 2 * span * _FIXED_ROWS, 0
    for node in range(MAX_NODES):
        near[node] = 0
    for place in range(count):
        element = netlist[place]
        if element.first != element.second:
            row, start, free = _branch(network, element.first, element.second, free)
            size = element.value if element.kind == CAPACITOR else 1 / element.value
            phasors.add_scaled(span, (row, start, network.rows + 2 * span * element.kind, size))
            left |= 1 << element.first | 1 << element.second
    left, removed = left & ~1, 0
    while left and free:
        best, waiting = MAX_NODES << 6 | 1, left & ~2
        while waiting:
            node = trailing_zeros(waiting)
            waiting &= waiting - 1
            best = min(best, popcount(near[node] & ~1) << 6 | node)
        node = best & 63
        left &= ~(1 << node)
        network.order[removed] = node
        removed += 1
        free = _remove(network, node, free)
    return removed, free


@kernel
def respond(network: Network, removed: int, values: IntArray, wanted: int, free: int) -> int:
    """Turn the currents into the nodes, whose rows `values` holds, into the `wanted` voltages."""
    span, zero = network.span, network.zero
    for step in range(2 * removed):
        forward = step < removed
        node = network.order[step if forward else 2 * removed - 1 - step]
        wanted |= network.near[node] * (wanted >> node & 1)  # its voltage follows from theirs
        if values[node] == zero if forward else not wanted >> node & 1:
            continue
        own, waiting = at(network.branches, node * MAX_NODES), network.near[node] & ~1
        while waiting:
            other = trailing_zeros(waiting)
            waiting &= waiting - 1
            target, source = (other, node) if forward else (node, other)
            start = values[target]
            if start == zero:
                values[target], free = free, free + 2 * span
            phasors.add_product(span, (values[target], start, own[other], values[source]))
        if forward:
            phasors.add_product(span, (values[node], zero, values[node], own[node]))
    return free


@kernel(inline=True)
def inject(network: Network, values: IntArray, node: int, row: int) -> None:
    """Set `values` to a current into one node, and none into the others."""
    for each in range(MAX_NODES):
        values[each] = network.zero
    values[node] = row if node else network.zero


@kernel(inline=True)
def prepare(bench: Bench, hertz: FloatArray, length: int, work: IntArray) -> Network:
    """Lay out `work` for one block of frequencies, and fill its first rows."""
    padded = (length + LANES - 1) // LANES * LANES
    span, rows = 8 * padded, (address(at(work, _TABLES)) + 63) & -64
    row = 2 * span
    rates, unit = floats_at(rows + row * SPARE), 1 / bench.hertz
    for point in range(length):
        rates[point] = hertz[point] * unit
    for point in range(length, padded):
        rates[point] = rates[0]
    phasors.fill(span, (rows, 1.0))
    phasors.fill(span, (rows + row * _ZERO, 0.0))
    ends = rows + row * INDUCTOR, rows + row * CAPACITOR
    phasors.admittances(span, (ends[0], ends[1], rows + row * SPARE, bench.loss))
    return Network(
        span,
        rows,
        rows + row * _ZERO,
        work,
        at(work, 4 * MAX_NODES),
        at(work, MAX_NODES),
        at(work, 2 * MAX_NODES),
        at(work, 3 * MAX_NODES),
    )
