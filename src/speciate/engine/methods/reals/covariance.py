"""The arithmetic of CMA-ES, in plain loops so that no result depends on a BLAS library.

The update is the active one of Hansen's tutorial (2016), with the learning rates of Akimoto and
Hansen (2020), and a Cholesky factor in place of eigenvectors (Krause, Arbones and Igel, 2016).
A diagonal covariance, and its factor, are stored as a single row.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream

MEAN, STEP_PATH, SHAPE_PATH, _NORMAL_SHIFT, _SHIFT = range(5)
VECTORS = 5
_MARGIN = 0.03  # the share of each side, at either end, in which `fold` bends


class Rates(NamedTuple):
    """The constants for one length and population."""

    weights: FloatArray
    parents: float
    """The variance-effective number of parents."""
    step_path: float
    shape_path: float
    rank_one: float
    rank_many: float
    damping: float
    interval: int
    """Generations between factorisations."""


@functools.lru_cache(maxsize=64)
def rates_for(length: int, size: int, diagonal: bool) -> Rates:
    """The constants for `size` children of `length` genes."""
    weights = np.array([math.log((size + 1) / 2 / rank) for rank in range(1, size + 1)])
    good, bad = weights[weights > 0], weights[weights <= 0]
    parents, losers = (float(part.sum() ** 2 / (part * part).sum()) for part in (good, bad))
    freedom = 1 if diagonal else (length + 1) / 2
    one = 1 / (2 * (freedom + 1) * (length + 1) ** 0.75 + parents / 2)
    many = min((parents + 1 / parents - 2 + size / (2 * size + 10)) * one, 1 - one)
    # The last limit keeps the covariance positive definite.
    push = min(1 + one / many, 1 + 2 * losers / (parents + 2), (1 - one - many) / (length * many))
    weights = np.concatenate([good / good.sum(), -push * bad / bad.sum()])
    step = (parents + 2) / (length + parents + 5)
    damping = 1 + step + 2 * max(0, math.sqrt((parents - 1) / (length + 1)) - 1)
    interval = 1 if diagonal else max(1, int(0.5 / (length * (one + many))))
    return Rates(weights, parents, step, math.sqrt(parents * one) / 2, one, many, damping, interval)


@kernel(inline=True)
def fold(value: float, low: float, high: float) -> float:
    """Map the line onto a side, by reflection with rounded corners.

    An optimum on a bound so becomes a smooth one, and the distribution never has to be cut.
    """
    margin = _MARGIN * (high - low)
    if low + margin <= value <= high - margin:
        return value
    span = high - low + 2 * margin
    if not span:
        return low
    along = value - low + margin
    along = abs(along - 2 * span * float(np.floor(along / (2 * span) + 0.5)))
    if along < 2 * margin:
        return low + along * along / (4 * margin)
    if along > span - 2 * margin:
        return high - (span - along) * (span - along) / (4 * margin)
    return low - margin + along


def unfold(point: FloatArray, lower: FloatArray, upper: FloatArray) -> FloatArray:
    """The nearest place that `fold` maps to `point`."""
    margin = _MARGIN * (upper - lower)
    low = lower - margin + 2 * np.sqrt(margin * (point - lower))
    high = upper + margin - 2 * np.sqrt(margin * (upper - point))
    return np.where(point < lower + margin, low, np.where(point > upper - margin, high, point))


@kernel(reorder=True)
def draw(key: int, factor: FloatArray, normals: FloatArray, steps: FloatArray) -> None:
    """Fill rows of standard `normals`, and the `steps` that the factor makes of them."""
    count, length = normals.shape
    for child in range(count):
        stream = Stream(key, child)
        for gene in range(length):
            normals[child, gene] = stream.normal()
        for gene in range(length):
            total = 0.0
            if len(factor) == 1:
                total = factor[0, gene] * normals[child, gene]
            else:
                for other in range(gene + 1):
                    total += factor[gene, other] * normals[child, other]
            steps[child, gene] = total


@kernel
def place(
    vectors: FloatArray, step: float, steps: FloatArray, lower: FloatArray, upper: FloatArray,
    points: FloatArray,
) -> None:  # fmt: skip
    """Fill `points` with the steps from the mean, folded into the box."""
    for child in range(len(points)):
        for gene in range(len(lower)):
            value = vectors[MEAN, gene] + step * steps[child, gene]
            points[child, gene] = fold(value, lower[gene], upper[gene])


@kernel(reorder=True)
def adapt(
    vectors: FloatArray, covariance: FloatArray, normals: FloatArray, steps: FloatArray,
    order: IntArray, step: float, age: int, weights: FloatArray, parents: float,
    step_rate: float, shape_rate: float, rank_one: float, rank_many: float, damping: float,
) -> float:  # fmt: skip
    """Move the mean, the paths and the covariance's lower half. Returns the new step size."""
    count, length = normals.shape
    for gene in range(length):
        vectors[_NORMAL_SHIFT, gene] = vectors[_SHIFT, gene] = 0.0
    for rank in range(count // 2):
        child, weight = order[rank], weights[rank]
        for gene in range(length):
            vectors[_NORMAL_SHIFT, gene] += weight * normals[child, gene]
            vectors[_SHIFT, gene] += weight * steps[child, gene]
    pull, square = math.sqrt(step_rate * (2 - step_rate) * parents), 0.0
    for gene in range(length):
        path = (1 - step_rate) * vectors[STEP_PATH, gene] + pull * vectors[_NORMAL_SHIFT, gene]
        vectors[STEP_PATH, gene] = path
        square += path * path
    filled = 1 - math.exp(2 * (age + 1) * math.log(1 - step_rate))
    is_steady = square < filled * length * (2 + 4 / (length + 1))
    pull = math.sqrt(shape_rate * (2 - shape_rate) * parents) if is_steady else 0.0
    for gene in range(length):
        shift = vectors[_SHIFT, gene]
        vectors[MEAN, gene] += step * shift
        vectors[SHAPE_PATH, gene] = (1 - shape_rate) * vectors[SHAPE_PATH, gene] + pull * shift
    keep = 1 - rank_one
    for rank in range(count):
        keep -= rank_many * weights[rank]
    for rank in range(-1, count):  # the path first, which also fades the old covariance
        row, weight = vectors[SHAPE_PATH], rank_one
        if rank >= 0:
            row, weight, keep = steps[order[rank]], rank_many * weights[rank], 1.0
        if weight < 0:
            size = 1e-300
            for gene in range(length):
                size += normals[order[rank], gene] * normals[order[rank], gene]
            weight *= length / size
        if len(covariance) == 1:
            for gene in range(length):
                covariance[0, gene] = keep * covariance[0, gene] + weight * row[gene] * row[gene]
        else:
            for gene in range(length):
                scaled = weight * row[gene]
                for other in range(gene + 1):
                    covariance[gene, other] = keep * covariance[gene, other] + scaled * row[other]
    usual = math.sqrt(length) * (1 - 1 / (4 * length) + 1 / (21 * length * length))
    change = step_rate / damping * (math.sqrt(square) / usual - math.sqrt(filled))
    return step * math.exp(change if change < 1 else 1.0)


@kernel(reorder=True)
def factorise(covariance: FloatArray, factor: FloatArray) -> float:
    """Fill the Cholesky factor. Returns the widest gene's deviation, or 0 if it is singular."""
    widest = 0.0
    for gene in range(covariance.shape[1]):
        row = gene if len(covariance) > 1 else 0
        rest = variance = covariance[row, gene]
        for other in range(row):
            total = covariance[gene, other]
            for inner in range(other):
                total -= factor[gene, inner] * factor[other, inner]
            total /= factor[other, other]
            factor[gene, other] = total
            rest -= total * total
        if not rest > 1e-15 * variance + 1e-200:
            return 0.0
        factor[row, gene] = math.sqrt(rest)
        if variance > widest:
            widest = variance
    return math.sqrt(widest)
