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
def _precedes(scores: FloatArray, first: int, second: int, start: int) -> bool:
    """Compare two rows as words are compared, from column `start` on. Ties break by position."""
    for column in range(start, scores.shape[1]):
        mine, theirs = scores[np.uint64(first), column], scores[np.uint64(second), column]
        if mine != theirs:
            return bool(mine < theirs)
    return first < second


@kernel(inline=True)
def _is_repeat(scores: FloatArray, first: int, second: int) -> bool:
    column = COST
    while column < scores.shape[1] and scores[first, column] == scores[second, column]:
        column += 1
    return bool(column == scores.shape[1])


@kernel
def _sort(scores: FloatArray, column: int, rows: IntArray, spare: IntArray) -> None:
    """Merge sort by the columns from `column` on. It is quick for rows that are nearly in order."""
    count, run = len(rows), 1
    while run < count:
        for middle in range(run, count, 2 * run):
            moved = 0  # only the end of the left run that is out of order is set aside
            while moved < run and _precedes(scores, rows[middle], rows[middle - moved - 1], column):
                spare[moved] = rows[middle - moved - 1]
                moved += 1
            right, stop = middle, min(middle + run, count)
            while moved:
                if right < stop and _precedes(scores, rows[right], spare[moved - 1], column):
                    rows[right - moved] = rows[right]
                    right += 1
                else:
                    rows[right - moved] = spare[moved - 1]
                    moved -= 1
        run *= 2


@kernel(inline=True)
def _covers(scores: FloatArray, first: int, second: int) -> bool:
    """Whether `first` is no worse in every cost after the one that the rows are sorted by."""
    covers = True
    for column in range(COST + 1, scores.shape[1]):
        covers &= scores[np.uint64(first), column] <= scores[np.uint64(second), column]
    return covers


@kernel
def _link_fronts(
    scores: FloatArray, order: IntArray, last: IntArray, earlier: IntArray, guards: IntArray
) -> int:
    """Chain the sorted rows into fronts, leaving out failures. Returns how many fronts there are.

    `last` gets the last row of each front, and `earlier` the row before each in its front, or -1.
    `guards` is that chain without the rows that a later one covers. A newcomer is compared only
    with those that remain, and with two objectives only one does.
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
            rival = last[middle]
            while rival >= 0 and not _covers(scores, rival, row):
                rival = guards[rival]
            if rival >= 0 and not _is_repeat(scores, rival, row):
                low = middle + 1
            else:
                high = middle
        rival = earlier[row] = last[low] if low < fronts else -1
        last[low], fronts, kept = row, max(fronts, low + 1), row
        while rival >= 0:
            guards[kept] = rival
            kept = kept if _covers(scores, row, rival) else rival
            rival = guards[rival]
        guards[kept] = -1
    return fronts


@kernel
def _link_neighbours(
    scores: FloatArray, front: IntArray, spare: IntArray, links: IntArray, spans: FloatArray
) -> None:
    """Find each row's neighbours in each objective, and half the range of its finite costs."""
    for objective in range(len(spans)):
        if objective:
            for place in range(len(front) // 2):  # what is best in one is often worst in the next
                front[place], front[-1 - place] = front[-1 - place], front[place]
            if len(spans) > 2:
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
    for number in range(_link_fronts(scores, order, last, earlier, spare)):
        start, row, size = len(members), last[number], 0
        while row >= 0:
            size += 1
            if earlier[row] >= 0 and _is_repeat(scores, earlier[row], row):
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
    order = scores[:, COST].argsort()  # NumPy's vectorised sort does most of the work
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


@kernel
def _choose(order: IntArray, costs: FloatArray, cut: float, chosen: IntArray) -> None:
    count = 0
    for at_cut in range(2):
        for row in order:
            if count < len(chosen):
                chosen[count] = row
                count += costs[row] == cut if at_cut else costs[row] < cut


def fill_places(scores: FloatArray, order: IntArray, preferred: int, places: int) -> IntArray:
    """The rows that survive. Those after the first `preferred` of `order` only fill spare places."""
    costs, chosen = rank_for_places(scores, order[:preferred], places), np.empty(places, np.int64)
    ranked = costs.copy()
    ranked.partition(places - 1)
    _choose(order, costs, ranked[places - 1], chosen)
    return chosen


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
