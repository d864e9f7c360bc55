from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_distribution, assert_same_run, crossed, mutated, uniform

import speciate as sp

CROSSOVERS = [
    sp.OrderCrossover(),
    sp.PartiallyMappedCrossover(),
    sp.CycleCrossover(),
    sp.EdgeCrossover(),
]
MUTATIONS = [sp.InversionMutation(), sp.SwapMutation(), sp.InsertionMutation()]
MOTHER, FATHER = (3, 0, 6, 2, 5, 1, 4), (6, 4, 3, 2, 1, 5, 0)


def tuples(rows):
    return list(map(tuple, rows.tolist()))


def order_child(kept, other, start, stop):
    rest = [item for item in other[stop:] + other[:stop] if item not in kept[start:stop]]
    after = len(kept) - stop
    return (*rest[after:], *kept[start:stop], *rest[:after])


def mapped_child(kept, other, start, stop):
    mapping = dict(zip(kept[start:stop], other[start:stop], strict=True))

    def resolve(item):
        return resolve(mapping[item]) if item in mapping else item

    return (*map(resolve, other[:start]), *kept[start:stop], *map(resolve, other[stop:]))


def cycle_child(mother, father):
    child, turn = {}, 0
    for place in range(len(mother)):
        if mother[place] != father[place] and place not in child:
            while place not in child:
                child[place] = (mother, father)[turn % 2][place]
                place = mother.index(father[place])
            turn += 1
    return [child.get(place, item) for place, item in enumerate(mother)]


def edge_children(mother, father):
    beside = {
        item: {p[(p.index(item) + step) % len(p)] for p in (mother, father) for step in (-1, 1)}
        for item in mother
    }
    chances = Counter()

    def walk(tour, chance):
        unused = set(mother) - set(tour)
        onward = {item: len(beside[item] & unused) for item in beside[tour[-1]] & unused}
        options = [item for item in onward if onward[item] == min(onward.values())] or unused
        for item in options:
            walk((*tour, item), chance / len(options))
        if not unused:
            chances[tour] += chance

    walk(mother[:1], Fraction(1))
    return chances


def test_sampling_is_uniform():
    space = sp.Permutation(4)
    drawn = tuples(space.decode(space.sample(1, 20_000)))
    assert_distribution(drawn, uniform(permutations(range(4))))


@pytest.mark.parametrize(
    ("crossover", "child"),
    [(sp.OrderCrossover(), order_child), (sp.PartiallyMappedCrossover(), mapped_child)],
)
def test_segment_crossovers_follow_the_textbook(crossover, child):
    daughters, sons = crossed(crossover, sp.Permutation(7), MOTHER, FATHER)
    cuts = combinations(range(8), 2)
    expected = uniform((child(MOTHER, FATHER, *cut), child(FATHER, MOTHER, *cut)) for cut in cuts)
    assert_distribution(zip(tuples(daughters), tuples(sons), strict=True), expected)


@given(st.permutations(range(9)), st.permutations(range(9)))
def test_cycle_crossover_follows_the_textbook(mother, father):
    daughters, sons = crossed(sp.CycleCrossover(), sp.Permutation(9), mother, father, pairs=1)
    assert daughters[0].tolist() == cycle_child(mother, father)
    assert sons[0].tolist() == cycle_child(father, mother)


def test_edge_crossover_follows_the_textbook():
    daughters, sons = crossed(sp.EdgeCrossover(), sp.Permutation(7), MOTHER, FATHER)
    assert_distribution(tuples(daughters), edge_children(MOTHER, FATHER))
    assert_distribution(tuples(sons), edge_children(FATHER, MOTHER))


def inverted(order, first, second):
    first, second = sorted((first, second))
    order[first : second + 1] = order[first : second + 1][::-1]


def swapped(order, first, second):
    order[first], order[second] = order[second], order[first]


def inserted(order, first, second):
    order.insert(second, order.pop(first))


@pytest.mark.parametrize(
    ("kind", "move"),
    [
        (sp.InversionMutation, inverted),
        (sp.SwapMutation, swapped),
        (sp.InsertionMutation, inserted),
    ],
)
def test_mutations_are_uniform_over_their_moves(kind, move):
    outcomes = []
    for places in permutations(range(7), 2):
        order = list(MOTHER)
        move(order, *places)
        outcomes += [tuple(order), MOTHER]
    assert_distribution(tuples(mutated(kind(0.5), sp.Permutation(7), MOTHER)), uniform(outcomes))


def assert_operators_stay_inside(space, key, crossovers, mutations):
    genes, parents = space.sample(key, 4), np.array([0, 1, 2, 3, 1, 1])
    for crossover in crossovers:
        children = np.full((6, space.width), 2**64 - 1, np.uint64)
        crossover.bind(space, 1)(3, key, 0.9, genes, parents, children)
        np.testing.assert_equal(space.encode(space.decode(children)), children)
    for mutation in mutations:
        mutation.bind(space, 1)(4, key, genes)
        np.testing.assert_equal(space.encode(space.decode(genes)), genes)


@given(st.sampled_from([1, 2, 3, 4, 5, 16, 67, 300]), st.integers(0, 2**60))
def test_no_operator_leaves_the_space(length, key):
    assert_operators_stay_inside(sp.Permutation(length), key, CROSSOVERS, MUTATIONS)


@pytest.mark.parametrize("length", [2**16, 2**16 + 1])
def test_long_orders_keep_every_item(length):
    assert_operators_stay_inside(sp.Permutation(length), 1, CROSSOVERS[:2], MUTATIONS[:1])


@pytest.mark.parametrize("length", [11, 2**16 + 1])
def test_compiled_and_plain_fitness_see_the_same_orders(length):
    def cost(order):
        return order[0] + 3 * order[-1] + len(order)

    options = {"method": sp.GA(population=6), "seed": 1, "max_generations": 3}
    plain = sp.minimize(cost, sp.Permutation(length), **options)
    assert plain.best.dtype == np.int64
    assert_same_run(plain, sp.minimize(numba.njit(cost), sp.Permutation(length), **options))


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ([1, 2, 3], "3 at position 2, but an item must be a whole number from 0 to 2"),
        ([0, 1.5, 2], "1.5 at position 1"),
        ([0, np.nan, 2], "nan at position 1"),
        ([2, 0, 2], "2 at position 2, but an item may appear only once"),
        ([0, 1], "3 numbers each"),
    ],
)
def test_bad_starting_orders_are_refused(order, message):
    with pytest.raises(sp.InputError, match=message):
        sp.minimize(sum, sp.Permutation(3), initial=[order])


def test_distance_is_the_share_of_places_that_differ():
    space = sp.Permutation(7)
    genes = space.encode([MOTHER, FATHER])
    assert space.distances(genes, genes[0]).tolist() == [0, 6 / 7]
