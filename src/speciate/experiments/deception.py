"""Baldwinian against Lamarckian search, after Whitley, Gordon and Mathias (1994)."""

from dataclasses import replace
from typing import Any

import numpy as np

import speciate as sp
from speciate.compiled.arrays import Array, BoolArray, FloatArray
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds

VALUES = np.array([28, 26, 24, 18, 22, 16, 14, 0, 20, 12, 10, 2, 8, 4, 6, 30])
"""The fitness of each string of four bits, read as a binary number."""
TRAP, OPTIMUM = 0b0000, 0b1111
POPULATION = 2000
_GA = sp.SimpleGA(POPULATION, crossover_rate=1.0, mutation_rate=0).as_ga()
METHODS = {
    "No learning": _GA,
    "Lamarckian": replace(_GA, learning=sp.Lamarckian(sp.SteepestAscent())),
    "Baldwinian": replace(_GA, learning=sp.Baldwinian(sp.SteepestAscent())),
}


def _numbers(genomes: BoolArray) -> Array:
    return np.asarray(genomes @ np.array([8, 4, 2, 1]))


def shares(method: sp.GA, seed: int, budget: int) -> FloatArray:
    """Each string's share of the population, a row for each generation that the budget covers."""
    rows = []

    def count(result: sp.Result) -> None:
        rows.append(np.bincount(_numbers(result.population), minlength=len(VALUES)) / POPULATION)

    result = sp.maximize(
        lambda genomes: VALUES[_numbers(genomes)],
        sp.Bits(4),
        vectorized=True,
        method=method,
        seed=seed,
        max_evaluations=budget,
        callback=count,
        progress=False,
    )
    completed(result)
    return np.array(rows)


def run(seed: int, runs: int = 21, generations: int = 100) -> Report:
    """Give each method the evaluations that so many generations take with learning."""
    budget = (generations + 1) * POPULATION * 5
    found = {
        name: np.array([shares(method, each, budget) for each in run_seeds(seed, runs)])
        for name, method in METHODS.items()
    }
    rows = [["Method", "Generations", "Share of 0000", "Share of 1111", "Runs won by 1111"]]
    for name, each in found.items():
        last = each[:, -1]
        medians = [f"{np.median(last[:, string]):.1%}" for string in (TRAP, OPTIMUM)]
        won = (last.argmax(axis=1) == OPTIMUM).sum()
        rows.append([name, str(each.shape[1] - 1), *medians, f"{won} of {runs}"])

    def draw() -> Any:
        titles = "0000, the local optimum", "1111, the global optimum"
        figure, both = charts.panels(
            f"A deceptive function: the median and middle 80% of {runs} runs", *titles
        )
        for axes, string in zip(both, (TRAP, OPTIMUM), strict=True):
            charts.medians(axes, {n: e[:, : generations + 1, string] for n, e in found.items()})
            axes.set(ylabel="share of the population", ylim=(-0.02, 1.02))
        return figure

    parts: list[str | Table] = [
        "Four bits score 30 at 1111, but every other slope leads to 0000, which scores 28. A child "
        "that learns makes its best single flip, if that gains. Lamarckian learning writes the "
        "flip into the genome, and Baldwinian learning keeps only its fitness.",
        f"There are {POPULATION:,} members, roulette, single-point crossover and no mutation. Each "
        f"method gets {budget:,} evaluations, those of learning included. The shares are medians "
        "over the runs' last populations.",
        Table(rows),
        "Published: on some functions, plain and Lamarckian search settle on the same local "
        "optimum while Baldwinian search reaches the global one. No figure is confirmed.",
    ]
    return Report(parts, draw)
