import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import assert_same_run

import speciate as sp

SPACE = sp.Reals(4, -1, 1)


def rugged(genome):
    if isinstance(genome, dict):
        genome = np.concatenate([np.ravel(block) for block in genome.values()])
    genome = np.ravel(genome).astype(float)
    return np.sin(genome * np.arange(1, len(genome) + 1) + np.roll(genome, 1)).sum()


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (SPACE, {}),
        (sp.Bits(30), {}),
        (sp.Permutation(12), {}),
        (sp.Subset(20, 5), {}),
        (sp.Integers(6, -3, 9), {}),
        (sp.Mixed(x=SPACE, order=sp.Permutation(4), kind=sp.Choice([1, 5, 9])), {}),
        (SPACE, {"noisy": True}),
        (sp.Bits(30), {"noisy": True}),
        (SPACE, {"constraints": lambda x: x[0] - x[1]}),
        (SPACE, {"method": sp.GA(population=10, learning=sp.Lamarckian())}),
        (SPACE, {"method": sp.GA(population=10, learning=sp.Baldwinian(sp.ScipySearch()))}),
        (SPACE, {"method": sp.GA(population=10, survival=sp.DeterministicCrowding())}),
        (SPACE, {"objectives": 2}),
    ],
)
def test_a_larger_budget_resumes_the_unbroken_run(tmp_path, space, options):
    fitness = (lambda x: (rugged(x), x[0])) if "objectives" in options else rugged
    for budget in (1, 37, 38, 411, 1500):
        resumed = sp.minimize(
            fitness, space, seed=3, max_evaluations=budget, checkpoint=tmp_path / "run", **options
        )
    assert_same_run(resumed, sp.minimize(fitness, space, seed=3, max_evaluations=1500, **options))


def test_a_run_killed_outright_resumes(tmp_path):
    code = """if True:
        import os, speciate as sp, speciate.engine.checkpoint as checkpoint
        checkpoint._SHORTEST_WAIT = checkpoint._LONGEST_WAIT = 0
        calls = iter(range(700))
        def fitness(x):
            if next(calls, None) is None:
                os.kill(os.getpid(), 9)
            return abs(x - 0.3).max()
        sp.minimize(fitness, sp.Reals(4, -1, 1), seed=1, max_evaluations=1000, checkpoint="run")
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    calls = []

    def run(**options):
        return sp.minimize(
            lambda x: calls.append(1) or abs(x - 0.3).max(),
            SPACE,
            seed=1,
            max_evaluations=1000,
            **options,
        )

    resumed = run(checkpoint=tmp_path / "run")
    assert len(calls) < 500
    assert_same_run(resumed, run())


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_run_goes_on_after_ctrl_c_or_an_error(tmp_path, error):
    calls = itertools.count()

    def fitness(x):
        if next(calls) == 150:
            raise error
        return rugged(x)

    options = {"max_evaluations": 400, "checkpoint": tmp_path / "run"}
    try:
        first = sp.minimize(fitness, SPACE, **options)
    except sp.FitnessError as failure:
        first = failure.result
    assert 0 < first.evaluations <= 160
    unbroken = sp.minimize(rugged, SPACE, seed=first.seed, max_evaluations=400)
    assert_same_run(sp.minimize(rugged, SPACE, **options), unbroken)


def test_saved_scores_are_not_replayed_for_other_genomes(tmp_path):
    random = np.random.default_rng(0)
    learning = sp.Lamarckian(lambda stream, genome, cost: random.uniform(-1, 1, 4))
    method = sp.GA(population=10, learning=learning)
    for budget in (18, 30):
        result = sp.minimize(
            rugged,
            SPACE,
            method=method,
            seed=1,
            max_evaluations=budget,
            checkpoint=tmp_path / "run",
        )
    assert result.population_fitness.tolist() == [rugged(x) for x in result.population]


def test_ask_and_tell_spans_processes(tmp_path):
    for _ in range(30):
        optimizer = sp.Optimizer(SPACE, checkpoint=tmp_path / "run")
        optimizer.tell([rugged(x) for x in optimizer.ask(4)])
    result = optimizer.result
    assert_same_run(
        result, sp.minimize(rugged, SPACE, seed=result.seed, max_evaluations=result.evaluations)
    )


@pytest.fixture
def saved(tmp_path):
    sp.minimize(rugged, SPACE, seed=1, max_evaluations=200, checkpoint=tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": sp.Reals(4, -1, 2)}, "another space"),
        ({"method": sp.GA(population=7)}, "another method"),
        ({"seed": 2}, "another seed"),
        ({"run": sp.maximize}, "another direction"),
        ({"fitness": lambda x: rugged(x) + 1e-6}, "another fitness"),
        ({"constraints": lambda x: 1.0}, "another fitness"),
    ],
)
def test_another_problem_is_refused_and_the_file_untouched(saved, change, message):
    before = saved.read_bytes()
    options = {"run": sp.minimize, "fitness": rugged, "space": SPACE, "seed": 1} | change
    with pytest.raises(sp.InputError, match=message):
        options.pop("run")(**options, checkpoint=saved)
    assert saved.read_bytes() == before


def test_any_damage_is_refused_and_the_file_untouched(saved):
    whole = saved.read_bytes()
    places = [*range(60), *range(60, len(whole), len(whole) // 50)]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places]
    for content in [*flipped, *(whole[:at] for at in places), whole + b"x", b"my notes"]:
        saved.write_bytes(content)
        with pytest.raises(sp.InputError, match="damaged"):
            sp.minimize(rugged, SPACE, seed=1, checkpoint=saved)
        assert saved.read_bytes() == content


def test_a_bad_path_is_refused_before_any_work(tmp_path):
    for path, message in ((tmp_path / "no" / "run", "does not exist"), (tmp_path, "not a file")):
        with pytest.raises(sp.InputError, match=message):
            sp.minimize(pytest.fail, SPACE, checkpoint=path)
