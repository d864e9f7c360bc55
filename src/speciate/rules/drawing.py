"""A picture of a rule list: each rule beside the training rows that it decides."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.display import shortened
from speciate.pictures import BLUE, ORANGE, PLAIN, chart, count_along, panels
from speciate.rules.conditions import quote
from speciate.tables.words import counted

if TYPE_CHECKING:
    from speciate.rules.model import RuleList

_MOST_RULES, _MOST_LINES, _LINE_CHARACTERS = 25, 3, 66
_LINE_INCHES = 0.16


def _label(model: RuleList, position: int) -> str:
    rule, number = model.rules[position], position + 1
    verdict = shortened(quote(model.classes[rule.label]), 40)
    if number == len(model.rules):
        return f"{number}. {'OTHERWISE' if position else 'ALWAYS'} {verdict}"
    tests = f"{number}. IF {model.tests(rule)}"
    lines = textwrap.wrap(tests, _LINE_CHARACTERS, max_lines=_MOST_LINES, placeholder=" …")
    if len(lines[-1]) + len(f" THEN {verdict}") > _LINE_CHARACTERS:
        return "\n".join([*lines, f"THEN {verdict}"])
    return "\n".join(lines) + f" THEN {verdict}"


def plot_rules(model: RuleList, axes: Any) -> Any:
    """A bar for each rule, in order. In a long list, the rules that decide least are summed up."""
    rows = np.array([sum(rule.counts) for rule in model.rules])
    right = np.array([rule.counts[rule.label] if rule.counts else 0 for rule in model.rules])
    by_rows = np.argsort(-rows[:-1], kind="stable")
    shown, others = sorted(by_rows[:_MOST_RULES].tolist()), by_rows[_MOST_RULES:]
    bars = [(_label(model, at), rows[at], right[at]) for at in [*shown, len(rows) - 1]]
    if len(others):
        rest = f"{counted(len(others), 'smaller rule')}: {counted(rows[others].sum(), 'row')}"
        bars.append((f"Not shown, {rest}, {right[others].sum():,} right", 0, 0))
    labels, totals, rights = zip(*bars, strict=True)
    heights = np.array([label.count("\n") + 2 for label in labels])
    places = heights.cumsum() - heights / 2
    axes = panels(inches=(10.5, 1.5 + _LINE_INCHES * heights.sum()))[0] if axes is None else axes
    title = f"{counted(len(rows) - 1, 'rule')} for {shortened(quote(model.target), 24)}"
    chart(axes, title, "training rows that the rule decides", "")
    axes.barh(places, rights, 1.3, color=BLUE, label="right")
    wrong = axes.barh(places, np.subtract(totals, rights), 1.3, rights, color=ORANGE, label="wrong")
    notes = [
        f"{good:,} of {total:,} right" if total else ""
        for good, total in zip(rights, totals, strict=True)
    ]
    axes.bar_label(wrong, notes, padding=4, size=8, color="0.3")
    # Tick labels end at the axis, so equal widths make them start in line.
    width = max(len(line) for label in labels for line in label.split("\n"))
    padded = ["\n".join(line.ljust(width) for line in label.split("\n")) for label in labels]
    axes.set_yticks(places, padded, size=9, family="monospace", **PLAIN)
    axes.tick_params(axis="y", length=0, pad=10)
    axes.set(xlim=(0, 1.35 * max(*totals, 1)), ylim=(heights.sum(), 0))
    axes.grid(False, axis="y")
    count_along(axes.xaxis)
    axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    return axes
