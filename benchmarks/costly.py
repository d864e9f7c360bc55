"""Two workers against one on a costly Python function, and memory over a long run."""

import resource
from time import perf_counter

import numpy as np

import speciate as sp


def simulate(genome):
    """About 20 ms of pure Python."""
    total = 0
    for step in range(400_000):
        total += step & 3
    return float(np.cos(genome * np.arange(1, len(genome) + 1)).sum())


def workers():
    for space in (sp.Reals(10, -5, 5), sp.Bits(100), sp.Permutation(30)):
        seconds, fitness = [], set()
        for count in (1, 2):
            sp.minimize(np.sum, space, seed=1, max_evaluations=400)  # compile first
            began = perf_counter()
            result = sp.minimize(simulate, space, seed=1, max_evaluations=400, workers=count)
            seconds.append(perf_counter() - began)
            fitness.add(result.fitness)
        outcome = "the same result" if len(fitness) == 1 else "DIFFERENT RESULTS"
        speed = seconds[0] / seconds[1]
        print(f"{type(space).__name__:12} two workers are {speed:.2f}x as fast, with {outcome}")


def memory():
    for generations in (1000, 100_000):
        method = sp.GA(population=50)
        sp.minimize(np.sum, sp.Reals(100, -5, 5), method=method, max_generations=1)
        sp.minimize(
            lambda rows: rows.sum(axis=1),
            sp.Reals(100, -5, 5),
            method=method,
            vectorized=True,
            max_generations=generations,
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"Peak memory after {generations:,} generations: {peak:.0f} MiB")


if __name__ == "__main__":
    memory()
    workers()
