"""Kernels that take whole broods of trees to netlists, and tuned values back."""

import math

from speciate.circuits.netlist import Bench
from speciate.circuits.search.moves import Moves, jolt, make_move
from speciate.circuits.trees.growth import grow
from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.spaces.operators import copy_row
from speciate.spaces.space import Genes
from speciate.spaces.trees.nodes import constant_cell, is_constant

_TRIES, _ANOTHER_MOVE, _JOLT = 200, 0.4, 0.15


@kernel
def breed_each(
    start: int,
    stop: int,
    key: int,
    genes: Genes,
    parents: IntArray,
    children: Genes,
    most_parts: int,
    moves: Moves,
    draft: IntArray,
    table: IntArray,
    bench: Bench,
    netlist: Array,
    knobs: IntArray,
    work: IntArray,
) -> None:
    """Make a child from each two parents, by a few moves. Pruning would leave all its parts."""
    room = children.shape[1] - 1  # a row starts with its size
    for slot in range(start, stop):
        stream, child = Stream(key, slot), children[slot]
        parent, mate = genes[parents[2 * slot]], genes[parents[2 * slot + 1]]
        for turn in range(_TRIES + 1):
            copy_row(parent, child)
            if turn == _TRIES:
                break
            if stream.chance(_JOLT):
                jolt(stream, child, 0.5 * stream.random() ** 2)
                if stream.chance(0.5):
                    break
            is_done = False
            while not is_done:
                is_done = make_move(stream, child, mate, moves, room, draft)
                is_done = is_done and not stream.chance(_ANOTHER_MOVE)
            parts = 0
            for node in range(1, child[0] + 1):
                parts += is_constant(child[node])
            if 0 < parts <= most_parts and (
                grow(child, table, bench, netlist, knobs, work) == bench.first_part + parts
            ):
                break
        for cell in range(child[0] + 1, len(child)):
            child[cell] = 0


@kernel
def grow_each(
    start: int,
    stop: int,
    genes: Genes,
    netlists: Array,
    counts: IntArray,
    knobs: IntArray,
    table: IntArray,
    bench: Bench,
    netlist: Array,
    work: IntArray,
) -> None:
    """Fill each tree's netlist, count and knobs."""
    for slot in range(start, stop):
        counts[slot] = grow(genes[slot], table, bench, netlist, knobs[slot], work)
        for row in range(counts[slot]):
            netlists[slot, row] = netlist[row]


@kernel
def inherit(genes: Genes, knobs: IntArray, netlists: Array, first_part: int) -> None:
    """Write each netlist's values into the tree that it grew from."""
    for slot in range(len(genes)):
        for node in range(1, genes[slot, 0] + 1):
            if knobs[slot, node] >= 0:
                value = netlists[slot, first_part + knobs[slot, node]].value
                genes[slot, node] = constant_cell(math.log10(value))
