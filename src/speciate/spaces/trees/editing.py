"""Finding and replacing subtrees in stored rows. Positions count from 1, the root."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream
from speciate.spaces.trees.grammar import Grammar
from speciate.spaces.trees.nodes import is_constant, subtree_size, symbol

ANY = -1
"""In place of a type."""
_GUESSES = 12


def _move(_: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy `count` cells between pointers, which may overlap."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        cgutils.raw_memmove(builder, *values, 8)
        return context.get_dummy_value()

    return types.void(target, source, types.int64), generate


def _clear(_: Any, target: Any, count: Any) -> Any:
    """Zero `count` cells from a pointer on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        cgutils.memset(builder, values[0], builder.mul(values[1], ir.IntType(64)(8)), 0)
        return context.get_dummy_value()

    return types.void(target, types.int64), generate


move: Callable[[IntArray, IntArray, int], None] = intrinsic(_move)
clear: Callable[[IntArray, int], None] = intrinsic(_clear)


@kernel
def locate(grammar: Grammar, row: IntArray, position: int, path: IntArray) -> tuple[int, int]:
    """A node's depth and type. Its ancestors' positions go to `path`."""
    node, depth, kind = 1, 0, 0
    while node != position:
        path[depth] = node
        depth += 1
        argument = grammar.first_argument[symbol(row[node])]
        node += 1
        while node + subtree_size(row[node]) <= position:
            node += subtree_size(row[node])
            argument += 1
        kind = grammar.argument_types[argument]
    return depth, kind


@kernel
def _fits(
    grammar: Grammar, row: IntArray, position: int, kind: int, levels: int, work: IntArray
) -> bool:
    """Whether a subtree has this type, and goes at most `levels` below its own root."""
    cell = row[position]
    if kind != ANY and grammar.types > 1:
        if is_constant(cell):
            return locate(grammar, row, position, work)[1] == kind
        if grammar.returns[symbol(cell)] != kind:
            return False
    size = subtree_size(cell)
    if size <= levels + 1:
        return True
    clear(work, size + 1)  # how many subtrees end before each node
    depth = -1
    for node in range(size):
        depth += 1 - work[node]
        if depth > levels:
            return False
        work[node + subtree_size(row[position + node])] += 1
    return True


@kernel
def choose(
    stream: Stream,
    grammar: Grammar,
    row: IntArray,
    start: int,
    count: int,
    inner: bool,
    kind: int,
    room: int,
    levels: int,
    work: IntArray,
) -> int:
    """One of `count` nodes from `start` whose subtree fits, or 0 if there is none.

    It is uniform among the inner nodes that fit if `inner` is set, or else among the leaves. If
    none of those fits, it is one of the others. A few guesses usually spare a look at them all.
    """
    for _ in range(2):
        least, most = (2, room if levels else 0) if inner else (1, 1)
        chosen = found = 0
        for turn in range(_GUESSES + count if least <= most else 0):
            position = start + (stream.below(count) if turn < _GUESSES else turn - _GUESSES)
            size = subtree_size(row[position])
            if (least <= size) & (size <= most) and _fits(
                grammar, row, position, kind, levels, work
            ):
                if turn < _GUESSES:
                    return position
                found += 1
                if stream.below(found) == 0:
                    chosen = position
        if chosen:
            return chosen
        inner = not inner
    return 0


@kernel
def any_node(stream: Stream, row: IntArray, inner: bool) -> int:
    """A uniform inner node if `inner` is set and there is one, or else a uniform leaf."""
    inner &= row[0] > 1
    while True:
        position = 1 + stream.below(row[0])
        if (subtree_size(row[position]) > 1) == inner:
            return position


@kernel
def splice(
    source: IntArray,
    cut: int,
    path: IntArray,
    depth: int,
    branch: IntArray,
    target: IntArray,
    used: int,
) -> None:
    """Write `source` to `target` with `branch` in place of the subtree at `cut`.

    `path` and `depth` are from `locate`. The target may be the source, but may not hold the
    branch. Its cells from `used` on must be zero already.
    """
    size, old, new = source[0], subtree_size(source[cut]), subtree_size(branch[0])
    move(at(target, cut + new), at(source, cut + old), size + 1 - cut - old)
    move(target, source, cut)
    move(at(target, cut), branch, new)
    for level in range(depth):
        target[path[level]] += new - old
    size += new - old
    target[0] = size
    clear(at(target, size + 1), max(used - size - 1, 0))
