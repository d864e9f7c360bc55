"""The compiled poles against the equations written out plainly."""

import math

import numpy as np
import pytest

import speciate as sp
from speciate.networks.control.cart import advance

MASSES, HALVES = np.array([0.1, 0.01]), np.array([0.5, 0.05])


def rates(state, force):
    angle, spin = state[2::2], state[3::2]
    mass, half = MASSES[: len(angle)], HALVES[: len(angle)]
    tilt = 0.000002 * spin / (mass * half) - 9.8 * np.sin(angle)
    forces = mass * half * spin**2 * np.sin(angle) + 0.75 * mass * np.cos(angle) * tilt
    masses = mass * (1 - 0.75 * np.cos(angle) ** 2)
    push = (force - 0.0005 * np.sign(state[1]) + forces.sum()) / (1 + masses.sum())
    turn = -0.75 / half * (push * np.cos(angle) + tilt)
    return np.column_stack([state[1::2], [push, *turn]]).ravel()


def slow_advance(state, force):
    for _ in range(2):
        first = rates(state, force)
        second = rates(state + 0.005 * first, force)
        third = rates(state + 0.005 * second, force)
        fourth = rates(state + 0.01 * third, force)
        state = state + 0.01 / 6 * (first + 2 * second + 2 * third + fourth)
    return state


def slow_score(network, poles, steps):
    state = np.array([0, 0, math.radians(4), 0, 0, 0])[: 2 + 2 * poles]
    for step in range(steps):
        [output] = network(state / np.array([4.8, 2, 0.52, 2, 0.52, 2])[: len(state)])
        push = 2 * output - 1 if network.activations[-1] == "sigmoid" else output
        state = slow_advance(state, 10 * np.clip(push, -1, 1))
        if abs(state[0]) > 2.4 or np.degrees(abs(state[2::2])).max() > (12, 36)[poles - 1]:
            return step
    return steps


@pytest.mark.parametrize("poles", [1, 2])
def test_a_step_follows_the_equations(poles):
    random, size = np.random.default_rng(0), 2 + 2 * poles
    for _ in range(50):
        state, force = random.uniform(-1, 1, 6) * [2, 3, 0.63, 3, 0.63, 9], random.uniform(-10, 10)
        moved = advance(tuple(state), force, poles)[:size]
        assert moved == pytest.approx(slow_advance(state[:size], force), abs=1e-11)


@pytest.mark.parametrize("poles", [1, 2])
@pytest.mark.parametrize("kind", ["default", "relu", "wiring"])
def test_a_population_scores_as_the_slow_version_does(poles, kind):
    task = sp.PoleBalancing(poles, steps=40)
    layered = sp.Network.layered([task.inputs, 2, 1], hidden="relu", output="linear")
    space = {
        "default": task.space,
        "relu": sp.Weights.like(layered),
        "wiring": sp.Wirings(task.inputs, 1),
    }[kind]
    result = sp.maximize(task, space, method=sp.GA(population=12), seed=1, max_generations=4)
    expected = [slow_score(network, poles, 40) for network in result.population]
    assert list(result.population_fitness) == expected
    assert [task.score(network) for network in result.population] == expected


def test_two_poles_are_balanced_within_the_budget():
    task = sp.PoleBalancing()
    results = [task.solve(seed=seed) for seed in range(5)]
    assert [task.score(result.best) for result in results] == [100_000] * 5
    assert np.mean([result.evaluations for result in results]) <= 1800
    assert slow_score(results[0].best, 2, 500) == 500


def test_threads_do_not_change_a_run(eager_threads):
    one, two = (sp.PoleBalancing(steps=500).solve(seed=3, workers=count) for count in (1, 2))
    assert (one.best, one.evaluations) == (two.best, two.evaluations)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sp.PoleBalancing(3), "at most 2"),
        (lambda: sp.PoleBalancing().solve(sp.Weights(4, 1)), "6 inputs"),
        (lambda: sp.PoleBalancing().solve(sp.Wirings(6, 2)), "not 6 and 2"),
        (lambda: sp.PoleBalancing().solve(sp.Reals(6, -1, 1)), "Weights or Wirings"),
        (lambda: sp.PoleBalancing().solve(constraints=1), "must return 2 numbers"),
        (lambda: sp.PoleBalancing().score(sp.Network.layered([4, 1])), "6 inputs"),
    ],
)
def test_what_does_not_fit_is_refused(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()
