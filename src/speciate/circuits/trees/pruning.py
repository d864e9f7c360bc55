"""Reducing a netlist to the fewest parts that give exactly the same output voltages.

Here `links` and `work` are `at` pointers. `links` is a union-find forest of knobs. Sets of nodes
are the bits of a word. The loops avoid branches, which a random circuit makes unpredictable.
"""

from speciate.circuits.netlist import CAPACITOR, GAP, KINDS, MAX_NODES, WIRE
from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.bits import trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at

TOO_LARGE = 0
"""In place of a count, for a circuit of more than `MAX_NODES` nodes."""
_KINDS = len(KINDS)


def pruning_cells(nodes: int) -> int:
    """How much `work` it takes to prune a netlist of so many nodes."""
    return max(2 * nodes, (1 + _KINDS) * MAX_NODES)


@kernel(inline=True)
def find(parents: IntArray, member: int) -> int:
    """The lowest member of a set."""
    root: int = parents[member]
    while parents[root] != root:
        parents[root] = parents[parents[root]]
        root = parents[root]
    return root


@kernel(inline=True)
def _unite(parents: IntArray, one: int, other: int) -> None:
    one, other = find(parents, one), find(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel(inline=True)
def contract_wires(netlist: Array, count: int, fixed: int, nodes: int, work: IntArray) -> int:
    """Make wired nodes one, drop self-loops, and number the inner nodes without holes.

    The first `fixed` rows are the fixture, and all node numbers are below `nodes`. It returns the
    new count, or `TOO_LARGE`.
    """
    parents, numbers = work, at(work, nodes)
    for node in range(nodes):
        parents[node], numbers[node] = node, node if node <= fixed else -1
    for row in range(fixed, count):
        if netlist[row].kind == WIRE:
            _unite(parents, netlist[row].first, netlist[row].second)
    for node in range(nodes):
        parents[node] = parents[parents[node]]  # a parent is always a lower node
    kept, used = 0, fixed + 1
    for row in range(count):
        element = netlist[row]
        first, second = parents[element.first], parents[element.second]
        stays = (row < fixed) | (element.kind < WIRE) & (first != second)
        for end in (first, second):
            is_new = stays & (numbers[end] < 0)
            numbers[end] += (used + 1) * is_new
            used += is_new
        copy = netlist[kept]
        copy.kind, copy.knob, copy.value = element.kind, element.knob, element.value
        copy.first, copy.second = numbers[first], numbers[second]
        kept += stays
    return kept if used <= MAX_NODES else TOO_LARGE


@kernel(inline=True)
def _live_nodes(netlist: Array, count: int, fixed: int, work: IntArray) -> int:
    """The nodes that carry the source's current: no one node cuts them off from its two ends.

    This is Hopcroft and Tarjan's search, from ground by way of the input. If no output is among
    the nodes, no part matters and the set is empty.
    """
    near, parents, live_before = work, at(work, MAX_NODES), at(work, 2 * MAX_NODES)
    for node in range(MAX_NODES):
        near[node] = 0
    for row in range(count):
        first, second = netlist[row].first, netlist[row].second
        near[first] |= 1 << second
        near[second] |= 1 << first
    node, path, seen, live = netlist[0].first, 3, 3, 3
    while node:
        fresh = near[node] & ~seen
        if fresh:
            child, bit = trailing_zeros(fresh), fresh & -fresh
            parents[child], live_before[child] = node, live
            node, path, seen, live = child, path | bit, seen | bit, live | bit
        elif node == 1:
            break
        else:
            parent, path = parents[node], path & ~(1 << node)
            ways_back = near[node] & path & ~(1 << parent)
            near[parent] |= ways_back
            node, live = parent, live if ways_back else live_before[node]
    outputs = 0
    for row in range(1, fixed):
        outputs |= 1 << netlist[row].first
    return live if live & outputs & ~1 else 0


@kernel
def _absorb(netlist: Array, keeper: int, row: int, in_parallel: bool, links: IntArray) -> None:
    """Give one part the value of two of its kind, and leave a gap in place of the other.

    An inductor's loss is in proportion to its value, so that this is exact for lossy ones too.
    """
    kept, gone = netlist[keeper], netlist[row]
    total = kept.value + gone.value
    adds = in_parallel == (gone.kind == CAPACITOR)
    kept.value, gone.kind = total if adds else kept.value * (gone.value / total), GAP
    _unite(links, kept.knob, gone.knob)


@kernel(inline=True)
def _merge_parallels(
    netlist: Array, count: int, fixed: int, live: int, links: IntArray, work: IntArray
) -> tuple[int, int]:
    """Keep the live parts, one of each kind between two nodes. Return their count, and the joints.

    A joint is an inner node of just two parts. `work[joint]` gets the sum of their rows.
    """
    row_sums, near = work, at(work, MAX_NODES)
    for cell in range((1 + _KINDS) * MAX_NODES):
        work[cell] = 0
    kept, once, twice, thrice = fixed, 0, 0, 0
    for row in range(fixed, count):
        part = netlist[row]
        ends = 1 << part.first | 1 << part.second
        if (part.kind == GAP) | (ends & ~live != 0):
            continue
        alike = at(near, part.kind * MAX_NODES + min(part.first, part.second))
        if alike[0] & ends == ends:
            keeper = kept
            while True:
                keeper -= 1
                other = netlist[keeper]
                if (other.kind == part.kind) & (1 << other.first | 1 << other.second == ends):
                    break
            _absorb(netlist, keeper, row, True, links)
            continue
        alike[0] |= ends
        row_sums[part.first] += kept
        row_sums[part.second] += kept
        once, twice, thrice = once | ends, twice | once & ends, thrice | twice & ends
        netlist[kept] = part
        kept += 1
    return kept, twice & ~thrice & -2 << fixed


@kernel(inline=True)
def _merge_chains(
    netlist: Array, count: int, fixed: int, joints: int, links: IntArray, work: IntArray
) -> bool:
    """Merge parts of one kind anywhere in one chain of joints, and say whether any were."""
    row_sums, keepers, merged = work, at(work, MAX_NODES), False
    unvisited = joints
    for start in range(fixed, count):
        last = netlist[start]
        ends = 1 << last.first | 1 << last.second
        if (ends & unvisited == 0) | (ends & ~joints == 0):
            continue  # it is not at the end of a new chain
        node, row = trailing_zeros(ends & joints), start
        kinds, keepers[last.kind] = 1 << last.kind, start
        while joints >> node & 1:
            unvisited &= ~(1 << node)
            row = row_sums[node] - row
            part = netlist[row]
            beyond = part.first + part.second - node
            if kinds >> part.kind & 1:
                _absorb(netlist, keepers[part.kind], row, False, links)
                last.first, last.second = last.first + last.second - node, beyond
                merged = True
            else:
                kinds, keepers[part.kind], last = kinds | 1 << part.kind, row, part
            node = beyond
    return merged


@kernel
def prune(netlist: Array, count: int, fixed: int, links: IntArray, work: IntArray) -> int:
    """After `contract_wires`, drop what carries no current, merge the rest, and count the rows."""
    live = _live_nodes(netlist, count, fixed, work)
    while True:
        count, joints = _merge_parallels(netlist, count, fixed, live, links, work)
        if not (joints and _merge_chains(netlist, count, fixed, joints, links, work)):
            return count
