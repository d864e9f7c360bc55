"""GA throughput beside genoxide and geatpy-rs, with the same operators, on one thread.

    python benchmarks/throughput.py [WORKLOAD ...] [--repeats N]

"Engine" is the time outside the fitness function. Figures are nanoseconds per offspring, the
best of the repeats, which alternate between the libraries.
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import one_thread  # noqa: F401  # isort: skip

import geatpy
import genoxide
import numba
import numpy as np
from orders import closed_tour, plane

import speciate as sp


@dataclass
class Workload:
    kind: str
    length: int
    population: int
    generations: int
    function: Callable
    compiled: Callable
    vectorized: bool = True


def onemax(length):
    compiled = numba.njit(lambda bits: -bits.sum())
    return Workload("bits", length, 1000, 100, lambda rows: -rows.sum(axis=1), compiled)


def rastrigin(length):
    def function(rows):
        return (rows * rows - 10 * np.cos(2 * np.pi * rows) + 10).sum(axis=1)

    @numba.njit
    def compiled(genome):
        total = 0.0
        for value in genome:
            total += value * value - 10 * np.cos(2 * np.pi * value) + 10
        return total

    return Workload("reals", length, 500, 200, function, compiled)


def small(length):
    def function(genome):
        total = 0.0
        for value in genome:
            total += value * value
        return total

    return Workload("reals", length, 50, 200, function, numba.njit(function), vectorized=False)


def tour(length):
    distances = plane(np.random.default_rng(0), length)
    compiled, _ = closed_tour(distances)

    def lengths(rows):
        rows = rows.astype(np.intp, copy=False)
        return distances[rows, np.roll(rows, -1, axis=1)].sum(axis=1)

    return Workload("order", length, 500, min(200, 40_000 // length), lengths, compiled)


WORKLOADS = {
    "onemax": (onemax, (200, 1000, 10_000)),
    "rastrigin": (rastrigin, (10, 30, 300)),
    "tour": (tour, (67, 200, 2000)),
    "small": (small, (3, 10, 100)),
}


class Stopwatch:
    """Adds up the time spent inside a batch fitness function."""

    def __init__(self, function):
        self.function, self.seconds = function, 0.0

    def __call__(self, rows):
        began = perf_counter()
        values = self.function(rows)
        self.seconds += perf_counter() - began
        return values


def run_speciate(work, function, seed):
    space, crossover, mutation = {
        "bits": lambda: (sp.Bits(work.length), sp.TwoPointCrossover(), sp.BitFlipMutation()),
        "order": lambda: (sp.Permutation(work.length), sp.OrderCrossover(), sp.InversionMutation()),
        "reals": lambda: (
            sp.Reals(work.length, -5.12, 5.12),
            sp.SimulatedBinaryCrossover(15),
            sp.PolynomialMutation(20, 1 / work.length),
        ),
    }[work.kind]()
    method = sp.GA(
        population=work.population,
        selection=sp.TournamentSelection(3),
        crossover=crossover,
        crossover_rate=0.9,
        mutation=mutation,
    )
    sp.minimize(
        function,
        space,
        method=method,
        vectorized=work.vectorized and function is not work.compiled,
        seed=seed,
        workers=1,
        max_generations=work.generations,
        progress=False,
    )


def run_genoxide(work, function, seed):
    genome, crossover, mutation = {
        "bits": lambda: (
            genoxide.Binary(work.length),
            genoxide.PointCrossover(2),
            genoxide.BitFlip(rate=1 / work.length),
        ),
        "order": lambda: (
            genoxide.Permutation(work.length),
            genoxide.OrderCrossover(),
            genoxide.InversionMutation(),
        ),
        "reals": lambda: (
            genoxide.Real((-5.12, 5.12), work.length),
            genoxide.SimulatedBinaryCrossover(15),
            genoxide.PolynomialMutation(20, rate=1 / work.length),
        ),
    }[work.kind]()
    genoxide.Ga(
        genome,
        population_size=work.population,
        select=genoxide.Tournament(3),
        crossover=crossover,
        crossover_rate=0.9,
        mutation=mutation,
        objective="minimize",
        seed=seed,
    ).run(function, generations=work.generations, batch=work.vectorized)


def run_geatpy(work, function, seed):
    """A bare loop over its compiled operators, which is faster than its templates."""
    length = work.length
    code, low, high, crossover, mutation = {
        "bits": lambda: ("BG", 0, 1, geatpy.Xovdp(XOVR=0.9), geatpy.Mutbin(Pm=1 / length)),
        "order": lambda: ("P", 0, length - 1, geatpy.Xovox(XOVR=0.9), geatpy.Mutinv(Pm=1.0)),
        "reals": lambda: (
            "RI",
            -5.12,
            5.12,
            geatpy.Recsbx(XOVR=0.9, n=15),
            geatpy.Mutpolyn(Pm=1 / length, DisI=20),
        ),
    }[work.kind]()
    np.random.seed(seed)  # noqa: NPY002 (geatpy has no other seed)
    discrete = np.full(length, int(work.kind != "reals"))
    bounds = np.array([[low] * length, [high] * length])
    field = geatpy.crtfld(code, discrete, bounds, np.ones((2, length)))
    score = function if work.vectorized else lambda rows: np.array([function(x) for x in rows])
    genomes = geatpy.crtpc(code, work.population, field)
    for _ in range(work.generations):
        costs = score(genomes)
        chosen = geatpy.tour((costs.max() - costs)[:, None], work.population, 3)
        genomes = mutation.do(code, crossover.do(genomes[chosen]), field)
    score(genomes)


def measure_plain(run, work, seed):
    """A stopwatch on each call would cost more than the engine, so the values are replayed."""
    values = []
    run(work, lambda genome: values.append(work.function(genome)) or values[-1], seed)
    times = []
    for function in (work.function, functools.partial(next, itertools.cycle(values))):
        began = perf_counter()
        run(work, function, seed)
        times.append((perf_counter() - began) * 1e9 / (work.population * (work.generations + 1)))
    return times


def measure(run, work, seed, compiled=False):
    """Nanoseconds per offspring: in all, and outside the fitness function."""
    if not (work.vectorized or compiled):
        return measure_plain(run, work, seed)
    watch = Stopwatch(work.function)
    began = perf_counter()
    run(work, work.compiled if compiled else watch, seed)
    seconds = perf_counter() - began
    scale = 1e9 / (work.population * (work.generations + 1))
    return seconds * scale, (seconds - watch.seconds) * scale


def compare(name, work, repeats):
    runs = [(run_speciate, False), (run_speciate, True), (run_genoxide, False), (run_geatpy, False)]
    times = [
        [measure(run, work, seed, compiled) for run, compiled in runs]
        for seed in range(repeats + 1)
    ]
    ours, compiled, *peers = np.min(times[1:], axis=0)  # the first round warms up
    total, engine = np.min(peers, axis=0)
    print(
        f"{name:10}{work.length:7}{ours[1]:10.0f}{peers[0][1]:10.0f}{peers[1][1]:10.0f}"
        f"{engine / ours[1]:9.2f}x{total / ours[0]:9.2f}x{total / compiled[0]:9.2f}x",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{'':17}{'engine, ns per offspring':>30}{'best peer / speciate':>30}")
    columns = ("speciate", "genoxide", "geatpy", "engine", "whole", "njit")
    print(f"{'workload':10}{'genes':>7}" + "".join(f"{column:>10}" for column in columns))
    for name in options.workloads:
        make, lengths = WORKLOADS[name]
        for length in lengths:
            compare(name, make(length), options.repeats)


if __name__ == "__main__":
    main()
