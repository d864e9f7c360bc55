from itertools import combinations

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_distribution, assert_same_run, crossed, mutated, uniform

import speciate as sp


def sets(rows):
    return list(map(frozenset, rows.tolist()))


@pytest.mark.parametrize(("items", "size"), [(7, 3), (6, 5), (20, 2), (3, 3)])
def test_sampling_is_uniform(items, size):
    expected = uniform(combinations(range(items), size))
    assert_distribution(map(tuple, sp.Subset(items, size).sample(1, 20_000).tolist()), expected)


def test_crossover_keeps_what_is_shared_and_deals_the_rest_evenly():
    mother, father = frozenset({0, 2, 3, 7, 8}), frozenset({1, 2, 5, 6, 8})
    daughters, sons = crossed(sp.SubsetCrossover(), sp.Subset(9, 5), mother, father)
    shared, either = mother & father, mother | father
    hands = map(frozenset, combinations(mother ^ father, 3))
    expected = uniform((shared | hand, either - hand) for hand in hands)
    assert_distribution(zip(sets(daughters), sets(sons), strict=True), expected)


def test_mutation_is_uniform_over_replacements():
    members = frozenset({1, 2, 5})
    swaps = [members - {old} | {new} for old in members for new in set(range(8)) - members]
    mutants = mutated(sp.SubsetMutation(0.5), sp.Subset(8, 3), members)
    assert_distribution(sets(mutants), uniform(swaps + [members] * len(swaps)))


@given(st.integers(1, 40), st.sampled_from([0, 1, 2, 30, 10**18]), st.integers(0, 2**60))
def test_no_operator_leaves_the_space(size, outsiders, key):
    space = sp.Subset(size + outsiders, size)
    genes, children = space.sample(key, 4), space.empty(6)
    sp.SubsetCrossover().bind(space, 1)(3, key, 0.9, genes, np.array([0, 1, 2, 3, 1, 1]), children)
    np.testing.assert_equal(space.encode(children), children)
    sp.SubsetMutation().bind(space, 1)(4, key, genes)
    np.testing.assert_equal(space.encode(genes), genes)


def test_compiled_and_plain_fitness_see_the_same_members():
    def cost(members):
        return members[0] - 2 * members[-1] + len(members)

    options = {"method": sp.GA(population=6), "seed": 1, "max_generations": 3}
    plain = sp.minimize(cost, sp.Subset(50, 4), **options)
    assert_same_run(plain, sp.minimize(numba.njit(cost), sp.Subset(50, 4), **options))


def test_starting_sets_may_be_in_any_order():
    assert sp.Subset(9, 3).encode([[8, 0, 4], {7, 1, 2}]).tolist() == [[0, 4, 8], [1, 2, 7]]


@pytest.mark.parametrize(
    ("members", "message"), [([4, 4], "only once"), ([0, 9], "from 0 to 8"), ([1], "2 numbers")]
)
def test_bad_starting_sets_are_refused(members, message):
    with pytest.raises(sp.InputError, match=message):
        sp.minimize(sum, sp.Subset(9, 2), initial=[members])


@pytest.mark.parametrize(("size", "message"), [(0, "at least 1"), (6, "at most 5")])
def test_impossible_sizes_are_refused(size, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Subset(5, size)


def test_distance_is_the_share_of_members_that_differ():
    space = sp.Subset(9, 2)
    genes = space.encode([[1, 2], [0, 1], [3, 4]])
    assert space.distances(genes, genes[0]).tolist() == [0, 0.5, 1]
