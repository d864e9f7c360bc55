"""Schemata, and the schema theorem against exact sums and the real generation step."""

import itertools
import math
import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import bits

import speciate as sp
from speciate.engine.state import STAGES, Population, Problem

STRINGS, FITNESS = ["11001", "01010", "11011", "01101"], [181, 654, 65, 240]
SIMPLE = sp.SimpleGA(4, 0.7, 0.01)
EVERY_STRING = ["".join(string) for string in itertools.product("01", repeat=5)]
EVERY_SCHEMA = [sp.Schema("".join(pattern)) for pattern in itertools.product("01*", repeat=5)]


def textbook_ga(**changes):
    return sp.GA(**vars(SIMPLE.as_ga()) | changes)


@pytest.mark.parametrize(
    ("pattern", "order", "length", "count", "expected"),
    [
        ("01***", 2, 1, 2, (3.136842, 2.536396, 3.082964)),
        ("0***0", 2, 4, 1, (2.294737, 0.674721, 1.924595)),
        ("1***1", 2, 4, 2, (0.863158, 0.253794, 0.521648)),
        ("0*0**", 2, 2, 1, (2.294737, 1.461897, 2.327036)),
    ],
)
def test_the_worked_generation(pattern, order, length, count, expected):
    schema = sp.Schema(pattern)
    assert (schema.order, schema.defining_length, schema.count(STRINGS)) == (order, length, count)
    assert tuple(round(n, 6) for n in schema.predict(STRINGS, FITNESS, SIMPLE)) == expected
    assert round(schema.expected_count(STRINGS, FITNESS), 6) == expected[0]
    assert round(count * schema.mean_fitness(STRINGS, FITNESS) / 285, 6) == expected[0]


def child_chances(crossover_rate, flip_chance):
    """Each string's chance to be a child, summed over ordered parents, cuts and mutations."""
    crossed, children = Counter(), Counter()
    wheel = [
        (string, Fraction(value, 1140)) for string, value in zip(STRINGS, FITNESS, strict=True)
    ]
    for (mother, first), (father, second) in itertools.product(wheel, repeat=2):
        crossed[mother] += first * second * (1 - crossover_rate)
        for cut in range(1, 5):
            crossed[mother[:cut] + father[cut:]] += first * second * crossover_rate / 4
    for (before, chance), after in itertools.product(crossed.items(), EVERY_STRING):
        children[after] += chance * flip_chance(sum(map(str.__ne__, before, after)))
    assert children.total() == 1
    return children


def independent(rate):
    return lambda flips: rate**flips * (1 - rate) ** (5 - flips)


def one_bit(share):
    return lambda flips: {0: 1 - share, 1: share / 5}.get(flips, 0)


@pytest.mark.parametrize(
    ("method", "crossover_rate", "flip_chance"),
    [
        (SIMPLE, Fraction(7, 10), independent(Fraction(1, 100))),
        (sp.SimpleGA(4, 1, 1), 1, independent(1)),
        (textbook_ga(mutation=None), Fraction(7, 10), independent(Fraction(1, 5))),
        (sp.MitchellGA(4, 0.6, 0.3), Fraction(1, 2), one_bit(Fraction(1, 4))),  # both are rounded
        (sp.MitchellGA(4, 1, 1), 1, one_bit(Fraction(1))),
    ],
)
def test_every_schema_has_its_exact_expectation_above_the_bound(
    method, crossover_rate, flip_chance
):
    children = child_chances(crossover_rate, flip_chance)
    for schema in EVERY_SCHEMA:
        pattern = re.compile(str(schema).replace("*", "."))
        exact = 4 * sum(chance for child, chance in children.items() if pattern.match(child))
        prediction = schema.predict(STRINGS, FITNESS, method)
        assert prediction.exact == pytest.approx(float(exact), abs=1e-12)
        assert exact >= prediction.bound - 1e-12


def test_mitchells_mutation_factor():
    clones, method = ["11111"] * 4, sp.MitchellGA(4, 0, 1)
    assert sp.Schema("11111").predict(clones, [1] * 4, method) == pytest.approx((4, 0, 0))
    assert sp.Schema("11***").predict(clones, [1] * 4, method).bound == pytest.approx(4 * 0.6)


def next_generations(method, strings, fitness, runs):
    """All the members of many next generations of one population, as bits."""
    space = sp.Bits(len(strings[0]))
    strategy = method.bind(Problem(space, np.array([-1.0])))
    genes = space.encode(list(map(bits, strings)))
    scores = np.column_stack([np.zeros(len(genes)), np.negative(fitness)])
    members = []
    for run in range(runs):
        population = Population(STAGES * run, genes.copy(), scores.copy())
        strategy.absorb(population, strategy.propose(population), np.zeros_like(scores))
        members.append(population.genes)
    return space.decode(np.concatenate(members))


def hoeffding(runs, schemata):
    """A correct step misses this tolerance with a probability below one in a billion."""
    return math.sqrt(math.log(2 * schemata / 1e-9) / (2 * runs))


@pytest.mark.parametrize(
    ("method", "size"),
    [(SIMPLE, 4), (sp.MitchellGA(4, 0.6, 0.3), 4), (sp.MitchellGA(3, 1, 0.5), 3)],
)
def test_the_real_step_meets_the_exact_expectation(method, size):
    runs, strings, fitness = 30_000, STRINGS[:size], FITNESS[:size]
    members = next_generations(method, strings, fitness, runs)
    shares = np.bincount(members @ 2 ** np.arange(4, -1, -1), minlength=32) / len(members)
    for schema in EVERY_SCHEMA:
        exact = schema.predict(strings, fitness, method).exact / size
        assert abs(shares[schema.matches(EVERY_STRING)].sum() - exact) < hoeffding(runs, 243)


def test_uniform_crossover_fails_the_same_check():
    runs, strings, schema = 3000, ["1" * 20, "0" * 20] * 2, sp.Schema("11" + "*" * 18)
    classic = sp.SimpleGA(4, 1, 0)
    uniform = sp.GA(**vars(classic.as_ga()) | {"crossover": sp.UniformCrossover()})
    _, bound, exact = np.divide(schema.predict(strings, [1] * 4, classic), 4)
    cut, mixed = (
        next_generations(method, strings, [1] * 4, runs)[:, :2].all(axis=1).mean()
        for method in (classic, uniform)
    )
    assert round(bound, 3) == 0.474
    assert abs(cut - exact) < hoeffding(runs, 1) < bound - mixed
    assert mixed == pytest.approx(0.375, abs=0.02)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (textbook_ga(selection=sp.RankSelection()), "RankSelection"),
        (textbook_ga(crossover=None), "UniformCrossover"),
        (textbook_ga(mutation=sp.CustomMutation(print)), "CustomMutation"),
        (textbook_ga(survival=sp.Generational(1)), "elitism"),
        (textbook_ga(survival=sp.PlusSurvival()), "PlusSurvival"),
        (textbook_ga(offspring=8), "as many children"),
        (textbook_ga(learning=sp.Baldwinian()), "learning"),
        (textbook_ga(sharing=sp.FitnessSharing()), "sharing"),
        (sp.MitchellGA(4, selection=sp.TournamentSelection()), "TournamentSelection"),
        (sp.MitchellGA(4, crossover=sp.TwoPointCrossover()), "TwoPointCrossover"),
        (sp.BitRace(), "BitRace"),
        (sp.SimpleGA(), "population=4"),
    ],
)
def test_no_number_where_the_theorem_does_not_hold(method, cause):
    with pytest.raises(sp.InputError, match=cause):
        sp.Schema("01***").predict(STRINGS, FITNESS, method)


def test_the_bound_uses_scaled_fitness():
    selection = sp.StochasticUniversalSelection(sp.SigmaScaling())
    prediction = sp.Schema("01***").predict(STRINGS, FITNESS, textbook_ga(selection=selection))
    assert prediction.selection_only == pytest.approx(2 + (447 - 285) / np.std(FITNESS))
    assert math.isnan(prediction.exact)


@settings(max_examples=150)
@given(st.text() | st.text("01*# \n", max_size=150))
def test_any_text_is_a_schema_or_a_clear_error(text):
    symbols = "".join(text.split()).replace("#", "*")
    if not symbols or set(symbols) - set("01*"):
        with pytest.raises(sp.InputError, match=r"^A schema"):
            sp.Schema(text)
        return
    schema = sp.Schema(text)
    assert schema == sp.Schema(str(schema))
    assert (len(schema), schema.order) == (len(symbols), len(symbols.replace("*", "")))
    assert schema.defining_length == max(len(symbols.strip("*")) - 1, 0)
    instance = np.array(bits(symbols.replace("*", "1")), bool)
    neighbours = instance ^ np.eye(len(symbols), dtype=bool)
    assert schema.matches(neighbours).tolist() == [symbol == "*" for symbol in symbols]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sp.Schema(101), "must be a str"),
        (lambda: sp.Schema("1" * 1_000_001), "1,000,000"),
        (lambda: sp.Schema("1*").count("10"), "list of strings"),
        (lambda: sp.Schema("1*").count(["101"]), "2 bits"),
        (lambda: sp.Schema("1**").count(["1x1"]), "3 bits"),
        (lambda: sp.Schema("1*").count([[1, 2]]), "0 or 1"),
        (lambda: sp.Schema("1*").mean_fitness(["10"], [1, 2]), "one number for each"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(sp.InputError, match=cause):
        call()
