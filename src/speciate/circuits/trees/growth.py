"""Growing an embryo into a netlist as a tree says."""

import math

from speciate.circuits.netlist import DECADES, GAP, RESISTOR, WIRE, Bench
from speciate.circuits.trees.functions import (
    ARITY,
    BODY,
    CUT,
    ELEMENTS,
    FIRST_END,
    NETS,
    NEW_NODE,
    NEW_NODES,
    NUMBER,
    OTHER_NEW_NODE,
    SAME,
    SECOND_END,
    SHARED_NET,
    TERMINALS,
)
from speciate.circuits.trees.pruning import TOO_LARGE, contract_wires, find, prune, pruning_cells
from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import exp_normal
from speciate.compiled.pointers import at
from speciate.spaces.trees.nodes import (
    constant_value,
    is_constant,
    subtree_size,
    symbol,
)

_LN10 = math.log(10)


def growth_room(max_size: int, outputs: int) -> tuple[int, int]:
    """The rows of a `netlist` and the cells of `work` that suit any tree up to this size."""
    # No function adds more elements or more nodes than it has arguments.
    elements, nodes = 2 + outputs + max_size, 2 + outputs + NETS + max_size
    return elements, max_size + 1 + pruning_cells(nodes + TERMINALS)


@kernel(inline=True)
def _count_ends(degrees: IntArray, first: int, second: int, change: int) -> None:
    """Add `change` to the number of elements at each of an element's nodes."""
    degrees[first] += change
    degrees[second] += change * (first != second)


@kernel(inline=True)
def _read_value(
    genome: IntArray, table: IntArray, start: int, signs: IntArray
) -> tuple[int, float]:
    """A value's first constant, which is always added, and 10 to the power of the whole sum."""
    first, total, waiting = 0, 0.0, 1
    signs[0] = 1
    for position in range(start, start + subtree_size(genome[start])):
        cell = genome[position]
        waiting -= 1
        sign = signs[waiting]
        if is_constant(cell):
            first, total = first or position, total + sign * constant_value(cell)
        else:
            signs[waiting], signs[waiting + 1] = sign * at(table, symbol(cell))[NUMBER], sign
            waiting += 2
    return first, exp_normal(min(max(total, -DECADES), DECADES) * _LN10)


@kernel(inline=True)
def _develop(
    genome: IntArray, table: IntArray, fixed: int, netlist: Array, work: IntArray
) -> tuple[int, int]:
    """Run the tree, and return the numbers of elements and of nodes.

    Many parts do not last, so for now each one's knob only says where its value is in the tree.
    """
    places, heads = work, at(work, TERMINALS + fixed + 1)
    degrees = at(heads, genome[0])
    count, nodes, waiting, position = fixed + 1, fixed + 1 + NETS, 1, 1
    for node in range(nodes):
        degrees[node] = node <= fixed
    for node in range(fixed + 1):
        places[TERMINALS + node] = node
    embryo = netlist[fixed]
    embryo.kind, embryo.first, embryo.second = WIRE, 0, 0
    heads[0], degrees[0] = fixed, count  # the fixture and the embryo all end at ground
    while waiting:
        cell = genome[position]
        waiting -= 1
        head = heads[waiting]
        old = netlist[head]
        if is_constant(cell) or not at(table, symbol(cell))[ELEMENTS]:
            old.knob = position
            position += subtree_size(cell)
            continue
        position += 1
        rule = at(table, symbol(cell))
        places[FIRST_END], places[SECOND_END] = old.first, old.second
        places[NEW_NODE], places[OTHER_NEW_NODE] = nodes, nodes + 1
        degrees[nodes] = degrees[nodes + 1] = 0
        nodes += rule[NEW_NODES]
        _count_ends(degrees, old.first, old.second, -1)
        if rule[ARITY] and not is_constant(genome[position]):
            places[SHARED_NET] = fixed + 1 + at(table, symbol(genome[position]))[NUMBER]
        old_kind, body = old.kind, at(rule, BODY)
        for number in range(rule[ELEMENTS]):
            kind = body[3 * number]
            if kind == CUT:  # safe if both nodes keep two elements, so that nothing dangles
                kind = GAP if min(degrees[old.first], degrees[old.second]) >= 2 else SAME
            new = netlist[count + number - 1 if number else head]
            new.kind = old_kind if kind == SAME else kind
            new.first, new.second = places[body[3 * number + 1]], places[body[3 * number + 2]]
            new.knob = old.knob
            _count_ends(degrees, new.first, new.second, kind != GAP)
        for argument in range(rule[ARITY]):
            number = body[3 * rule[ELEMENTS] + argument]
            heads[waiting] = count + number - 1 if number else head
            waiting += 1
        count += rule[ELEMENTS] - 1
    return count, nodes


@kernel
def grow(
    genome: IntArray, table: IntArray, bench: Bench, netlist: Array, knobs: IntArray, work: IntArray
) -> int:
    """Write a tree's pruned netlist, and return its count of rows, or `TOO_LARGE`.

    A constant or a sum c gives the value 10**c. A knob is the constants that were merged into one
    part, and usually just one; a sum is tuned by its first. `knobs`, as long as the genome, gets
    their number in cell 0, and for each node the knob that it belongs to, or -1. `Circuits` has
    the table and the scratch arrays.
    """
    fixed, cells, links = bench.first_part, at(genome, 0), at(work, 0)
    for row in range(fixed):
        element = netlist[row]
        element.kind, element.first, element.second = RESISTOR, row + 1, 0
        element.knob, element.value = -1, at(bench.resistors, 0)[row]
    rest, numbers = at(links, cells[0] + 1), at(knobs, 0)
    for position in range(cells[0] + 1):
        links[position], numbers[position] = position, -1
    numbers[0] = 0
    count, nodes = _develop(cells, table, fixed, netlist, rest)
    count = contract_wires(netlist, count, fixed, nodes, rest)
    if count == TOO_LARGE:
        return TOO_LARGE
    for row in range(fixed, count):
        part = netlist[row]
        part.knob, part.value = _read_value(cells, table, part.knob, rest)
    count = prune(netlist, count, fixed, links, rest)

    for row in range(fixed, count):
        root = find(links, netlist[row].knob)
        if numbers[root] < 0:
            numbers[root] = numbers[0]
            numbers[0] += 1
        netlist[row].knob = numbers[root]
    for position in range(1, cells[0] + 1):
        numbers[position] = numbers[links[position]]  # a link always points to an earlier node
    return count
