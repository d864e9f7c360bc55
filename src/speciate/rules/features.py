"""Discretisation: each column becomes features of a few bins, so a condition is one bit mask.

Bin 0 of a number feature holds the missing cells, and the other bins are ranges in rising order.
Bin 0 of a category feature holds every value that has no bin of its own.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.rules.conditions import CategorySet, Interval
from speciate.tables.table import CategoryColumn, NumberColumn, Table

MAX_BINS = 62  # with bin 0, so that a mask and the mask of all bins both fit in an int64
_MAX_FEATURES_PER_COLUMN = 64
_FINER_DISORDER = 0.9  # a finer grid slows the search, so it must be clearly better


@dataclass(frozen=True, eq=False)
class NumberFeature:
    """Ranges of a number column. Cut `i` lies between the data values `below[i]` and `above[i]`."""

    column: int
    below: FloatArray
    above: FloatArray
    has_missing: bool
    is_date: bool

    @property
    def n_bins(self) -> int:
        """The number of bins, with bin 0."""
        return len(self.below) + 2

    def bins(self, table: Table) -> NDArray[np.uint8]:
        """The bin of each training row."""
        column = table.columns[self.column]
        assert isinstance(column, NumberColumn)
        bins = self.below.searchsorted(column.values).astype(np.uint8) + np.uint8(1)
        bins[column.missing] = 0
        return bins

    def condition(self, mask: int) -> Interval:
        """The test that passes the bins in `mask`, whose ranges must be neighbours."""
        ranges, missing = mask >> 1, bool(mask & 1)
        if not ranges:
            return Interval(self.column, 0.0, 0.0, missing)
        first, last = (ranges & -ranges).bit_length() - 1, ranges.bit_length() - 1
        if ranges.bit_count() != last - first + 1:
            raise ValueError("An interval cannot skip a range.")
        low = self._threshold(first - 1) if first else -math.inf
        high = self._threshold(last) if last < len(self.below) else math.inf
        return Interval(self.column, low, high, missing)

    def _threshold(self, cut: int) -> float:
        return round_between(float(self.below[cut]), float(self.above[cut]), self.is_date)


@dataclass(frozen=True, eq=False)
class CategoryFeature:
    """Categories of a column. Bin `i + 1` holds the code `codes[i]`; -1 is a missing cell."""

    column: int
    codes: IntArray
    n_categories: int

    @property
    def n_bins(self) -> int:
        """The number of bins, with bin 0."""
        return len(self.codes) + 1

    def bins(self, table: Table) -> NDArray[np.uint8]:
        """The bin of each training row."""
        column = table.columns[self.column]
        assert isinstance(column, CategoryColumn)
        return self._bin_of_code().take(column.codes)

    def allowed(self, mask: int) -> BoolArray:
        """Whether `mask` passes each category, and then whether it passes a missing cell."""
        return (mask >> self._bin_of_code().astype(np.int64) & 1).astype(np.bool_)

    def condition(self, mask: int) -> CategorySet:
        """The test that passes the bins in `mask`."""
        return CategorySet.matching(self.column, self.allowed(mask))

    def _bin_of_code(self) -> NDArray[np.uint8]:
        bins = np.zeros(self.n_categories + 1, np.uint8)
        bins[self.codes] = np.arange(1, self.n_bins)
        return bins


Feature: TypeAlias = NumberFeature | CategoryFeature


def discretise(
    table: Table, max_ranges: int = MAX_BINS - 1, labels: IntArray | None = None
) -> tuple[Feature, ...]:
    """The features of a table, in column order.

    A constant column has none. A column with more categories than a mask has bits has several,
    and its categories that occur only once get no bin. So has a number column whose ranges are too
    coarse to tell the classes in `labels` apart.
    """
    features: list[Feature] = []
    for position, column in enumerate(table.columns):
        if isinstance(column, NumberColumn):
            features += _number_features(position, column, min(max_ranges, MAX_BINS - 1), labels)
        else:
            features += _category_features(position, column)
    return tuple(features)


def _number_features(
    position: int, column: NumberColumn, max_ranges: int, labels: IntArray | None
) -> list[Feature]:
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    has_missing = bool(counts.sum() < len(column))
    if len(values) + has_missing < 2:
        return []
    cuts = _even_cuts(counts, max_ranges)
    if labels is not None and len(values) > max_ranges and labels.max() > max_ranges // 4:
        known = ~column.missing
        in_order = labels[known][np.argsort(column.values[known], kind="stable")]
        finer = _even_cuts(counts, max_ranges * min(labels.max() // 8 + 1, 32))
        if _disorder(in_order, counts, finer) < _FINER_DISORDER * _disorder(in_order, counts, cuts):
            cuts = finer
    return [
        NumberFeature(position, values[part], values[part + 1], has_missing, column.is_date)
        for part in np.array_split(cuts, max(1, math.ceil(len(cuts) / max(1, max_ranges - 1))))
    ]


def _even_cuts(counts: IntArray, n_ranges: int) -> IntArray:
    """Ranges of equal size, except that a very common value uses up only one of them."""
    if len(counts) <= n_ranges:
        return np.arange(len(counts) - 1)
    largest = np.sort(counts)[::-1][:n_ranges]
    rest = counts.sum() - largest.cumsum() + largest
    size = (rest / np.arange(n_ranges, 0, -1)).min()
    shares = np.minimum(counts / size, 1)
    ranges = (shares.cumsum() - shares / 2).astype(np.int64)
    return np.flatnonzero(np.diff(ranges))[: n_ranges - 1]


def _disorder(labels: IntArray, counts: IntArray, cuts: IntArray) -> float:
    """The chance that another row in a row's range has another class. Rows are in rising order."""
    sizes = np.diff(counts.cumsum()[cuts], prepend=0, append=len(labels))
    ranges, n_classes = np.repeat(np.arange(len(sizes)), sizes), labels.max() + 1
    cells, alike = np.unique(ranges * n_classes + labels, return_counts=True)
    others = np.maximum(sizes - 1, 1)[cells // n_classes]
    return float(1 - (alike * (alike - 1) / others).sum() / len(labels))


def _category_features(position: int, column: CategoryColumn) -> list[Feature]:
    counts = np.bincount(column.codes + 1)
    present, size = np.flatnonzero(counts), MAX_BINS - 1
    if len(present) < 2:
        return []
    if len(present) > size:
        commonest = np.argsort(-counts, kind="stable")[: size * _MAX_FEATURES_PER_COLUMN]
        present = commonest[counts[commonest] > 1]
    return [
        CategoryFeature(position, present[start : start + size] - 1, len(column.categories))
        for start in range(0, len(present), size)
    ]


def round_between(below: float, above: float, is_date: bool = False) -> float:
    """A short, round number near the middle, with `below <= number < above`."""
    if not (math.isfinite(below) and math.isfinite(above)):
        return below if math.isfinite(below) else math.nextafter(above, below)
    low, high = Fraction(below), Fraction(above)
    if is_date:
        steps = [Fraction(s) for s in (86_400, 3600, 60, 1, "1/1000", "1/1000000")]
    else:
        scale = (Decimal(above) - Decimal(below)).adjusted()
        steps = [Fraction(10) ** power for power in (scale + 1, scale, scale - 1)]
    for step in steps:
        middle = (low + high) / 2 / step
        for multiple in (round(middle), math.floor(middle)):
            if abs(multiple * step) < 1.7e308 and below <= float(multiple * step) < above:
                return float(multiple * step)
    return below
