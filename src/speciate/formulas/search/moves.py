"""The changes that the formula search tries, written as a grammar.

A move replaces one subtree. It is a formula in prefix order whose capitals are drawn in turn, and
whose other words are functions or these:

    it, first, second   the subtree, and its arguments
    own, mate           any subtree of the same parent, and of the other
    x                   any column
    one, small, any     a constant that starts at 1, near 0, or at random
"""

from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.formulas.expressions.tree import Tree, subtrees
from speciate.formulas.functions import AnyFunction
from speciate.spaces.trees.nodes import BOX, SIZE_BITS

_WORDS = ("end", "it", "first", "second", "own", "mate", "x", "one", "small", "any")
END, IT, FIRST, SECOND, OWN, MATE, COLUMN, ONE, SMALL, ANY, PART = range(len(_WORDS) + 1)

# The first parts are the moves for each kind of place, in this order.
AT_ROOT, AT_CONSTANT, AT_COLUMN, AT_UNARY, AT_BINARY = range(PART, PART + 5)
_PARTS = {
    "ROOT": "6 SCALE, 6 EXTEND, 2 WRAP, 1 TIMES add it any x, 2 CROSS, 2 add it mul small TERM",
    "CONSTANT": "3 x, 1 any, 4 SCALE, 2 EXTEND, 1 FACTOR, 1 own, 1 mate",
    "COLUMN": "3 x, 1 one, 4 SCALE, 4 EXTEND, 3 WRAP, 1 FACTOR, 1 own, 2 CROSS",
    "ONE": "3 first, 3 UNARY first, 1 one, 1 x, 3 SCALE, 3 EXTEND, 1 WRAP, 1 FACTOR, 2 CROSS",
    "TWO": "3 first, 3 second, 2 BINARY first second, 1 div second first, 1 one, 1 x, 4 SCALE,"
    "4 EXTEND, 3 WRAP, 1 FACTOR, 3 CROSS",
    "SCALE": "6 TIMES it x, 2 TIMES it PRODUCT, 5 TIMES it FACTOR, 1 mul it one, 1 TIMES it own,"
    "2 mul it add one mul small TERM, 1 div it add one mul small TERM,"
    "2 TIMES it UNARY add one mul small TERM",
    "EXTEND": "3 add it small, 1 add it any, 4 add it mul small TERM, 2 PLUS it TERM,"
    "1 BINARY it x, 1 BINARY x it, 1 BINARY it any",
    "WRAP": "6 UNARY it, 2 UNARY mul any it, 1 UNARY add any it, 1 div one it, 1 square it,"
    "1 sqrt add square it TERM, 1 exp mul one log it, 1 div it add one mul small it",
    "CROSS": "4 mate, 1 add it mul small mate, 1 TIMES it mate, 1 BINARY it mate",
    "FACTOR": "4 UNARY x, 2 UNARY PRODUCT, 2 UNARY mul any PRODUCT, 2 add any x, 1 PLUS x x,"
    "2 add any PRODUCT, 1 UNARY PLUS x x, 1 UNARY add any PRODUCT, 1 UNARY own,"
    "1 add any UNARY PRODUCT, 2 add any UNARY mul any PRODUCT, 1 BINARY x x",
    "TERM": "3 GROUP, 4 x, 4 PRODUCT, 2 UNARY x, 1 FACTOR, 1 own, 2 TIMES own x, 1 square x",
    "PRODUCT": "3 GROUP, 2 x, 5 TIMES x x, 3 TIMES PRODUCT x, 2 square TIMES x x",
    "TIMES": "1 mul, 1 div",
    "PLUS": "1 add, 1 sub",
}
DRAWS = 256
"""Each part has this many equally likely entries, shared out by weight."""


class Grammar(NamedTuple):
    """The moves that the chosen functions allow, as kernels read them."""

    words: IntArray
    """Every alternative, each after an `END`. A function is its cell."""
    entries: IntArray
    """For each part, `DRAWS` positions in `words` where an alternative ends."""
    opcodes: IntArray
    """The operation of each function."""
    functions: int
    columns: int


def _word(node: Tree) -> str:
    return node[0] if isinstance(node, tuple) else f"${node}" if isinstance(node, int) else "one"


def make_grammar(functions: tuple[AnyFunction, ...], columns: int, groups: list[Tree]) -> Grammar:
    """The grammar without the moves that need a function that was not chosen.

    `groups` are the choices for GROUP: products of columns that are likely to matter.
    """
    # Users' functions go by number, as their names could be any of the words.
    cells = {f"#{index}": BOX | index << SIZE_BITS for index in range(len(functions))}
    cells |= {function.name: cells[f"#{index}"] for index, function in enumerate(functions)}
    parts = {name: [move.split() for move in moves.split(",")] for name, moves in _PARTS.items()}
    for name, arity in (("UNARY", 1), ("BINARY", 2)):
        parts[name] = [["1", f"#{i}"] for i, each in enumerate(functions) if each.arity == arity]
    parts["GROUP"] = [["1", *map(_word, subtrees(group))] for group in groups]
    cells |= {f"${at}": BOX | (len(functions) + at) << SIZE_BITS | 1 for at in range(columns)}
    codes = cells | {word: code for code, word in enumerate((*_WORDS, *parts))}
    parts["ROOT"].append(["1", "mate"])  # so that no kind of place is left without a move
    for _ in parts:
        known = codes.keys() - {name for name, moves in parts.items() if not moves}
        parts = {name: [m for m in moves if known >= set(m[1:])] for name, moves in parts.items()}
    words: list[int] = []
    entries = np.zeros((len(parts), DRAWS), np.int64)
    for row, moves in enumerate(parts.values()):
        ends = []
        for move in moves:
            words += [END, *(codes[word] for word in move[1:])]
            ends.append(len(words) - 1)
        if moves:
            totals = np.cumsum([int(move[0]) for move in moves])
            draws = (np.arange(DRAWS) + 0.5) / DRAWS * totals[-1]
            entries[row] = np.array(ends)[np.searchsorted(totals, draws)]
    opcodes = np.array([function.opcode for function in functions], np.int64)
    return Grammar(np.array(words, np.int64), entries.ravel(), opcodes, len(functions), columns)
