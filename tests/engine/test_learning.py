import numpy as np
import pytest
from support import assert_same_run

import speciate as sp


def set_first(stream, genome, cost):
    genome[0] = True
    return genome


def test_only_lamarckian_learning_changes_the_genome():
    def population(mode):
        method = sp.GA(population=30, learning=mode(set_first))
        result = sp.maximize(sum, sp.Bits(6), method=method, seed=1, max_generations=0)
        assert result.best.sum() == result.fitness
        return result.population, result.population_fitness

    born, fitness = population(sp.Baldwinian)
    learned, same_fitness = population(sp.Lamarckian)
    assert learned[:, 0].all()
    assert not born[:, 0].all()
    assert (learned[:, 1:] == born[:, 1:]).all()
    assert (fitness == same_fitness).all()
    assert (fitness == learned.sum(axis=1)).all()


@pytest.mark.parametrize(
    "search", [sp.HillClimbing(), sp.ScipySearch(), sp.ScipySearch("Powell", 7)]
)
@pytest.mark.parametrize("budget", [15, 333])
def test_learning_spends_from_the_budget(search, budget):
    seen = []
    method = sp.GA(population=10, learning=sp.Baldwinian(search))
    result = sp.minimize(
        lambda x: seen.append(x @ x) or seen[-1],
        sp.Reals(4, -1, 2),
        method=method,
        max_evaluations=budget,
    )
    assert len(seen) == result.evaluations == budget
    assert result.fitness == min(seen) == result.best @ result.best


@pytest.mark.parametrize("name", ["L-BFGS-B", "Nelder-Mead", "SLSQP", "BFGS", "COBYLA"])
def test_scipy_methods_polish_within_the_bounds(name):
    def fitness(x):
        assert (np.abs(x) <= 1).all()
        return -((x - [0.9, -0.3]) ** 2).sum()

    method = sp.GA(population=3, learning=sp.Lamarckian(sp.ScipySearch(name, 150)))
    assert (
        sp.maximize(fitness, sp.Reals(2, -1, 1), method=method, seed=1, max_generations=0).fitness
        > -1e-6
    )


@pytest.mark.parametrize("space", [sp.Permutation(9), sp.Subset(9, 3), sp.Integers(9, 0, 5)])
def test_hill_climbing_helps_on_any_space(space):
    def mean(learning):
        method = sp.GA(population=20, learning=learning)
        result = sp.maximize(
            lambda g: g @ np.arange(len(g)), space, method=method, seed=1, max_generations=0
        )
        return result.history["mean"][0]

    assert mean(None) < mean(sp.Lamarckian(share=0.5)) < mean(sp.Lamarckian())


def test_programs_learn_too():
    space = sp.Trees([sp.Primitive("f", None, 2), "x", "y"])

    def first_generation(learning):
        method = sp.GA(population=20, learning=learning)
        return sp.minimize(lambda p: p.size, space, method=method, seed=1, max_generations=0)

    plain, baldwin, lamarck = map(first_generation, (None, sp.Baldwinian(), sp.Lamarckian()))
    assert list(baldwin.population) == list(plain.population)
    assert baldwin.population_fitness.tolist() == [each.size for each in lamarck.population]
    assert baldwin.population_fitness.mean() < plain.population_fitness.mean()


@pytest.mark.parametrize("space", [sp.Bits(20), sp.Reals(4, -1, 1), sp.Permutation(7)])
@pytest.mark.parametrize("count", [None, 3])
def test_ask_and_tell_is_the_same_run(space, count):
    def fitness(genome):
        return float(genome @ np.cos(np.arange(len(genome))))

    optimizer = sp.Optimizer(space, seed=4, objectives="max")
    while (left := 300 - optimizer.result.evaluations) > 0:
        genomes = optimizer.ask(min(count or left, left))
        assert np.array_equal(genomes, optimizer.ask(len(genomes)))
        optimizer.tell([fitness(genome) for genome in genomes])
    assert_same_run(optimizer.result, sp.maximize(fitness, space, seed=4, max_evaluations=300))


def test_tell_refuses_values_that_do_not_match():
    optimizer = sp.Optimizer(sp.Bits(5))
    with pytest.raises(sp.InputError, match="call ask first"):
        optimizer.tell([1])
    optimizer.ask(3)
    for values in ([1, 2], [1, None, 3], 5):
        with pytest.raises(sp.InputError, match="each of the 3"):
            optimizer.tell(values)
    optimizer.tell([3, 1, 2])
    assert optimizer.result.fitness == 1
