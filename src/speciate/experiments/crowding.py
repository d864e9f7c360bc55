"""Crowding: a member far fitter than the rest fills the population with its copies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import speciate as sp
from speciate.compiled.arrays import Array, FloatArray
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds

_LENGTH, _GENERATIONS, _SHOWN = 40, 60, (1, 5, 20)
_GA = sp.SimpleGA(100, crossover_rate=0.6, mutation_rate=0.001).as_ga()
SELECTIONS = {
    "Proportionate": sp.ProportionateSelection(),
    "Tournament": sp.TournamentSelection(2, win_probability=0.75),
    "Rank": sp.RankSelection(),
}
SCALES: dict[str, Callable[[Array], Array]] = {
    "ones": lambda genomes: genomes.sum(axis=1),
    "4^ones": lambda genomes: 4.0 ** genomes.sum(axis=1),
}


class Course(NamedTuple):
    """For each run, its diversity by generation, and the ones of its best string."""

    diversity: FloatArray
    ones: Array


def course(scale: str, selection: str, seed: int, runs: int) -> Course:
    """Run the GA with one of the `SCALES` of fitness and one of the `SELECTIONS`."""
    diversity, ones = [], []
    for each in run_seeds(seed, runs):
        result = sp.maximize(
            SCALES[scale],
            sp.Bits(_LENGTH),
            vectorized=True,
            method=replace(_GA, selection=SELECTIONS[selection]),
            seed=each,
            max_generations=_GENERATIONS,
            callback=(tracker := sp.Tracker()),
            progress=False,
        )
        completed(result)
        diversity.append(tracker.history["diversity"])
        ones.append(result.best.sum())
    return Course(np.array(diversity), np.array(ones))


def run(seed: int, runs: int = 51) -> Report:
    """Follow the diversity under each selection, with a gentle fitness and with a steep one."""
    courses = {s: {name: course(s, name, seed, runs) for name in SELECTIONS} for s in SCALES}
    rows = [["Fitness", "Selection", *(f"After {at}" for at in _SHOWN), "Most ones"]]
    for scale, by_selection in courses.items():
        for name, (diversity, ones) in by_selection.items():
            figures = [f"{np.median(diversity[:, at]):.3f}" for at in _SHOWN]
            rows.append([scale, name, *figures, f"{np.median(ones):g}"])

    def draw() -> Any:
        titles = [f"Fitness: {scale}" for scale in SCALES]
        figure, both = charts.panels(f"Crowding: the median and middle 80% of {runs} runs", *titles)
        for axes, by_selection in zip(both, courses.values(), strict=True):
            charts.medians(axes, {name: each.diversity for name, each in by_selection.items()})
            axes.set(ylabel="diversity", ylim=(0, 0.52))
        return figure

    parts: list[str | Table] = [
        f"A GA of 100 members maximises the ones in {_LENGTH} bits. The two fitness functions put "
        "the strings in the same order, but the second is far steeper. In a tournament of two, "
        "the fitter wins with probability 0.75.",
        "Diversity is the share of bits in which two members differ, 0.5 at the start. These are "
        f"its medians in {runs} runs after so many generations, and the best string's ones after "
        f"{_GENERATIONS}.",
        Table(rows, left=2),
        "Proportionate selection depends on the scale of the fitness: a steep one crowds the "
        "population at once, and a gentle one hardly presses it. Tournament and rank selection see "
        "only the order, so both scales give them the same runs.",
    ]
    return Report(parts, draw)
