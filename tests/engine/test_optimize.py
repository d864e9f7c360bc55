import random
import signal
import threading

import numba
import numpy as np
import pytest
from support import assert_same_run

import speciate as sp

SPACE = sp.Bits(70)


def ones(genome):
    return genome.sum()


compiled_ones = numba.njit(ones)


def run(fitness=ones, **options):
    return sp.maximize(
        fitness, SPACE, **{"seed": 1, "max_generations": 20, "method": sp.GA()} | options
    )


def test_the_three_kinds_of_fitness_give_one_run():
    plain = run()
    assert plain.fitness == plain.best.sum() > 60
    assert_same_run(plain, run(compiled_ones))
    assert_same_run(plain, run(numba.njit("float32(boolean[:])")(ones)))
    assert_same_run(plain, run(lambda rows: rows.sum(axis=1), vectorized=True))


@pytest.mark.parametrize("method", [None, sp.GA(), sp.SimpleGA(51), sp.MitchellGA()])
def test_threads_do_not_change_the_result(eager_threads, method):
    one, two, seven = (run(compiled_ones, method=method, workers=count) for count in (1, 2, 7))
    assert_same_run(one, two)
    assert_same_run(one, seven)


def test_a_python_fitness_stays_in_the_callers_thread(eager_threads):
    threads = set()
    run(lambda genome: threads.add(threading.get_ident()) or 0)
    assert threads == {threading.get_ident()}


def test_the_seed_alone_fixes_a_run():
    def global_states():
        return random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002

    before, drawn = global_states(), run(seed=None)
    assert global_states() == before
    assert_same_run(drawn, run(seed=drawn.seed))
    assert (run(seed=2).population != run(seed=3).population).any()


def test_keeping_or_changing_a_genome_is_harmless():
    kept = []

    def keep(genome):
        kept.append((genome, genome.copy()))
        return genome.sum()

    def spoil(genome):
        total = genome.sum()
        genome[:] = False
        return total

    for fitness in (keep, spoil, numba.njit(spoil)):
        assert_same_run(run(), run(fitness))
    assert all((genome == copy).all() for genome, copy in kept)


def test_the_best_ever_is_kept_and_reading_it_evaluates_nothing():
    seen = []
    method = sp.SimpleGA(10, mutation_rate=0.5)
    result = run(lambda genome: seen.append(genome.sum()) or seen[-1], method=method)
    assert result.best.sum() == result.fitness == max(seen) > result.population_fitness.max()
    assert len(seen) == result.evaluations == 210
    history, by_generation = result.history, np.reshape(seen, (21, 10))
    assert history["evaluations"].tolist() == list(range(10, 211, 10))
    assert (history["best"] == np.maximum.accumulate(by_generation.max(axis=1))).all()
    assert (history["population_best"] == by_generation.max(axis=1)).all()
    assert history["mean"] == pytest.approx(by_generation.mean(axis=1))
    assert history["deviation"] == pytest.approx(by_generation.std(axis=1))


@pytest.mark.parametrize("budget", [1, 99, 100, 257])
def test_max_evaluations_is_exact(budget):
    sizes = []

    def fitness(rows):
        sizes.append(len(rows))
        return rows.sum(axis=1)

    result = run(fitness, vectorized=True, max_evaluations=budget)
    assert (sum(sizes), result.evaluations, result.reason) == (budget, budget, "max_evaluations")


def test_a_huge_brood_arrives_in_pieces():
    sizes, space = [], sp.Bits(30_000)

    def fitness(rows):
        sizes.append(len(rows))
        return rows.sum(axis=1)

    options = {"method": sp.GA(population=250), "seed": 1, "max_generations": 0}
    result = sp.maximize(fitness, space, vectorized=True, **options)
    assert sizes == [84, 83, 83]
    assert_same_run(result, sp.maximize(ones, space, **options))


def test_other_stopping_rules():
    reached = run(target=60, max_generations=None)
    assert reached.reason == "target"
    assert reached.history["best"][-2] < 60 <= reached.fitness
    assert run(lambda genome: 0, max_stall=4).generations == 4
    assert run(max_generations=0).evaluations == 100
    assert run(max_seconds=0.01, max_generations=None).reason == "max_seconds"
    assert run(callback=lambda result: result.generations == 3).generations == 3


@pytest.mark.parametrize("target", [None, 71])
def test_a_run_without_a_budget_ends(target):
    result = run(compiled_ones, max_generations=None, target=target)
    assert (result.fitness, result.reason) == (70, "max_stall")


@pytest.mark.parametrize("optimize", [sp.minimize, sp.maximize])
def test_nan_ranks_last_and_is_counted(optimize):
    failed = []

    def fitness(genome):
        failed.append(genome[0])
        return np.nan if genome[0] else np.inf

    result = optimize(fitness, SPACE, method=sp.GA(), seed=1, max_generations=10)
    assert (result.best[0], result.fitness, result.failures) == (False, np.inf, sum(failed))
    assert result.population[:, 0].mean() < 0.1
    with pytest.raises(sp.InputError, match="NaN for all"):
        optimize(lambda genome: np.nan, SPACE, max_generations=2)


def fragile(genome):
    if genome.sum() > 55:
        raise ZeroDivisionError("boom")
    return genome.sum()


def test_an_error_arrives_with_its_genome_and_the_run_so_far(eager_threads):
    errors = []
    for fitness, workers in ((fragile, None), (numba.njit(fragile), 3)):
        with pytest.raises(sp.FitnessError, match=r"boom.*for the genome") as caught:
            run(fitness, workers=workers)
        error = caught.value
        assert isinstance(error.__cause__, ZeroDivisionError)
        assert error.genome.sum() > 55 >= error.result.fitness > 45
        errors.append(error)
    assert_same_run(errors[0].result, errors[1].result)


@pytest.mark.parametrize("where", ["fitness", "callback"])
def test_ctrl_c_returns_the_run_so_far(where):
    calls = []

    def fitness(genome):
        calls.append(1)
        if where == "fitness" and len(calls) == 650:
            signal.raise_signal(signal.SIGINT)
        return genome.sum()

    def callback(result):
        if where == "callback" and result.generations == 5:
            signal.raise_signal(signal.SIGINT)

    result = run(fitness, callback=callback)
    assert result.reason == "interrupted"
    assert result.history.tobytes() == run(max_generations=5).history.tobytes()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_progress_goes_to_standard_error_only_when_wanted(capsys, monkeypatch):
    monkeypatch.setattr("speciate.engine.loop._FIRST_DRAW_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    run()
    assert "evaluations" not in capsys.readouterr().err
    run(progress=True)
    shown = capsys.readouterr()
    assert "evaluations" in shown.err
    assert not shown.out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sp.Bits(0), "at least 1"),
        (lambda: sp.Bits(10**12), "at most"),
        (lambda: sp.maximize(ones, 10), "space must be a Space"),
        (lambda: run("ones"), "must be a function"),
        (lambda: run(method=sp.GA), "the class GA itself"),
        (lambda: run(method=sp.GA(population=10**12)), "GiB"),
        (lambda: run(max_evaluations=0), "max_evaluations"),
        (lambda: run(max_seconds=np.nan), "max_seconds"),
        (lambda: run(seed=1.5), "seed"),
        (lambda: run(initial=[[2] * 70]), "must be 0 or 1"),
        (lambda: run(initial=[[1, 0]]), "70 numbers"),
        (lambda: run(lambda genome: None), "not None"),
        (lambda: run(lambda genome: "1"), "not '1'"),
        (lambda: run(lambda rows: rows.sum(), vectorized=True), "one number a row"),
        (lambda: sp.GA(crossover_rate=90), "from 0 to 1"),
        (lambda: sp.GA(mutation=ones), "CustomMutation"),
        (lambda: sp.GA(population=5, survival=sp.Generational(5)), "elitism"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()


def test_an_unknown_keyword_suggests_the_nearest():
    with pytest.raises(TypeError, match="did you mean 'max_evaluations'"):
        run(max_evals=5)
