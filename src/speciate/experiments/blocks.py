"""Koza's block stacking: genetic programming finds a plan that works from any start."""

from typing import Any

import numpy as np

import speciate as sp
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds
from speciate.programs.stacking import all_stacks, block_stacking

PUBLISHED_SCORES = {
    "(EQ (MT CS) NN)": 0,
    "(MS TB)": 1,
    "(EQ (MS NN) (EQ (MS NN) (MS NN)))": 4,
    "(DU (MS NN) (NOT NN))": 10,
    "(EQ (DU (MT CS) (NOT CS)) (DU (MS NN) (NOT NN)))": 166,
}
_GENERATIONS = 50
_KOZA = sp.GA(
    population=300,
    selection=sp.ProportionateSelection(),
    crossover=sp.SubtreeExchange(),
    crossover_rate=0.9,
    mutation=sp.TreeMutation(rate=0),
    survival=sp.Generational(elitism=0),
)


def run(seed: int, runs: int = 20) -> Report:
    """Score the published programs, and evolve others by Koza's recipe and by ours."""
    task = block_stacking()
    results = {
        name: [
            completed(
                task.solve(method=method, seed=each, max_generations=_GENERATIONS, progress=False)
            )
            for each in run_seeds(seed, runs)
        ]
        for name, method in (
            ("Roulette, no mutation", _KOZA),
            ("Tournaments, mutation", task.method),
        )
    }
    generations = {
        name: np.array([r.generations if r.fitness == task.target else np.inf for r in each])
        for name, each in results.items()
    }
    scores = [[text, str(score), str(task.score(text))] for text, score in PUBLISHED_SCORES.items()]
    rows = [["Method", "Solved", "Earliest", "Median"]]
    for name, each in generations.items():
        figures = [f"{at:g}" if at < np.inf else "-" for at in (each.min(), np.median(each))]
        rows.append([name, f"{np.isfinite(each).sum()} of {runs}", *figures])
    every_run = (result for each in results.values() for result in each)
    winner = max(every_run, key=lambda result: (result.fitness, -result.best.size)).best
    everywhere = block_stacking(all_stacks())

    def draw() -> Any:
        titles = f"{runs} runs of each method", "The smallest of the best programs"
        figure, (left, right) = charts.panels("Block stacking", *titles)
        charts.shares_solved(left, generations)
        left.set(xlabel="generation", xlim=(0, _GENERATIONS))
        winner.plot(right)
        return figure

    parts: list[str | Table] = [
        "A program must stack nine blocks to spell UNIVERSAL. Its fitness is how many of 166 "
        "starts it solves. The starts are generated, as Koza's own were not to be had.",
        Table([["Program", "Published", "Measured"], *scores]),
        f"The generation in which 300 programs first solve all 166, within {_GENERATIONS}. The "
        "published run did so in generation 10, with 90% crossover and 10% copying.",
        Table(rows),
        f"The smallest of the best programs solves {everywhere.score(winner):,} of all "
        f"{everywhere.target:,} possible starts:",
        str(winner),
    ]
    return Report(parts, draw)
