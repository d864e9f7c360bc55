"""The default method on whole numbers, choices and mixed genomes, beside simple alternatives.

    python benchmarks/mixed.py [PROBLEM ...] [--seeds N] [--first-seed N]

The problems are generated, anew for each seed. Figures are medians of the best cost found, with
1,000 added for each unit of violation. Lower is better.
"""

import argparse
import warnings
from time import process_time

import one_thread  # noqa: F401  # isort: skip

import numpy as np

import speciate as sp


def quadratic(random, length, condition):
    rotation = np.linalg.qr(random.normal(size=(length, length)))[0]
    matrix = rotation * np.geomspace(1, condition**0.5, length)
    return lambda offsets: ((offsets @ matrix) ** 2).sum(axis=1)


def integer_quadratic(length, reach, condition):
    def make(random):
        form, centre = quadratic(random, length, condition), random.integers(-reach, reach, length)
        return sp.Integers(length, -2 * reach, 2 * reach), lambda x: form(x - centre), None

    return make


def planted_edges(random, nodes, colours, count):
    first, second = random.integers(nodes, size=(2, 2 * count))
    allowed = np.flatnonzero(first % colours != second % colours)[:count]
    return first[allowed], second[allowed]


def colouring(as_integers):
    def make(random):
        first, second = planted_edges(random, 100, 5, 600)
        space = sp.Integers(100, 0, 4) if as_integers else sp.Choice(range(5), 100)
        return space, lambda x: (x[:, first] == x[:, second]).sum(axis=1), None

    return make


def timetable(random):
    first, second = planted_edges(random, 60, 10, 350)
    dislike = random.integers(10, size=(60, 10))

    def clashes(x):
        overfull = np.maximum((x[:, :, None] == np.arange(10)).sum(axis=1) - 7, 0).sum(axis=1)
        return (x[:, first] == x[:, second]).sum(axis=1) + overfull

    return sp.Choice(range(10), 60), lambda x: dislike[np.arange(60), x].sum(axis=1), clashes


def knapsack(random):
    weights = random.integers(10, 100, (40, 3))
    values = weights.mean(axis=1) + random.integers(0, 30, 40)
    limits = 3 * weights.sum(axis=0)
    return sp.Integers(40, 0, 9), lambda x: -(x @ values), lambda x: (x @ weights - limits).max(1)


def coupled(random):
    form, centres = quadratic(random, 12, 100), random.uniform(-1, 1, (4, 6))
    whole, prices = random.integers(-5, 5, 6), random.permuted(np.tile(range(4), (6, 1)), axis=1)

    def cost(x):
        offsets = np.hstack([x["real"] - centres[x["kind"], np.arange(6)], x["whole"] - whole])
        return form(offsets) + prices[np.arange(6), x["kind"]].sum(axis=1)

    blocks = {"real": sp.Reals(6, -5, 5), "whole": sp.Integers(6, -10, 10)}
    return sp.Mixed(blocks, kind=sp.Choice(range(4), 6)), cost, None


def everything(random):
    places, wanted, prices = random.random((25, 2)), random.random(30) < 0.5, random.random(30)
    distances = np.linalg.norm(places[:, None] - places, axis=2)

    def cost(x):
        tour = distances[x["order"], np.roll(x["order"], 1, axis=1)].sum(axis=1)
        ripples = (x["real"] ** 2 + 1 - np.cos(2 * np.pi * x["real"])).sum(axis=1)
        return tour + ripples + (x["bits"] != wanted).sum(axis=1) + prices[x["team"]].sum(axis=1)

    blocks = {"order": sp.Permutation(25), "bits": sp.Bits(30), "team": sp.Subset(30, 6)}
    return sp.Mixed(blocks, real=sp.Reals(5, -5, 5)), cost, None


def tuning(random):
    """Like a model's settings: log scales, a cliff, a choice that moves the optimum, idle genes."""
    rates, penalties = random.uniform(-4, -1.5, 3), random.permutation(3) * 0.05
    depth, decay = random.integers(3, 12), random.uniform(-6, -2)

    def cost(x):
        miss = np.log10(x["rate"][:, 0]) - rates[x["solver"]] + np.log10(x["trees"][:, 0] / 300) / 2
        loss = 0.1 * miss**2 + 0.05 * np.log(x["depth"][:, 0] / depth) ** 2 + 3 / x["trees"][:, 0]
        loss += (
            0.01 * (np.log10(x["decay"][:, 0]) - decay) ** 2 + 0.2 * (x["drop"][:, 0] - 0.2) ** 2
        )
        loss += penalties[x["solver"]] + 0.02 * (x["unit"] != "b") - 0.006
        return np.where(miss > 1.5, 1.0, np.tanh(loss))

    space = sp.Mixed(
        rate=sp.Reals(1, 1e-6, 1, log=True),
        decay=sp.Reals(1, 1e-8, 1, log=True),
        drop=sp.Reals(1, 0, 0.9),
        idle=sp.Reals(2, 0, 1),
        depth=sp.Integers(1, 1, 20),
        trees=sp.Integers(1, 10, 500),
        solver=sp.Choice(range(3)),
        unit=sp.Choice(list("abcd")),
    )
    return space, cost, None


def noisy_tuning(random):
    """The same, with a fixed roughness such as cross-validation has."""
    space, cost, _ = tuning(random)
    return space, lambda x: cost(x) + 0.005 * np.sin(1e5 * x["idle"][:, 0]) + 0.005, None


PROBLEMS = {
    "quadratic-10": (integer_quadratic(10, 10, 1000), (300, 10_000)),
    "quadratic-30": (integer_quadratic(30, 500, 100), (20_000,)),
    "colouring": (colouring(False), (2000, 30_000)),
    "colouring-integers": (colouring(True), (30_000,)),
    "timetable": (timetable, (30_000,)),
    "knapsack": (knapsack, (20_000,)),
    "coupled": (coupled, (300, 20_000)),
    "everything": (everything, (2000, 20_000)),
    "tuning": (tuning, (60, 150, 300)),
    "rough-tuning": (noisy_tuning, (100, 300)),
}


def solve(make, seed, budget, method):
    """The best cost, and the microseconds of CPU outside the fitness for each evaluation."""
    space, cost, violation = make(np.random.default_rng(seed))
    best, inside = np.inf, 0.0

    def fitness(x):
        nonlocal best, inside
        began = process_time()
        costs = cost(x)
        excess = np.maximum(violation(x), 0) if violation else 0 * costs
        best = min(best, (costs + 1000 * excess).min())
        inside += process_time() - began
        return np.column_stack([costs, excess]) if violation else costs

    options = {"constraints": 1} if violation else {}
    options |= {"vectorized": True, "seed": seed, "workers": 1, "progress": False}
    began = process_time()
    sp.minimize(fitness, space, method=method, max_evaluations=budget, **options)
    return best, (process_time() - began - inside) * 1e6 / budget


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "No genome met")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    columns = ("default", "GA", "GA of 20", "random", "wins", "us/eval")
    print(f"{'problem':20}{'budget':>7}" + "".join(f"{column:>11}" for column in columns))
    for name in options.problems:
        make, budgets = PROBLEMS[name]
        for budget in budgets:
            methods = (None, sp.GA(), sp.GA(population=20), sp.GA(population=budget))
            runs = np.array([[solve(make, s, budget, m) for m in methods] for s in seeds])
            costs, times = runs[..., 0], runs[:, 0, 1]
            wins = f"{(costs[:, 0] < costs[:, 1:].min(axis=1)).sum()}/{len(seeds)}"
            medians = "".join(f"{cost:11.5g}" for cost in np.median(costs, axis=0))
            print(f"{name:20}{budget:7}{medians}{wins:>11}{np.median(times):11.1f}", flush=True)


if __name__ == "__main__":
    main()
