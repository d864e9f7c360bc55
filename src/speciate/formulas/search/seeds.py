"""First guesses by least squares: sums that are built term by term."""

import math
from collections.abc import Collection
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.expressions.tree import Tree, size_of, subtrees
from speciate.formulas.functions import BUILT_IN
from speciate.formulas.search.data import Sample
from speciate.formulas.search.powers import joined, power_laws

_MOST_COLUMNS = 30  # products are tried among this many of the columns
_NEW = 1e-9  # a term is new if the others leave this share of it unexplained


def first_guesses(
    sample: Sample, box: FloatArray, names: Collection[str], most: int, deadline: float
) -> list[Tree]:
    """Trees of at most `most` nodes that fit well once scaled, using only the functions named."""
    if "mul" not in names:
        return []
    columns, target = list(range(len(sample.columns))), sample.target
    guesses = power_laws(sample, names) if len(columns) <= _MOST_COLUMNS else []
    if "add" in names:
        linear: list[tuple[Tree, FloatArray]] = list(enumerate(sample.columns))
        guesses += (sums := _stepwise(sample, target, [], linear, most - 2, math.inf))
        if len(columns) > _MOST_COLUMNS and sums:
            columns = [leaf for leaf in subtrees(sums[-1]) if type(leaf) is int][:_MOST_COLUMNS]
            linear = [linear[column] for column in columns]
        shapes = [each for column in columns for each in _shapes(sample, box, column, names)]
        guesses += _stepwise(sample, target, [], shapes, most - 2, deadline)
        guesses += _stepwise(sample, target, linear, shapes, most - 2, deadline)
        if "exp" in names and (target.min() > 0 or target.max() < 0):
            logarithms = _stepwise(sample, np.log(abs(target)), [], shapes, most // 2, deadline)
            guesses += [("exp", tree) for tree in logarithms]
    return [tree for tree in guesses if size_of(tree) <= most]


def _shapes(
    sample: Sample, box: FloatArray, column: int, names: Collection[str]
) -> list[tuple[Tree, FloatArray]]:
    """A column, and the functions of it that have a value throughout its range."""
    values, low, high = sample.columns[column], box[2 * column], box[2 * column + 1]
    shapes: list[tuple[Tree, FloatArray]] = [(column, values)]
    if ((values == low) | (values == high)).all():
        return shapes
    for name, defined in (("square", True), ("sqrt", low >= 0), ("log", low > 0)):
        if defined and name in names:
            shapes.append(((name, column), BUILT_IN[name].numpy(values)))
    if "div" in names and (low > 0 or high < 0):
        shapes.append((("div", 1.0, column), 1 / values))
    return shapes


def _product(first: Tree | None, second: Tree) -> Tree:
    if first is None:
        return second
    if isinstance(second, tuple) and second[0] == "div":
        return ("div", first, second[2])
    return ("mul", first, second)


def _stepwise(
    sample: Sample,
    target: FloatArray,
    stems: list[tuple[Tree, FloatArray]],
    shapes: list[tuple[Tree, FloatArray]],
    most: int,
    deadline: float,
) -> list[Tree]:
    """Ever longer sums, each with the term that gains most for its size.

    A term is one of the `shapes`. Given `stems`, it may also be times one, or an earlier term.
    """
    if not shapes or perf_counter() > deadline:
        return []
    root, grows = np.sqrt(sample.weights), bool(stems)
    table = np.array([values for _, values in shapes]).T
    trees = [None, *(tree for tree, _ in stems)]
    bases = np.array([root, *(values * root for _, values in stems)])
    axes = root[None] / np.linalg.norm(root)  # orthonormal, and spanning the terms so far
    squared = table**2
    whole = bases**2 @ squared
    left = whole - (bases * axes[0] @ table) ** 2
    sizes = np.array([size_of(tree) for tree, _ in shapes])
    costs = np.array([sizes + 3, *(sizes + 4 + size_of(tree) for tree, _ in stems)])
    residual = target * root - axes[0] * (axes[0] @ (target * root))
    gains, least = bases * residual @ table, _NEW**2 * (residual @ residual)
    terms, values, sums, size = [], [root], list[Tree](), -1
    while residual @ residual > least and perf_counter() < deadline:
        merits = np.where(left > _NEW * whole, gains**2 / left, 0.0) / np.sqrt(costs)
        merits = np.where(np.isfinite(merits) & (size + costs <= most), merits, 0.0)
        stem, shape = divmod(int(merits.argmax()), len(shapes))
        if merits[stem, shape] * len(root) <= residual @ residual:  # no more than noise gives
            break
        terms.append(_product(trees[stem], shapes[shape][0]))
        values.append(term := bases[stem] * table[:, shape])
        size += costs[stem, shape]
        axis = term - axes @ term @ axes
        axis -= axes @ axis @ axes
        axes = np.vstack([axes, axis := axis / np.linalg.norm(axis)])
        along, step = bases * axis @ table, axis @ residual
        left, gains, residual = left - along**2, gains - step * along, residual - step * axis
        if grows:
            trees.append(terms[-1])
            bases, whole = np.vstack([bases, term]), np.vstack([whole, term**2 @ squared])
            left = np.vstack([left, whole[-1] - ((axes * term @ table) ** 2).sum(axis=0)])
            gains = np.vstack([gains, term * residual @ table])
            costs = np.vstack([costs, sizes + 4 + size_of(terms[-1])])
        fit = np.linalg.solve(axes @ np.transpose(values), axes @ (target * root))[1:].tolist()
        sums.append(joined("add", [("mul", *each) for each in zip(fit, terms, strict=True)]))
    return sums
