"""The Baldwin effect (Hinton and Nowlan, 1987): learning guides evolution, though not inherited."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import speciate as sp
from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds

WRONG, CORRECT, UNDECIDED = range(3)
GENES, POPULATION, TRIALS, GENERATIONS = 20, 1000, 1000, 50
_ALLELES = {"Wrong": WRONG, "Correct": CORRECT, "Undecided": UNDECIDED}
_SHOWN = (0, 5, 10, 20, GENERATIONS)
_GA = replace(sp.SimpleGA(POPULATION, crossover_rate=1.0).as_ga(), mutation=sp.ResetMutation(0))


class Course(NamedTuple):
    """Arrays of runs by generations. `alleles` also has a share for each kind of allele."""

    alleles: FloatArray
    fitness: FloatArray
    diversity: FloatArray


@kernel
def _draw_alleles(stream: Stream, genomes: IntArray, undecided: float) -> None:
    for genome in genomes:
        for gene in range(GENES):
            genome[gene] = UNDECIDED if stream.chance(undecided) else stream.below(2)


@kernel
def live(stream: Stream, genomes: IntArray, fitness: FloatArray) -> None:
    """Each trial guesses every undecided gene. Fitness is 1 + 19 times the share of trials left."""
    for member in range(len(genomes)):
        chance = 1.0  # that one trial is wholly correct
        for allele in genomes[member]:
            chance *= 0.5 if allele == UNDECIDED else 1.0 if allele == CORRECT else 0.0
        left = TRIALS * chance
        if 0 < chance < 1:
            # The trial of success is geometric, so one draw stands for all the guessing.
            used = 1 + np.floor(math.log1p(-stream.random()) / math.log1p(-chance))
            left = max(TRIALS - used, 0.0)
        fitness[member] = 1 + 19 * left / TRIALS


def _evolve(seed: int, undecided: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    stream, tracker = Stream(derive_key(seed, "lives"), 0), sp.Tracker()
    initial = np.empty((POPULATION, GENES), np.int64)
    _draw_alleles(stream, initial, undecided)

    def lifetimes(genomes: IntArray) -> FloatArray:
        live(stream, genomes, fitness := np.empty(len(genomes)))
        return fitness

    result = sp.maximize(
        lifetimes,
        sp.Choice(range(3), GENES),
        vectorized=True,
        noisy=True,
        method=_GA,
        initial=initial,
        seed=seed,
        max_generations=GENERATIONS,
        callback=tracker,
        progress=False,
    )
    completed(result)
    alleles = tracker.allele_frequencies.mean(axis=1)
    return alleles, result.history["mean"], tracker.history["diversity"]


def course(seed: int, runs: int, learning: bool) -> Course:
    """With learning half of the first alleles are undecided, and without it none is."""
    each_run = [_evolve(each, 0.5 * learning) for each in run_seeds(seed, runs)]
    return Course(*map(np.array, zip(*each_run, strict=True)))


def run(seed: int, runs: int = 21) -> Report:
    """Evolve populations that can learn, and populations that cannot."""
    learning, control = course(seed, runs, True), course(seed, runs, False)
    both = {"With learning": learning, "Without": control}

    def table(headings: list[str], columns: list[FloatArray]) -> Table:
        rows = [[str(at), *(f"{np.median(c[:, at]):.2f}" for c in columns)] for at in _SHOWN]
        return Table([["Generation", *headings], *rows], left=0)

    outcomes = [["", "Runs", "Their diversity"]]
    for name, each in both.items():
        found = each.alleles[:, -1, WRONG] < 0.05
        diversity = f"{np.median(each.diversity[found, -1]):.2f}" if found.any() else "-"
        outcomes.append([name, f"{found.sum()} of {runs}", diversity])

    def draw() -> Any:
        titles = "Alleles, with learning", "Mean fitness", "Diversity of the gene pool"
        figure, axes = charts.panels(
            f"The Baldwin effect: the median and middle 80% of {runs} runs", *titles
        )
        charts.medians(axes[0], {name: learning.alleles[..., at] for name, at in _ALLELES.items()})
        axes[0].set(ylabel="share", ylim=(-0.02, 1))
        charts.medians(axes[1], {name: each.fitness for name, each in both.items()})
        axes[1].set(ylabel="fitness", ylim=(0, 20))
        charts.medians(axes[2], {name: each.diversity for name, each in both.items()})
        axes[2].set(ylabel="share of genes that differ", ylim=(0, 0.7))
        return figure

    parts: list[str | Table] = [
        f"Only one setting of {GENES} genes pays. An allele is correct, wrong or undecided, and an "
        f"individual has {TRIALS:,} trials to guess its undecided ones. The sooner it succeeds, "
        "the nearer its fitness is to 20; otherwise that is 1. What it learns is not inherited.",
        f"With learning: medians of {runs} runs of {POPULATION:,} members. Diversity is the share "
        "of genes in which two members differ.",
        table(
            [*_ALLELES, "Fitness", "Diversity"],
            [*learning.alleles.transpose(2, 0, 1), learning.fitness, learning.diversity],
        ),
        "Without learning, where no allele is undecided:",
        table(
            ["Wrong", "Correct", "Fitness", "Diversity"],
            [*control.alleles.transpose(2, 0, 1)[:2], control.fitness, control.diversity],
        ),
        f"The runs in which wrong alleles had fallen below 5% by generation {GENERATIONS}:",
        Table(outcomes),
        "A few undecided genes cost little, so a pool that learns keeps some variety after it has "
        "found the target. One that cannot learn stays varied only while there is nothing to "
        "select. No published figure is confirmed.",
    ]
    return Report(parts, draw)
