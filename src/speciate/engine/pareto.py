"""Ranking by several objectives: fronts, crowding and hypervolume.

Fronts follow Zhang, Tian, Cheng and Jin (2015), crowding Deb et al. (2002), and pruning one row
at a time Kukkonen and Deb (2006). Memory is linear, and with two objectives time is n log n.
"""

import math

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.engine.scores import COST, VIOLATION

_BELOW, _ABOVE = 0, 1


@kernel(inline=True)
def _precedes(scores: FloatArray, first: int, second: int, column: int) -> bool:
    """Compare two rows as words are compared, starting at `column`."""
    while column < scores.shape[1] - 1 and scores[first, column] == scores[second, column]:
        column += 1
    return bool(scores[first, column] < scores[second, column])


@kernel
def _sort(scores: FloatArray, column: int, rows: IntArray, spare: IntArray) -> None:
    """A stable merge sort of `rows` by the columns from `column` on."""
    count, run = len(rows), 1
    while run < count:
        for start in range(0, count - run, 2 * run):
            for place in range(run):
                spare[place] = rows[start + place]
            left, right, stop = 0, start + run, min(start + 2 * run, count)
            while left < run:
                place = left + right - run
                if right < stop and _precedes(scores, rows[right], spare[left], column):
                    rows[place] = rows[right]
                    right += 1
                else:
                    rows[place] = spare[left]
                    left += 1
        run *= 2


@kernel(inline=True)
def _is_dominated(scores: FloatArray, row: int, rival: int, earlier: IntArray) -> bool:
    """Whether the front that ends at `rival` dominates `row`, which sorts after all of it."""
    while rival >= 0:
        column = COST + 1
        while column < scores.shape[1] and scores[rival, column] <= scores[row, column]:
            column += 1
        if column == scores.shape[1]:
            return _precedes(scores, rival, row, COST)  # or else they are equal
        if scores.shape[1] == COST + 2:
            return False  # the last row of a front is its best in the second objective
        rival = earlier[rival]
    return False


@kernel
def _link_fronts(scores: FloatArray, order: IntArray, last: IntArray, earlier: IntArray) -> int:
    """Chain the sorted rows into fronts, leaving out failures. Returns how many fronts there are.

    `last` gets the last row of each front, and `earlier` the row before each in its front, or -1.
    """
    fronts, first, violation = 0, 0, 0.0
    for row in order:
        if scores[row, VIOLATION] == math.inf:
            break
        if scores[row, VIOLATION] != violation:
            first, violation = fronts, scores[row, VIOLATION]
        low, high = first, fronts
        while low < high:
            middle = (low + high) >> 1
            if _is_dominated(scores, row, last[middle], earlier):
                low = middle + 1
            else:
                high = middle
        earlier[row] = last[low] if low < fronts else -1
        last[low], fronts = row, max(fronts, low + 1)
    return fronts


@kernel
def _link_neighbours(
    scores: FloatArray, front: IntArray, spare: IntArray, links: IntArray, spans: FloatArray
) -> None:
    """Find each row's neighbours in each objective, and half the range of its finite costs."""
    for objective in range(len(spans)):
        if objective:
            _sort(scores, COST + objective, front, spare)
        least, most = math.inf, -math.inf
        for place in range(len(front)):
            row = front[place]
            links[row, objective, _BELOW] = front[place - 1] if place else -1
            links[row, objective, _ABOVE] = front[place + 1] if place + 1 < len(front) else -1
            half = scores[row, COST + objective] / 2  # so that differences cannot overflow
            if math.isfinite(half):
                least, most = min(least, half), max(most, half)
        spans[objective] = most - least


@kernel(inline=True)
def _room(scores: FloatArray, links: IntArray, spans: FloatArray, row: int) -> float:
    """The crowding distance: the gaps between a row's neighbours, as shares of the ranges."""
    room = 0.0
    for objective in range(len(spans)):
        if spans[objective] > 0:
            below, above = links[row, objective, _BELOW], links[row, objective, _ABOVE]
            if below < 0 or above < 0:
                return math.inf
            low, high = scores[below, COST + objective], scores[above, COST + objective]
            if high > low:
                room += (high / 2 - low / 2) / spans[objective]
    return room


@kernel
def _prune(
    scores: FloatArray,
    front: IntArray,
    count: int,
    links: IntArray,
    spans: FloatArray,
    rooms: FloatArray,
    heap: IntArray,
) -> None:
    """Drop the most crowded row `count` times, giving its room to its neighbours. Marks it -1."""
    size = len(front)
    for place in range(size):
        heap[place] = front[place]
    # Rooms only grow, so a row's room is brought up to date when it reaches the top of the heap.
    start = size // 2
    while count:
        if start:
            start -= 1
        else:
            row = heap[0]
            room = _room(scores, links, spans, row)
            if room <= rooms[row]:
                for objective in range(len(spans)):
                    below, above = links[row, objective, _BELOW], links[row, objective, _ABOVE]
                    if below >= 0:
                        links[below, objective, _ABOVE] = above
                    if above >= 0:
                        links[above, objective, _BELOW] = below
                room, count, size = -1.0, count - 1, size - 1
                heap[0] = heap[size]
            rooms[row] = room
        place, row = start, heap[start]
        while 2 * place + 1 < size:
            child = 2 * place + 1
            child += child + 1 < size and rooms[heap[child + 1]] < rooms[heap[child]]
            if rooms[heap[child]] >= rooms[row]:
                break
            heap[place], place = heap[child], child
        heap[place] = row


@kernel
def _rank(
    scores: FloatArray,
    order: IntArray,
    places: int,
    work: IntArray,
    links: IntArray,
    spans: FloatArray,
    costs: FloatArray,
) -> None:
    last, earlier, members, spare = work[0], work[1], work[2], work[3]
    for row in range(len(costs)):
        costs[row] = math.inf
    for number in range(_link_fronts(scores, order, last, earlier)):
        start, row, size = len(members), last[number], 0
        while row >= 0:
            size += 1
            if earlier[row] >= 0 and not _precedes(scores, earlier[row], row, COST):
                costs[row] = number + 0.75  # a repeat adds nothing to its front
            else:
                start -= 1
                members[start] = row
            row = earlier[row]
        front = members[start:]
        _link_neighbours(scores, front, spare, links, spans)
        for row in front:
            costs[row] = _room(scores, links, spans, row)
        if places < len(front):
            _prune(scores, front, len(front) - places, links, spans, costs, spare)
        for row in front:
            costs[row] = number + (0.5 / (1 + costs[row]) if costs[row] >= 0 else 0.625)
        places -= size
        if places <= 0:
            break


def sorted_rows(scores: FloatArray) -> IntArray:
    """The rows in order of violation, then of each cost in turn. Ties break by position."""
    order = np.arange(len(scores))
    _sort(scores, VIOLATION, order, np.empty_like(order))
    return order


def rank_for_places(scores: FloatArray, order: IntArray, places: int) -> FloatArray:
    """Costs whose lowest `places` are the best and most evenly spread of the rows in `order`.

    `order` is `sorted_rows` or a part of it. Other rows, and fronts with no place, cost infinity.
    """
    count, objectives = len(scores), scores.shape[1] - COST
    work, links = np.empty((4, count), np.int64), np.empty((count, objectives, 2), np.int64)
    costs = np.empty(count)
    _rank(scores, order, places, work, links, np.empty(objectives), costs)
    return costs


def pareto_standing(scores: FloatArray) -> FloatArray:
    """One cost per row: least violation first, then by front, then the least crowded.

    The whole part of a cost is the number of the row's front. Only failures are infinite.
    """
    return rank_for_places(scores, sorted_rows(scores), len(scores))


def non_dominated(scores: FloatArray) -> BoolArray:
    """Which rows violate least and are dominated by no other such row. Failures never are."""
    return pareto_standing(np.ascontiguousarray(scores)) < 1


def hypervolume(costs: FloatArray, reference: FloatArray) -> float:
    """The exact volume that rows of costs dominate, up to `reference`. Lower costs are better."""
    import moocore

    inside = costs[(costs < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    if np.isinf(inside).any() or np.isinf(reference).any():
        return math.inf
    return float(moocore.hypervolume(inside, ref=reference))
