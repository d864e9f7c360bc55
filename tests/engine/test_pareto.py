import itertools

import numpy as np
import pytest

from speciate.engine.pareto import (
    fill_places,
    hypervolume,
    non_dominated,
    pareto_standing,
    sorted_rows,
)


def beats(first, second):
    if first[0] != second[0]:
        return first[0] < second[0]
    return (first <= second).all() and (first < second).any()


def slow_fronts(scores):
    fronts, number = np.full(len(scores), np.inf), 0
    left = [row for row in range(len(scores)) if scores[row, 0] < np.inf]
    while left:
        front = [row for row in left if not any(beats(scores[by], scores[row]) for by in left)]
        fronts[front], number = number, number + 1
        left = [row for row in left if row not in front]
    return fronts


def slow_crowding(costs, spans):
    rooms = np.zeros(len(costs))
    for column, span in zip(costs.T, spans, strict=True):
        order = column.argsort()
        rooms[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / span
        rooms[order[[0, -1]]] = np.inf
    return rooms


def one_front(seed, count, objectives):
    costs = np.random.default_rng(seed).dirichlet(np.ones(objectives), count)
    return np.column_stack([np.zeros(count), costs * 10.0 ** np.arange(objectives)])


@pytest.mark.parametrize("objectives", [1, 2, 3, 5])
def test_fronts_match_peeling_with_ties_violations_and_infinities(objectives):
    random = np.random.default_rng(objectives)
    for count in [*range(30), 90]:
        scores = random.choice([-np.inf, -1e308, 0, 1, 2, 1e308, np.inf], (count, 1 + objectives))
        scores[:, 0] = random.choice([0, 0, 0, 0.5, 2, np.inf], count)
        expected = slow_fronts(scores)
        assert np.floor(pareto_standing(scores)).tolist() == expected.tolist()
        assert non_dominated(scores).tolist() == (expected == 0).tolist()
        for places in range(1, count + 1):
            chosen = fill_places(scores, sorted_rows(scores), count, places)[1]
            assert len(set(chosen)) == places
            assert sorted(expected[chosen]) == sorted(expected)[:places]


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_a_front_is_ordered_by_crowding_distance(objectives):
    scores = one_front(1, 50, objectives)
    rooms = slow_crowding(scores[:, 1:], np.ptp(scores[:, 1:], axis=0))
    assert pareto_standing(scores) == pytest.approx(0.5 / (1 + rooms))


@pytest.mark.parametrize(("objectives", "places"), [(2, 2), (2, 30), (3, 6), (3, 59), (4, 20)])
def test_pruning_drops_the_most_crowded_one_at_a_time(objectives, places):
    scores = one_front(places, 60, objectives)
    left, spans = list(range(60)), np.ptp(scores[:, 1:], axis=0)
    while len(left) > places:
        del left[slow_crowding(scores[left, 1:], spans).argmin()]
    assert sorted(fill_places(scores, sorted_rows(scores), 60, places)[1]) == left


def test_a_repeat_is_last_in_its_front_and_takes_no_room_from_the_original():
    scores = np.array([[0, 0, 4], [0, 1, 1], [0, 4, 0], [0, 0, 4], [0, 1, 1], [0, 2, 2.0]])
    costs = pareto_standing(scores)
    assert costs[:3].tolist() == pareto_standing(scores[:3]).tolist()
    assert costs[:3].max() < costs[3] == costs[4] < costs[5]


@pytest.mark.parametrize("objectives", [1, 2, 3, 5])
def test_hypervolume_counts_the_dominated_cells(objectives):
    costs = np.random.default_rng(objectives).integers(0, 6, (12, objectives)).astype(float)
    cells = itertools.product(range(4), repeat=objectives)
    expected = sum((costs <= cell).all(axis=1).any() for cell in cells)
    assert hypervolume(costs, np.full(objectives, 4.0)) == expected


def test_hypervolume_of_nothing_and_of_infinite_costs():
    assert hypervolume(np.empty((0, 2)), np.ones(2)) == 0
    assert hypervolume(np.array([[0, np.inf], [0.5, 0.5]]), np.ones(2)) == 0.25
    assert hypervolume(np.array([[0, -np.inf]]), np.ones(2)) == np.inf


def test_rows_are_sorted_with_ties_by_position():
    for count in [*range(20), 333]:
        scores = np.random.default_rng(count).integers(0, 3, (count, 3)).astype(float)
        assert sorted_rows(scores).tolist() == np.lexsort(scores.T[::-1]).tolist()
