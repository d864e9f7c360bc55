from collections import Counter
from itertools import product

import numpy as np
import pytest
from support import assert_distribution

import speciate as sp

GOLDBERG = np.array([181.0, 654.0, 65.0, 240.0])
ALL = [
    sp.ProportionateSelection(),
    sp.ProportionateSelection(sp.SigmaScaling()),
    sp.StochasticUniversalSelection(),
    sp.TournamentSelection(3),
    sp.TournamentSelection(2, 0.8),
    sp.RankSelection(),
    sp.TruncationSelection(0.5),
]


def select(selection, costs, count=40_000, key=3):
    return selection.bind(1)(count, key, np.array(costs, float), None)


def assert_shares(selection, costs, weights):
    assert_distribution(select(selection, costs), dict(enumerate(np.divide(weights, sum(weights)))))


def test_goldbergs_shares_and_draw():
    weights = sp.ProportionateSelection().weights(-GOLDBERG)
    shares = weights / weights.sum()
    assert shares == pytest.approx([0.15877, 0.57368, 0.05702, 0.21053], abs=5e-6)
    assert 4 * shares == pytest.approx([0.6351, 2.2947, 0.2281, 0.8421], abs=5e-5)
    pools = np.sort(select(sp.ProportionateSelection(), -GOLDBERG, 400_000).reshape(-1, 4))
    drawn = (pools == [0, 1, 1, 3]).all(axis=1)
    assert_distribution(drawn, {True: 0.1320, False: 0.8680})
    assert GOLDBERG[pools[drawn][0]].sum() == 1729


@pytest.mark.parametrize("kind", [sp.ProportionateSelection, sp.StochasticUniversalSelection])
@pytest.mark.parametrize(
    ("costs", "weights"),
    [
        (-GOLDBERG, GOLDBERG),
        ([1, 2, 4], [3, 2, 0]),
        ([-2, 0, 2], [4, 2, 0]),
        ([-1, np.inf, -3], [1, 0, 3]),
        ([0, np.inf, 0], [1, 0, 1]),
        ([-np.inf, -5, -np.inf], [1, 0, 1]),
        ([-1.5e308, -1.5e308, 1.5e308], [1, 1, 0]),
        ([-1e-320, -3e-320], [1, 3]),
    ],
)
def test_proportionate(kind, costs, weights):
    assert_shares(kind(), costs, weights)


def test_sigma_scaling():
    weights = np.clip(1 + (GOLDBERG - GOLDBERG.mean()) / (2 * GOLDBERG.std()), 0, 1.5)
    assert_shares(sp.ProportionateSelection(sp.SigmaScaling(cap=1.5)), -GOLDBERG, weights)


def test_universal_sampling_rounds_the_expected_copies_and_shuffles():
    choose = sp.StochasticUniversalSelection().bind(1)
    pools = np.array([choose(4, key, -GOLDBERG, None) for key in range(4000)])
    copies = (pools[:, :, None] == np.arange(4)).sum(axis=1)
    assert (np.abs(copies - 4 * GOLDBERG / 1140) < 1).all()
    assert_distribution(pools[:, 0], dict(enumerate(GOLDBERG / 1140)))


@pytest.mark.parametrize(("size", "probability"), [(1, 1), (2, 1), (4, 1), (2, 0.75), (3, 0.6)])
def test_tournament_against_enumeration(size, probability):
    costs, exact = [3, 1, 3, 2], Counter()
    for entrants in product(range(4), repeat=size):
        for place, member in enumerate(sorted(entrants, key=costs.__getitem__)):
            wins = probability if place < size - 1 else 1
            exact[member] += wins * (1 - probability) ** place / 4**size
    assert_distribution(select(sp.TournamentSelection(size, probability), costs), exact)


def test_rank_and_truncation_share_ties():
    assert_shares(sp.RankSelection(), [5, -1, 5, 9], [2.5, 4, 2.5, 1])
    assert_shares(sp.TruncationSelection(0.5), [5, -1, 5, 9], [0.5, 1, 0.5, 0])
    assert_shares(sp.TruncationSelection(0.01), [5, -1, 5, 9], [0, 1, 0, 0])


@pytest.mark.parametrize("selection", ALL)
@pytest.mark.parametrize("cost", [0, -4, 4, np.inf])
def test_equal_fitness_is_a_uniform_choice(selection, cost):
    assert_shares(selection, [cost] * 5, [1] * 5)


@pytest.mark.parametrize("selection", ALL)
@pytest.mark.parametrize("offset", [0, -10, -30])
@pytest.mark.parametrize(("run", "sign"), [(sp.minimize, -1), (sp.maximize, 1)])
def test_every_selection_obeys_the_direction(selection, offset, run, sign):
    method = sp.GA(selection=selection, survival=sp.Generational(0), population=200)
    result = run(
        lambda rows: rows.sum(axis=1) + offset,
        sp.Bits(20),
        method=method,
        vectorized=True,
        seed=1,
        max_generations=30,
    )
    assert sign * (result.history["mean"][-1] - result.history["mean"][0]) > 1
