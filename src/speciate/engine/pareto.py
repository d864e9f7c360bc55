"""Ranking by several objectives: fronts, crowding and hypervolume.

Fronts follow Zhang, Tian, Cheng and Jin (2015), crowding Deb et al. (2002), and pruning one row
at a time Kukkonen and Deb (2006). Memory is linear, and with two objectives time is n log n.
"""

import math

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.engine.scores import COST, LARGEST, VIOLATION

_BELOW, _ABOVE = 0, 1
_REPEAT = 0.75  # a repeat adds nothing to its front, so it is above crowding's 0 to 0.5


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
def _room(scores: FloatArray, links: IntArray, spans: FloatArray, row: np.uint64) -> float:
    """The crowding distance: the gaps between a row's neighbours, as shares of the ranges."""
    room = 0.0
    for objective in range(len(spans)):
        if spans[objective] > 0:
            below, above = links[row, objective, _BELOW], links[row, objective, _ABOVE]
            if below < 0 or above < 0:
                return LARGEST
            column = np.uint64(COST + objective)
            low, high = scores[np.uint64(below), column], scores[np.uint64(above), column]
            if high > low:
                room += (high / 2 - low / 2) / spans[objective]
    return min(room, LARGEST)


@kernel
def _prune(
    scores: FloatArray,
    count: int,
    links: IntArray,
    spans: FloatArray,
    rooms: FloatArray,
    tree: IntArray,
) -> None:
    """Drop the most crowded row `count` times. Dropped rows, like outsiders, have infinite room."""
    # A knock-out tournament: unlike a heap, it is replayed without branches that depend on data.
    leaves, one = np.uint64(len(rooms)), np.uint64(1)
    for row in range(len(rooms)):
        tree[len(rooms) + row] = row
    for match in range(len(rooms) - 1, 0, -1):
        left, right = np.uint64(tree[2 * match]), np.uint64(tree[2 * match + 1])
        tree[match] = right if rooms[right] < rooms[left] else left
    while count:
        # Rooms only grow, so a row's room is brought up to date when it seems the smallest.
        winner = np.uint64(tree[1])
        least = _room(scores, links, spans, winner)
        if least <= rooms[winner]:
            for objective in range(len(spans)):
                below, above = links[winner, objective, _BELOW], links[winner, objective, _ABOVE]
                if below >= 0:
                    links[below, objective, _ABOVE] = above
                if above >= 0:
                    links[above, objective, _BELOW] = below
            least, count = math.inf, count - 1
        rooms[winner], node = least, leaves + winner
        while node > one:
            rival, node = np.uint64(tree[node ^ one]), node >> one
            room = rooms[rival]
            winner = rival if room < least else winner
            least = room if room < least else least
            tree[node] = winner


@kernel
def _rank(
    scores: FloatArray,
    order: IntArray,
    preferred: int,
    places: int,
    work: IntArray,
    links: IntArray,
    numbers: FloatArray,
) -> None:
    """Put costs at the start of `numbers`, and the rows that win `places` at that of `work`.

    Only the first `preferred` rows of `order` are ranked, and only until the places are full.
    """
    rows, left, cut = len(scores), places, math.inf
    last, earlier, members = work[:rows], work[rows : 2 * rows], work[2 * rows : 3 * rows]
    costs, rooms, spans = numbers[:rows], numbers[rows : 2 * rows], numbers[2 * rows :]
    spare = work[3 * rows :]
    for row in range(rows):
        costs[row] = rooms[row] = math.inf
    for number in range(_link_fronts(scores, order[:preferred], last, earlier, spare)):
        start, row, size = rows, last[number], 0
        while row >= 0:
            size += 1
            if earlier[row] >= 0 and _is_repeat(scores, earlier[row], row):
                costs[row] = number + _REPEAT
            else:
                start -= 1
                members[start] = row
            row = earlier[row]
        front = members[start:]
        _link_neighbours(scores, front, spare, links, spans)
        for row in front:
            rooms[np.uint64(row)] = _room(scores, links, spans, np.uint64(row))
        if left < len(front):
            _prune(scores, len(front) - left, links, spans, rooms, spare)
        for row in front:
            room, rooms[np.uint64(row)] = rooms[np.uint64(row)], math.inf
            costs[np.uint64(row)] = number + 0.5 / (1 + room) if room < math.inf else room
        left -= size
        if left <= 0:
            cut = number + _REPEAT
            break
    filled = 0
    for at_cut in range(2):
        for row in order:
            if filled == places:
                return
            work[filled] = row
            filled += costs[row] == cut if at_cut else costs[row] < cut


@kernel
def _sort_feasible_first(scores: FloatArray, order: IntArray, spare: IntArray) -> None:
    """Finish an order by the first cost. Merging would be slow to take the violators out."""
    feasible = others = np.uint64(0)
    for row in order:
        is_feasible = scores[np.uint64(row), VIOLATION] == 0
        order[feasible] = spare[others] = row
        feasible, others = feasible + np.uint64(is_feasible), others + np.uint64(not is_feasible)
    for place in range(others):
        order[feasible + place] = spare[place]
    _sort(scores, VIOLATION, order, spare)


def sorted_rows(scores: FloatArray) -> IntArray:
    """The rows in order of violation, then of each cost in turn. Ties break by position."""
    order = scores[:, COST].argsort()  # NumPy's vectorised sort does most of the work
    _sort_feasible_first(scores, order, np.empty(len(order), np.int64))
    return order


def fill_places(
    scores: FloatArray, order: IntArray, preferred: int, places: int
) -> tuple[FloatArray, IntArray]:
    """A cost for each row, and the `places` best and most evenly spread rows.

    `order` is from `sorted_rows`. Rows after its first `preferred` may be in any order, and only
    fill spare places. They cost infinity, as do rows that were crowded out or never reached.
    """
    rows, objectives = len(scores), scores.shape[1] - COST
    work, links = np.empty(5 * rows, np.int64), np.empty((rows, objectives, 2), np.int64)
    numbers = np.empty(2 * rows + objectives)
    _rank(scores, order, preferred, places, work, links, numbers)
    return numbers[:rows], work[:places]


def pareto_standing(scores: FloatArray) -> FloatArray:
    """One cost per row: least violation first, then by front, then the least crowded.

    The whole part of a cost is the number of the row's front. Only failures are infinite.
    """
    return fill_places(scores, sorted_rows(scores), len(scores), len(scores))[0]


def non_dominated(scores: FloatArray) -> BoolArray:
    """Which rows violate least and are dominated by no other such row. Failures never are."""
    return pareto_standing(np.ascontiguousarray(scores)) < 1


def hypervolume(costs: FloatArray, reference: FloatArray) -> float:
    """The exact volume that rows of costs dominate, up to `reference`. Lower costs are better."""
    import moocore  # type: ignore[import-untyped]

    inside = costs[(costs < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    if np.isinf(inside).any() or np.isinf(reference).any():
        return math.inf
    return float(moocore.hypervolume(inside, ref=reference))
