"""Tidying a formula: merge constants, drop what does nothing, and make constants short or exact.

A change stands only if the error on the data does not significantly rise. The work is bounded, and
uses neither SymPy nor chance.
"""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.expressions.numbers import exact_form
from speciate.formulas.expressions.tree import Tree, size_of, subtrees
from speciate.formulas.simplify.algebra import Algebra
from speciate.formulas.simplify.constants import snapped
from speciate.formulas.simplify.trials import Sample, Trial
from speciate.formulas.simplify.writing import Pinned, sum_tree

_MOST_CUTS = 30
_BENDING = ("sin", "cos", "exp", "log", "sqrt", "tanh", "atan")


class Tidier:
    """Tidies formulas on one sample. Once `in_time` says no, it only merges and rounds."""

    def __init__(
        self, sample: Sample, allowed: Collection[str], in_time: Callable[[], bool] = lambda: True
    ) -> None:
        self._sample, self._in_time = sample, in_time
        self._algebra = Algebra(sample.values, sample.functions, allowed)
        # What a constant must earn, in squared standard errors, by Schwarz's criterion.
        self._price = min(max(math.log(sample.rows), 2), 9)

    def tidy(self, tree: Tree, thorough: bool = True) -> Tree:
        """The tidy tree. It may be a little longer, as `x**4` is than a square's square."""
        with np.errstate(all="ignore"):
            trial = Trial(tree, self._sample)
            if trial.error == math.inf:
                return tree
            trial = self._shortest(trial, thorough)
            if self._in_time():
                trial = self._pruned(trial.refitted(), 6 if thorough else 2)
            starts = {trial.tree: trial}
            if thorough and self._in_time():
                other = self._normal(trial, unit_constant=True)
                starts.setdefault(other.tree, other)
            ends = [self._finished(start) for start in starts.values()]
            return _unpinned(min(ends, key=lambda end: _length(end.tree)).tree)

    def _finished(self, trial: Trial) -> Trial:
        trial = self._rounded(snapped(trial, self._in_time))
        forms = [self._normal(trial), self._normal(trial, unit_constant=True)]
        if self._in_time():
            forms.append(self._normal(trial, expand=True))
        return min([*forms, trial], key=lambda form: _length(form.tree))

    def _rounded(self, trial: Trial) -> Trial:
        """The quick way with any constants that are still free: the same digits for all."""
        limit = trial.error + trial.noise() + self._sample.floor
        for digits in (3, 5, 8, 13) if trial.free else ():
            short = {at: float(f"{trial.values[at]:.{digits}g}") for at in trial.free}
            if (rounded := Trial(trial.changed(short), self._sample)).error <= limit:
                return rounded
        return trial

    def _rewritten(self, tree: Tree, **style: bool) -> Tree:
        try:
            return sum_tree(self._algebra.normal(tree, **style))
        except (ArithmeticError, ValueError):  # merged constants can leave the range of a float
            return tree

    def _normal(self, trial: Trial, **style: bool) -> Trial:
        """The normal form, unless it loses digits that matter."""
        tree = self._rewritten(trial.tree, **style)
        if repr(tree) == repr(trial.tree):
            return trial
        form, limit = Trial(tree, self._sample), trial.error + trial.noise() + self._sample.floor
        return form if form.error <= limit else trial

    def _shortest(self, trial: Trial, thorough: bool) -> Trial:
        forms = [self._normal(trial)]
        if thorough and self._in_time():
            forms.append(self._normal(trial, expand=True))
        return min(forms, key=lambda form: (len(form.free), len(form.nodes)))

    def _pruned(self, trial: Trial, tries: int) -> Trial:
        ceiling = trial.error + (3 * self._price + 2 * len(trial.free)) * trial.noise()
        for _ in range(_MOST_CUTS):
            for attempt, (tree, allowance) in enumerate(self._cuts(trial)):
                if attempt == tries or not self._in_time():
                    return trial
                limit = min(trial.error + allowance, ceiling) + self._sample.floor
                if (cut := Trial(tree, self._sample).refitted(limit)).error <= limit:
                    trial = self._shortest(cut, tries > 2)
                    break
            else:
                break
        return trial

    def _cuts(self, trial: Trial) -> Iterator[tuple[Tree, float]]:
        """Simpler trees and the rise in error that each is worth, the most promising first."""
        edits = list(self._edits(trial))
        if not edits:
            return
        changes = np.array([trial.slopes[at] * (new - trial.values[at]) for at, _, new in edits])
        changes[~np.isfinite(changes)] = 0
        directions, second_order = trial.linear[0], np.sum(changes**2, axis=1) ** 2
        changes -= changes @ directions @ directions.T  # the other constants make up for this part
        rises = np.sum((trial.residuals - changes) ** 2, axis=1) - trial.error
        # A very good fit may be the limit of a simpler, exact one, which first order cannot see.
        worth_trying = max(5 * self._price * trial.noise(), min(300 * trial.error, 1e-6), 1e-20)
        seen = set()
        for which in np.argsort(rises + second_order, kind="stable").tolist():
            if not rises[which] <= worth_trying:
                continue
            tree = self._rewritten(trial.changed({edits[which][0]: edits[which][1]}))
            if tree not in seen and _burden(tree) < _burden(trial.tree):
                seen.add(tree)
                # A line in place of a curve is no simpler unless it saves a constant.
                constants = sum(type(node) is float for node in subtrees(tree))
                no_simpler = isinstance(edits[which][1], tuple) and constants >= len(trial.free)
                price = -self._price if no_simpler else self._price
                yield tree, price * trial.noise(changes[which])

    def _edits(self, trial: Trial) -> Iterator[tuple[int, Tree, FloatArray | float]]:
        """A node's number, something simpler to put there, and that thing's values."""
        shares = self._sample.shares
        for at, node in enumerate(trial.nodes):
            if not isinstance(node, float):
                mean = float(np.sum(shares * trial.values[at]))
                yield at, mean, mean
            if not isinstance(node, tuple):
                continue
            if node[0] in ("add", "sub"):
                yield from ((child, 0.0, 0.0) for child in trial.children[at])
            elif node[0] in _BENDING:  # it may be as good as straight over the data
                inner = trial.values[trial.children[at][0]]
                centre = float(np.sum(shares * inner))
                offsets = inner - centre
                slope = np.sum(shares * offsets * trial.values[at]) / np.sum(shares * offsets**2)
                line = ("add", ("mul", float(slope), node[1]), float(mean - slope * centre))
                if np.isfinite(slope):
                    yield at, line, mean + slope * offsets
                    yield at, line[1], slope * inner


def _burden(tree: Tree) -> int:
    """The size, in which a constant counts extra, and a function that bends more than two."""
    return sum(
        12 if isinstance(node, tuple) and node[0] in _BENDING else 4 if type(node) is float else 1
        for node in subtrees(tree)
    )


def _length(tree: Tree) -> float:
    """The size, and a little for each digit."""
    digits = (
        2 if exact_form(abs(node)) else len(repr(abs(node)).strip("0."))
        for node in subtrees(tree)
        if isinstance(node, float)
    )
    return size_of(tree) + sum(digits) / 3


def _unpinned(tree: Tree) -> Tree:
    if isinstance(tree, tuple):
        return (tree[0], *map(_unpinned, tree[1:]))
    return float(tree) if isinstance(tree, Pinned) else tree
