from itertools import combinations, product

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from support import assert_distribution, assert_same_run, bits, crossed, mutated, text, uniform

import speciate as sp
from speciate.spaces.bits import flip_bit
from speciate.spaces.exchange import exchange_bits


def exchanged(mother, father, start, stop):
    space = sp.Bits(len(mother))
    children = space.empty(2)
    exchange_bits(*space.encode([bits(mother), bits(father)]), *children, start, stop)
    return [text(child) for child in space.decode(children)]


@given(st.integers(1, 200), st.integers(0, 2**60))
def test_packing_matches_numpy(length, key):
    space = sp.Bits(length)
    genes = space.sample(key, 3)
    unpacked = np.unpackbits(genes.view(np.uint8), axis=1, bitorder="little")
    assert not unpacked[:, length:].any()
    assert space.decode(genes).dtype == bool
    assert (space.decode(genes) == unpacked[:, :length]).all()
    assert (space.encode(space.decode(genes)) == genes).all()


def test_sampling_is_uniform():
    space = sp.Bits(3)
    draws = map(tuple, space.decode(space.sample(1, 8000)).tolist())
    assert_distribution(draws, uniform(product([False, True], repeat=3)))


def test_goldbergs_crossovers_and_mutations():
    assert exchanged("11001", "01010", 3, 5) == ["11010", "01001"]
    cuts = [cut for cut in range(1, 5) if exchanged("01010", "01101", cut, 5) == ["01001", "01110"]]
    assert cuts == [3]
    genes = sp.Bits(5).encode([bits("01110"), bits("11010")])
    for genome in genes:
        flip_bit(genome, 0)
    assert [text(genome) for genome in sp.Bits(5).decode(genes)] == ["11110", "01010"]


@given(st.integers(0, 200), st.integers(0, 200))
def test_exchange_matches_slicing(first, second):
    start, stop = sorted((first, second))
    mother, father = map(text, np.random.default_rng(first).integers(0, 2, (2, 200)))
    assert exchanged(mother, father, start, stop) == [
        mother[:start] + father[start:stop] + mother[stop:],
        father[:start] + mother[start:stop] + father[stop:],
    ]


@pytest.mark.parametrize(
    ("crossover", "outcomes"),
    [
        (sp.SinglePointCrossover(), ["0" * cut + "1" * (5 - cut) for cut in range(1, 5)]),
        (
            sp.TwoPointCrossover(),
            ["0" * a + "1" * (b - a) + "0" * (5 - b) for a, b in combinations(range(1, 5), 2)],
        ),
        (sp.UniformCrossover(), ["".join(genes) for genes in product("01", repeat=5)]),
    ],
)
def test_crossover_distributions(crossover, outcomes):
    daughters, sons = crossed(crossover, sp.Bits(5), [0] * 5, [1] * 5, rate=0.7)
    expected = {outcome: 0.7 * share for outcome, share in uniform(outcomes).items()}
    expected["00000"] = expected.get("00000", 0) + 0.3
    assert_distribution(map(text, daughters), expected)
    assert (daughters != sons).all()


@pytest.mark.parametrize("rate", [0, 0.05, 0.25, 0.6, 1])
def test_bits_flip_independently(rate):
    expected = {
        "".join(genes): rate ** genes.count("1") * (1 - rate) ** genes.count("0")
        for genes in product("01", repeat=3)
    }
    mutants = mutated(sp.BitFlipMutation(rate), sp.Bits(3), [0] * 3, 60_000)
    assert_distribution(map(text, mutants), expected)


@pytest.mark.parametrize(("length", "rate"), [(130, 0.03), (20_000, 0.1)])
def test_the_number_of_flips_is_binomial(length, rate):
    flips = mutated(sp.BitFlipMutation(rate), sp.Bits(length), [0] * length, 3000).sum(axis=1)
    edges = binom.ppf([0.2, 0.4, 0.6, 0.8], length, rate)
    shares = np.diff([0, *binom.cdf(edges, length, rate), 1])
    assert_distribution(np.searchsorted(edges, flips), dict(enumerate(shares)))


def test_one_bit_flips_in_an_exact_share_of_members():
    mutants = mutated(sp.OneBitMutation(0.25), sp.Bits(70), [0] * 70)
    assert np.bincount(mutants.sum(axis=1)).tolist() == [15_000, 5000]
    members, positions = np.nonzero(mutants)
    assert_distribution(positions, uniform(range(70)))
    assert_distribution(members // 2000, uniform(range(10)))


def flip_one(stream, genome):
    position = stream.below(len(genome))
    genome[position] = not genome[position]


def swap_one(stream, first, second):
    position = stream.below(len(first))
    first[position], second[position] = second[position], first[position]


def better_of_two(stream, costs):
    first, second = stream.below(len(costs)), stream.below(len(costs))
    return first if costs[first] <= costs[second] else second


def test_own_operators_give_the_same_run_plain_or_compiled(eager_threads):
    def run(wrap):
        method = sp.GA(
            population=20,
            selection=sp.CustomSelection(wrap(better_of_two)),
            crossover=sp.CustomCrossover(wrap(swap_one)),
            mutation=sp.CustomMutation(wrap(flip_one)),
        )
        return sp.maximize(sum, sp.Bits(12), method=method, seed=1, max_generations=40, workers=3)

    plain = run(lambda function: function)
    assert plain.fitness == 12
    assert_same_run(plain, run(numba.njit))


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        ({"mutation": sp.CustomMutation(lambda stream, genome: ~genome)}, "in place"),
        ({"selection": sp.CustomSelection(lambda stream, costs: len(costs))}, "from 0 to 99"),
    ],
)
def test_faulty_own_operators_are_refused(operator, message):
    with pytest.raises(sp.InputError, match=message):
        sp.maximize(sum, sp.Bits(5), method=sp.GA(**operator), max_generations=1)
