"""Runs in other processes, and on a real Dask cluster that listens on loopback only."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import assert_same_run

import speciate as sp
from speciate.cli.app import run as command

SPACE = sp.Bits(40)
OPTIONS = {"method": sp.GA(population=10), "seed": 5, "max_generations": 12}
ISLANDS = sp.Islands(4, layout="torus", interval=3)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def counting_arrivals(log):
    """A fitness with data, which writes a line to `log` whenever it arrives in a process."""

    def arrive(weights):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return Fitness(weights)

    class Fitness:
        def __init__(self, weights):
            self.weights = weights

        def __reduce__(self):
            return arrive, (self.weights,)

        def __call__(self, genome):
            return self.weights[:40] @ genome

    return Fitness(np.sin(np.arange(100_000)))


@pytest.mark.parametrize("place", ["workers", "pool", "dask"])
def test_one_result_everywhere_and_data_travels_once(place, request, tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        where = {"workers": 2} if place == "workers" else {"executor": pool}
        if place == "dask":
            where = {"executor": request.getfixturevalue("client").get_executor()}
        for islands in (None, ISLANDS):
            fitness = counting_arrivals(log := tmp_path / f"{islands is None}")
            here = sp.minimize(fitness, SPACE, islands=islands, workers=1, **OPTIONS)
            assert not log.exists()
            assert_same_run(here, sp.minimize(fitness, SPACE, islands=islands, **where, **OPTIONS))
            processes = log.read_text().split()
            assert 1 <= len(processes) == len(set(processes)) <= 2
            assert str(os.getpid()) not in processes


def test_a_dask_worker_is_killed_in_the_middle_of_an_island(client, tmp_path):
    trigger = tmp_path / "trigger"

    def fitness(genome):
        try:
            trigger.unlink()
        except FileNotFoundError:
            return genome.sum()
        return os.kill(os.getpid(), 9)

    def arm(result):
        if len(result.history) == 6:
            trigger.touch()

    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    options = OPTIONS | {"islands": ISLANDS, "callback": arm}
    survived = sp.minimize(fitness, SPACE, executor=client.get_executor(), **options)
    assert not trigger.exists()
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same_run(survived, sp.minimize(sum, SPACE, islands=ISLANDS, **OPTIONS))
    assert not any(client.run(lambda: len(sp.engine.remote.worker.parcels)).values())


@pytest.mark.parametrize("islands", [None, ISLANDS])
def test_an_error_on_a_worker_comes_back_with_its_genome(client, islands):
    def fitness(genome):
        return 1 / int(genome[:3].sum())

    options = OPTIONS | {"executor": client.get_executor(), "islands": islands}
    with pytest.raises(sp.FitnessError, match="ZeroDivisionError") as caught:
        sp.minimize(fitness, SPACE, **options)
    assert not caught.value.genome[:3].any()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    forgiven = sp.minimize(fitness, SPACE, on_error="fail", **options)
    assert forgiven.failures
    assert_same_run(
        forgiven, sp.minimize(fitness, SPACE, on_error="fail", islands=islands, **OPTIONS)
    )


@pytest.mark.parametrize("islands", [None, 2])
def test_threads_share_the_fitness_and_the_executor_lives_on(islands):
    lock, threads = threading.Lock(), set()  # a lock cannot be copied

    def fitness(genomes):
        with lock:
            threads.add(threading.current_thread().name.partition("_")[0])
        return genomes.sum(axis=1)

    options = OPTIONS | {"vectorized": True, "islands": islands}
    with ThreadPoolExecutor(2, "own") as executor:
        result = sp.minimize(fitness, SPACE, executor=executor, **options)
        assert executor.submit(int).result() == 0
    assert threads == {"own"}
    assert_same_run(result, sp.minimize(fitness, SPACE, **options))
    with pytest.raises(sp.FitnessError, match="shutdown"):
        sp.minimize(fitness, SPACE, executor=executor, **options)


def test_commands_print_the_same_on_a_cluster(client, tmp_path, capfd):
    (tmp_path / "model.py").write_text("def cost(v):\n    return sum(v['x'][::2])")
    problem = tmp_path / "problem.toml"
    problem.write_text(
        'function = "model.py:cost"\ndirection = "min"\nseed = 1\nmax_evaluations = 500\n'
        'islands = {count = 2, interval = 2}\n[variables]\nx = {type = "permutation", length = 30}'
    )
    outputs = []
    for words in (
        ["optimize", problem],
        ["optimize", problem, "--islands", 3],
        ["rules", "--example"],
    ):
        for more in ([], ["--cluster", client.scheduler.address]):
            assert command([*map(str, words), *more]) == 0
            outputs.append(capfd.readouterr().out)
    assert outputs[::2] == outputs[1::2]
    assert outputs[0] != outputs[2]
    assert json.loads(outputs[2])["evaluations"] == 500


def test_a_cluster_that_cannot_be_used_is_one_sentence(monkeypatch, capsys):
    monkeypatch.setattr("speciate.cli.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://x"):
            assert command(["rules", "--example", "--cluster", address]) == 1
            assert "No Dask scheduler answers" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert command(["rules", "--example", "--cluster", address]) == 1
    assert 'pip install "speciate[cluster]"' in capsys.readouterr().err


def test_objects_and_errors_of_a_script_keep_their_identity(client):
    class Part:
        pass

    class BrokenError(Exception):
        pass

    def fail(genome):
        raise BrokenError

    parts, executor = [Part(), Part()], client.get_executor()
    space, options = sp.Choice(parts, length=9), OPTIONS | {"max_generations": 1}
    runs = (
        sp.minimize(lambda genome: list(genome).count(parts[0]), space, executor=where, **options)
        for where in (None, executor)
    )
    assert_same_run(*runs)
    for islands in (None, 2):
        with pytest.raises(sp.FitnessError) as caught:
            sp.minimize(fail, SPACE, executor=executor, islands=islands, **options)
        assert isinstance(caught.value.__cause__, BrokenError)


@pytest.mark.skipif(os.name != "posix", reason="It relies on signals.")
def test_workers_end_when_their_run_is_killed():
    code = (
        "import os, speciate as sp\n"
        "sp.minimize(sum, sp.Bits(9), method=sp.GA(), workers=2, "
        "callback=lambda result: os.kill(os.getpid(), 9))"
    )
    # The workers inherit the pipes, so this returns only when they have ended too.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert done.returncode == -9


def test_workers_see_the_edits_to_a_problem_between_commands(client, tmp_path, capfd, monkeypatch):
    (problem := tmp_path / "problem.toml").write_text(
        'function = "model.py:cost"\ndirection = "min"\nmax_evaluations = 8\n'
        '[variables]\nx = {type = "permutation", length = 5}'
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    for own, other in ((1, 20), (300, 4000)):
        monkeypatch.setattr("speciate.problems.function._COMMAND", str(own))
        (tmp_path / "beside.py").write_text(f"PART = {other}")
        (tmp_path / "model.py").write_text(f"import beside\ncost = lambda v: {own} + beside.PART")
        assert command(["optimize", str(problem), "--cluster", client.scheduler.address]) == 0
        assert json.loads(capfd.readouterr().out)["fitness"] == own + other
