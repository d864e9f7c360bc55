"""Products of powers that the logarithms of the data point to."""

from collections.abc import Collection
from functools import reduce

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.expressions.tree import Tree, size_of
from speciate.formulas.search.data import Sample

_MOST_POWER = 8
_BEND_COLUMNS, _BEND_ROWS = 12, 1024
_DOMINANT = 3  # a bend this many times stronger than any other is along one product
_LONGEST_GROUP = 17


def joined(name: str, trees: list[Tree]) -> Tree:
    """The sum or product of some trees."""
    return reduce(lambda first, second: (name, first, second), trees)


def power_laws(sample: Sample, names: Collection[str]) -> list[Tree]:
    """Products of whole and half powers, from a straight fit of the logarithms."""
    columns, logarithms = _logarithms(sample)
    laws = []
    for slopes in _fits(sample, logarithms) if columns else ():
        for halves in (2 * np.round(slopes), np.round(2 * slopes)):
            laws += _ratio(columns, halves, names)
    return laws


def groups(sample: Sample, names: Collection[str]) -> list[Tree]:
    """Products of columns on which the target's departure from a power law seems to depend.

    If the target is a power law times any function of one such product, its logarithm bends in
    one direction only, and that direction is the product's powers.
    """
    sample = sample.first(_BEND_ROWS)
    columns, logarithms = _logarithms(sample)
    if not 2 <= len(columns) <= _BEND_COLUMNS or "mul" not in names:
        return []
    down, across = np.triu_indices(len(columns))
    found: list[Tree] = []
    for slopes in _fits(sample, np.vstack([logarithms[down] * logarithms[across], logarithms])):
        bends = np.zeros((len(columns), len(columns)))
        bends[down, across] = slopes[: len(down)]
        directions, strengths, _ = np.linalg.svd(bends + bends.T)
        if strengths[0] > _DOMINANT * strengths[1]:
            powers = directions[:, 0] / np.abs(directions[:, 0]).max()
            for multiple in (1, -1, 2, -2):
                found += _ratio(columns, 2 * np.round(multiple * powers), names)
    return [tree for tree in found if 1 < size_of(tree) <= _LONGEST_GROUP]


def _logarithms(sample: Sample) -> tuple[list[int], FloatArray]:
    """The columns that are seldom zero, and the logarithms of their sizes."""
    logarithms = np.log(np.abs(sample.columns))
    columns = np.flatnonzero(np.isfinite(logarithms).mean(axis=1) > 0.9)
    return columns.tolist(), logarithms[columns]


def _fits(sample: Sample, terms: FloatArray) -> list[FloatArray]:
    """The slopes of the target's logarithm on the terms.

    Noise swamps the logarithms of small targets, so a second fit leans on the large.
    """
    size = np.abs(sample.target)
    rows = np.isfinite(terms).all(axis=0) & (size > 0)
    if rows.sum() <= len(terms):
        return []
    design, fits = np.vstack([terms, np.ones(len(rows))]).T[rows], []
    for emphasis in (1.0, np.minimum(size, np.median(size[rows]))):
        root = (emphasis * np.sqrt(sample.weights))[rows]
        fits.append(np.linalg.lstsq(design * root[:, None], np.log(size[rows]) * root)[0][:-1])
    return fits


def _ratio(columns: list[int], halves: FloatArray, names: Collection[str]) -> list[Tree]:
    """The product of each column to half of its number, if the functions can write it."""
    above, below = (_factors(columns, sign * halves, names) for sign in (1, -1))
    if below and "div" in names:
        return [("div", joined("mul", above or [1.0]), joined("mul", below))]
    return [joined("mul", above)] if above else []


def _factors(columns: list[int], halves: FloatArray, names: Collection[str]) -> list[Tree]:
    factors: list[Tree] = []
    counts = halves.clip(0, 2 * _MOST_POWER).astype(int).tolist()
    for column, half in zip(columns, counts, strict=True):
        squares = half // 4 if "square" in names else 0
        factors += [("square", column)] * squares + [column] * (half // 2 - 2 * squares)
        factors += [("sqrt", column)] * (half % 2 if "sqrt" in names else 0)
    return factors
