"""The table as the formula search sees it: distinct rows, useful columns, moderate numbers."""

import math
from dataclasses import dataclass, replace

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.errors import InputError
from speciate.tables.rows import even_fractions, relative_weights

MOST_ROWS = 20_000
"""The final fit reads at most this many rows: more hardly move a few dozen constants."""
_EXACT = 1e-20
_FAR = 300  # a column this many of its own widths from zero is measured from a round number
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Sample:
    """Rows in an order in which any first few are spread over the whole table."""

    columns: FloatArray
    """One row for each column."""
    target: FloatArray
    weights: FloatArray

    def __len__(self) -> int:
        return len(self.target)

    def first(self, count: int) -> "Sample":
        """Up to `count` of the rows."""
        return self.take(np.arange(min(count, len(self))))

    def take(self, rows: IntArray) -> "Sample":
        """The given rows, with weights whose mean is 1."""
        weights = self.weights[rows]
        return Sample(self.columns.take(rows, 1), self.target[rows], weights / weights.mean())

    def mean(self, values: FloatArray) -> float:
        """The weighted mean of one value for each row."""
        return float((values * self.weights).mean())

    def variance(self, values: FloatArray) -> float:
        """The weighted variance of one value for each row."""
        return self.mean((values - self.mean(values)) ** 2)

    def relative(self) -> "Sample":
        """The same rows, weighted so that a few large targets do not drown the rest."""
        size = np.abs(self.target)
        weights = self.weights / (size + (np.median(size) or 1.0) / 2) ** 2
        return replace(self, weights=weights / weights.mean())


@dataclass(frozen=True)
class Units:
    """A column of the user's is `origin + scale * searched`."""

    origin: float
    scale: float


@dataclass(frozen=True)
class Prepared:
    """A sample, and the way back to the user's table."""

    sample: Sample
    positions: list[int]
    """Where each searched column is in the user's table."""
    units: list[Units]
    target_units: Units
    box: FloatArray
    """Each searched column's least and greatest value, over every row."""
    exact: float
    """The share of the variance that rounding alone can leave unexplained."""


def prepare(X: FloatArray, y: FloatArray, weights: FloatArray | None) -> Prepared:
    """Check a table and make it ready for the search."""
    X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
    if X.ndim != 2 or y.shape != X.shape[:1] or not len(y):
        raise InputError("A formula needs a table of at least one row, and a target for each row.")
    weights = relative_weights(weights, len(y))
    if not weights.all():
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    low, high = np.append(X.min(axis=0), y.min()), np.append(X.max(axis=0), y.max())
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise InputError("A formula needs finite numbers, and the table has NaN or infinity.")
    used = [*np.flatnonzero(low[:-1] < high[:-1]).tolist(), X.shape[1]]
    low, high = low[used], high[used]
    units = [_units(*ends) for ends in zip(low.tolist(), high.tolist(), strict=True)]
    origins, scales = np.array([(each.origin, each.scale) for each in units]).T

    rows = _spread(len(y), MOST_ROWS)
    table = np.column_stack([X[rows][:, used[:-1]], y[rows]])
    # A repeated row is no further evidence for a formula's shape, so it only adds to the weight.
    table, copies = np.unique(table, axis=0, return_inverse=True)
    table = (table - origins) / scales
    totals = np.asarray(np.bincount(copies, weights[rows]), np.float64)
    sample = Sample(table.T[:-1], table[:, -1], totals)
    box = np.column_stack([(low - origins) / scales, (high - origins) / scales])[:-1].ravel()
    sizes, halves = np.maximum(-low, high), high / 2 - low / 2
    rounding = _EPSILON * (sizes[halves > 0] / halves[halves > 0]).max(initial=0.0)
    exact = min(max(_EXACT, (10 * rounding) ** 2), 1e-10)
    sample = sample.take(_spread(len(sample), len(sample)))
    return Prepared(sample, used[:-1], units[:-1], units[-1], box, exact)


def _spread(rows: int, count: int) -> IntArray:
    """Up to `count` of the rows, in an order in which any first few are spread evenly."""
    places = even_fractions(rows)
    chosen = np.flatnonzero(places < count / rows)
    return chosen[places[chosen].argsort()]


def _units(low: float, high: float) -> Units:
    """Round numbers that bring a column near 1. One that is near already keeps its own."""
    if low == high:
        return Units(low, 1.0)
    far = _FAR * (high - low) < abs(low)
    origin = round(low, -math.ceil(math.log10(high - low)) - 1) if far else 0.0
    size = max(abs(low - origin), abs(high - origin))
    if 0.3 <= size <= 30:
        return Units(origin, 1.0)
    return Units(origin, float(f"1e{max(math.floor(math.log10(size)), -307)}"))
