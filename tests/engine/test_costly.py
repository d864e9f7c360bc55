"""The cache and worker processes."""

import os
import threading
import time
import tracemalloc

import numpy as np
import pytest
from support import assert_same_run

import speciate as sp
from speciate.engine import memo

RUN = {"method": sp.GA(population=20), "seed": 1, "max_generations": 5}


def slow_run(**options):
    calls = []

    def fitness(genome):
        calls.append(genome.tobytes())
        time.sleep(0.001)
        return genome.sum()

    return sp.maximize(fitness, sp.Bits(8), **RUN, **options), calls


def test_costly_repeats_are_spared_without_changing_the_run(monkeypatch):
    monkeypatch.setattr(memo, "COSTLY_SECONDS", 50e-6)
    result, calls = slow_run()
    assert len(calls) == len(set(calls)) < result.evaluations
    assert_same_run(result, sp.maximize(np.sum, sp.Bits(8), **RUN))


def test_noise_turns_the_cache_off(monkeypatch):
    monkeypatch.setattr(memo, "COSTLY_SECONDS", 0)
    result, calls = slow_run(noisy=True)
    assert len(calls) == result.evaluations


def test_the_clock_is_heeded_after_each_slow_call_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("speciate.engine.setup.available_cores", lambda: 64)
    assert slow_run(max_seconds=0)[0].evaluations == 1


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(memo, "MAX_ENTRIES", 5)
    monkeypatch.setattr(memo, "COSTLY_SECONDS", 0)
    cache = memo.Memo(lambda genes: 2.0 * genes, 1)
    for genes in np.random.default_rng(0).integers(0, 20, (30, 8, 1)):
        assert (cache.evaluate(genes) == 2 * genes).all()
        assert len(cache._known) <= 5


def test_an_error_behind_the_cache_keeps_the_same_run(monkeypatch):
    def fitness(genome):
        return 1 / (8 - int(genome.sum()))

    results = []
    for seconds in (0, 1):
        monkeypatch.setattr(memo, "COSTLY_SECONDS", seconds)
        with pytest.raises(sp.FitnessError) as caught:
            sp.maximize(fitness, sp.Bits(8), **RUN | {"max_generations": 50})
        assert caught.value.genome.all()
        results.append(caught.value.result)
    assert_same_run(*results)


def test_a_lambda_runs_in_other_processes_with_the_same_result():
    here, weights = os.getpid(), np.arange(8)
    space = sp.Mixed(bits=sp.Bits(8), kind=sp.Choice(["a", "bb"]))
    one = sp.maximize(lambda g: g["bits"] @ weights + len(g["kind"]), space, **RUN)
    two = sp.maximize(
        lambda g: (g["bits"] @ weights + len(g["kind"])) * (os.getpid() != here),
        space,
        workers=2,
        **RUN,
    )
    assert_same_run(one, two)


def test_errors_come_back_from_workers():
    class Awkward(Exception):
        def __init__(self, code, text):
            super().__init__(f"{code}: {text}")

    def fitness(genome):
        if genome[:3].all():
            raise Awkward(7, "diverged")
        return genome.sum()

    with pytest.raises(sp.FitnessError, match="diverged") as caught:
        sp.maximize(fitness, sp.Bits(8), workers=2, **RUN)
    assert caught.value.genome[:3].all()
    assert sp.maximize(fitness, sp.Bits(8), workers=2, on_error="fail", **RUN).failures > 0


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(sp.FitnessError, match="TerminatedWorker"):
        sp.maximize(lambda genome: os._exit(3), sp.Bits(8), workers=2, **RUN)


def test_a_function_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(sp.InputError, match="copied to other processes"):
        sp.maximize(lambda genome: lock.locked(), sp.Bits(8), workers=2)


def test_memory_is_flat_but_for_a_few_numbers_a_generation():
    def peak(generations):
        tracemalloc.start()
        method = sp.GA(population=8)
        sp.minimize(lambda x: x[0], sp.Reals(200, 0, 1), method=method, max_generations=generations)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(4000) - peak(200) < 4000 * 150
