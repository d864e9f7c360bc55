"""Moving thresholds off the grid of ranges that the search uses, to where the data put them."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.rules.conditions import Interval
from speciate.rules.features import MAX_BINS, Feature, NumberFeature, round_between
from speciate.rules.model import RuleList
from speciate.tables.table import NumberColumn, Table

_STANDARD_ERRORS = 1.7  # a move must gain this much, so that thresholds do not chase noise


def sharpen(
    model: RuleList,
    features: Sequence[Feature],
    table: Table,
    labels: IntArray,
    weights: FloatArray,
) -> RuleList:
    """Move each bound within its two neighbouring ranges, where that clearly saves errors.

    Rules that then save no errors are dropped.
    """
    sharper = _sharpen_once(model, features, table, labels, weights)
    # A rule's new bounds can make a later rule useless, and the pass runs from last to first.
    return model if sharper == model else _sharpen_once(sharper, features, table, labels, weights)


def add_cuts(features: Sequence[Feature], model: RuleList, table: Table) -> tuple[Feature, ...]:
    """The features with a cut at each of the model's bounds, as far as their masks have room."""
    bounds: dict[int, list[float]] = defaultdict(list)
    for condition in (condition for rule in model.rules for condition in rule.conditions):
        if isinstance(condition, Interval) and condition.low < condition.high:
            bounds[condition.column] += filter(math.isfinite, (condition.low, condition.high))
    finer = []
    for feature in features:
        column = table.columns[feature.column]
        if bounds[feature.column] and isinstance(feature, NumberFeature):
            assert isinstance(column, NumberColumn)
            values = np.unique(column.values[~column.missing])
            own = bounds[feature.column]
            if sum(other.column == feature.column for other in features) > 1:
                own = [bound for bound in own if feature.below[0] < bound < feature.below[-1]]
            wanted = values.searchsorted([*feature.below, *own], "right") - 1
            cuts = np.sort(list(dict.fromkeys(wanted.tolist()))[: MAX_BINS - 2])
            feature = replace(feature, below=values[cuts], above=values[cuts + 1])
        finer.append(feature)
    return tuple(finer)


def _sharpen_once(
    model: RuleList,
    features: Sequence[Feature],
    table: Table,
    labels: IntArray,
    weights: FloatArray,
) -> RuleList:
    grids: dict[int, FloatArray] = {}
    for feature in features:
        if isinstance(feature, NumberFeature):
            grids[feature.column] = np.union1d(grids.get(feature.column, ()), feature.below)
    deciding, rules = model.deciding_rules(table), list(model.rules)
    later_right = labels == rules[-1].label
    for position in reversed(range(len(rules) - 1)):
        conditions, right = list(rules[position].conditions), labels == rules[position].label
        matches = [condition.matches(table) for condition in conditions]
        at_stake = (deciding >= position) & (right != later_right)
        for number, condition in enumerate(conditions):
            column = table.columns[condition.column]
            if isinstance(condition, Interval) and isinstance(column, NumberColumn):
                rows = np.flatnonzero(_all(at_stake, *matches[:number], *matches[number + 1 :]))
                gains = np.where(right[rows], weights[rows], -weights[rows])
                conditions[number] = _move(
                    condition, grids[condition.column], column.take(rows), gains
                )
                matches[number] = conditions[number].matches(table)
        matched = _all(*matches)
        if weights[at_stake & matched & right].sum() > weights[at_stake & matched & ~right].sum():
            later_right = np.where(matched, right, later_right)
            rules[position] = replace(rules[position], conditions=tuple(conditions))
        else:
            del rules[position]
    return replace(model, rules=tuple(rules))


def _all(*flags: BoolArray) -> BoolArray:
    return functools.reduce(np.logical_and, flags)


def _move(
    interval: Interval, grid: FloatArray, column: NumberColumn, gains: FloatArray
) -> Interval:
    """The interval with better bounds, given what matching each row of `column` would gain."""
    low, high = interval.low, interval.high
    if low >= high:
        return interval
    if math.isfinite(low):
        low = _best_bound(low, -math.inf, high, grid, column, -gains)
    if math.isfinite(high):
        high = _best_bound(high, low, math.inf, grid, column, gains)
    return replace(interval, low=low, high=high)


def _best_bound(
    bound: float,
    least: float,
    most: float,
    grid: FloatArray,
    column: NumberColumn,
    gains: FloatArray,
) -> float:
    """A bound between `least` and `most` that has the largest sum of `gains` at or below it."""
    cut = int(grid.searchsorted(bound, "right")) - 1
    least = max(least, grid[cut - 1]) if cut else least
    most = min(most, grid[cut + 1]) if cut + 1 < len(grid) else most
    near = (column.values > least) & (column.values <= most)
    values, places = np.unique(column.values[near], return_inverse=True)
    if len(values) < 2:
        return bound
    # Entry i is for a bound just below values[i].
    sums = np.bincount(places + 1, gains[near]).cumsum()
    squares = np.bincount(places + 1, gains[near] ** 2).cumsum()
    now, best = values.searchsorted(bound, "right"), 1 + int(sums[1:-1].argmax())
    if sums[best] - sums[now] <= _STANDARD_ERRORS * math.sqrt(abs(squares[best] - squares[now])):
        return bound
    return round_between(float(values[best - 1]), float(values[best]), column.is_date)
