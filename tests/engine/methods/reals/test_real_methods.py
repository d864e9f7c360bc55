import copy

import numpy as np
import pytest

import speciate as sp
from speciate.engine.search import Search, new_state
from speciate.engine.state import Problem

every_method = pytest.mark.parametrize(
    "method", [sp.RealSearch(), sp.CMAES(), sp.DifferentialEvolution()], ids=repr
)


def bowl(rows):
    return ((rows - 1.25) ** 2).sum(1)


def rastrigin(rows):
    return bowl(rows) + (10 - 10 * np.cos(2 * np.pi * (rows - 1.25))).sum(1)


def turned_ellipsoid(rows):
    length = rows.shape[1]
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(length, length)))[0]
    return ((rows - 1.25) @ turn) ** 2 @ np.logspace(0, 6, length)


def run(fitness, space, budget, **options):
    return sp.minimize(fitness, space, seed=1, vectorized=True, max_evaluations=budget, **options)


def advance(search, fitness, generations):
    broods = []
    for _ in range(generations):
        broods.append(search.ask().copy())
        search.tell(fitness(broods[-1])[:, None])
    return np.concatenate(broods)


def start(method, space):
    problem = Problem(space, np.ones(1))
    return Search(problem, method, new_state(problem, 1))


@every_method
def test_solves_a_turned_ellipsoid(method):
    assert run(turned_ellipsoid, sp.Reals(4, -5, 5), 9000, method=method).fitness < 1e-10


@pytest.mark.parametrize(
    ("fitness", "length", "budget"),
    [(bowl, 30, 150), (bowl, 1000, 3000), (turned_ellipsoid, 3, 300), (rastrigin, 10, 10_000)],
)
def test_the_default_needs_few_evaluations(fitness, length, budget):
    assert run(fitness, sp.Reals(length, -4, 5), budget, target=1e-8).reason == "target"


def test_a_diagonal_covariance_learns_scales():
    def ellipsoid(rows):
        return (rows - 1.25) ** 2 @ np.logspace(0, 6, 20)

    assert run(ellipsoid, sp.Reals(20, -5, 5), 7000, method=sp.CMAES(diagonal=True)).fitness < 1e-8


@every_method
def test_a_copy_continues_identically_through_restarts(method):
    search = start(method, sp.Reals(2, -5, 5))
    for generations in (1, 1, 2, 7, 50, 300):
        advance(search, rastrigin, generations)
        twin = Search(search.problem, method, copy.deepcopy(search.state))
        assert all(a.dtype.kind in "bif" for a in twin.state.population.memory.values())
        np.testing.assert_array_equal(advance(twin, rastrigin, 30), advance(search, rastrigin, 30))


@every_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "space",
    [
        sp.Reals(1, 0, 1),
        sp.Reals(2, 3, 3),
        sp.Reals(4, [0, 2, -1e300, 1e9], [1e-300, 2, 1e300, 1e9 + 1e-6]),
    ],
)
@pytest.mark.parametrize("values", [[0.0], [np.nan, np.inf, -np.inf, 1e308, -1e308, 0, 1], None])
def test_stays_in_the_space_whatever_the_scores(method, space, values):
    random = np.random.default_rng(0)

    def fitness(rows):
        return rows[:, 0] if values is None else random.choice(values, len(rows))

    genes = advance(start(method, space), fitness, 250)
    assert ((space.lower <= genes) & (genes <= space.upper)).all()


@every_method
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_finds_an_optimum_on_the_bounds_at_any_scale(method, scale):
    space = sp.Reals(3, np.array([2, -5, -5]) * scale, np.array([5, 1, 5]) * scale)
    best = run(lambda rows: scale * bowl(rows / scale), space, 4000, method=method).best
    np.testing.assert_allclose(best / scale, [2, 1, 1.25], atol=1e-5)


@every_method
def test_follows_a_constraint_beside_failures(method):
    def fitness(rows):
        cost = np.where(rows[:, 0] > 2, np.nan, rows.sum(1))
        return np.column_stack([cost, (rows**2).sum(1) - 2])

    result = run(fitness, sp.Reals(2, -9, 9), 5000, method=method, constraints=1)
    assert result.fitness == pytest.approx(-2, abs=1e-4)


@every_method
def test_builds_on_a_starting_genome(method):
    def well(rows):
        return np.minimum(bowl(rows), 4)

    options = {"method": sp.CMAES(step=0.005) if method == sp.CMAES() else method}
    result = run(well, sp.Reals(4, -50, 50), 6000, initial=[[1, 1, 1, 2]], **options)
    assert result.fitness < (0.75 if method == sp.DifferentialEvolution() else 1e-10)


def test_sees_through_noise():
    random = np.random.default_rng(0)

    def noisy(rows):
        return bowl(rows) + random.normal(size=len(rows))

    assert bowl(run(noisy, sp.Reals(5, -5, 5), 8000, noisy=True).best[None]) < 0.2


@every_method
def test_refuses_another_space(method):
    with pytest.raises(sp.InputError, match="works on Reals, not Bits"):
        sp.minimize(sum, sp.Bits(5), method=method)


@pytest.mark.parametrize("name", ["population", "step", "diagonal", "growth"])
def test_refuses_a_bad_setting(name):
    with pytest.raises(sp.InputError, match=name):
        sp.CMAES(**{name: -1})


def test_restarts_do_not_grow_while_every_evaluation_fails():
    with pytest.raises(sp.InputError, match="NaN for all 1,608 genomes"):
        sp.minimize(lambda x: np.nan, sp.Reals(3, 0, 1), method=sp.CMAES(), max_generations=200)
