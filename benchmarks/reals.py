"""Search quality on real vectors: `python benchmarks/reals.py [--length 10] [--budget 20000]`.

Prints the share of 51 precision targets, from 1e2 to 1e-8, that each method reaches at its
defaults, and its CPU time per evaluation outside the fitness function.
"""

import argparse
import contextlib
import json
import time
from pathlib import Path

import numpy as np
from real_problems import GROUPS, function

import speciate as sp

TARGETS = np.logspace(2, -8, 51)


class Finished(Exception):
    """The budget is spent, or the last target is reached."""


class Meter:
    """Keeps the best value within the budget, and the time that the function took."""

    def __init__(self, fitness, budget):
        self.fitness, self.budget = fitness, budget
        self.count, self.best, self.seconds = 0, np.inf, 0.0

    def __call__(self, rows):
        began = time.process_time()
        values = self.fitness(np.asarray(rows))
        self.best = min(self.best, float(values[: self.budget - self.count].min()))
        self.count += len(values)
        self.seconds += time.process_time() - began
        if self.count >= self.budget or self.best <= TARGETS[-1]:
            raise Finished
        return values


def speciate(name):
    def run(meter, n, seed):
        method = getattr(sp, name)() if name else None
        options = {"seed": seed, "vectorized": True, "max_evaluations": meter.budget}
        try:
            sp.minimize(meter, sp.Reals(n, -5, 5), method=method, progress=False, **options)
        except sp.FitnessError as error:
            raise error.__cause__ from None

    return run


def cma(meter, n, seed):
    import cma

    random = np.random.default_rng(seed)
    options = {"seed": seed, "verbose": -9, "verb_log": 0, "bounds": [-5, 5]}
    batch = {"parallel_objective": lambda rows: meter(rows).tolist(), "restarts": 9}
    cma.fmin2(None, lambda: random.uniform(-4, 4, n), 2.5, options, **batch)


def genoxide(meter, n, seed):
    import genoxide

    search = genoxide.De(genoxide.Real([(-5.0, 5.0)] * n), objective="minimize", seed=seed)
    search.run(meter, evaluations=meter.budget, batch=True)


METHODS = {
    "speciate": speciate(""),
    "CMAES": speciate("CMAES"),
    "DE": speciate("DifferentialEvolution"),
    "cma": cma,
    "genoxide": genoxide,
}


def measure(method, name, n, budget, seed):
    """The best value, the evaluations and the engine's seconds of one run."""
    meter, began = Meter(function(name, n, seed), budget), time.process_time()
    with contextlib.suppress(Finished):
        METHODS[method](meter, n, seed)
    return meter.best, meter.count, time.process_time() - began - meter.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=10)
    parser.add_argument("--budget", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the slow peers' results")
    parser.add_argument("--each", action="store_true", help="a row for each function too")
    given = parser.parse_args()
    names, runs = [name for group in GROUPS.values() for name in group], {}
    for method in given.methods:
        measure(method, "ridge", given.length, 1000, 1)  # imports and compiling
        for seed in given.seeds:
            settings = given.length, given.budget, seed
            is_kept = given.keep and method in ("cma", "genoxide")
            path = is_kept and given.keep / "-".join(map(str, (method, *settings)))
            if path and path.exists():
                rows = json.loads(path.read_text())
            else:
                rows = [measure(method, name, *settings) for name in names]
            if path:
                path.write_text(json.dumps(rows))
            runs.setdefault(method, []).append(rows)
    tables = [np.array(rows) for rows in runs.values()]
    print(f"{'% of targets':18}" + "".join(f"{method:>10}" for method in runs))
    each = {name: [name] for name in names if given.each}
    for label, members in {**each, **GROUPS, "all": names}.items():
        chosen = np.isin(names, members)
        shares = [(table[:, chosen, :1] <= TARGETS).mean() for table in tables]
        print(f"{label:18}" + "".join(f"{100 * share:10.1f}" for share in shares))
    times = [1e6 * table[..., 2].sum() / table[..., 1].sum() for table in tables]
    print(f"{'us an evaluation':18}" + "".join(f"{value:10.1f}" for value in times))


if __name__ == "__main__":
    main()
