"""The changes that the search tries on a tree, and the kernel that makes them.

A tree is read as a chain of links, each a function with all its arguments but the last. A move
takes some links away, or a whole subtree, and writes its words in their place. They are functions,
capitals to be drawn in turn, or these:

    a, b, c         the links that were taken
    first, inner    the first argument, and the links of that
    own, mate       any part of the same parent; any subtree of this type from the other
    any, tuned      a random value; the one that resonates with the last at a band's frequency
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from speciate.circuits.trees.functions import HEAD, PART
from speciate.circuits.trees.space import Circuits
from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream
from speciate.spaces.trees.editing import move
from speciate.spaces.trees.nodes import (
    BOX,
    SIZE_BITS,
    constant_cell,
    constant_value,
    is_constant,
    node_cell,
    subtree_size,
    symbol,
)

_WORDS = ("a", "b", "c", "first", "inner", "own", "mate", "any", "tuned")
_A, _B, _C, _FIRST, _INNER, _OWN, _MATE, _ANY, _TUNED = range(len(_WORDS))
_HEAD, _PART, _RUNG, _PAIR, _LEAF, _CHAIN = (1 << bit for bit in range(6))
_WHOLE, _TICKETS, _GUESSES = -1, 8192, 30
_ROLES = {
    **dict.fromkeys(("ADD_SERIES", "ADD_SHUNT", "ADD_PARALLEL"), _RUNG),
    **dict.fromkeys(("IN_SERIES", "IN_PARALLEL"), _PAIR),
    **dict.fromkeys(("RESISTOR", "INDUCTOR", "CAPACITOR"), _LEAF),
    "CHAIN": _CHAIN,
    "PARALLEL": 0,
    "THROUGH": 0,
    "END": 0,
}
FUNCTIONS = tuple(_ROLES)
"""The functions that the moves use. None copies a part, so each constant is one part's value."""

_CAPITALS = {
    "KIND": "1 RESISTOR, 1 INDUCTOR, 1 CAPACITOR",
    "JOIN": "1 IN_SERIES, 1 IN_PARALLEL",
    "ADD": "1 ADD_SERIES, 1 ADD_SHUNT",
    "NEW": "6 KIND any, 3 JOIN INDUCTOR any CAPACITOR tuned, 1 JOIN RESISTOR any CAPACITOR tuned,"
    "3 own",
    "TEE": "1 ADD_SERIES KIND any ADD_SHUNT KIND any ADD_SERIES KIND any",
}
# A weight, the nodes at which it applies, how many links it takes, and what it writes.
_MOVES = (
    (10, _HEAD, 0, "ADD NEW"),
    (4, _HEAD, 0, "ADD_SERIES NEW ADD_SHUNT NEW"),
    (4, _HEAD, 0, "ADD_SHUNT NEW ADD_SERIES NEW"),
    (1, _HEAD, 0, "ADD_PARALLEL NEW"),
    (1, _HEAD, 0, "TEE"),
    (10, _HEAD, 1, ""),
    (3, _HEAD, 1, "a ADD NEW a"),
    (2, _RUNG, 1, "ADD first"),
    (5, _HEAD, 2, ""),
    (4, _HEAD, 2, "a b a b"),
    (3, _HEAD, 2, "b a"),
    (1, _HEAD, 3, "c b a"),
    (2, _HEAD, 3, "CHAIN ADD_PARALLEL NEW a b c END"),
    (1, _HEAD, 3, "CHAIN PARALLEL a b c END END END TEE END"),
    (1, _CHAIN, 1, "inner"),
    (4, _HEAD, _WHOLE, "mate"),
    (12, _PART, 0, "JOIN NEW"),
    (4, _PAIR, 1, ""),
    (4, _PAIR, _WHOLE, "first"),
    (2, _PAIR, 1, "JOIN first"),
    (6, _PART, _WHOLE, "NEW"),
    (2, _PART, _WHOLE, "mate"),
    (2, _LEAF, _WHOLE, "KIND first"),
)


class Moves(NamedTuple):
    """The moves that a space allows, as the kernel reads them."""

    table: IntArray
    """A row for each: where it applies, the links that it takes, its length and its words."""
    tickets: IntArray
    """Rows of the table, each as often as its weight says."""
    roles: IntArray
    arities: IntArray
    tunings: FloatArray
    """Frequencies for resonators, in decades from the centre."""
    scatter: float
    """The standard deviation of the widest random values, in decades."""


def _expansions(words: list[str], known: set[str]) -> Iterator[tuple[float, list[str]]]:
    """Each way to draw the capitals with the known words alone, and its chance."""
    choices = []
    for word in words:
        ways = [(1.0, [word])] * (word in known)
        for weight, *rest in map(str.split, filter(None, _CAPITALS.get(word, "").split(","))):
            ways += [(int(weight) * share, way) for share, way in _expansions(rest, known)]
        total = sum(weight for weight, _ in ways)
        choices.append([(weight / total, way) for weight, way in ways])
    for chosen in itertools.product(*choices):
        yield math.prod(share for share, _ in chosen), [each for _, way in chosen for each in way]


def make_moves(space: Circuits, hertz: FloatArray, scatter: float) -> Moves:
    """The moves for a space of `FUNCTIONS`, whose resonators start at one of `hertz`."""
    codes = {each.name: BOX | at << SIZE_BITS for at, each in enumerate(space.primitives)}
    codes |= {word: code for code, word in enumerate(_WORDS)}
    rows, weights = [], []
    for weight, where, links, text in _MOVES:
        for share, words in _expansions(text.split(), set(codes)):
            rows.append([where, links, len(words), *map(codes.__getitem__, words)])
            weights.append(weight * share)
    width, sums = max(map(len, rows)), np.cumsum(weights)
    types: dict[object, int] = {HEAD: _HEAD, PART: _PART}
    return Moves(
        np.array([row + [0] * (width - len(row)) for row in rows]),
        sums.searchsorted((np.arange(_TICKETS) + 0.5) / _TICKETS * sums[-1]),
        np.array([_ROLES[each.name] | types.get(each.returns, 0) for each in space.primitives]),
        np.array([each.arity for each in space.primitives]),
        np.log10(hertz / space.bench.hertz),
        scatter,
    )


@kernel
def _find(stream: Stream, tree: IntArray, roles: IntArray, wanted: int) -> int:
    """A random node with one of the wanted roles, or 0 if some guesses find none."""
    for _ in range(_GUESSES):
        node = 1 + stream.below(tree[0])
        if not is_constant(tree[node]) and roles[symbol(tree[node])] & wanted:
            return node
    return 0


@kernel
def _after_links(tree: IntArray, node: int, links: int, arities: IntArray) -> int:
    """The node that follows so many links, or 0 if the chain is shorter."""
    for _ in range(links):
        arity = arities[symbol(tree[node])]
        if arity < 2:
            return 0
        node += 1
        for _ in range(arity - 1):
            node += subtree_size(tree[node])
    return node


@kernel
def make_move(
    stream: Stream, tree: IntArray, mate: IntArray, moves: Moves, room: int, draft: IntArray
) -> bool:
    """Change `tree` by a random move, if that applies and leaves at most `room` nodes.

    `draft` has at least eight times `room` cells. Cells after the tree are left as they are.
    """
    rule = at(moves.table, moves.tickets[stream.below(len(moves.tickets))])
    roles, arities = moves.roles, moves.arities
    node = _find(stream, tree, roles, rule[0])
    if not node:
        return False
    rest = node + subtree_size(tree[node])
    if rule[1] != _WHOLE:
        rest = _after_links(tree, node, rule[1], arities)
    if not rest:
        return False
    size, value = node, 0.0
    move(at(draft, 0), at(tree, 0), node)
    for place in range(3, 3 + rule[2]):
        word, source, length = rule[place], tree, 1
        if word >= _ANY:
            if word == _ANY:
                value = stream.normal() * (moves.scatter if stream.chance(0.5) else 0.5)
            elif word == _TUNED:
                value = -value - 2 * moves.tunings[stream.below(len(moves.tunings))]
            draft[size] = constant_cell(value) if is_constant(word) else word
        else:
            if word <= _C:
                first = _after_links(tree, node, word, arities)
                length = _after_links(tree, node, word + 1, arities) - first
            else:
                first, source = node + 1, mate if word == _MATE else tree
                if word >= _OWN:
                    first = _find(stream, source, roles, _PART if word == _OWN else rule[0])
                length = subtree_size(source[first]) - (word == _INNER)
            if not first:
                return False
            move(at(draft, size), at(source, first), length)
        size += length
    if size + tree[0] - rest > room:
        return False
    move(at(draft, size), at(tree, rest), tree[0] + 1 - rest)
    tree[0] += size - rest
    for node in range(tree[0], 0, -1):
        cell, end = draft[node], node + 1
        if not is_constant(cell):
            for _ in range(arities[symbol(cell)]):
                end += subtree_size(tree[end])
            cell = node_cell(symbol(cell), end - node)
        tree[node] = cell
    return True


@kernel
def jolt(stream: Stream, tree: IntArray, decades: float) -> None:
    """Move every value by a normal step."""
    for node in range(1, tree[0] + 1):
        if is_constant(tree[node]):
            tree[node] = constant_cell(constant_value(tree[node]) + decades * stream.normal())
