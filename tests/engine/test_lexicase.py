from collections import Counter
from itertools import permutations

import numba
import numpy as np
import pytest
from support import assert_distribution, assert_same_run

import speciate as sp

ERRORS = np.array(
    [[0, 5, 2], [0, 5, 2], [4, 0, 2], [1, 1, 1], [0, 6, 0], [9, 9, 9], [0, 5, np.inf]]
)


@pytest.mark.parametrize("epsilon", [0, 1, "auto"])
def test_against_every_order_of_the_cases(epsilon):
    auto = np.median(abs(ERRORS - np.median(ERRORS, axis=0)), axis=0)
    slack, exact = auto if epsilon == "auto" else [epsilon] * 3, Counter()
    for order in permutations(range(3)):
        pool = np.arange(len(ERRORS))
        for case in order:
            pool = pool[ERRORS[pool, case] <= ERRORS[pool, case].min() + slack[case]]
        exact.update({member: 1 / 6 / len(pool) for member in pool})
    feasible = np.column_stack([np.zeros(len(ERRORS)), ERRORS.sum(axis=1), ERRORS])
    scores = np.vstack([feasible, [1, 0, 0, 0, 0], [np.inf, np.inf, np.nan, 0, 0]])
    assert_distribution(sp.LexicaseSelection(epsilon).bind(1)(30_000, 1, None, scores), exact)


def test_cases_are_summed_in_either_direction_on_any_threads(eager_threads, tmp_path):
    def run(fitness, **options):
        return sp.maximize(fitness, sp.Bits(30), cases=30, seed=1, target=30, **options)

    first = run(lambda bits: bits * 1.0)
    assert first.fitness == first.best.sum() == first.front_fitness[0] == 30
    assert_same_run(first, run(numba.njit(lambda bits: bits * 1.0), workers=3))
    run(lambda bits: bits * 1.0, max_evaluations=250, checkpoint=tmp_path / "run")
    assert_same_run(first, run(lambda bits: bits * 1.0, checkpoint=tmp_path / "run"))


@pytest.mark.parametrize(
    ("space", "method"),
    [
        (sp.Reals(5, 0, 1), sp.RealSearch()),
        (sp.Integers(5, 0, 9), sp.MixedSearch()),
        (sp.Permutation(5), sp.Annealing()),
        (sp.Bits(5), sp.NSGA2()),
    ],
)
def test_other_methods_go_by_the_sum(space, method):
    def run(fitness, **options):
        return sp.minimize(fitness, space, method=method, seed=1, max_evaluations=900, **options)

    summed = run(lambda genome: genome[0] + 2.0 * genome[1])
    assert_same_run(summed, run(lambda genome: (genome[0], 2.0 * genome[1]), cases=2))


def test_lexicase_without_cases_is_refused():
    with pytest.raises(sp.InputError, match="needs cases="):
        sp.minimize(sum, sp.Bits(3), method=sp.GA(selection=sp.LexicaseSelection()))


def test_size_pressure_against_its_exact_distribution():
    class Sized(sp.Bits):
        def sizes(self, genes):
            return genes[:, 0].astype(np.int64)

    method = sp.GA(
        population=20_000,
        size_pressure=0.4,
        mutation=sp.BitFlipMutation(0),
        survival=sp.Generational(0),
    )
    result = sp.minimize(
        lambda rows: np.zeros(len(rows)),
        Sized(1),
        method=method,
        initial=[[0], [1]] * 10_000,
        vectorized=True,
        seed=1,
        max_generations=1,
    )
    assert_distribution(result.population[:, 0], {False: 0.6, True: 0.4})
