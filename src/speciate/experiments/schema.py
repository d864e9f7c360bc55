"""Holland's schema theorem, against what the real generation step does."""

from dataclasses import replace
from typing import Any

import numpy as np

import speciate as sp
from speciate.compiled.arrays import FloatArray
from speciate.experiments import charts, goldberg
from speciate.experiments.report import Report, Table, completed, run_seeds

_SMALL = sp.SimpleGA(4, crossover_rate=0.7, mutation_rate=0.01)
_SMALL_SCHEMATA = ("01***", "0***0", "1***1", "0*0**")
_TRACKED = {"Short": "111*****************", "Long": "1*********1********1"}
_FIELDS = {"bound": "Bound", "exact": "Exact", "count": "Measured"}
_GENERATIONS, _SHOWN = 30, (1, 10, 20, 30)


def _one_step(seed: int, repeats: int) -> Table:
    strings, fitness = list(goldberg.FITNESS), list(goldberg.FITNESS.values())
    # Pairs are bred independently, so one large brood is many generations from the same parents.
    brood = goldberg.children(replace(_SMALL.as_ga(), offspring=repeats * len(strings)), seed)
    rows = [["Schema", "Order", "Length", "Now", "Selection", *_FIELDS.values()]]
    for schema in map(sp.Schema, _SMALL_SCHEMATA):
        facts = schema, schema.order, schema.defining_length, schema.count(strings)
        counts = *schema.predict(strings, fitness, _SMALL), schema.count(brood) / repeats
        rows.append([*map(str, facts), *(f"{count:.3f}" for count in counts)])
    return Table(rows)


def _tracked(seed: int, runs: int) -> dict[str, dict[str, FloatArray]]:
    """For each schema and field, the mean over the runs in each generation."""
    trackers = [sp.Tracker(_TRACKED.values()) for _ in range(runs)]
    for each, tracker in zip(run_seeds(seed, runs), trackers, strict=True):
        result = sp.maximize(
            lambda genomes: genomes.sum(axis=1),
            sp.Bits(20),
            vectorized=True,
            method=replace(_SMALL, population=100),
            seed=each,
            max_generations=_GENERATIONS,
            callback=tracker,
            progress=False,
        )
        completed(result)
    records = {name: np.array([t.schemata[s] for t in trackers]) for name, s in _TRACKED.items()}
    return {
        name: {field: rows[field].mean(axis=0) for field in _FIELDS}
        for name, rows in records.items()
    }


def run(seed: int, repeats: int = 20_000, runs: int = 50) -> Report:
    """Compare the bound with one step from four strings, and with each step of whole runs."""
    means = _tracked(seed, runs)
    rows = [
        [_TRACKED[name], str(at), *(f"{each[field][at]:.1f}" for field in _FIELDS)]
        for name, each in means.items()
        for at in _SHOWN
    ]

    def draw() -> Any:
        titles = [f"{name}: {pattern}" for name, pattern in _TRACKED.items()]
        figure, both = charts.panels(f"The schema theorem: the mean of {runs} runs", *titles)
        for axes, each in zip(both, means.values(), strict=True):
            axes.plot(each["count"], "o", markersize=4, label="Measured")
            axes.plot(each["exact"], label="Exact expectation")
            axes.plot(each["bound"], "--", label="Holland's bound")
            axes.set(xlabel="generation", ylabel="instances")
        both[0].sharey(both[1])
        both[0].set_ylim(0, 1.1 * max(each["count"].max() for each in means.values()))
        both[0].legend(frameon=False)
        return figure

    parts: list[str | Table] = [
        "The theorem bounds from below the instances of a schema to expect in the next generation. "
        "It counts those that crossover and mutation destroy, but none that they create, so the "
        "exact expectation is higher. Here crossover has the rate 0.7, and mutation 0.01.",
        "One step from Goldberg's four strings. Selection is the expectation under selection "
        f"alone, and Measured the mean of {repeats:,} steps.",
        _one_step(seed, repeats),
        f"The mean of {runs} runs of 100 members that maximise their ones, with each generation "
        "predicted from the one before. Crossover cuts the long schema far more often.",
        Table([["Schema", "Generation", *_FIELDS.values()], *rows]),
    ]
    return Report(parts, draw)
