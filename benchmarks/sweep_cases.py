"""The jobs that sweep.py times, on generated inputs. `JOBS[name] = (usual size, prepare)`.

`prepare(size, workers)` makes the input, and returns the call to time.
"""

import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numba
import numpy as np

import speciate as sp

JOBS = {}


def job(name, usual):
    return lambda prepare: JOBS.setdefault(name, (usual, prepare))[1]


@numba.njit
def ripples(genome):
    total = 0.0
    for place in range(len(genome)):
        gap = genome[place] - genome[place - 1] - place % 3 + 0.7
        total += abs(gap) + 0.3 * (gap * 7 % 1)
    return total


def search(name, usual, settings):
    """`settings(size)` gives the space and the keywords."""

    @job(f"function: {name}", usual)
    def prepare(size, workers):
        options = {"fitness": ripples, "max_evaluations": 20_000, **settings(size)}
        return partial(sp.minimize, seed=1, workers=workers, progress=False, **options)


def reals(length=20):
    return sp.Reals(length, -5, 5)


def by_population(name, usual, method, **options):
    def settings(size):
        budget = {"max_evaluations": 30 * size}
        return {"space": reals(), "method": method(population=size), **budget, **options}

    search(f"{name}, members", usual, settings)


def split(count):
    return numba.njit(
        lambda x: np.abs(x[:count] - x[count : 2 * count] + x.sum() - np.arange(count))
    )


def blocks(genome):
    return genome["a"].sum() ** 2 + abs(genome["b"].sum() - 7) + genome["c"][::2].sum()


def mixed(size):
    return sp.Mixed(a=reals(size), b=sp.Integers(size, 0, 9), c=sp.Bits(size))


SPACES = {
    "Bits": (300, sp.Bits),
    "Reals": (40, reals),
    "Integers": (40, lambda size: sp.Integers(size, 0, 30)),
    "Permutation": (100, sp.Permutation),
    "Subset": (20, lambda size: sp.Subset(10 * size, size)),
}
for _name, (_usual, _space) in SPACES.items():
    _one = _space(_usual)
    search(f"{_name}, genes", _usual, lambda size, make=_space: {"space": make(size)})
    search(f"{_name}, budget", 20_000, lambda n, one=_one: {"space": one, "max_evaluations": n})
search(
    "Mixed, genes", 10, lambda n: {"fitness": blocks, "space": mixed(n), "max_evaluations": 5000}
)
search(
    "Mixed, budget", 5000, lambda n: {"fitness": blocks, "space": mixed(5), "max_evaluations": n}
)
search("CMAES, genes", 30, lambda size: {"space": reals(size), "method": sp.CMAES()})
search(
    "islands",
    10,
    lambda n: {"space": reals(), "method": sp.GA(), "islands": n, "max_evaluations": 5000 * n},
)
search(
    "checkpoint, genes",
    300,
    lambda n: {"space": reals(n), "method": sp.GA(), "checkpoint": f"{n}.ckpt"},
)
by_population("GA", 1000, sp.GA)
by_population("GA on batches", 1000, sp.GA, fitness=lambda rows: rows.sum(axis=1), vectorized=True)
by_population("differential evolution", 500, sp.DifferentialEvolution)
by_population("steady state", 300, partial(sp.GA, survival=sp.SteadyState()))
by_population("plus survival", 1000, partial(sp.GA, survival=sp.PlusSurvival()))
by_population("rank selection", 1000, partial(sp.GA, selection=sp.RankSelection()))
by_population("crowding", 500, partial(sp.GA, survival=sp.DeterministicCrowding()))
by_population("sharing", 200, partial(sp.GA, sharing=sp.FitnessSharing()))
by_population("learning", 1000, partial(sp.GA, learning=sp.Lamarckian()))
by_population("noise", 500, sp.GA, noisy=True)
by_population("constraints", 1000, sp.GA, constraints=numba.njit(lambda x: 20 - x.sum()))
by_population(
    "lexicase",
    300,
    partial(sp.GA, selection=sp.LexicaseSelection("auto")),
    fitness=split(10),
    cases=10,
)
for _count in (2, 3, 6):
    by_population(f"{_count} objectives", 300, sp.NSGA2, fitness=split(_count), objectives=_count)


@job("function: ask and tell, budget", 10_000)
def ask_and_tell(size, workers):
    def run():
        optimizer, spent = sp.Optimizer(reals(), seed=1, workers=workers), 0
        while spent < size:
            genomes = optimizer.ask()
            optimizer.tell([ripples(genome) for genome in genomes])
            spent += len(genomes)

    return run


@job("function: Programs in plain Python, budget", 5000)
def programs(size, workers):
    space = sp.Programs([*sp.built_in("add", "sub", "mul"), "x"], max_size=40)

    def error(program):
        return sum(abs(program(x) - abs(x) ** 2.5) for x in (-2.0, -0.5, 1.0, 3.0))

    return partial(sp.minimize, error, space, seed=1, workers=workers, max_evaluations=size)


@job("function: Wirings on poles, budget", 5000)
def wirings(size, workers):
    task = sp.PoleBalancing(steps=300)
    options = {"seed": 1, "workers": workers, "max_evaluations": size}
    return partial(sp.maximize, task, sp.Wirings(task.inputs, 1), **options)


LOWPASS = """source_volts = 2
source_ohms = 75
load_ohms = 75
band = [
    {from_hz = 1e3, to_hz = 3e5, min_volts = 0.96},
    {from_hz = 7e5, to_hz = 3e7, max_volts = 0.004},
]
"""


@job("function: design_circuit, generations", 300)
def circuit(size, workers):
    Path("lowpass.toml").write_text(LOWPASS)
    specification = sp.FilterSpecification.read("lowpass.toml")
    return partial(sp.design_circuit, specification, seed=1, workers=workers, max_stall=size)


@cache
def table(rows=3000, columns=12, classes=0):
    """Numbers, and a noisy amount or class that depends on four of them."""
    chance = np.random.default_rng(0)
    x = chance.uniform(1, 5, (rows, max(columns, 4))).round(3)
    y = x[:, 0] * x[:, 1] + 3 * np.sin(x[:, 2]) + 4 * (x[:, 3] > 3) + chance.normal(0, 0.5, rows)
    return x, (y.argsort().argsort() * classes // rows if classes else y)


def estimator(name, classes, sizes, **settings):
    def fit(axis, size, workers):
        data = table(**{"classes": classes, axis: max(size, 2)})
        return partial(getattr(sp, name)(random_state=0, n_jobs=workers, **settings).fit, *data)

    def predict(size, workers):
        model = fit("rows", 300, workers)()
        return partial(model.predict, table(size)[0])

    for axis, usual in sizes.items():
        job(f"estimator: {name}, {axis}", usual)(partial(fit, axis))
    job(f"estimator: {name}.predict, rows", 100_000)(predict)


estimator("RuleClassifier", 3, {"rows": 10_000, "columns": 40})
estimator("GABILClassifier", 2, {"rows": 1000, "columns": 10})
estimator("SymbolicRegressor", 0, {"rows": 3000, "columns": 10})
estimator("NeuralClassifier", 3, {"rows": 10_000, "columns": 40, "classes": 10})
estimator("NeuralRegressor", 0, {"rows": 10_000})


@job("estimator: RuleClassifier, learnable classes", 50)
def learnable_classes(size, workers):
    """20,000 rows, scattered closely round a centre for each class."""
    chance = np.random.default_rng(0)
    centres, y = chance.uniform(0, 10, (size, 10)), chance.integers(size, size=20_000)
    x = (centres[y] + chance.normal(0, 0.4, (len(y), 10))).round(3)
    return partial(sp.RuleClassifier(random_state=0, n_jobs=workers).fit, x, y)


@job("estimator: RuleClassifier, rows of 30 columns", 100_000)
def long_table(size, workers):
    return partial(sp.RuleClassifier(random_state=0, n_jobs=workers).fit, *table(size, 30, 2))


def command(*words):
    line = [sys.executable, "-m", "speciate", *map(str, words)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def saved(rows, classes):
    path, header = f"{rows}-{classes}.csv", ",".join("abcdefghijkly")
    np.savetxt(
        path, np.column_stack(table(rows, 12, classes)), "%g", ",", header=header, comments=""
    )
    return path


def learner(name, classes, size, workers):
    return command(name, saved(size, classes), "--workers", workers)


for _name, _classes, _usual in (("rules", 3, 10_000), ("formula", 0, 1000), ("network", 3, 10_000)):
    job(f"command: {_name}, rows", _usual)(partial(learner, _name, _classes))


@job("command: predict, rows", 100_000)
def predict(size, workers):
    command("rules", saved(300, 3), "--save", "model.json")()
    return command("predict", "model.json", saved(size, 3))


@job("command: optimize, budget", 10_000)
def optimize(size, workers):
    Path("model.py").write_text("def cost(v):\n    return abs(v['x'] - 1).sum()")
    Path("problem.toml").write_text(
        f'function = "model.py:cost"\ndirection = "min"\nseed = 1\nworkers = {workers}\n'
        f"max_evaluations = {size}\n"
        'variables.x = {type = "real", low = -5, high = 5, length = 20}'
    )
    return command("optimize", "problem.toml")


@job("command: circuit, budget", 1000)
def circuit_command(size, workers):
    Path("lowpass.toml").write_text(LOWPASS.replace("0.004", "0.1"))
    return partial(
        command("circuit", "lowpass.toml", "--max-evaluations", size, "--workers", workers),
        check=False,
    )
