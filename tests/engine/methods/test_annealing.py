import copy
from itertools import combinations, pairwise

import numpy as np
import pytest

import speciate as sp
from speciate.engine.methods.annealing.moves import MOST_TERMS, MOVE_CELLS
from speciate.engine.methods.annealing.permutation_moves import permutation_moves
from speciate.engine.state import STAGES, Population, Problem

COSTS = np.random.default_rng(0).random((40, 40))
SPACES = [sp.Permutation(13), sp.Subset(40, 6)]


def walk(rows):
    return COSTS[rows[:, :-1], rows[:, 1:]].sum(axis=1)


def search(fitness, space, budget, **options):
    return sp.minimize(fitness, space, vectorized=True, seed=1, max_evaluations=budget, **options)


def test_moves_and_their_terms_match_the_obvious_versions():
    space = sp.Permutation(8)
    moves, order = permutation_moves(space), space.orders(space.sample(1, 1))[0]
    table, pairs = COSTS[:9, :9], np.zeros((MOST_TERMS, 2), np.int64)
    models = [
        lambda o: sum(table[min(edge), max(edge)] for edge in pairwise([*o, o[0]])),
        lambda o: sum(table[edge] for edge in pairwise([*o, o[0]])),
        lambda o: sum(table[item, place] for place, item in enumerate(o)),
        lambda o: sum(table[pair] for pair in combinations(o, 2)),
    ]
    random, child, items = np.random.default_rng(1), order.copy(), order.tolist()
    for _ in range(300):
        move = random.integers(9, size=MOVE_CELLS)
        move[:4], move[4] = np.sort(move[:4]), move[4] % 3
        if move[3] - move[0] < 2:
            continue
        before, left, middle, right, after = (p.tolist() for p in np.split(order, move[:4]))
        left, right = left[:: -1 if move[4] == 1 else 1], right[:: -1 if move[4] == 2 else 1]
        moves.apply(move, order, child)
        assert child.tolist() == before + right + middle + left + after
        for model, cost in enumerate(models):
            if count := moves.terms(model, move, order, 8, pairs):
                gained, lost = table.ravel()[pairs[:count]].sum(axis=0)
                assert gained - lost == pytest.approx(cost(child.tolist()) - cost(items))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_it_finds_the_tour_round_a_circle_at_any_scale(scale):
    points = np.exp(2j * np.pi * np.random.default_rng(0).permutation(40) / 40)

    def length(rows):
        return scale * abs(points[rows] - points[np.roll(rows, 1, axis=1)]).sum(axis=1)

    found = search(length, sp.Permutation(40), 6000).fitness
    assert found / scale == pytest.approx(80 * np.sin(np.pi / 40))


def test_it_finds_the_best_feasible_subset_despite_failures():
    def total(rows):
        return np.where(rows.sum(axis=1) % 7 == 0, np.nan, COSTS[0, rows].sum(axis=1))

    sets = np.array(list(combinations(range(30), 4)))
    best = np.nanmin(total(sets[sets.sum(axis=1) <= 25]))
    found = search(total, sp.Subset(30, 4), 5000, constraints=lambda rows: rows.sum(axis=-1) - 25)
    assert found.fitness == best


@pytest.mark.parametrize(
    "space",
    [
        *(sp.Permutation(length) for length in (1, 2, 3, 5, 1500)),
        *(sp.Subset(*size) for size in [(1, 1), (2, 1), (5, 5), (5, 4), (10**18, 3), (900, 300)]),
    ],
)
def test_it_never_leaves_the_space(space):
    def cost(rows):
        np.testing.assert_equal(space.decode(space.encode(rows)), rows)
        return np.where(rows[:, 0] % 5 == 3, np.inf, rows[:, -1] % 11 - rows[:, 0] % 7)

    assert search(cost, space, 2000).evaluations == 2000


def test_it_builds_on_a_starting_genome_and_on_repairs():
    def zero_first(order):
        return np.roll(order, -order.argmin())

    def displacement(rows):
        return abs(rows - np.arange(30)).sum(axis=1)

    start = [0, 2, 1, *range(3, 30)]
    found = search(displacement, sp.Permutation(30), 1000, initial=[start], repair=zero_first)
    assert found.fitness == 0


@pytest.mark.parametrize("space", SPACES)
def test_all_that_it_remembers_is_in_the_population(space):
    problem = Problem(space, np.ones(1))
    kept, strategy = Population.empty(problem, 5), sp.Annealing().bind(problem)
    for _ in range(300):
        twin, children = copy.deepcopy(kept), strategy.propose(kept)
        np.testing.assert_equal(sp.Annealing().bind(problem).propose(twin), children)
        scores = np.column_stack([np.zeros(len(children)), walk(space.decode(children))])
        sp.Annealing().bind(problem).absorb(twin, children.copy(), scores.copy())
        strategy.absorb(kept, children, scores)
        np.testing.assert_equal((twin.genes, twin.memory), (kept.genes, kept.memory))
        kept.key += STAGES
