import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_distribution, bits, text

import speciate as sp
from speciate.engine.scores import grade, lowest, standing
from speciate.engine.state import Population, Problem

PROBLEM = Problem(sp.Bits(64), np.ones(1))
genomes = st.lists(st.integers(0, 20), min_size=6, max_size=6)


def survivors(survival, members, children):
    """A genome is a number here, and its cost is half of it, so different genomes can tie."""

    def stored(numbers):
        genes = np.array(numbers, np.uint64)[:, None]
        return genes, np.column_stack([np.zeros(len(genes)), genes // 2])

    population = Population(0, *stored(members))
    survival.survive(PROBLEM, population, *stored(children))
    assert (population.scores[:, 1] == population.genes[:, 0] // 2).all()
    return sorted(population.genes[:, 0].tolist())


def costs(numbers):
    return sorted(number // 2 for number in numbers)


@given(genomes, genomes, st.integers(0, 3), st.booleans())
def test_generational(members, children, elitism, comma):
    children = children * (1 + comma)
    expected = sorted(members)[:elitism] + sorted(children)[: 6 - elitism]
    assert costs(survivors(sp.Generational(elitism), members, children)) == costs(expected)


@given(genomes, genomes)
def test_steady_state(members, children):
    expected = sorted(members)[:4] + children[:2]
    assert costs(survivors(sp.SteadyState(), members, children[:2])) == costs(expected)


@given(genomes, genomes)
def test_plus(members, children):
    ranked = sorted(children + members, key=lambda number: number // 2)
    assert survivors(sp.PlusSurvival(distinct=False), members, children) == sorted(ranked[:6])
    distinct = list(dict.fromkeys(ranked))[:6]
    assert set(survivors(sp.PlusSurvival(), members, children)) == set(distinct)


numbers = st.sampled_from([-np.inf, -1.0, 0.0, 2.0, np.inf, np.nan])


@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=6))
def test_standing_is_feasible_first_and_failures_last(rows):
    scores = np.empty((len(rows), 2))
    failures, leader = grade(np.array(rows), np.array([-1.0]), scores, np.full(2, np.inf))
    keys = [(1,) if np.isnan(row).any() else (0, max(row[1], 0), -row[0]) for row in rows]
    assert failures == keys.count((1,))
    assert leader == (keys.index(min(keys)) if failures < len(rows) else -1)
    ranks = standing(scores)
    assert [[a < b for b in ranks] for a in ranks] == [[a < b for b in keys] for a in keys]


def next_generation(method, members, fitness, seed):
    result = sp.maximize(
        lambda genome: fitness.get(text(genome), 0),
        sp.Bits(len(members[0])),
        method=method,
        initial=[bits(member) for member in members],
        max_generations=1,
        seed=seed,
    )
    return [text(genome) for genome in result.population]


def test_simple_ga_step_against_its_exact_distribution():
    fitness, exact = {"110": 1, "001": 3}, {}
    for child in (f"{number:03b}" for number in range(8)):
        exact[child] = 0
        for mother in fitness:
            for father in fitness:
                for cut, chance in ((1, 0.35), (2, 0.35), (3, 0.3)):
                    flips = sum(map(str.__ne__, child, mother[:cut] + father[cut:]))
                    pair = fitness[mother] * fitness[father] / 16
                    exact[child] += pair * chance * 0.1**flips * 0.9 ** (3 - flips)
    method = sp.SimpleGA(20_000, crossover_rate=0.7, mutation_rate=0.1)
    children = next_generation(method, list(fitness) * 10_000, fitness, 1)
    assert_distribution(children[::2], exact)


@pytest.mark.parametrize(("size", "share", "pairs"), [(10, 0.6, 3), (7, 0.5, 2), (7, 1, 3)])
def test_mitchell_crosses_an_exact_number_of_pairs(size, share, pairs):
    calls = []
    crossover = sp.CustomCrossover(lambda stream, first, second: calls.append(1))
    method = sp.MitchellGA(size, share, 0.3, crossover=crossover)
    children = next_generation(method, ["0000"] * size, {"0000": 1}, 1)
    assert len(calls) == pairs
    mutants = round(0.3 * size)
    assert sorted(child.count("1") for child in children) == [0] * (size - mutants) + [1] * mutants


def test_mitchell_selects_in_proportion():
    fitness = {"11001": 181, "01010": 654, "11011": 65, "01101": 240}
    children = next_generation(sp.MitchellGA(8000, 0, 0), list(fitness) * 2000, fitness, 1)
    assert_distribution(children, {member: value / 1140 for member, value in fitness.items()})


@pytest.mark.parametrize("count", [0, 1, 2, 40, 900])
def test_the_lowest_of_many_costs_break_ties_by_position(count):
    costs = np.random.default_rng(count).choice([-np.inf, *range(50), np.inf], 900)
    assert lowest(costs, count).tolist() == sorted(range(900), key=costs.__getitem__)[:count]
