"""The trade-off between a rule list's size and its accuracy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, BoolArray, FloatArray, IntArray
from speciate.errors import check_count
from speciate.rules.conditions import Condition
from speciate.rules.model import Rule, RuleList
from speciate.tables.table import Table

_RULES_PER_CUT = 20  # a long list loses one part in so many at each step, so that steps stay few


@dataclass(frozen=True)
class Tradeoff:
    """Ever longer `lists`, each with its accuracy. Print it.

    `accuracy` is on the rows that chose the lists, so it flatters them. `held_out_accuracy` is on
    other rows, if any were given.
    """

    lists: tuple[RuleList, ...]
    accuracy: tuple[float, ...]
    held_out_accuracy: tuple[float, ...] | None = None

    def within(self, max_conditions: int) -> RuleList:
        """The longest list with at most so many conditions."""
        most = check_count("max_conditions", max_conditions, 0)
        return [rules for rules in self.lists if rules.n_conditions <= most][-1]

    def __str__(self) -> str:
        columns = {
            "conditions": [f"{rules.n_conditions:,}" for rules in self.lists],
            "rules": [f"{len(rules.rules) - 1:,}" for rules in self.lists],
            "right on rows learned from": [f"{share:.1%}" for share in self.accuracy],
        }
        if self.held_out_accuracy is not None:
            columns["right on held-out rows"] = [f"{s:.1%}" for s in self.held_out_accuracy]
        return "\n".join(
            "  ".join(cell.rjust(len(title)) for cell, title in zip(row, columns, strict=True))
            for row in [list(columns), *zip(*columns.values(), strict=True)]
        )


class _Reach(NamedTuple):
    """The rows that a rule matches, and for each condition, those that fail it alone."""

    rule: Rule
    rows: IntArray
    near: list[IntArray]


def shorter_lists(
    model: RuleList, table: Table, labels: Array, weights: Array | None = None
) -> list[RuleList]:
    """Ever longer lists, from a default rule alone up to `model` itself.

    Each comes from the next by dropping the rule or condition that loses least on these rows, per
    condition saved. Give it the training rows, and measure the lists on others.
    """
    labels = np.asarray(labels)
    worth = np.ones(table.n_rows) if weights is None else weights / np.max(weights)
    packed = functools.cache(lambda condition: np.packbits(condition.matches(table)))

    def passes(condition: Condition) -> BoolArray:
        return np.unpackbits(packed(condition), count=table.n_rows).view(np.bool_)

    reaches = [_reach(rule, passes, table.n_rows) for rule in model.rules[:-1]]
    default, lists = model.rules[-1].label, [model]
    while lists[-1].n_conditions:
        for position, dropped in _cheapest_cuts(reaches, default, labels, worth):
            if dropped is None:
                del reaches[position]
            else:
                rule = reaches[position].rule
                kept = rule.conditions[:dropped] + rule.conditions[dropped + 1 :]
                reaches[position] = _reach(Rule(kept, rule.label), passes, table.n_rows)
        left = worth.copy()
        for reach in reaches:
            left[reach.rows] = 0
        if left.any():
            default = int(np.bincount(labels, left).argmax())
        while reaches and reaches[-1].rule.label == default:
            reaches.pop()
        rules = (*(reach.rule for reach in reaches), Rule((), default))
        lists.append(replace(model, rules=rules).measured(table, labels, weights))
    return lists[::-1]


def _reach(rule: Rule, passes: Callable[[Condition], BoolArray], n_rows: int) -> _Reach:
    failures = np.zeros(n_rows, np.int32)
    for condition in rule.conditions:
        failures += ~passes(condition)
    near = [np.flatnonzero((failures == 1) & ~passes(c)) for c in rule.conditions]
    return _Reach(rule, np.flatnonzero(failures == 0), near)


def _cheapest_cuts(
    reaches: list[_Reach], default: int, labels: Array, worth: FloatArray
) -> list[tuple[int, int | None]]:
    """Positions of rules, last first, each with the condition to drop or None for all of it."""
    first, second = np.full((2, len(labels)), len(reaches))  # the first two rules to match a row
    for position in reversed(range(len(reaches))):
        rows = reaches[position].rows
        second[rows], first[rows] = first[rows], position
    verdicts = np.array([*(reach.rule.label for reach in reaches), default])
    earned = worth * (verdicts[first] == labels)
    losses = np.bincount(first, earned - worth * (verdicts[second] == labels), len(verdicts))
    cuts: list[tuple[float, int, int | None]] = []
    for position, (rule, _, near) in enumerate(reaches):
        loss, dropped = losses[position] / max(len(near), 1), None
        for at, rows in enumerate(near if len(near) > 1 else []):
            taken = rows[first[rows] > position]
            lost = (earned[taken] - worth[taken] * (labels[taken] == rule.label)).sum()
            if lost < loss:
                loss, dropped = lost, at
        cuts.append((loss, position, dropped))
    chosen = sorted(cuts)[: 1 + len(reaches) // _RULES_PER_CUT]
    return sorted(((position, dropped) for _, position, dropped in chosen), reverse=True)
