"""A set of primitives as flat tables, which say what fits in a given size and depth."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.errors import InputError, check_count
from speciate.spaces.trees.primitives import Constants, Primitive, type_name

NEVER = 2**40
"""The least size of a tree that cannot be made."""
MAX_TYPES = 200


class Grammar(NamedTuple):
    """The tables that the operators' kernels read.

    Types are numbered from 0, the root's. The symbols are the primitives and then each kind of
    constant. A table by depth has a row for each depth left, and the last stands for all beyond.
    """

    max_size: int
    max_depth: int
    types: int
    symbols: int
    primitives: int
    last_row: int
    returns: IntArray
    arities: IntArray
    first_argument: IntArray
    """Where each symbol's entries start in `argument_types`."""
    argument_types: IntArray
    tickets: IntArray
    """Each symbol as many times as its weight, by type and then by arguments, so leaves first."""
    edges: IntArray
    """Type t's leaves are the tickets from entry 2t, and its functions those from 2t + 1."""
    alike: IntArray
    """For each symbol, the start and the end of the tickets that have the same types."""
    symbol_needs: IntArray
    """By depth, the size of the smallest tree with each symbol at its root."""
    type_needs: IntArray
    """By depth, the size of the smallest tree of each type."""
    inner_needs: IntArray
    """The same among the trees that are not a single leaf."""
    constants: FloatArray
    """For each type, its constants' low and high, and whether they are whole."""


def make_grammar(
    primitives: Sequence[Primitive],
    constants: Sequence[Constants],
    root: Hashable,
    max_size: int,
    max_depth: int,
) -> Grammar:
    """Build the tables, or say why these types make no tree."""
    symbols: list[Primitive | Constants] = [*primitives, *constants]
    numbers = {root: 0}
    for each in symbols:
        numbers.setdefault(each.returns, len(numbers))
    types = check_count("The number of types", len(numbers), 1, MAX_TYPES)
    returns = np.array([numbers[each.returns] for each in symbols], np.int64)
    if 0 not in returns:
        raise InputError(f"Programs must return {type_name(root)}, but no primitive does.")
    for primitive in primitives:
        for kind in primitive.arguments:
            if kind not in numbers:
                raise InputError(
                    f"{primitive.name!r} takes {type_name(kind)}, but no primitive returns that."
                )
    arguments = [[numbers[kind] for kind in each.arguments] for each in primitives]
    arguments += [[] for _ in constants]
    arities = np.array([len(each) for each in arguments], np.int64)
    argument_types = np.array([kind for each in arguments for kind in each], np.int64)

    symbol_needs, type_needs, inner_needs = _needs(types, returns, arities, argument_types)
    for kind, need in zip(numbers, type_needs[-1], strict=True):
        if need == NEVER:
            raise InputError(
                f"No tree of type {type_name(kind)} can ever end: add a terminal or Constants of "
                "that type, or of the types that its primitives take."
            )
    last_row = len(type_needs) - 1
    if type_needs[min(max_depth, last_row), 0] > max_size:
        raise InputError(
            f"No tree of type {type_name(root)} fits in max_size={max_size} and "
            f"max_depth={max_depth}; the smallest has {type_needs[-1, 0]} nodes."
        )
    _require_reachable(symbols, returns, arguments)

    keys = [(int(kind), len(each), *each) for kind, each in zip(returns, arguments, strict=True)]
    order = sorted(range(len(symbols)), key=keys.__getitem__)
    tickets = np.repeat(np.array(order, np.int64), [symbols[at].weight for at in order])
    groups = {key: group for group, key in enumerate(sorted(set(keys)))}
    group = np.array([groups[key] for key in keys])
    ranges = np.zeros((types, 3))
    for constant in constants:
        ranges[numbers[constant.returns]] = constant.low, constant.high, constant.whole
    return Grammar(
        max_size=max_size,
        max_depth=max_depth,
        types=types,
        symbols=len(symbols),
        primitives=len(primitives),
        last_row=last_row,
        returns=returns,
        arities=arities,
        first_argument=np.cumsum(arities) - arities,
        argument_types=argument_types,
        tickets=tickets,
        edges=np.searchsorted((2 * returns + (arities > 0))[tickets], np.arange(2 * types + 1)),
        alike=np.searchsorted(group[tickets], group[:, None] + (0, 1)).ravel(),
        symbol_needs=symbol_needs.ravel(),
        type_needs=type_needs.ravel(),
        inner_needs=inner_needs.ravel(),
        constants=ranges.ravel(),
    )


def _needs(
    types: int, returns: IntArray, arities: IntArray, argument_types: IntArray
) -> tuple[IntArray, ...]:
    """The least sizes by depth, up to the depth beyond which they stay the same."""
    owners, inner = np.repeat(np.arange(len(arities)), arities), arities > 0
    rows, below = [], np.full(types, NEVER)
    while True:
        by_symbol = np.ones(len(arities), np.int64)
        np.add.at(by_symbol, owners, below[argument_types])
        by_symbol = np.minimum(by_symbol, NEVER)
        by_type, by_inner = np.full((2, types), NEVER)
        np.minimum.at(by_type, returns, by_symbol)
        np.minimum.at(by_inner, returns[inner], by_symbol[inner])
        rows.append((by_symbol, by_type, by_inner))
        if np.array_equal(by_type, below):
            return tuple(np.array(table) for table in zip(*rows, strict=True))
        below = by_type


def _require_reachable(
    symbols: Sequence[Primitive | Constants], returns: IntArray, arguments: list[list[int]]
) -> None:
    """A symbol that no tree can hold is a slip in the types, and would silently go unused."""
    reached = [0]
    for kind in reached:
        taken = {each for at in np.flatnonzero(returns == kind) for each in arguments[at]}
        reached += taken.difference(reached)
    for at in np.flatnonzero(~np.isin(returns, reached))[:1]:
        unused = symbols[at]
        name = repr(unused.name) if isinstance(unused, Primitive) else "Constants"
        raise InputError(
            f"{name} can be in no program, because nothing there takes {type_name(unused.returns)}."
        )
