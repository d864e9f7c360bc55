"""Reals, Integers, Choice and coded numbers."""

import itertools
import sys

import numba
import numpy as np
import pytest
from scipy.stats import kstest
from support import assert_distribution, assert_same_run, text, uniform

import speciate as sp

LARGEST = sys.float_info.max


def sampled(space, count=5000):
    return space.decode_each(space.sample(3, count))


def test_reals_are_uniform_on_their_own_scales():
    values = sampled(sp.Reals(3, [-2, 1e-6, -LARGEST], [3, 1, LARGEST], log=[False, True, False]))
    shares = (values[:, 0] + 2) / 5, np.log10(values[:, 1]) / -6, values[:, 2] / LARGEST / 2 + 0.5
    assert all(kstest(share, "uniform").pvalue > 1e-4 for share in shares)


@pytest.mark.parametrize("log", [False, True])
def test_the_bounds_of_reals_come_out_exactly(log):
    low, high = [1e-3, 5e-324, 0.1], [0.3, LARGEST, 0.1]
    space = sp.Reals(3, low, high, log=log)
    assert space.decode(space.encode([low, high])).tolist() == [low, high]
    assert space.distances(space.lower[None], space.upper[None]) == pytest.approx([2 / 3])


def test_integers_are_uniform_and_inclusive():
    genomes = sampled(sp.Integers(3, [-1, 5, 2**63 - 2], [1, 5, 2**63 - 1])).tolist()
    outcomes = itertools.product([-1, 0, 1], [5], [2**63 - 2, 2**63 - 1])
    assert_distribution(map(tuple, genomes), uniform(outcomes))


def test_a_choice_gives_the_values_themselves():
    values = [1, 1.0, True, None, "a", (1, 2), [1, 2], {"a": np.ones(2)}, np.nan, len]
    space = sp.Choice(values)
    genes = space.encode(values)
    assert genes.ravel().tolist() == list(range(len(values)))
    assert all(a is b for a, b in zip(space.decode_each(genes), values, strict=True))
    assert space.encode([{"a": np.ones(2)}, float("nan")]).ravel().tolist() == [7, 8]
    assert hash(space) == hash(sp.Choice(values))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([True, False], bool),
        (range(3), np.int64),
        ([0, 0.5], float),
        ([2**60 + 1, 0.5], object),
        ([2**70 + 1, 1], object),
        ([(1, 2), (3, 4)], object),
        (["a", "bb"], object),
    ],
)
def test_several_choices_are_an_array_that_changes_no_value(values, dtype):
    space = sp.Choice(values, length=3)
    genes = space.sample(1, 20)
    decoded = space.decode(genes)
    assert decoded.dtype == dtype
    assert decoded.tolist() == [[values[index] for index in row] for row in genes]
    assert (space.encode(decoded) == genes).all()


def test_codes_are_the_textbook_ones():
    numbers = [[value] for value in range(8)]
    for coded, expected in (
        (sp.BinaryCoded, "000 001 010 011 100 101 110 111"),
        (sp.GrayCoded, "000 001 011 010 110 111 101 100"),
    ):
        space = coded(sp.Integers(1, 0, 7))
        assert " ".join(map(text, sp.Bits(3).decode(space.encode(numbers)))) == expected
    space = sp.BinaryCoded(sp.Reals(1, -1, 2), bits=2)
    assert space.decode(sp.Bits(2).encode([[0, 0], [0, 1], [1, 1]])).tolist() == [[-1], [0], [2]]


@pytest.mark.parametrize("coded", [sp.BinaryCoded, sp.GrayCoded])
def test_coded_numbers_survive_a_round_trip(coded):
    integers = sp.Integers(4, [-3, 0, 7, 0], [6, 2**63 - 1, 7, 10**15])
    assert (
        coded(integers).decode(coded(integers).encode(sampled(integers))) == sampled(integers)
    ).all()
    assert set(sampled(coded(integers))[:, 0]) == set(range(-3, 7))
    space = coded(sp.Reals(3, [1e-9, -1, -LARGEST], [1, 1, LARGEST], [True, False, False]), 30)
    assert (space.encode(sampled(space)) == space.sample(3, 5000)).all()


@numba.njit
def first_less_last(genome):
    return float(genome[0] - genome[-1])


@pytest.mark.parametrize(
    "space",
    [
        sp.Reals(3, -1, 1),
        sp.Reals(3, 1e-3, 1, log=True),
        sp.Integers(3, -9, 9),
        sp.Choice([0.5, 4, -3], 3),
        sp.GrayCoded(sp.Reals(3, 1e-3, 1, log=True)),
        sp.BinaryCoded(sp.Integers(3, -9, 9)),
    ],
    ids=repr,
)
def test_a_compiled_fitness_gets_the_same_genomes(space):
    options = {"method": sp.GA(population=20), "seed": 1, "max_generations": 5}
    runs = [sp.minimize(f, space, **options) for f in (first_less_last, first_less_last.py_func)]
    assert_same_run(*runs)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Reals(2, 1, 0), "low must not be above high"),
        (lambda: sp.Reals(2, 0, np.inf), "high must be finite"),
        (lambda: sp.Reals(2, 0, 10**400), "high must be finite"),
        (lambda: sp.Reals(2, [0, np.nan], 1), r"low\[1\] must be finite"),
        (lambda: sp.Reals(2, "0", 1), "low must be a number"),
        (lambda: sp.Reals(2, [0, 0, 0], 1), "each of the 2 genes"),
        (lambda: sp.Reals(2, 0, 1, log=True), "log scale needs low above 0"),
        (lambda: sp.Reals(1, 0, 1).encode([[np.nan]]), "must be from 0.0 to 1.0"),
        (lambda: sp.Integers(2, 0.5, 3), "low must be a whole number"),
        (lambda: sp.Integers(2, [0, 4], 3), "Gene 1 has low 4 and high 3"),
        (lambda: sp.Integers(1, -(2**62), 2**62), "apart"),
        (lambda: sp.Integers(1, 0, 3).encode([[1.5]]), "whole number"),
        (lambda: sp.Integers(1, 0, 3).encode([[4]]), "must be from 0 to 3"),
        (lambda: sp.Choice([]), "at least 1"),
        (lambda: sp.Choice({"a", "b"}), "not a set"),
        (lambda: sp.Choice("ab"), "list of values"),
        (lambda: sp.Choice(range(10**12)), "at most"),
        (lambda: sp.Choice([1, 2]).encode([3]), "not one of the choices"),
        (lambda: sp.minimize(first_less_last, sp.Choice(["a"], 2)), "among numbers"),
        (lambda: sp.GrayCoded(sp.Bits(3)), "codes Reals or Integers"),
        (lambda: sp.GrayCoded(sp.Integers(1, 0, 8), bits=3), "at least 4 bits"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()
