"""Constraints, repair, several objectives, failures and noise, through `minimize`."""

import numba
import numpy as np
import pytest
from support import assert_same_run

import speciate as sp

SPACE = sp.Reals(3, -2, 2)
RUN = {"method": sp.GA(population=40), "seed": 1, "max_generations": 60}


def total(x):
    return x[0] + x[1] + x[2]


def floors(x):
    return 1 - x[0], 0.5 - x[1]


def test_every_way_to_give_constraints_gives_one_run():
    first = sp.minimize(total, SPACE, constraints=floors, **RUN)
    assert first.feasible
    assert first.best == pytest.approx([1, 0.5, -2], abs=0.05)

    def together(x):
        return x[0] + x[1] + x[2], 1 - x[0], 0.5 - x[1]

    for fitness, options in (
        (together, {"constraints": 2}),
        (numba.njit(together), {"constraints": 2}),
        (lambda rows: together(rows.T), {"constraints": 2, "vectorized": True}),
        (total, {"constraints": numba.njit(lambda x: np.array([1 - x[0], 0.5 - x[1]]))}),
        (
            lambda rows: total(rows.T),
            {"constraints": lambda rows: floors(rows.T), "vectorized": True},
        ),
    ):
        assert_same_run(first, sp.minimize(fitness, SPACE, **options, **RUN))


def test_with_nothing_feasible_the_least_violating_genome_is_flagged():
    with pytest.warns(RuntimeWarning, match="No genome met the constraints"):
        result = sp.minimize(total, SPACE, constraints=lambda x: 5 - x[0], target=100, **RUN)
    assert not result.feasible
    assert result.violation == 5 - result.best[0] == pytest.approx(3, abs=0.01)
    assert "INFEASIBLE" in repr(result)
    assert result.reason == "max_generations"


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("wrap", [lambda function: function, numba.njit])
def test_a_true_or_false_constraint_is_refused(vectorized, wrap):
    with pytest.raises(sp.InputError, match="at most 0 when met"):
        sp.minimize(
            lambda x: x.T[0],
            SPACE,
            constraints=wrap(lambda x: x.T[0] < 1),
            vectorized=vectorized,
            **RUN,
        )


@pytest.mark.parametrize("repair", [lambda x: x.sort(), np.sort])
@pytest.mark.parametrize("learning", [None, sp.Lamarckian()])
def test_only_repaired_genomes_are_scored(repair, learning):
    def fitness(x):
        assert (np.diff(x) >= 0).all()
        return -x[0]

    method = sp.GA(population=10, learning=learning)
    result = sp.minimize(fitness, SPACE, repair=repair, method=method, seed=1, max_generations=5)
    assert (np.diff(result.population) >= 0).all()


def test_no_genome_outside_the_space_reaches_the_fitness():
    with pytest.raises(sp.InputError, match="left the space"):
        sp.minimize(pytest.fail, SPACE, repair=lambda x: x + 5)
    with pytest.raises(sp.InputError, match="position 1"):
        sp.minimize(pytest.fail, SPACE, initial=[[0, 3, 0]])


def test_objectives_in_both_directions_on_a_mixed_space():
    space = sp.Mixed(items=sp.Bits(6), size=sp.Integers(1, 0, 3))

    def fitness(genome):
        count = genome["items"].sum()
        return count + genome["size"][0], count**2

    result = sp.minimize(fitness, space, objectives=("min", "max"), seed=1)
    assert result.reason == "max_stall"
    assert set(map(tuple, result.front_fitness)) == {(count, count**2) for count in range(7)}
    assert [fitness(genome) for genome in result.front] == list(map(tuple, result.front_fitness))
    assert result.hypervolume([7, 0]) == sum(count**2 for count in range(7))


def test_a_continuous_front_ends_without_a_budget():
    def fitness(rows):
        return (rows**2).sum(axis=1), ((rows - 1) ** 2).sum(axis=1)

    result = sp.minimize(fitness, SPACE, objectives=2, vectorized=True, seed=1)
    assert result.reason == "max_stall"
    assert result.evaluations < 200_000


def test_a_reused_result_array_is_copied():
    shared = np.zeros(2)

    def fitness(x):
        shared[:] = x[:2]
        return shared

    result = sp.minimize(fitness, SPACE, objectives=2, seed=1, max_generations=1)
    assert (result.population_fitness == result.population[:, :2]).all()


def fragile(x):
    if x[0] < -1:
        raise ValueError("out of range")
    return x[0]


def fragile_batch(rows):
    return np.array([fragile(x) for x in rows])


def test_forgiven_errors_are_failures_for_every_kind_of_function():
    first = sp.minimize(lambda x: np.nan if x[0] < -1 else x[0], SPACE, **RUN)
    assert first.failures > 0
    for fitness in (fragile, numba.njit(fragile), fragile_batch):
        result = sp.minimize(
            fitness, SPACE, on_error="fail", vectorized=fitness is fragile_batch, **RUN
        )
        assert_same_run(first, result)
        assert result.failures == first.failures
    with pytest.raises(sp.InputError, match=r"ZeroDivisionError.*for all"):
        sp.minimize(lambda x: 1 // 0, SPACE, on_error="fail", **RUN)


@pytest.mark.parametrize("method", [None, sp.GA(population=20, survival=sp.PlusSurvival())])
def test_a_noisy_result_is_good_and_its_fitness_is_not_a_lucky_draw(method):
    errors, truths = [], []
    for seed in range(6):
        random = np.random.default_rng(seed)

        def fitness(rows, random=random):
            return rows.sum(axis=1) + random.normal(0, 1, len(rows))

        options = {"method": method, "seed": seed, "max_evaluations": 4000}
        result = sp.maximize(fitness, sp.Bits(12), vectorized=True, noisy=True, **options)
        truths.append(result.best.sum())
        errors.append(result.fitness - truths[-1])
        assert result.evaluations == 4000
    assert np.mean(truths) > 11.4
    assert abs(np.mean(errors)) < 0.6  # the luckiest single score is about 3 too high
