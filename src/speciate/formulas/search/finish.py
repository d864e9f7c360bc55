"""From the search's trees to a front in the user's units, and the formula to trust most."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from speciate.formulas.evaluation.evaluator import ERROR
from speciate.formulas.expressions.tree import Tree, evaluate, size_of, subtrees
from speciate.formulas.functions import BUILT_IN
from speciate.formulas.search.fitness import Fitted, Fitter
from speciate.formulas.simplify.algebra import Algebra
from speciate.formulas.simplify.writing import sum_tree
from speciate.spaces.space import Genes

# What a formula must gain, in units of log-likelihood, for each part. The search tries few linear
# formulas and very many others, so luck favours those more.
_TERM_PRICE, _NODE_PRICE, _FUNCTION_PRICE = 1.2, 1.5, 1.5
_READING_PRICE = 5e-4  # for each node and row: however sure, a tiny gain is not worth reading
_POLE_MARGIN = 100  # a fit this much closer than any without a pole shows that the data has one
_PRUNED_BELOW = 0.01  # with more error than this there is no one true form to look for
_PRUNED_SIZE = 40
_SCREEN_ROWS, _SCREEN_STEPS, _FINALISTS, _REACH = 128, 8, 4, 3


@dataclass(frozen=True)
class _Entry:
    tree: Tree
    """In the user's units, and with the user's column numbers."""
    size: int
    error: float
    doubt: float
    source: Fitted


def finish(
    archive: Genes, guesses: Genes, fitter: Fitter, most: int, deadline: float
) -> tuple[list[Tree], int]:
    """The front from smallest to largest, and the position of the pick.

    The likeliest picks come first and then the shortest trees, in case time runs out.
    """
    sample, finisher = fitter.data.sample, _Finisher(fitter, most)
    entries = finisher.entries(Fitted(0.0, 1.0, sample.mean(sample.target), 0.0, True))
    genes = np.concatenate([archive, guesses])
    errors = fitter.whole.score(genes)[:, ERROR].clip(fitter.data.exact)
    doubts = [finisher.doubt(fitter.decode(row), errors[at], 2) for at, row in enumerate(genes)]
    finalists = np.unique(np.round(doubts, 6), return_index=True)[1][:_FINALISTS].tolist()
    for place, at in enumerate(dict.fromkeys([*finalists, *range(len(archive))])):
        entries += finisher.entries(fitter.polish(genes[at]))
        if perf_counter() > deadline and len(_trusted(entries)) > 1:
            break
        if place == len(finalists) - 1:
            halfway = (perf_counter() + deadline) / 2
            entries += finisher.prune(_least_doubted(_trusted(entries)), halfway)
    entries = _trusted(entries)
    pick, front = _least_doubted(entries), list[_Entry]()
    for entry in sorted(entries, key=lambda entry: (entry.size, entry.error, entry.doubt)):
        # One that beats the pick in both ways, and is still doubted more, probably had luck.
        crowds = entry.size == pick.size or (entry.size < pick.size and entry.error <= pick.error)
        if entry is pick or (not crowds and (not front or entry.error < front[-1].error)):
            front.append(entry)
    return [entry.tree for entry in front], [entry is pick for entry in front].index(True)


def _least_doubted(entries: list[_Entry]) -> _Entry:
    return min(entries, key=lambda entry: entry.doubt)


def _trusted(entries: list[_Entry]) -> list[_Entry]:
    least = min(entry.error for entry in entries if entry.source.defined)
    return [e for e in entries if e.source.defined or e.error * _POLE_MARGIN < least]


def _is_linear(tree: Tree) -> bool:
    if not isinstance(tree, tuple):
        return True
    scaled = tree[0] == "mul" and float in map(type, tree)
    return (scaled or tree[0] in ("add", "sub")) and all(map(_is_linear, tree[1:]))


def _with_leaves(tree: Tree, change: Callable[[int], Tree]) -> Tree:
    """The tree with each column changed, and plain floats for constants."""
    if isinstance(tree, tuple):
        return (tree[0], *[_with_leaves(branch, change) for branch in tree[1:]])
    return change(tree) if isinstance(tree, int) else float(tree)


class _Finisher:
    """Writes fitted trees out in the user's units, and measures them there."""

    def __init__(self, fitter: Fitter, most: int) -> None:
        self.fitter, self.most, self.data = fitter, most, fitter.data
        self.sample = sample = fitter.data.sample
        self.columns = {
            position: units.origin + units.scale * sample.columns[column]
            for column, (position, units) in enumerate(
                zip(self.data.positions, self.data.units, strict=True)
            )
        }
        self.functions = BUILT_IN | {function.name: function for function in fitter.functions}
        self.algebra = Algebra(self.columns, self.functions, fitter.numbers)
        self.unary = [function.name for function in fitter.functions if function.arity == 1]
        self.variance = sample.variance(sample.target)

    def doubt(self, tree: Tree, error: float, scaling: int) -> float:
        """A description length: the lower, the better a formula is likely to do on new rows.

        `scaling` counts the constants outside the tree. The tree is in the search's units, so
        that the user's do not sway the pick.
        """
        nodes = list(subtrees(tree))
        constants = scaling + sum(isinstance(node, float) for node in nodes)
        if _is_linear(tree):
            columns = sum(isinstance(node, int) for node in nodes)
            price = _TERM_PRICE * (columns + scaling) + 1e-3 * len(nodes)
            constants = min(constants, columns + scaling)
        else:
            names = [node[0] for node in nodes if isinstance(node, tuple)]
            bends = sum(name not in ("add", "sub", "mul") for name in names)
            each = _NODE_PRICE + _READING_PRICE * len(self.sample)
            price = each * (len(nodes) + 2 * scaling) + _FUNCTION_PRICE * bends
        # Each constant can fit one row exactly, so that row is no evidence.
        return max(len(self.sample) - constants, 1e-9) / 2 * math.log(error) + price

    def error(self, tree: Tree) -> float:
        units = self.data.target_units
        values = evaluate(tree, self.columns, self.functions)
        missed = (values - units.origin) / units.scale - self.sample.target
        error = self.sample.mean(missed**2) / self.variance
        return max(error, self.data.exact) if math.isfinite(error) else math.inf

    def placed(self, column: int) -> Tree:
        """A searched column in terms of the user's."""
        units, position = self.data.units[column], self.data.positions[column]
        shifted = ("sub", position, units.origin) if units.origin else position
        return shifted if units.scale == 1 else ("mul", 1 / units.scale, shifted)

    def forms(self, fitted: Fitted) -> Iterator[tuple[Tree, int]]:
        """The formula with its scale and offset, then without, each with how many it kept."""
        units, sample = self.data.target_units, self.sample
        tree = _with_leaves(fitted.tree, self.placed)
        scale, offset = units.scale * fitted.scale, units.origin + units.scale * fitted.offset
        yield (("add", ("mul", scale, tree), offset), 2) if scale else (offset, 1)
        close = fitted.error < _PRUNED_BELOW and fitted.offset**2 < _PRUNED_BELOW * self.variance
        if scale and (close or self.most < 10):
            values = evaluate(tree, self.columns, self.functions)
            values = values / (peak := np.abs(values).max())
            alone = float(sample.mean(values * sample.target) / peak / sample.mean(values**2))
            scaled = ("mul", units.scale * alone, tree)
            yield ("add", scaled, units.origin) if units.origin else scaled, 1
            if abs(scale - 1) < 0.1:
                yield tree, 0

    def entries(self, fitted: Fitted) -> list[_Entry]:
        entries = []
        for form, scaling in self.forms(fitted) if fitted.error < math.inf else ():
            error = self.error(form)
            try:
                short = _with_leaves(sum_tree(self.algebra.normal(form)), int)
            except (ArithmeticError, ValueError):  # merged constants can leave a float's range
                short = form
            if size_of(short) <= size_of(form) and self.error(short) <= error * 1.001:
                form = short
            if error < math.inf and (size := size_of(form)) <= self.most:
                doubt = self.doubt(fitted.tree, error, scaling)
                entries.append(_Entry(form, size, error, doubt, fitted))
        return entries

    def shorter(self, tree: Tree) -> Iterator[Tree]:
        """The tree with one subtree cut to a constant, or to a part, bare or in a function."""
        if not isinstance(tree, tuple):
            return
        yield 1.0
        parts = list(tree[1:])
        for _ in range(_REACH):
            for part in parts:
                if not isinstance(part, float):
                    yield part
                    if size_of(part) + 1 < size_of(tree):
                        yield from ((name, part) for name in self.unary)
            parts = [inner for part in parts if isinstance(part, tuple) for inner in part[1:]]
        for place in range(1, len(tree)):
            for branch in self.shorter(tree[place]):
                yield (*tree[:place], branch, *tree[place + 1 :])

    def prune(self, best: _Entry, deadline: float) -> list[_Entry]:
        """Cut out one part after another while the formula is the better for it."""
        fitter, entries = self.fitter, list[_Entry]()
        screen = fitter.evaluator(self.sample.first(_SCREEN_ROWS))
        while best.error < _PRUNED_BELOW and perf_counter() < deadline:
            if (size := size_of(best.source.tree)) > _PRUNED_SIZE:
                break
            genes = fitter.encode(list(self.shorter(best.source.tree)), size + 1)
            errors = screen.fit(genes, _SCREEN_STEPS)[:, ERROR].clip(self.data.exact)
            doubts = screen.rows / 2 * np.log(errors) + _NODE_PRICE * genes[:, 0]
            new = []
            for row in genes[np.unique(doubts.round(6), return_index=True)[1][:_FINALISTS]]:
                fitted = fitter.polish(row)
                if fitted.defined >= best.source.defined and fitted.error < 2 * best.error:
                    new += self.entries(fitted)
            entries += new
            shorter = _least_doubted([best, *new])
            if shorter is best:
                break
            best = shorter
        return entries
