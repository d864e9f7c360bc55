"""Reducing a netlist to the fewest parts that give exactly the same output voltages.

Here `links` and `work` are `at` pointers. `links` is a union-find forest of knobs.
"""

from speciate.circuits.netlist import CAPACITOR, GAP, MAX_NODES, WIRE
from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.bits import trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at

TOO_LARGE = 0
"""In place of a count, for a circuit of more than `MAX_NODES` nodes."""


def pruning_cells(nodes: int, elements: int) -> int:
    """How much `work` it takes to prune a netlist of this size."""
    return 2 * nodes + 3 * MAX_NODES + elements


@kernel(inline=True)
def find(parents: IntArray, member: int) -> int:
    """The lowest member of a set."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _unite(parents: IntArray, one: int, other: int) -> None:
    one, other = find(parents, one), find(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel(inline=True)
def _contract_wires(netlist: Array, count: int, fixed: int, nodes: int, work: IntArray) -> int:
    """Make wired nodes one, drop self-loops, and number the inner nodes without holes."""
    parents, numbers = work, at(work, nodes)
    for node in range(nodes):
        parents[node], numbers[node] = node, node if node <= fixed else -1
    for row in range(fixed, count):
        if netlist[row].kind == WIRE:
            _unite(parents, netlist[row].first, netlist[row].second)
    kept, used = 0, fixed + 1
    for row in range(count):
        element = netlist[row]
        first, second = find(parents, element.first), find(parents, element.second)
        if row < fixed or (element.kind < WIRE and first != second):
            for end in (first, second):
                if numbers[end] < 0:
                    numbers[end] = used
                    used += 1
            element.first, element.second = numbers[first], numbers[second]
            netlist[kept] = element
            kept += 1
    return kept if used <= MAX_NODES else TOO_LARGE


@kernel(inline=True)
def _live_nodes(netlist: Array, count: int, fixed: int, near: IntArray) -> int:
    """The nodes that carry the source's current: no one node cuts them off from its two ends.

    If no output is among them, no part matters and the set is empty.
    """
    for node in range(MAX_NODES):
        near[node] = 0
    for row in range(count):
        first, second = netlist[row].first, netlist[row].second
        near[first] |= 1 << second
        near[second] |= 1 << first
    if netlist[0].first == 0:
        return 0
    live, tried = -1, 0
    while live & ~tried:
        cut = live & ~tried
        cut &= -cut
        tried |= cut
        reached, waiting = 3 | cut, 3 & ~cut
        while waiting:
            fresh = near[trailing_zeros(waiting)] & ~reached
            reached |= fresh
            waiting = waiting & (waiting - 1) | fresh
        live &= reached
    outputs = 0
    for row in range(1, fixed):
        outputs |= 1 << netlist[row].first
    return live if live & outputs & ~1 else 0


@kernel(inline=True)
def _label_chains(netlist: Array, count: int, fixed: int, chains: IntArray, work: IntArray) -> None:
    """Join in `chains` the parts that meet at an inner node of degree 2. `work` gets degrees."""
    degrees, last = work, at(work, MAX_NODES)
    for node in range(MAX_NODES):
        degrees[node] = 3 if node <= fixed else 0
    for row in range(fixed, count):
        chains[row] = row
        for end in (netlist[row].first, netlist[row].second):
            degrees[end] += 1
            last[end] = row
    for row in range(fixed, count):
        for end in (netlist[row].first, netlist[row].second):
            if degrees[end] == 2:
                _unite(chains, row, last[end])
    for row in range(fixed, count):
        chains[row] = chains[chains[row]]


@kernel(inline=True)
def _merge(netlist: Array, count: int, fixed: int, links: IntArray, work: IntArray) -> bool:
    """Merge parts of one kind in parallel, or anywhere in one chain, and say whether any were.

    An inductor's loss is in proportion to its value, so that this is exact for lossy ones too.
    """
    degrees, chains, merged = work, at(work, 2 * MAX_NODES), False
    _label_chains(netlist, count, fixed, chains, work)
    for row in range(fixed + 1, count):
        part = netlist[row]
        ends = 1 << part.first | 1 << part.second
        for earlier in range(fixed, row):
            other = netlist[earlier]
            in_parallel = ends == 1 << other.first | 1 << other.second
            if not (other.kind == part.kind) & (in_parallel | (chains[row] == chains[earlier])):
                continue
            total = other.value + part.value
            adds = in_parallel == (part.kind == CAPACITOR)
            other.value = total if adds else other.value * (part.value / total)
            _unite(links, other.knob, part.knob)
            part.kind, merged = GAP, True
            if in_parallel:
                break
            gone, stays = part.first, part.second
            if degrees[gone] != 2:
                gone, stays = stays, gone
            for each in range(fixed, count):
                element = netlist[each]
                element.first = stays if element.first == gone else element.first
                element.second = stays if element.second == gone else element.second
            return True  # the chains have changed
    return merged


@kernel
def prune(
    netlist: Array, count: int, fixed: int, nodes: int, links: IntArray, work: IntArray
) -> int:
    """Contract wires, drop what carries no current, merge the rest, and return the new count.

    The first `fixed` rows are the fixture, and all node numbers are below `nodes`.
    """
    count = _contract_wires(netlist, count, fixed, nodes, work)
    if count == TOO_LARGE:
        return TOO_LARGE
    live = _live_nodes(netlist, count, fixed, work)
    while True:
        kept = fixed
        for row in range(fixed, count):
            part = netlist[row]
            stays = (part.kind != GAP) & live >> part.first & live >> part.second
            netlist[kept] = part
            kept += stays
        count = kept
        if not _merge(netlist, count, fixed, links, work):
            return count
