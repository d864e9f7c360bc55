"""Making random trees that obey the types and the limits by construction.

Here and in `editing`, `grammar` is a `by_reference` grammar and the arrays are `at` pointers.
"""

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.spaces.trees.grammar import Grammar
from speciate.spaces.trees.nodes import constant_cell, node_cell, symbol

FRAME = 3
"""The cells of working memory that `grow` needs for each level."""


@kernel
def new_cell(stream: Stream, grammar: Grammar, chosen: int) -> int:
    """The cell of a symbol, with size 1. A kind of constant gives a random one."""
    if chosen < grammar.primitives:
        return node_cell(chosen, 1)
    entry, ranges = 3 * grammar.returns[chosen], grammar.constants
    low, high = ranges[entry], ranges[entry + 1]
    if ranges[entry + 2]:
        return constant_cell(float(int(low) + stream.below(int(high) - int(low) + 1)))
    return constant_cell(low + (high - low) * stream.random())


@kernel
def grow(
    stream: Stream,
    grammar: Grammar,
    kind: int,
    room: int,
    max_depth: int,
    full_depth: int,
    aimed_depth: int,
    cells: IntArray,
    frames: IntArray,
) -> int:
    """Write a random tree of type `kind` to `cells`, and return its size. One must fit.

    Nodes above `full_depth` are functions where one fits, and those down to `aimed_depth` are
    anything. From there the tree ends as soon as its types allow. Arguments share the spare room
    equally, so that a tight limit does not make trees lean to the left.
    """
    size = depth = 0
    types, type_needs, edges = grammar.types, grammar.type_needs, grammar.edges
    while True:
        row = min(max_depth - depth, grammar.last_row)
        if depth >= aimed_depth:
            room = type_needs[row * types + kind]
        start, middle, stop = edges[2 * kind], edges[2 * kind + 1], edges[2 * kind + 2]
        if grammar.inner_needs[row * types + kind] > room:
            stop = middle
        elif depth < full_depth:
            start = middle
        while True:
            chosen = grammar.tickets[start + stream.below(stop - start)]
            need = grammar.symbol_needs[row * grammar.symbols + chosen]
            if need <= room:
                break
        cells[size] = new_cell(stream, grammar, chosen)
        size += 1
        if grammar.arities[chosen]:
            # The node's place, its arguments so far, and its end if those to come are smallest.
            frames[FRAME * depth] = size - 1
            frames[FRAME * depth + 1] = 0
            frames[FRAME * depth + 2] = size + room - need
            depth += 1
        while True:
            if depth == 0:
                return size
            frame = FRAME * (depth - 1)
            parent, done = frames[frame], frames[frame + 1]
            chosen = symbol(cells[parent])
            waiting = grammar.arities[chosen] - done
            if waiting:
                break
            cells[parent] = node_cell(chosen, size - parent)
            depth -= 1
        kind = grammar.argument_types[grammar.first_argument[chosen] + done]
        need = type_needs[min(max_depth - depth, grammar.last_row) * types + kind]
        spare = frames[frame + 2] - size
        room = need + (spare + stream.below(waiting)) // waiting
        frames[frame + 1] = done + 1
        frames[frame + 2] += need
