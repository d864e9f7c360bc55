"""Growing and scoring circuits beside ngspice, and Koza's population of 640,000 on 64 islands.

python benchmarks/circuits.py speed|population
"""

import argparse
import multiprocessing
import resource
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

import numpy as np

import speciate as sp
from speciate.circuits.netlist import to_netlist
from speciate.circuits.simulation.solver import SOLVER_CELLS, solve
from speciate.circuits.trees.fitness import (
    UNSIMULATABLE,
    CircuitFitness,
    koza_lowpass,
    koza_targets,
)
from speciate.engine.state import Problem

CIRCUITS, ROUNDS, REPEATS = 480, 5, 40
TOGETHER = (1, 8, 16, 32, 60, 120)  # circuits in one deck, which share the cost of a sweep
GENERATIONS = 10


def lines_of(circuit, tag):
    """A circuit on the source at node s, and the name of its output node."""
    numbers = circuit.node_numbers()
    names = {name: f"n{tag}_{number}" if number else "0" for name, number in numbers.items()}
    lines = [f"Rs{tag} s {names['in']} 1k", f"Rl{tag} {names['out']} 0 1k"]
    for number, part in enumerate(circuit.parts):
        ends = f"{names[part.first]} {names[part.second]}"
        lines.append(f"{part.kind}{tag}_{number} {ends} {part.value!r}")
    return lines, names["out"]


def write_decks(circuits, together, folder):
    """One process runs them all, with no operating point, and saves only the outputs, in binary."""
    script = ["* sweeps", ".control", "set appendwrite"]
    for start in range(0, len(circuits), together):
        group = [lines_of(each, tag) for tag, each in enumerate(circuits[start : start + together])]
        outputs = " ".join(f"v({output})" for _, output in group)
        deck = ["* circuits", "V1 s 0 dc 0 ac 2", *(line for lines, _ in group for line in lines)]
        deck += [".options noopac", f".save {outputs}", ".end", ""]
        (folder / f"{start}.cir").write_text("\n".join(deck))
        script += [f"source {start}.cir", "ac dec 20 1 100k", f"write volts.raw {outputs}"]
        script += ["destroy all", "remcirc"]
    (folder / "all.cir").write_text("\n".join([*script, "quit", ".endc", ".end", ""]))


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run_ngspice(circuits, together):
    """ngspice's own CPU seconds, without writing its decks or reading its answers; and those."""
    with tempfile.TemporaryDirectory() as name:
        write_decks(circuits, together, Path(name))
        began, quiet = children_seconds(), subprocess.DEVNULL
        command = ["ngspice", "-n", "-b", "all.cir"]
        subprocess.run(command, cwd=name, check=True, stdout=quiet, stderr=quiet)
        seconds = children_seconds() - began
        sweeps = (Path(name) / "volts.raw").read_bytes().split(b"Binary:\n")[1:]
    tables = [np.frombuffer(each, complex, 101 * (1 + together)) for each in sweeps]
    return seconds, np.vstack([table.reshape(101, -1).T[1:] for table in tables])


def our_volts(circuit, fitness):
    netlist, volts = to_netlist(circuit), np.full((1, 101), np.nan, complex)
    work = np.empty(SOLVER_CELLS, np.int64)
    solve(netlist, len(netlist), fitness.space.bench, fitness.targets.hertz, volts, work)
    return volts[0]


def compare(name, trees, fitness):
    evaluate = fitness.bind(Problem(fitness.space, np.ones(1), threads=1))
    genes, circuits = fitness.space.encode(trees), [tree.circuit for tree in trees]
    assert len(genes) == CIRCUITS and evaluate(genes).max() < UNSIMULATABLE
    trials = {count: min(run_ngspice(circuits, count)[0] for _ in range(2)) for count in TOGETHER}
    together = min(trials, key=trials.get)
    rounds = []
    for _ in range(ROUNDS):
        theirs, volts = run_ngspice(circuits, together)
        began = process_time()
        for _ in range(REPEATS):
            evaluate(genes)
        ours = (process_time() - began) / REPEATS
        rounds.append((CIRCUITS / ours, CIRCUITS / theirs, theirs / ours))
    ours, theirs, ratio = map(median, zip(*rounds, strict=True))
    error = abs(np.array([our_volts(circuit, fitness) for circuit in circuits]) - volts).max()
    nodes, parts = np.mean([(tree.size, len(tree.circuit.parts)) for tree in trees], axis=0)
    print(
        f"{name:26}{nodes:6.0f}{parts:6.0f}{ours:12,.0f}{theirs:11,.0f}{together:8}"
        f"{ratio:7.0f}x{ours * trials[1] / CIRCUITS:10.0f}x{error:10.1e} V",
        flush=True,
    )


def speed():
    print(f"{'':26} nodes parts  speciate/s  ngspice/s  a deck   ratio  deck each  difference")
    for parts, depth in ((5, 4), (10, 5), (20, 8)):
        space = sp.Circuits(koza_lowpass("RLC"), initial_depth=(depth, depth + 2))
        fitness = CircuitFitness(space, koza_targets())
        trees = space.decode(space.sample(1, 40_000))
        chosen = (tree for tree in trees if len(tree.netlist) == 2 + parts)
        compare(f"random, {parts} parts", [next(chosen) for _ in range(CIRCUITS)], fitness)
    for functions in ("all", "koza"):
        fitness = CircuitFitness(sp.Circuits(koza_lowpass(), functions=functions), koza_targets())
        method = sp.GA(population=2000)
        result = sp.minimize(fitness, fitness.space, method=method, seed=1, max_generations=30)
        scored = zip(result.population, result.population_fitness, strict=True)
        working = [tree for tree, cost in scored if cost < UNSIMULATABLE and tree.circuit.parts]
        compare(f"evolved, functions={functions}", working[:CIRCUITS], fitness)


def evolve(members, islands, workers, seeds):
    """Seconds and CPU seconds an individual, the best circuit, and the peak memory in GiB."""
    fitness = CircuitFitness(sp.Circuits(koza_lowpass()), koza_targets())
    options = {"islands": islands, "workers": workers, "max_generations": GENERATIONS}
    sp.minimize(fitness, fitness.space, method=sp.GA(), seed=0, **options)  # loads the kernels
    began, individuals = np.array([perf_counter(), process_time()]), 0
    for seed in range(seeds):
        method = sp.GA(population=members)
        result = sp.minimize(fitness, fitness.space, method=method, seed=seed, **options)
        individuals += result.evaluations
    seconds = (np.array([perf_counter(), process_time()]) - began) / individuals
    circuit = result.best.circuit
    best = result.fitness, fitness.targets.judge(circuit)[1], len(circuit.parts)
    return seconds, best, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def population(workers):
    """Each size runs in a process of its own, so that the peak is its own."""
    torus, small = sp.Islands(64, layout="torus"), ("6,400", 6400, None, 20)
    cases = [
        small,
        ("640,000", 10_000, torus, 1),
        small,
        ("640,000, Koza's migration", 10_000, replace(torus, interval=1, migrants=200), 1),
        small,
    ]
    times, context = [], multiprocessing.get_context("spawn")
    for name, members, islands, seeds in cases:
        with ProcessPoolExecutor(1, context) as process:
            seconds, best, peak = process.submit(evolve, members, islands, workers, seeds).result()
        times.append(seconds)
        wall, cpu = 1e6 * seconds
        print(
            f"{name:26}{wall:.2f} us each, {cpu:.2f} us of CPU, peak {peak:.2f} GiB;",
            "best: fitness {:.4f}, {} hits, {} parts".format(*best),
            flush=True,
        )
    for at in (1, 3):
        wall, cpu = 2 * times[at] / (times[at - 1] + times[at + 1])
        print(f"{cases[at][0]:26}{wall:.2f}x the time of 6,400, {cpu:.2f}x the CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "population"])
    parser.add_argument("--workers", type=int, default=1, help="threads, for the population")
    arguments = parser.parse_args()
    speed() if arguments.what == "speed" else population(arguments.workers)


if __name__ == "__main__":
    main()
