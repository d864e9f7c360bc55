"""From the search's trees to a front in the user's units, and the formula to trust most."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.evaluation import ERROR
from speciate.formulas.functions import BUILT_IN
from speciate.formulas.model_tree import evaluate
from speciate.formulas.search_algebra import (
    Tree,
    condense,
    leaves_of,
    map_leaves,
    size_of,
    variants,
)
from speciate.formulas.search_data import Prepared
from speciate.formulas.search_fitness import Fitted, Judge
from speciate.formulas.search_method import P
from speciate.spaces.space import Genes

# What a formula must gain, in units of log-likelihood, for each part. The search tries few linear
# formulas and very many others, so luck favours those more.
_TERM_PRICE, _NODE_PRICE, _FUNCTION_PRICE = 1.2, P("NP", 1.2), P("FP", 1.5)
_POLE_MARGIN = 100  # a fit this much closer than any without a pole shows that the data has one
_PRUNED_BELOW = 0.01  # with more error than this there is no one true form to look for
_SCREEN_ROWS, _SCREEN_STEPS, _FINALISTS, _REACH = 128, 8, 8, 3


@dataclass(frozen=True)
class _Entry:
    tree: Tree
    """In the user's units, and with the user's column numbers."""
    size: int
    error: float
    doubt: float
    source: Fitted


def finish(found: Genes, judge: Judge, most: int, deadline: float) -> tuple[list[Tree], int]:
    """The front from smallest to largest, and the position of the pick."""
    sample, finisher = judge.data.sample, _Finisher(judge, most)
    entries = finisher.entries(Fitted(0.0, 1.0, sample.mean(sample.target), 0.0, True))
    waiting = finisher.ranked(found, judge.whole.score(found)[:, ERROR], len(sample))
    for place, row in enumerate(waiting):
        entries += finisher.entries(judge.polish(row))
        if perf_counter() > deadline and len(_trusted(entries)) > 1:
            break
        if place == min(_FINALISTS, len(waiting) - 1):
            entries += finisher.prune(_least_doubted(_trusted(entries)), deadline)
    entries = _trusted(entries)
    front: list[_Entry] = []
    for entry in sorted(entries, key=lambda entry: (entry.size, entry.error, entry.doubt)):
        if not front or entry.error < front[-1].error:
            front.append(entry)
    best = _least_doubted(entries)
    pick = _least_doubted([e for e in front if e.size <= best.size and e.error <= best.error])
    return [entry.tree for entry in front], [entry is pick for entry in front].index(True)


def _least_doubted(entries: list[_Entry]) -> _Entry:
    return min(entries, key=lambda entry: entry.doubt)


def _trusted(entries: list[_Entry]) -> list[_Entry]:
    least = min(entry.error for entry in entries if entry.source.defined)
    return [e for e in entries if e.source.defined or e.error * _POLE_MARGIN < least]


def _is_linear(tree: Tree) -> bool:
    if type(tree) is not tuple:
        return True
    scaled = tree[0] == "mul" and float in map(type, tree)
    return (scaled or tree[0] in ("add", "sub")) and all(map(_is_linear, tree[1:]))


def _functions_in(tree: Tree) -> int:
    if type(tree) is not tuple:
        return 0
    return int(tree[0] not in ("add", "sub", "mul")) + sum(map(_functions_in, tree[1:]))


def doubt(tree: Tree, error: float, rows: int) -> float:
    """A description length: the lower, the better a formula is likely to do on new rows."""
    leaves = leaves_of(tree)
    constants = sum(type(leaf) is float for leaf in leaves)
    price = _NODE_PRICE * size_of(tree) + _FUNCTION_PRICE * _functions_in(tree)
    if _is_linear(tree):
        price = _TERM_PRICE * max(constants, len(leaves) - constants)
    # Each constant can fit one row exactly, so that row is no evidence.
    return max(rows - constants, 0) / 2 * math.log(error) + price


def _rounded(leaf: Tree) -> Tree:
    """A constant that is a short number but for rounding errors, as that number."""
    if type(leaf) is float and math.isclose(short := float(f"{leaf:.5g}"), leaf, rel_tol=1e-10):
        return short
    return leaf


class _Finisher:
    """Writes fitted trees out in the user's units, and measures them there."""

    def __init__(self, judge: Judge, most: int) -> None:
        self.judge, self.most = judge, most
        self.data: Prepared = judge.data
        self.sample = sample = judge.data.sample
        scales = np.array([each.scale for each in self.data.units])
        self.columns = dict(enumerate(sample.columns * scales[:, None]))
        self.functions = BUILT_IN | {function.name: function for function in judge.functions}
        self.unary = [function.name for function in judge.functions if function.arity == 1]
        self.screen = judge.evaluator(sample.first(_SCREEN_ROWS))
        self.variance = sample.variance(sample.target) or 1.0

    def ranked(self, genes: Genes, errors: FloatArray, rows: int) -> Genes:
        """The trees that have a value, with the likeliest picks first."""
        genes, errors = genes[errors < math.inf], errors[errors < math.inf].clip(self.data.exact)
        doubts = rows / 2 * np.log(errors) + _NODE_PRICE * genes[:, 0]
        return genes[np.unique(doubts.round(6), return_index=True)[1]]

    def values(self, tree: Tree) -> FloatArray:
        return np.asarray(evaluate(tree, self.columns, self.functions))

    def error(self, tree: Tree) -> float:
        units = self.data.target_units
        missed = (self.values(tree) - units.origin) / units.scale - self.sample.target
        error = self.sample.mean(missed**2) / self.variance
        return max(error, self.data.exact) if math.isfinite(error) else math.inf

    def entries(self, fitted: Fitted) -> list[_Entry]:
        """The formula with its scale and offset, and without those that hardly matter."""
        units, sample = self.data.target_units, self.sample
        tree = map_leaves(fitted.tree, self.scaled)
        scale, offset = units.scale * fitted.scale, units.origin + units.scale * fitted.offset
        forms = [("add", ("mul", scale, tree), offset) if scale else offset]
        if scale and abs(fitted.offset) < 0.1 * math.sqrt(self.variance):
            values = self.values(tree)
            peak = np.abs(values).max()
            alone = sample.mean(values / peak * sample.target) / sample.mean((values / peak) ** 2)
            forms.append(("add", ("mul", float(units.scale * alone / peak), tree), units.origin))
        if scale and abs(abs(scale) - 1) < 0.01:
            forms += [("add", ("mul", math.copysign(1, scale), tree), at) for at in (offset, 0.0)]
        entries = []
        for form in forms:
            short = condense(form, self.judge.numbers)
            # Algebra can overflow and rounding can matter, so the tidiest that still fits is kept.
            bound = fitted.error * (1 + 1e-6) + self.data.exact if form is forms[0] else math.inf
            for option in (map_leaves(short, _rounded), short, form):
                if (error := self.error(option)) <= bound:
                    break
            final = map_leaves(option, self.placed)
            if error < math.inf and (size := size_of(final)) <= self.most:
                # Doubt is judged in the search's units, so that the user's do not sway it.
                plain = option if self.data.is_plain else self.plain(fitted, form)
                entries.append(_Entry(final, size, error, doubt(plain, error, len(sample)), fitted))
        return entries

    def plain(self, fitted: Fitted, form: Tree) -> Tree:
        if type(form) is not tuple:
            return form
        offset = 0.0 if form[2] == self.data.target_units.origin else fitted.offset
        return condense(("add", ("mul", fitted.scale, fitted.tree), offset), self.judge.numbers)

    def scaled(self, leaf: Tree) -> Tree:
        scale = self.data.units[leaf].scale if type(leaf) is int else 1.0
        return leaf if scale == 1 else ("mul", 1 / scale, leaf)

    def placed(self, leaf: Tree) -> Tree:
        # The origin goes in after the algebra, which would multiply it out and lose digits.
        if type(leaf) is not int:
            return leaf
        origin, position = self.data.units[leaf].origin, self.data.positions[leaf]
        return ("add", position, -origin) if origin else position

    def shorter(self, tree: Tree) -> Iterator[Tree]:
        """What might stand for a subtree: a constant, or a part of it, bare or in a function."""
        if type(tree) is not tuple:
            return
        yield 1.0
        parts = list(tree[1:])
        for _ in range(_REACH):
            for part in parts:
                if type(part) is not float:
                    yield part
                    if size_of(part) + 1 < size_of(tree):
                        yield from ((name, part) for name in self.unary)
            parts = [inner for part in parts if type(part) is tuple for inner in part[1:]]

    def prune(self, best: _Entry, deadline: float) -> list[_Entry]:
        """Cut out one part after another while the formula is the better for it."""
        entries: list[_Entry] = []
        while best.error < _PRUNED_BELOW and perf_counter() < deadline:
            tree = best.source.tree
            trials = [condense(tree, self.judge.numbers), *variants(tree, self.shorter)]
            genes = self.judge.encode(trials, size_of(tree) + 1)
            errors = self.screen.fit(genes, _SCREEN_STEPS)[:, ERROR]
            fits = map(self.judge.polish, self.ranked(genes, errors, self.screen.rows)[:_FINALISTS])
            new = [
                entry
                for fitted in fits
                if fitted.defined >= best.source.defined and fitted.error < 2 * best.error
                for entry in self.entries(fitted)
            ]
            entries += new
            if best is (best := _least_doubted([best, *new])):
                break
        return entries
