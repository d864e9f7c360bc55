"""Islands on two workers against one, and what a migration costs on Dask."""

import statistics
from time import perf_counter

import numba
import numpy as np
from distributed import Client, LocalCluster

import speciate as sp

SPACE = sp.Reals(30, -5, 5)
REPEATS = 3


@numba.njit
def rastrigin(x):
    return (x * x - 10 * np.cos(2 * np.pi * x) + 10).sum()


def simulate(x):
    """About a millisecond of pure Python."""
    total = 0
    for step in range(30_000):
        total += step & 3
    return float((x * x).sum())


def timed(fitness, population, generations, islands, **where):
    began = perf_counter()
    method = sp.GA(population=population)
    result = sp.minimize(
        fitness, SPACE, method=method, islands=islands, max_generations=generations, seed=1, **where
    )
    return perf_counter() - began, result.history.tobytes()


def speed_up(name, fitness, population, generations, one, two):
    for where in (one, two):
        timed(fitness, population, 1, 8, **where)  # compile first
    ratios, histories = [], set()
    for _ in range(REPEATS):
        runs = [timed(fitness, population, generations, 8, **where) for where in (one, two)]
        ratios.append(runs[0][0] / runs[1][0])
        histories |= {history for _, history in runs}
    outcome = "the same result" if len(histories) == 1 else "DIFFERENT RESULTS"
    print(f"{name:28} {statistics.median(ratios):.2f}x on {runs[0][0]:.1f} s, with {outcome}")


def migration(executor):
    """Islands that only migrate, so that all the time counts as time that workers would wait."""
    islands = sp.Islands(64, layout="torus", interval=1)
    for population in (100, 10_000):
        timed(rastrigin, population, 1, islands, executor=executor)
        short, long = (timed(rastrigin, population, n, islands, executor=executor) for n in (2, 12))
        cost = (long[0] - short[0]) / 10
        print(f"A migration of 64 islands of {population:,} takes {cost:.2f} s. At 64 workers,")
        for seconds in (1e-4, 1e-3, 1e-2, 1e-1):
            work = sp.Islands(64).interval * population * seconds
            print(f"  {seconds:g} s an evaluation: an estimated {work / (work + cost):.0%}")


if __name__ == "__main__":
    speed_up("njit, threads", rastrigin, 2000, 300, {"workers": 1}, {"workers": 2})
    speed_up("Python, processes", simulate, 30, 60, {"workers": 1}, {"workers": 2})
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        on_dask = {"executor": client.get_executor()}
        speed_up("Python, Dask", simulate, 30, 60, {"workers": 1}, on_dask)
        migration(client.get_executor())
