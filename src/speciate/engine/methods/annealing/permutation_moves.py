"""The moves of a local search among orders.

A move is four cuts and a flag. The cuts mark three adjacent parts, of which some may be empty. The
outer two change places, and the flag may reverse one of them. Inversions, swaps, insertions and
exchanges of segments are all of this form.
"""

import numpy as np

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.annealing.moves import MOST_TERMS, Moves, add_term, feature, weight
from speciate.spaces.operators import copy_row
from speciate.spaces.permutation import Permutation, locate

# Kinds of move. The first four come again at short range. The last two join items that fit.
_INVERT, _SWAP, _INSERT, _SEGMENT = range(4)
_SHORT, _JOIN_BY_INVERSION, _JOIN_BY_EXCHANGE = 4, 8, 9
_SHARES = (1.0, 2.0, 1.0, 0.3, 0.1, 0.2, 0.2, 0.1, 0.3, 0.2)

# Models: the cost is a sum over neighbours, successors, items in places or pairs in order.
_EDGES, _ARCS, _PLACES, _PRECEDENCE = range(4)
_REVERSE_LEFT, _REVERSE_RIGHT = 1, 2
_PARTNERS = 6


@kernel(inline=True)
def _link(model: int, first: int, second: int, items: int) -> int:
    ahead, back = feature(first, second, items), feature(second, first, items)
    return min(ahead, back) if model == _EDGES else ahead


@kernel
def _partner(stream: Stream, item: int, hints: IntArray, weights: Array, model: int) -> int:
    """One of the items that fit best after `item`. Each call lets another challenge for a place."""
    items, slot = len(hints), stream.below(_PARTNERS)
    holder, rival = hints[item, slot], stream.below(items)
    copies, is_new = 0, rival != item
    for other in range(_PARTNERS):
        copies += hints[item, other] == holder
        is_new &= hints[item, other] != rival
    rival_cost = weight(weights, model, _link(model, item, rival, items))
    is_better = rival_cost < weight(weights, model, _link(model, item, holder, items))
    if is_new & (is_better | (copies > 1) | (holder == item)):
        hints[item, slot] = holder = rival
    return holder  # type: ignore[no-any-return]


@kernel(inline=True)
def _draw(
    stream: Stream,
    kind: int,
    order: Array,
    length: int,
    places: IntArray,
    hints: IntArray,
    weights: Array,
    model: int,
    move: IntArray,
) -> bool:
    flag = 0
    start, stop = stream.ordered_pair(length)
    coin, size = stream.below(2), 1 + stream.below(3)
    if kind >= _JOIN_BY_INVERSION:
        model, here = min(model, _ARCS), stream.below(length)
        there = places[_partner(stream, order[here], hints, weights, model)]
        if kind == _JOIN_BY_INVERSION:
            start, stop = min(here, there) + coin, max(here, there) + coin
            left, right, flag = stop, stop, _REVERSE_LEFT
        else:
            third = min(there + size, length)
            if coin and there:
                third = places[_partner(stream, order[there - 1], hints, weights, model)]
            here += 1
            if (here < there) + (there < third) + (third < here) != 2:
                return False
            start, stop = min(here, there, third), max(here, there, third)
            left = right = here + there + third - start - stop
    else:
        if kind >= _SHORT:
            kind, reach = (
                kind - _SHORT,
                1 + stream.below(1 + stream.below(min(length // 3, 24) + 1)),
            )
            start = stream.below(max(length - reach, 1))
            stop = start + reach
        stop += 1
        if kind == _INVERT:
            left, right, flag = stop, stop, _REVERSE_LEFT
        elif kind == _SWAP:
            left, right = start + 1, stop - 1
        else:
            size = 1 if kind == _INSERT else size + 1
            if size >= stop - start:
                return False
            left = right = start + size if coin else stop - size
            if size > 1 and stream.below(3) == 0:
                flag = _REVERSE_LEFT if coin else _REVERSE_RIGHT
    if stop - start < 2 or stop > length:
        return False
    move[0], move[1], move[2], move[3], move[4] = start, left, right, stop, flag
    return True


@kernel(inline=True)
def _source(move: IntArray, place: int) -> int:
    """Where the item comes from that the move puts in a place between its outer cuts."""
    start, left, right, stop, flag = move[0], move[1], move[2], move[3], move[4]
    ahead, behind = place - start, stop - 1 - place
    if ahead < stop - right:
        source = stop - 1 - ahead if flag == _REVERSE_RIGHT else right + ahead
    elif behind < left - start:
        source = start + behind if flag == _REVERSE_LEFT else left - 1 - behind
    else:
        source = left + ahead - (stop - right)
    return source  # type: ignore[no-any-return]


@kernel
def _apply(move: IntArray, order: Array, child: Array) -> None:
    copy_row(order, child)
    for place in range(move[0], move[3]):
        child[np.uint64(place)] = order[np.uint64(_source(move, place))]


@kernel(inline=True)
def _link_terms(model: int, move: IntArray, order: Array, items: int, pairs: IntArray) -> int:
    start, stop, flag, count = move[0], move[3], move[4], 0
    if stop - start == items:
        return 0
    new = order[start - 1]
    for part in range(2, -1, -1):  # the right part lands first
        begin, end = move[part], move[part + 1]
        if begin < end:
            head, tail = order[begin], order[end - 1]
            lost = _link(model, order[begin - 1], head, items)
            if flag == 1 + (part >> 1) and part != 1:
                head, tail = tail, head
                if model == _ARCS:
                    if end - begin > MOST_TERMS - 4:
                        return 0
                    for place in range(begin + 1, end):
                        one, other = order[place - 1], order[place]
                        count = add_term(
                            pairs, count, feature(other, one, items), feature(one, other, items)
                        )
            count = add_term(pairs, count, _link(model, new, head, items), lost)
            new = tail
    old, after = order[stop - 1], order[stop if stop < items else 0]
    return add_term(pairs, count, _link(model, new, after, items), _link(model, old, after, items))


@kernel
def _terms(model: int, move: IntArray, order: Array, items: int, pairs: IntArray) -> int:
    if model <= _ARCS:
        return _link_terms(model, move, order, items, pairs)
    start, left, right, stop, count = move[0], move[1], move[2], move[3], 0
    if model == _PLACES:
        step = stop - start - 1 if left - start == stop - right == 1 else 1
        if stop - start <= MOST_TERMS * step:
            for place in range(start, stop, step):
                gained = feature(order[_source(move, place)], place, items)
                count = add_term(pairs, count, gained, feature(order[place], place, items))
    elif (
        not move[4]
        and (left - start) * (stop - left) + (right - left) * (stop - right) <= MOST_TERMS
    ):
        for place in range(start, right):
            for later in range(left if place < left else right, stop):
                one, other = order[np.uint64(place)], order[np.uint64(later)]
                count = add_term(
                    pairs, count, feature(other, one, items), feature(one, other, items)
                )
    return count


@kernel(inline=True)
def _transfer(move: IntArray, order: Array, other: Array, places: IntArray) -> bool:
    """A swap follows its two items. Any other move must find the same neighbours at its cuts."""
    if move[1] - move[0] == move[3] - move[2] == 1:
        first, last = places[order[move[0]]], places[order[move[2]]]
        move[0], move[1], move[2], move[3] = first, first + 1, last, last + 1
        return bool(first < last)
    length, turns = len(order), 0
    for index in range(4):
        cut = move[index]
        before = places[order[cut - 1]] if cut else -1
        after = places[order[cut]] if cut < length else length
        if abs(after - before) != 1:
            return False
        move[index] = max(before, after)
        turns += after < before
    if turns == 4:  # the parts lie within a segment that was reversed
        move[0], move[1], move[2], move[3] = move[3], move[2], move[1], move[0]
        move[4] = (3 - move[4]) % 3
    return turns % 4 == 0 and move[0] <= move[1] <= move[2] <= move[3]


def _allows(move: IntArray, order: Array) -> bool:
    start, left, right, stop, flag = move.tolist()
    return bool(
        0 <= start <= left <= right <= stop <= len(order)
        and stop - start > 1
        and 0 <= flag <= _REVERSE_RIGHT
    )


def permutation_moves(space: Permutation) -> Moves:
    """Inversions, swaps, insertions and exchanges of segments."""
    length = space.length
    return Moves(
        draw=_draw,
        apply=_apply,
        terms=_terms,
        locate=locate,
        transfer=_transfer,
        allows=_allows,
        view=space.orders,
        shares=_SHARES,
        models=4,
        items=length,
        length=length,
        hints=(length, _PARTNERS),
        variety=length * length,
    )
