"""Scoring trees, and evolving them with a plain GA."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from circuit_support import CROSSOVER, KNOWN, LOWPASS, circuit_of
from support import assert_same_run

import speciate as sp
from speciate.circuits.trees.fitness import (
    UNSIMULATABLE,
    CircuitFitness,
    koza_lowpass,
    koza_targets,
    search_targets,
)


def evolve(fitness, population=200, generations=3, **options):
    method = sp.GA(population=population)
    options |= {"method": method, "max_generations": generations, "seed": 1}
    return sp.minimize(fitness, fitness.space, **options)


@pytest.mark.parametrize(
    ("name", "fitness"), [("elliptic", 0.316278), ("chebyshev", 0.378823), ("koza", 0.00778)]
)
def test_kozas_fitness_of_known_filters(name, fitness):
    assert koza_targets().judge(KNOWN[name]) == (pytest.approx(fitness, abs=5e-6), 101)


def test_kozas_stop_band_has_35_points():
    assert koza_targets().judge(sp.Circuit((), LOWPASS, [("out", "in")])) == (350, 66)
    assert koza_targets().judge(circuit_of("R in 0 1")) == (610, 40)


def test_search_targets_hold_every_edge_and_cost_nothing_when_met():
    targets = search_targets(CROSSOVER)
    assert len(targets.hertz) == 101 and {10, 625, 1250, 5000, 1e4, 1e5} <= set(targets.hertz)
    assert targets.judge(KNOWN["crossover"]) == (0, 202)
    fitness, hits = search_targets(LOWPASS).judge(KNOWN["easy"])
    assert fitness > 0 and hits < 101


@pytest.mark.parametrize(
    ("specification", "targets"), [(koza_lowpass(), koza_targets()), (CROSSOVER, None)]
)
def test_the_compiled_fitness_is_the_careful_one(specification, targets):
    space = sp.Circuits(replace(specification, max_parts=8))
    fitness = CircuitFitness(space, targets)
    result = evolve(fitness, 100, 0)
    expected = [
        fitness.targets.judge(tree.circuit)[0] if len(tree.circuit.parts) <= 8 else UNSIMULATABLE
        for tree in result.population
    ]
    assert 5 < expected.count(UNSIMULATABLE) < 95
    np.testing.assert_allclose(result.population_fitness, expected, 1e-9)


def test_a_plain_ga_nearly_meets_kozas_lowpass():
    fitness = CircuitFitness(sp.Circuits(koza_lowpass(), functions="helpful"), koza_targets())
    result = evolve(fitness, 1000, 40)
    cost, hits = fitness.targets.judge(result.best.circuit)
    assert cost == pytest.approx(result.fitness) and cost < 1 and hits >= 95


def test_threads_pickling_and_resuming_change_nothing(eager_threads, tmp_path):
    fitness = CircuitFitness(sp.Circuits(CROSSOVER))
    alone, path = evolve(fitness, workers=1), tmp_path / "run.npz"
    assert_same_run(alone, evolve(pickle.loads(pickle.dumps(fitness)), workers=2))
    evolve(fitness, generations=1, checkpoint=path)
    assert_same_run(alone, evolve(fitness, checkpoint=path))


def test_a_fitness_refuses_another_space_and_other_outputs():
    fitness = CircuitFitness(sp.Circuits(LOWPASS, max_size=20))
    for space in sp.Circuits(LOWPASS), sp.Circuits(CROSSOVER, max_size=20), sp.Bits(8):
        with pytest.raises(sp.InputError, match="only the space"):
            sp.minimize(fitness, space, max_generations=1)
    with pytest.raises(sp.InputError, match="number of outputs"):
        CircuitFitness(sp.Circuits(CROSSOVER), koza_targets())
