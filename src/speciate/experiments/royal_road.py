"""The Royal Road R1 (Mitchell, Holland and Forrest): building blocks that a climber finds first."""

from dataclasses import replace
from typing import Any

import numba
import numpy as np

import speciate as sp
from speciate.compiled.arrays import BoolArray, FloatArray
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds

LENGTH, BLOCK = 64, 8
BUDGET = 256_000

_SCALING = sp.SigmaScaling(cap=1.5)
_GA = sp.SimpleGA(128, crossover_rate=0.7, mutation_rate=0.005).as_ga()
METHODS = {
    "GA, roulette": replace(_GA, selection=sp.ProportionateSelection(_SCALING)),
    "GA, universal sampling": replace(_GA, selection=sp.StochasticUniversalSelection(_SCALING)),
    "Random-mutation climbing": sp.GA(
        population=1,
        crossover_rate=0,
        mutation=sp.OneBitMutation(1),
        survival=sp.PlusSurvival(distinct=False),
    ),
    # Flipping half of the bits makes each child a fresh random start.
    "Steepest-ascent climbing": sp.GA(
        population=500,
        mutation=sp.BitFlipMutation(0.5),
        learning=sp.Lamarckian(sp.SteepestAscent(steps=LENGTH)),
    ),
}
_PUBLISHED = {
    "GA, roulette": ["61,334", "54,208"],
    "Random-mutation climbing": ["6,179", "5,775"],
    "Steepest-ascent climbing": ["never", "never"],
}


def royal_road(bits: BoolArray) -> int:
    """Each block of ones scores its length, and nothing less than a whole block scores."""
    total = 0
    for start in range(0, LENGTH, BLOCK):
        whole = True
        for position in range(start, start + BLOCK):
            whole &= bits[position]
        total += BLOCK * whole
    return total


_COMPILED = numba.njit(royal_road)  # as users hand in a compiled fitness


def evaluations(method: sp.GA, seed: int, runs: int) -> FloatArray:
    """What each run spent to reach the optimum, or infinity if the budget ran out."""
    options: Any = {"method": method, "target": LENGTH, "max_evaluations": BUDGET, "workers": 1}
    results = (
        completed(sp.maximize(_COMPILED, sp.Bits(LENGTH), seed=each, progress=False, **options))
        for each in run_seeds(seed, runs)
    )
    return np.array([r.evaluations if r.fitness == LENGTH else np.inf for r in results])


def _row(name: str, spent: FloatArray) -> list[str]:
    solved = np.isfinite(spent)
    counted = np.minimum(spent, BUDGET)
    measured = [f"{f(counted):,.0f}" if solved.any() else "never" for f in (np.mean, np.median)]
    mean, median = _PUBLISHED.get(name, ["-", "-"])
    return [name, str(solved.sum()), measured[0], mean, measured[1], median]


def run(seed: int, runs: int = 200) -> Report:
    """Count each method's evaluations to the optimum."""
    spent = {name: evaluations(method, seed, runs) for name, method in METHODS.items()}

    def draw() -> Any:
        figure, (axes,) = charts.panels(f"The Royal Road R1, {runs} runs of each method")
        charts.shares_solved(axes, spent)
        axes.set(xscale="log", xlabel="evaluations", xlim=(1000, BUDGET))
        return figure

    heading = ["Method", "Solved", "Mean", "Published", "Median", "Published"]
    parts: list[str | Table] = [
        "A string of 64 bits scores 8 for each of its 8 blocks that is all ones. The GA has 128 "
        "members, sigma scaling capped at 1.5, single-point crossover at 0.7 and bit flips at "
        "0.005. Random-mutation climbing flips one bit and accepts ties. Steepest ascent starts "
        "afresh when no flip gains.",
        f"Evaluations to reach 64, in {runs} runs. A run ends at {BUDGET:,}, and then counts as "
        "that many.",
        Table([heading, *(_row(name, each) for name, each in spent.items())]),
        "The published account does not say how its GA sampled parents, so its figures stand "
        "beside roulette, which comes nearest.",
    ]
    return Report(parts, draw)
