"""Evaluations to evolve a wiring from no hidden unit, for XOR, parity and two poles.

XOR and parity use NEAT's fitness, (cases - summed error) ** 2, and are solved when every output is
on the right side of 0.5. A count runs to the end of the generation in which the best network so
far first solves the task. An unsolved run counts its whole budget.
"""

import argparse
import itertools
import time

import numpy as np

import speciate as sp

BUDGET = 100_000


def truth_table(bits):
    rows = np.array(list(itertools.product([0.0, 1.0], repeat=bits)))
    return rows, rows.sum(axis=1, keepdims=True) % 2


def parity(bits, seed, method):
    rows, targets = truth_table(bits)
    result = sp.maximize(
        lambda network: (len(rows) - abs(network(rows) - targets).sum()) ** 2,
        sp.Wirings(bits, 1),
        method=method,
        seed=seed,
        max_evaluations=BUDGET,
        callback=lambda result: bool((abs(result.best(rows) - targets) < 0.5).all()),
        progress=False,
    )
    return result, result.reason == "callback"


def poles(count, seed, method):
    task = sp.PoleBalancing(count)
    space = sp.Wirings(task.inputs, task.outputs)
    result = task.solve(space, method=method, seed=seed, max_evaluations=BUDGET, progress=False)
    return result, result.fitness == task.target


TASKS = {"xor": (parity, 2), "parity3": (parity, 3), "parity4": (parity, 4), "poles2": (poles, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--ga", action="store_true", help="use GA() in place of the default")
    options = parser.parse_args()
    seeds, method = range(1000, 1000 + options.seeds), sp.GA() if options.ga else None
    print("task       solved    mean      sd   worst  hidden   links  CPU ms a run")
    for name in options.tasks:
        run, size = TASKS[name]
        run(size, 0, method)  # compiles
        began = time.process_time()
        results, solved = zip(*(run(size, seed, method) for seed in seeds), strict=True)
        each = 1000 * (time.process_time() - began) / len(seeds)
        counts = np.array([result.evaluations for result in results])
        hidden, links = np.mean([(r.best.hidden, len(r.best.links)) for r in results], axis=0)
        print(
            f"{name:8}{sum(solved):5}/{len(seeds):<3}{counts.mean():8.0f}{counts.std():8.0f}"
            f"{counts.max():8}{hidden:8.2f}{links:8.2f}{each:14.0f}",
            flush=True,
        )
    rows, targets = truth_table(2)
    for sizes, shortcuts in ([2, 1, 1], True), ([2, 2, 1], False), ([2, 4, 1], False):
        network = sp.Network.layered(sizes, shortcuts=shortcuts)
        runs = [sp.train_online(network, rows, targets, seed=seed) for seed in seeds]
        print(
            f"online XOR, {sizes}, {shortcuts=}: {sum(run.converged for run in runs)}/{len(seeds)}"
            f" meet the 0.1/0.9 rule, median {np.median([run.epochs for run in runs]):.0f} epochs"
        )


if __name__ == "__main__":
    main()
