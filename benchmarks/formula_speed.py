"""Node evaluations and generations a second beside Operon, on one thread.

The formula search works in float64, and pyoperon in float32, so we are timed in both.
The data and the trees are generated. Needs pyoperon.
"""

import warnings
from functools import partial
from time import process_time

import numpy as np
import pyoperon as operon
from plain_gp import FitConstants, ScaledError
from pyoperon.sklearn import SymbolicRegressor

import speciate as sp
from speciate.formulas.evaluation.evaluator import Evaluator
from speciate.formulas.functions import BUILT_IN, choose_functions, formula_space

ARITHMETIC = "add,sub,mul,div"
SETS = {"arithmetic": ARITHMETIC, "with sin, cos, exp, log": ARITHMETIC + ",sin,cos,exp,log"}
DTYPES = np.float64, np.float32
COLUMNS, NODES, POPULATION, GENERATIONS = 5, 31, 1000, 30


def table(rows):
    inputs = np.random.default_rng(0).uniform(1, 3, (rows, COLUMNS))
    a, b, c, d, e = inputs.T
    return inputs, a * b / (c + 0.7) + np.sin(2 * d) * np.sqrt(e)


def least_seconds(*tasks, turns=5):
    """The least CPU time of each task, taken in turns."""
    seconds = np.empty((turns, len(tasks)))
    for turn, index in np.ndindex(seconds.shape):
        began = process_time()
        tasks[index]()
        seconds[turn, index] = process_time() - began
    return seconds.min(axis=0)


def random_tree(random, names, size):
    """Nested tuples of `size` nodes. A leaf is a column's number or a constant."""
    if size == 1:
        return int(random.integers(COLUMNS)) if random.random() < 0.7 else random.uniform(0.5, 2)
    name = random.choice([name for name in names if BUILT_IN[name].arity < size])
    if BUILT_IN[name].arity == 1:
        return name, random_tree(random, names, size - 1)
    left = int(random.choice(range(1, size - 1, 2 if len(names) == 4 else 1)))
    return name, random_tree(random, names, left), random_tree(random, names, size - 1 - left)


def as_text(tree):
    if isinstance(tree, tuple):
        return f"({tree[0]} {' '.join(map(as_text, tree[1:]))})"
    return f"${tree}" if isinstance(tree, int) else repr(tree)


def as_postfix(tree, hashes):
    if isinstance(tree, tuple):
        below = [node for part in tree[:0:-1] for node in as_postfix(part, hashes)]
        return [*below, getattr(operon.Node, tree[0].title())()]
    if isinstance(tree, float):
        return [operon.Node.Constant(tree)]
    variable = operon.Node.Variable(1.0)
    variable.HashValue = hashes[tree]
    return [variable]


def nodes_a_second(names, rows):
    """Ours includes the scaled error. Operon's is the values alone, into a ready array."""
    functions, random = choose_functions(names), np.random.default_rng(1)
    space = formula_space(functions, COLUMNS, max_size=NODES, max_depth=NODES)
    inputs, target = table(rows)
    wide, evaluator = (Evaluator(functions, inputs, target, dtype=dtype) for dtype in DTYPES)
    count = max(100, 2_000_000 // rows)
    trees = []
    while len(trees) < count:  # only finite trees, because we give up early on the others
        drawn = [random_tree(random, names.split(","), NODES) for _ in range(100)]
        errors = evaluator.score(space.encode(list(map(as_text, drawn))))[:, 0]
        trees += [tree for tree, error in zip(drawn, errors, strict=True) if error < np.inf]
    genes = space.encode(list(map(as_text, trees[:count])))
    columns = np.asfortranarray(inputs, np.float32)  # Operon reads it in place
    data = operon.Dataset(columns)
    hashes = [variable.Hash for variable in sorted(data.Variables, key=lambda each: each.Index)]
    theirs = [operon.Tree(as_postfix(tree, hashes)).UpdateNodes() for tree in trees[:count]]
    values = np.empty(count * rows, np.float32)
    seconds = least_seconds(
        lambda: wide.score(genes),
        lambda: evaluator.score(genes),
        lambda: operon.EvaluateTrees(theirs, data, operon.Range(0, rows), values, 1),
    )
    assert np.isclose(evaluator.values(genes).ravel(), values, 1e-2, 1e-4).mean() > 0.9
    return count * rows * NODES / seconds / 1e9


def generations_a_second(names, steps):
    """Every child is scored and fitted on all rows. Also returns the final trees' mean sizes."""
    functions, (inputs, target) = choose_functions(names), table(1000)
    space = formula_space(functions, COLUMNS, max_size=50)
    sizes = {}

    def ours(dtype):
        evaluator = Evaluator(functions, inputs, target, dtype=dtype)
        learning = sp.Lamarckian(FitConstants(evaluator, steps)) if steps else None
        method = sp.GA(
            population=POPULATION, selection=sp.TournamentSelection(5), learning=learning
        )
        options = {"method": method, "max_generations": GENERATIONS, "seed": 0, "workers": 1}
        result = sp.minimize(ScaledError(evaluator), space, **options)
        sizes[dtype] = space.sizes(space.encode(result.population)).mean()

    def theirs():
        model = SymbolicRegressor(
            names + ",constant,variable",
            optimizer_iterations=steps,
            population_size=POPULATION,
            generations=GENERATIONS,
            max_evaluations=10**9,
            random_state=0,
        ).fit(inputs, target)
        sizes["Operon"] = np.mean(
            [each.Genotype.Length for each in model.individuals_[:POPULATION]]
        )

    ours(DTYPES[0])  # compile first
    seconds = least_seconds(*(partial(ours, dtype) for dtype in DTYPES), theirs, turns=1)
    return GENERATIONS / seconds, sizes.values()


def report(label, speeds, note=""):
    *ours, theirs = speeds
    cells = "".join(f"{speed:9.1f}{speed / theirs:6.1f}x" for speed in ours)
    print(f"{label:42}{cells}{theirs:9.1f}  {note}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"{'Billion nodes a second':42}{'float64':>9}{'float32':>16}{'':7}{'Operon':>9}")
    for label, names in SETS.items():
        for rows in (1000, 100_000):
            report(f"{label}, {rows:,} rows", nodes_a_second(names, rows))
    print("Generations a second")
    for label, names in SETS.items():
        for steps in (0, 1):
            speeds, sizes = generations_a_second(names, steps)
            report(
                f"{label}, {steps} fitting steps",
                speeds,
                "{:.0f}, {:.0f} and {:.0f} nodes".format(*sizes),
            )
