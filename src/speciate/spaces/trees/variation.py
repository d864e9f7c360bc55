"""The kernels that sample, cross, mutate and compare stored trees.

`work` is `working_memory(grammar)`: room for a path, a branch, and the frames of `grow`.
"""

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.spaces.trees.editing import any_node, choose, clear, locate, move, splice
from speciate.spaces.trees.grammar import Grammar
from speciate.spaces.trees.growing import FRAME, grow, new_cell
from speciate.spaces.trees.nodes import (
    constant_cell,
    constant_value,
    is_constant,
    node_cell,
    subtree_size,
    symbol,
)


def working_memory(grammar: Grammar) -> Scratch:
    """The `work` of the kernels here."""
    return Scratch((2 + FRAME) * (grammar.max_size + 1))


@kernel
def sample_trees(
    key: int, genes: IntArray, tables: Grammar, shallowest: int, deepest: int, work: IntArray
) -> None:
    """Ramped half-and-half: each tree draws a depth, and is either full or grown freely."""
    grammar = by_reference(tables)
    for slot in range(len(genes)):
        stream, row = Stream(key, slot), at(genes, slot)
        depth = shallowest + stream.below(deepest - shallowest + 1)
        full = depth if stream.chance(0.5) else min(shallowest, 1)
        room, levels = grammar.max_size, grammar.max_depth
        size = grow(stream, grammar, 0, room, levels, full, depth, at(row, 1), at(work, 0))
        row[0] = size
        clear(at(row, size + 1), room - size)


@kernel
def _graft(
    stream: Stream,
    grammar: Grammar,
    host: IntArray,
    cut: int,
    donor: IntArray,
    start: int,
    count: int,
    child: IntArray,
    inner: float,
    path: IntArray,
) -> int:
    """Put at the host's `cut` one of the donor's `count` nodes from `start`, and return it.

    If none fits, the child is a copy, and the node is 0.
    """
    width = grammar.max_size + 1
    depth, kind = locate(grammar, host, cut, path)
    room, levels = width - 1 - host[0] + subtree_size(host[cut]), grammar.max_depth - depth
    is_inner, work = stream.chance(inner), at(path, width)
    found = choose(stream, grammar, donor, start, count, is_inner, kind, room, levels, work)
    splice(host, cut, path, depth, at(donor, found) if found else at(host, cut), child, width)
    return found


@kernel(inline=True)
def cross_trees(
    stream: Stream,
    mother: IntArray,
    father: IntArray,
    daughter: IntArray,
    son: IntArray,
    tables: Grammar,
    inner: float,
    exchange: bool,
    work: IntArray,
) -> None:
    """Each child is one parent with a subtree replaced by a branch of the other that fits.

    With `exchange`, the son gets the subtree that the daughter lost, in place of the one she got.
    """
    grammar, first, second = by_reference(tables), at(mother, 0), at(father, 0)
    path = at(work, 0)
    hers = any_node(stream, first, stream.chance(inner))
    his = _graft(stream, grammar, first, hers, second, 1, second[0], at(daughter, 0), inner, path)
    if not exchange:
        his = any_node(stream, second, stream.chance(inner))
        _graft(stream, grammar, second, his, first, 1, first[0], at(son, 0), inner, path)
    elif his:
        _graft(stream, grammar, second, his, first, hers, 1, at(son, 0), inner, path)
    else:
        move(at(son, 0), second, grammar.max_size + 1)


@kernel(inline=True)
def _regrow(stream: Stream, grammar: Grammar, row: IntArray, deepest: int, path: IntArray) -> None:
    width, cut = grammar.max_size + 1, 1 + stream.below(row[0])
    depth, kind = locate(grammar, row, cut, path)
    room, levels = width - 1 - row[0] + subtree_size(row[cut]), grammar.max_depth - depth
    aimed, branch = stream.below(deepest + 1), at(path, width)
    grow(stream, grammar, kind, room, levels, 1, aimed, branch, at(branch, width))
    splice(row, cut, path, depth, branch, row, row[0] + 1)


@kernel(inline=True)
def _relabel(stream: Stream, grammar: Grammar, row: IntArray, path: IntArray) -> None:
    position = 1 + stream.below(row[0])
    cell, tickets = row[position], grammar.tickets
    if is_constant(cell):
        old, kind = -1, locate(grammar, row, position, path)[1]
        start, stop = grammar.edges[2 * kind], grammar.edges[2 * kind + 1]
    else:
        old = symbol(cell)
        start, stop = grammar.alike[2 * old], grammar.alike[2 * old + 1]
    if tickets[start] == old and tickets[stop - 1] == old:
        return
    new = old
    while new == old:
        new = tickets[start + stream.below(stop - start)]
    row[position] = new_cell(stream, grammar, new) + subtree_size(cell) - 1


@kernel(inline=True)
def _nudge(stream: Stream, grammar: Grammar, row: IntArray, scale: float, path: IntArray) -> None:
    count = 0
    for position in range(1, row[0] + 1):
        path[count] = position
        count += is_constant(row[position])
    if not count:
        return
    position = path[stream.below(count)]
    entry, ranges = 3 * locate(grammar, row, position, path)[1], grammar.constants
    low, high, old = ranges[entry], ranges[entry + 1], constant_value(row[position])
    step = stream.normal() * scale * (high - low)
    if ranges[entry + 2]:
        step = float(int(step) + (1 if step > 0 else -1))
    low, high = min(low, old), max(high, old)
    new = old + step if low <= old + step <= high else old - step
    row[position] = constant_cell(min(max(new, low), high))


@kernel(inline=True)
def _hoist(stream: Stream, grammar: Grammar, row: IntArray, path: IntArray) -> None:
    cut, branch = any_node(stream, row, True), at(path, grammar.max_size + 1)
    depth, kind = locate(grammar, row, cut, path)
    below = subtree_size(row[cut]) - 1
    if below:
        inner = stream.chance(0.9)
        found = choose(stream, grammar, row, cut + 1, below, inner, kind, below, below, branch)
        if found:
            move(branch, at(row, found), subtree_size(row[found]))
            splice(row, cut, path, depth, branch, row, row[0] + 1)


@kernel(inline=True)
def mutate_tree(
    stream: Stream,
    genome: IntArray,
    tables: Grammar,
    chances: tuple[float, float, float, float],
    deepest: int,
    scale: float,
    work: IntArray,
) -> None:
    """At most one change. `chances` add up those of subtree, point, constant and hoist mutation."""
    grammar, row, path, draw = by_reference(tables), at(genome, 0), at(work, 0), stream.random()
    if draw < chances[0]:
        _regrow(stream, grammar, row, deepest, path)
    elif draw < chances[1]:
        _relabel(stream, grammar, row, path)
    elif draw < chances[2]:
        _nudge(stream, grammar, row, scale, path)
    elif draw < chances[3]:
        _hoist(stream, grammar, row, path)


@kernel
def measure_distances(
    firsts: IntArray, seconds: IntArray, arities: IntArray, distances: FloatArray
) -> None:
    """The share of nodes that do not match when two trees are laid over each other."""
    for pair in range(len(distances)):
        first = at(firsts, min(pair, len(firsts) - 1))
        second = at(seconds, min(pair, len(seconds) - 1))
        here = there = 1
        shared = 0
        while here <= first[0]:
            one, other = first[here], second[there]
            if subtree_size(one) == 1 or subtree_size(other) == 1:
                shared += one == other
            elif arities[symbol(one)] == arities[symbol(other)]:
                shared += symbol(one) == symbol(other)
                one = other = node_cell(0, 1)  # go on to their arguments
            here += subtree_size(one)
            there += subtree_size(other)
        distances[pair] = 1 - 2 * shared / (first[0] + second[0])
