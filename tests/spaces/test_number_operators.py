import itertools
import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest, norm
from support import assert_distribution, crossed, mutated, uniform

import speciate as sp

EXCHANGES = [sp.SinglePointCrossover(), sp.TwoPointCrossover(), sp.UniformCrossover()]


def assert_follows(draws, cumulative):
    assert kstest(draws, cumulative).pvalue > 1e-4


@pytest.mark.parametrize(("eta", "a", "b"), [(15, 0.3, 0.6), (0, 0.1, 0.5), (2, 0.0, 0.9)])
def test_sbx_spreads_follow_the_bounded_distribution(eta, a, b):
    def cumulative(spread):
        return np.where(spread < 1, spread ** (eta + 1), 2 - spread ** -(eta + 1.0)) / 2

    crossover, middle, half = sp.SimulatedBinaryCrossover(eta), (a + b) / 2, (b - a) / 2
    daughters, sons = crossed(crossover, sp.Reals(70, 0, 1), [a] * 70, [b] * 70, 1000)
    assert ((daughters == a) == (sons == b)).all()
    kinds = np.where(daughters == a, 0, np.sign(daughters - middle)).reshape(-1, 2).tolist()
    assert_distribution(map(tuple, kinds), uniform(itertools.product([0, 0, 1, -1], repeat=2)))
    least, most = np.sort([daughters[daughters != a], sons[daughters != a]], axis=0)
    for gaps, room in ((middle - least, middle), (most - middle, 1 - middle)):
        assert_follows(gaps / half, lambda x, room=room: cumulative(x) / cumulative(room / half))


@pytest.mark.parametrize(("eta", "value"), [(20, 0.5), (20, 0.02), (0, 0.7)])
def test_polynomial_mutation_follows_debs_formula(eta, value):
    draws, power = np.linspace(0, 1, 100_001), eta + 1
    down = np.abs(2 * draws + (1 - 2 * draws) * (1 - value) ** power) ** (1 / power) - 1
    up = 1 - np.abs(2 * (1 - draws) + (2 * draws - 1) * value**power) ** (1 / power)
    quantiles = 10 * (value + np.where(draws < 0.5, down, up))
    mutants = mutated(sp.PolynomialMutation(eta, 1), sp.Reals(1, 0, 10), [10 * value])
    assert_follows(mutants[:, 0], lambda x: np.interp(x, quantiles, draws))


def test_gaussian_mutation_is_reflected_at_the_bounds():
    mutants = mutated(sp.GaussianMutation(0.05, 1), sp.Reals(2, 0, 10), [5, 0])
    assert_follows(mutants[:, 0], norm(5, 0.5).cdf)
    assert_follows(mutants[:, 1], lambda x: 2 * norm(0, 0.5).cdf(x) - 1)


@pytest.mark.parametrize("rate", [None, 0, 0.05, 0.7, 1])
def test_genes_mutate_independently(rate):
    changed = mutated(sp.PolynomialMutation(rate=rate), sp.Reals(3, -1, 1), [0, 0, 0]) != 0
    p = 1 / 3 if rate is None else rate
    patterns = itertools.product([False, True], repeat=3)
    expected = {each: p ** sum(each) * (1 - p) ** (3 - sum(each)) for each in patterns}
    assert_distribution(map(tuple, changed.tolist()), expected)


def test_blend_is_uniform_over_the_widened_interval_within_the_bounds():
    for children in crossed(sp.BlendCrossover(0.5), sp.Reals(2, 0, 10), [4, 5], [6, 1]):
        assert_follows((children[:, 0] - 3) / 4, "uniform")
        assert_follows(children[:, 1] / 7, "uniform")


def test_differential_variation_adds_a_difference_to_the_mate():
    crossover = sp.DifferentialCrossover(weight=0.5, share=0.5)
    daughters, _ = crossed(crossover, sp.Reals(2, 0, 10), [4, 4], [6, 9])
    mutants = [(5, 6.5), (7, 7)]  # 11.5 is past the bound, so it goes halfway from 4 to 10
    outcomes = [child for x, y in mutants for child in ((x, y), (x, y), (x, 4), (4, y))]
    assert_distribution(map(tuple, daughters.tolist()), uniform(outcomes))


def test_steps_are_even_over_the_orders_of_magnitude():
    mutants = mutated(sp.StepMutation(1), sp.Integers(2, 0, 7), [2, 7])
    up = {2 + k: math.log(1 + 1 / k, 6) / 2 for k in range(1, 6)}
    down = {2 - k: math.log(1 + 1 / k, 3) / 2 for k in (1, 2)}
    assert_distribution(mutants[:, 0], up | down)
    assert_distribution(mutants[:, 1], {7 - k: math.log(1 + 1 / k, 8) for k in range(1, 8)})


def test_reset_draws_any_other_value():
    mutation = sp.ResetMutation(1)
    assert_distribution(mutated(mutation, sp.Integers(1, -1, 2), [0])[:, 0], uniform([-1, 1, 2]))
    assert_distribution(mutated(mutation, sp.Choice(list("abc")), "b", 2000), uniform("ac"))


@pytest.mark.parametrize("space", [sp.Reals(4, 0, 1), sp.Integers(4, 0, 1), sp.Choice([0, 1], 4)])
def test_exchanges_cut_where_they_should(space):
    once = [(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 1)]
    twice = [(0, 1, 0, 0), (0, 1, 1, 0), (0, 0, 1, 0)]
    patterns = (once, twice, itertools.product([0, 1], repeat=4))
    for crossover, outcomes in zip(EXCHANGES, patterns, strict=True):
        daughters, sons = crossed(crossover, space, [0] * 4, [1] * 4, 4000)
        assert (daughters + sons == 1).all()
        assert_distribution(map(tuple, daughters.tolist()), uniform(outcomes))


def assert_stays_inside(space, crossovers, mutations):
    genes = np.concatenate([[space.lower, space.upper], space.sample(1, 6)])
    parents = np.array(list(itertools.product(range(8), repeat=2))).ravel()
    for crossover, mutation in zip(crossovers, itertools.cycle(mutations)):
        children, mutants = space.empty(len(parents)), genes[parents]
        crossover.bind(space, 1)(len(parents) // 2, 1, 0.9, genes, parents, children)
        mutation.bind(space, 1)(len(parents), 2, mutants)
        for rows in (children, mutants):
            assert ((space.lower <= rows) & (rows <= space.upper)).all()
            space.encode(space.decode(rows))


def bounds(numbers):
    return st.lists(st.tuples(numbers, numbers).map(sorted), min_size=1, max_size=4)


EDGES = st.sampled_from([sys.float_info.max, -sys.float_info.max, 1e300, -1e300, 5e-324, 0.0])


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    bounds(st.floats(allow_nan=False, allow_infinity=False) | EDGES),
    st.booleans(),
    st.sampled_from([0, 15, 1e15]),
)
def test_no_operator_leaves_the_reals(pairs, log, eta):
    low, high = np.array(pairs).T
    crossovers = [sp.SimulatedBinaryCrossover(eta), sp.BlendCrossover(min(eta, 1e6))]
    assert_stays_inside(
        sp.Reals(len(low), low, high, log & (low > 0)),
        [*crossovers, sp.DifferentialCrossover(2), *EXCHANGES],
        [sp.PolynomialMutation(eta, 1), sp.GaussianMutation(min(eta, 100), 1)],
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(bounds(st.integers(0, 2**63 - 1)), st.sampled_from([0, -(2**62), -(2**63)]))
def test_no_operator_leaves_the_integers(pairs, shift):
    low, high = np.array(pairs).T + shift
    mutations = [sp.StepMutation(1), sp.ResetMutation(1)]
    assert_stays_inside(sp.Integers(len(low), low, high), EXCHANGES, mutations)


def test_an_operator_names_the_spaces_that_it_suits():
    with pytest.raises(sp.InputError, match="works on Reals, not Integers"):
        sp.PolynomialMutation().bind(sp.Integers(2, 0, 1), 1)
    with pytest.raises(sp.InputError, match="not Permutation"):
        sp.UniformCrossover().bind(sp.Permutation(3), 1)
