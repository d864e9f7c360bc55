"""NSGA-II beside genoxide's: 100 members, 250 generations, a NumPy fitness and one thread.

    python benchmarks/pareto.py [PROBLEM ...] [--seeds N]

Times are CPU milliseconds for a whole run, the median of the seeds, which alternate between the
libraries. Hypervolumes are those of the last front, as median and least.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from time import process_time

import one_thread  # noqa: F401  # isort: skip

import genoxide
import moocore
import numpy as np

import speciate as sp


@dataclass
class Task:
    function: Callable
    low: list
    high: list
    reference: tuple = (1.1, 1.1)
    constraints: Callable | None = None


def zdt(shape, distance=lambda rest: 1 + 9 * rest.mean(axis=1)):
    def function(x):
        height = distance(x[:, 1:])
        return np.column_stack([x[:, 0], height * shape(x[:, 0], x[:, 0] / height)])

    return function


def convex(first, share):
    return 1 - np.sqrt(share)


def broken(first, share):
    return 1 - np.sqrt(share) - share * np.sin(10 * np.pi * first)


def rugged(rest):
    return 1 + (10 + rest**2 - 10 * np.cos(4 * np.pi * rest)).sum(axis=1)


def dtlz2(x):
    radius = 1 + ((x[:, 2:] - 0.5) ** 2).sum(axis=1, keepdims=True)
    up, around = x[:, :2].T * np.pi / 2
    flat = np.cos(up)
    return radius * np.column_stack([flat * np.cos(around), flat * np.sin(around), np.sin(up)])


def tanaka_limits(x):
    ripple = 1 + 0.1 * np.cos(16 * np.arctan2(x[:, 0], x[:, 1])) - (x**2).sum(axis=1)
    return np.column_stack([ripple, ((x - 0.5) ** 2).sum(axis=1) - 0.5])


TASKS = {
    "zdt1": Task(zdt(convex), [0] * 30, [1] * 30),
    "zdt2": Task(zdt(lambda first, share: 1 - share**2), [0] * 30, [1] * 30),
    "zdt3": Task(zdt(broken), [0] * 30, [1] * 30),
    "zdt4": Task(zdt(convex, rugged), [0] + [-5] * 9, [1] + [5] * 9),
    "dtlz2": Task(dtlz2, [0] * 12, [1] * 12, (1.1, 1.1, 1.1)),
    "tanaka": Task(np.copy, [0, 0], [np.pi] * 2, constraints=tanaka_limits),
}


def run_speciate(task, seed):
    result = sp.minimize(
        task.function,
        sp.Reals(len(task.low), task.low, task.high),
        objectives=len(task.reference),
        constraints=task.constraints,
        vectorized=True,
        seed=seed,
        workers=1,
        max_generations=250,
    )
    return result.front_fitness


def run_genoxide(task, seed):
    def with_violation(x):
        return task.function(x), np.maximum(task.constraints(x), 0).sum(axis=1)

    method = genoxide.Nsga2(
        genoxide.Real(list(zip(task.low, task.high, strict=True))),
        objectives=["minimize"] * len(task.reference),
        population_size=100,
        crossover=genoxide.SimulatedBinaryCrossover(15),
        mutation=genoxide.PolynomialMutation(20, rate=1 / len(task.low)),
        seed=seed,
    )
    function = with_violation if task.constraints else task.function
    return method.run(function, generations=250, batch=True).front_objectives


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems", nargs="*", default=TASKS, help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    print(f"{'':8}{'speciate':>22}{'genoxide':>24}\n{'':6}{'      ms  median   least' * 2}  faster")
    for name in arguments.problems:
        task, rows = TASKS[name], {run_speciate: [], run_genoxide: []}
        for seed in range(arguments.seeds + 1):
            for run, measured in rows.items():
                began = process_time()
                front = run(task, seed)
                seconds = process_time() - began
                measured.append((seconds, moocore.hypervolume(front, ref=task.reference)))
        ours, theirs = (
            np.array(measured[1:]).T for measured in rows.values()
        )  # the first warms up
        cells = "".join(
            f"{1000 * np.median(seconds):8.1f}{np.median(volumes):8.4f}{volumes.min():8.4f}"
            for seconds, volumes in (ours, theirs)
        )
        print(f"{name:6}{cells}{np.median(theirs[0]) / np.median(ours[0]):7.1f}x")


if __name__ == "__main__":
    main()
