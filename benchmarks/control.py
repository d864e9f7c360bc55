"""Control tasks at default settings, on one thread.

python benchmarks/control.py poles [--seeds 50] [--wiring]
python benchmarks/control.py gymnasium [--seeds 5] [--wiring] [NAME ...]

Evaluations count the whole generation in which the task was solved. The published means for two
poles are those of Gomez, Schmidhuber and Miikkulainen (2008): NEAT 3,600, CoSyNE 954, CMA-ES 895.
"""

import argparse
import time

import numpy as np

import speciate as sp

ENVIRONMENTS = ("CartPole-v1", "Acrobot-v1", "MountainCarContinuous-v0")


def solve(task, seed, wiring, **options):
    space = sp.Wirings(task.inputs, task.outputs) if wiring else None
    began = time.process_time()
    result = task.solve(space, seed=seed, workers=1, progress=False, **options)
    return result, time.process_time() - began


def poles(seeds, wiring):
    for task in (sp.PoleBalancing(1), sp.PoleBalancing(2)):
        solve(task, 0, wiring, max_generations=2)  # compiles
        results, seconds = zip(*(solve(task, seed, wiring) for seed in range(seeds)), strict=True)
        solved = sum(task.score(result.best) == task.target for result in results)
        counts = [result.evaluations for result in results]
        print(
            f"poles {task.poles}: solved {solved} of {seeds}; evaluations: mean "
            f"{np.mean(counts):,.0f}, median {np.median(counts):,.0f}, worst {max(counts):,}; "
            f"{np.mean(seconds):.3f} s a run"
        )


def environments(names, seeds, wiring):
    for name in names:
        for seed in range(seeds):
            task = sp.Episodes(name, seed=seed)
            result, seconds = solve(task, seed, wiring)
            reward = task.score(result.best)
            verdict = (
                "none" if task.target is None else "met" if reward >= task.target else "MISSED"
            )
            print(
                f"{name} seed {seed}: {reward:.1f} on 100 unseen episodes, threshold {verdict}; "
                f"{result.evaluations:,} evaluations, {seconds:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=("poles", "gymnasium"))
    parser.add_argument("names", nargs="*", default=ENVIRONMENTS)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--wiring", action="store_true", help="evolve the wiring too")
    given = parser.parse_intermixed_args()
    if given.suite == "poles":
        poles(given.seeds or 50, given.wiring)
    else:
        environments(given.names, given.seeds or 5, given.wiring)
