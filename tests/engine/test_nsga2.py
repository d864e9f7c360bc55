import numpy as np
import pytest
from support import assert_same_run

import speciate as sp
from speciate.engine.state import Population, Problem


def zdt1(x):
    height = 1 + 9 * x[:, 1:].mean(axis=1)
    return np.column_stack([x[:, 0], height - np.sqrt(x[:, 0] * height)])


def run_zdt1(**options):
    return sp.minimize(zdt1, sp.Reals(30, 0, 1), objectives=2, vectorized=True, **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_covers_the_front_of_zdt1(seed):
    assert run_zdt1(seed=seed, max_generations=250).hypervolume((1.1, 1.1)) >= 0.869


def test_it_is_the_default_whatever_the_threads():
    assert_same_run(
        run_zdt1(seed=1, max_generations=9, workers=1),
        run_zdt1(seed=1, max_generations=9, workers=2, method=sp.NSGA2()),
    )


@pytest.mark.parametrize(
    ("space", "objectives", "front"),
    [
        (
            sp.Bits(8),
            lambda bits: (bits.cumprod().sum(), (~bits)[::-1].cumprod().sum()),
            {(ones, 8 - ones) for ones in range(9)},
        ),
        (sp.Integers(2, 0, 9), lambda x: (x[0], x[1] - x[0]), {(n, 9 - n) for n in range(10)}),
        (sp.Permutation(5), lambda x: (x[0], x[1]), {(3, 4), (4, 3)}),
        (sp.Subset(9, 2), lambda x: (x[0], -x[1]), {(n, -n - 1) for n in range(8)}),
        (
            sp.Mixed(kind=sp.Choice([1, 2, 3]), on=sp.Bits(9)),
            lambda x: (x["kind"], x["on"].sum() - x["kind"]),
            {(1, 8), (2, 7), (3, 6)},
        ),
    ],
    ids=["Bits", "Integers", "Permutation", "Subset", "Mixed"],
)
def test_whole_fronts_are_found_in_every_space(space, objectives, front):
    result = sp.maximize(objectives, space, objectives=2, seed=1, max_generations=40)
    assert set(map(tuple, result.front_fitness.tolist())) == front


def test_the_front_follows_a_constraint_and_avoids_failures():
    result = sp.minimize(
        lambda x: (x[0], x[1] if x[0] > 0.2 else np.nan),
        sp.Reals(2, 0, 1),
        objectives=2,
        constraints=lambda x: 1 - x.sum(),
        seed=1,
        max_generations=60,
    )
    front = result.front_fitness
    assert 1 <= front.sum(axis=1).min() <= np.median(front.sum(axis=1)) < 1.01
    assert 0.2 < front[:, 0].min() < 0.21
    assert front[:, 0].max() > 0.98


@pytest.mark.parametrize(("distinct", "expected"), [(True, [0, 1, 2]), (False, [0, 0, 1])])
def test_a_dominated_genome_outlives_a_repeat(distinct, expected):
    space = sp.Integers(1, 0, 3)
    genes = space.encode([[0], [1], [2], [3]])
    scores = np.array([[0, 0, 1], [0, 1, 0], [0, 2, 2], [0, 3, 3.0]])
    members, children = [0, 3, 2], [0, 1, 0]
    population = Population(0, genes[members], scores[members])
    sp.PlusSurvival(distinct).survive(
        Problem(space, np.ones(2)), population, genes[children], scores[children]
    )
    assert sorted(population.genes[:, 0]) == expected
    assert population.scores.tolist() == scores[population.genes[:, 0]].tolist()


def test_parents_are_ranked_by_the_scores_that_they_have_now():
    space, survival = sp.Reals(2, 0, 1), sp.PlusSurvival()
    problem, genes = Problem(space, np.ones(2)), space.sample(1, 40)
    scores = np.column_stack([np.zeros(40), genes])
    population = Population(0, genes[:20], scores[:20])
    survival.survive(problem, population, genes[20:], scores[20:])
    for _ in range(2):
        fronts = np.floor(problem.standing(population.scores))
        assert np.floor(survival.standing(problem, population)).tolist() == fronts.tolist()
        population.scores[-1] = [0, -1, -1]


@pytest.mark.parametrize("noisy", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, noisy):
    options = {"seed": 1, "noisy": noisy}
    run_zdt1(**options, max_evaluations=550, checkpoint=tmp_path / "saved")
    assert_same_run(
        run_zdt1(**options, max_evaluations=1500, checkpoint=tmp_path / "saved"),
        run_zdt1(**options, max_evaluations=1500),
    )
