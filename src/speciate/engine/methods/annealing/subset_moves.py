"""The moves of a local search among subsets. A move is a member and the item that replaces it."""

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.annealing.moves import MOST_TERMS, Moves, add_term, feature
from speciate.spaces.operators import copy_row
from speciate.spaces.subset import Subset
from speciate.spaces.subset_operators import outsider, replace_member

# Kinds of move: to any outsider, or to one with a nearby number, for items that lie in a row.
_ANY, _NEARBY = range(2)
_SHARES = (1.0, 0.2)

# Models: the cost is a sum over members, or over members and their pairs.
_MEMBERS, _PAIRS, _EXCHANGES = range(3)


@kernel
def _place(members: IntArray, item: int) -> int:
    """Where an item is among the members, or -1."""
    low, high = 0, len(members) - 1
    while low < high:
        middle = (low + high) >> 1
        if members[middle] < item:
            low = middle + 1
        else:
            high = middle
    return low if members[low] == item else -1


@kernel(inline=True)
def _draw(
    stream: Stream,
    kind: int,
    members: IntArray,
    items: int,
    places: IntArray,
    hints: IntArray,
    weights: Array,
    model: int,
    move: IntArray,
) -> bool:
    outsiders, place = items - len(members), stream.below(len(members))
    rank = stream.below(outsiders)
    if kind == _NEARBY:
        reach = stream.below(int(float(outsiders) ** stream.random()))
        rank = members[place] - place + (reach if stream.below(2) else -1 - reach)
    if not 0 <= rank < outsiders:
        return False
    move[0], move[1] = members[place], outsider(members, rank)
    return True


@kernel
def _apply(move: IntArray, members: IntArray, child: IntArray) -> None:
    copy_row(members, child)
    replace_member(child, _place(members, move[0]), move[1])


@kernel
def _terms(model: int, move: IntArray, members: IntArray, items: int, pairs: IntArray) -> int:
    old, new = move[0], move[1]
    count = add_term(pairs, 0, feature(new, new, items), feature(old, old, items))
    if model == _EXCHANGES:
        count = add_term(pairs, count, feature(old, new, items), feature(new, old, items))
    if model == _PAIRS:
        if len(members) > MOST_TERMS:
            return 0
        for place in range(len(members)):
            kept = members[place]
            if kept != old:
                gained = feature(min(kept, new), max(kept, new), items)
                count = add_term(
                    pairs, count, gained, feature(min(kept, old), max(kept, old), items)
                )
    return count


@kernel(inline=True)
def _locate(members: IntArray, places: IntArray) -> None:
    """Sorted members need no index."""


@kernel(inline=True)
def _transfer(move: IntArray, members: IntArray, other: IntArray, places: IntArray) -> bool:
    return _place(other, move[0]) >= 0 > _place(other, move[1])


def subset_moves(space: Subset) -> Moves:
    """Replacements of one member."""

    def allows(move: IntArray, members: IntArray) -> bool:
        return move[0] in members and move[1] not in members and bool(0 <= move[1] < space.items)

    return Moves(
        draw=_draw,
        apply=_apply,
        terms=_terms,
        locate=_locate,
        transfer=_transfer,
        allows=allows,
        view=np.asarray,
        shares=_SHARES,
        models=3,
        items=space.items,
        length=space.length,
        hints=(0, 0),
        variety=space.length * (space.items - space.length),
    )
