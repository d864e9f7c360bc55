"""From a table to a front of tidy formulas: what the estimator and the command both do."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.errors import check_count, check_number
from speciate.formulas.expressions.tree import Tree, evaluate
from speciate.formulas.functions import AnyFunction, Function, choose_functions
from speciate.formulas.inputs import choose_inputs
from speciate.formulas.linear import gap_weights
from speciate.formulas.model import MAX_SIZE, Formula, Front, Vocabulary
from speciate.formulas.simplify.tidying import Tidier
from speciate.formulas.simplify.trials import Sample, Trial
from speciate.tables.table import Table

_TIDYING_SHARE, _TIDYING_SECONDS = 0.08, 1.0  # of a time limit, and at most
_CHECKED_ROWS, _PICK_ROWS, _OTHER_ROWS = 10_000, 5_000, 2_000
_NEARLY_EXACT = 0.01


def learn_formulas(
    table: Table,
    y: FloatArray,
    *,
    seed: int,
    target: str = "y",
    weights: FloatArray | None = None,
    functions: str | Iterable[str | AnyFunction] | None = None,
    max_size: int | None = None,
    max_seconds: float | None = None,
    max_generations: int | None = None,
    learning: str = "lamarckian",
    threads: int | None = None,
    started: float | None = None,
) -> Front:
    """Search and then tidy, all within `max_seconds` from `started`, a `perf_counter` reading."""
    started = perf_counter() if started is None else started
    chosen = choose_functions(functions)
    cap = MAX_SIZE if max_size is None else check_count("max_size", max_size, 1, MAX_SIZE)
    seconds = math.inf if max_seconds is None else check_number("max_seconds", max_seconds, 0)
    if weights is not None and not weights.all():
        table, y, weights = table.take(weights > 0), y[weights > 0], weights[weights > 0]
    inputs, values = choose_inputs(table)
    own = tuple(function for function in chosen if isinstance(function, Function))
    vocabulary = Vocabulary(table.schema, inputs, own, target)
    given = _Data(values, y, weights, vocabulary)
    if (gaps := gap_weights(table, y)) is not None:
        weights = gaps if weights is None else gaps * (weights / weights.max())

    from speciate.formulas.search.runs import find_formulas  # slow to import, so on the clock

    tidying = min(_TIDYING_SHARE * seconds, _TIDYING_SECONDS)
    # Measuring the front, and checking the pick on every row, cannot be cut short.
    checking = 0.04 + min(0.06 * seconds, 0.3) + 1.5e-5 * min(len(y), _CHECKED_ROWS) + 2e-7 * len(y)
    left = max(seconds - tidying - checking - (perf_counter() - started), 0)
    trees, pick = find_formulas(
        values.T if inputs else np.zeros((len(y), 1)),
        y,
        seed=seed,
        weights=weights,
        functions=chosen,
        max_size=None if max_size is None else cap,
        max_seconds=left if math.isfinite(left) else None,
        max_generations=max_generations,
        learning=learning,
        threads=threads,
    )
    # Even a search that overran, as it does while compiling, deserves a tidy answer.
    deadline = max(started + seconds - checking, perf_counter() + tidying / 2)
    data = replace(given, weights=weights)
    with np.errstate(all="ignore"):
        front = _tidy_front(trees, pick, data, [f.name for f in chosen], cap, deadline)
        return front if gaps is None else _measured(front, given.sample(_CHECKED_ROWS))


def _measured(front: Front, sample: Sample) -> Front:
    """With each R2 taken on this sample, and without the formulas that then gain nothing."""
    kept: list[Formula] = []
    for formula in front:
        measured = replace(formula, r2=1 - Trial(formula.tree, sample).error)
        if formula is front.chosen:
            pick = len(kept)
        if formula is front.chosen or not kept or measured.r2 > kept[-1].r2:
            kept.append(measured)
    return Front(tuple(kept), pick)


@dataclass(frozen=True)
class _Data:
    values: FloatArray
    y: FloatArray
    weights: FloatArray | None
    vocabulary: Vocabulary

    def sample(self, most: int) -> Sample:
        rows = np.linspace(0, len(self.y) - 1, min(most, len(self.y))).round().astype(np.intp)
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.values.take(rows, 1), self.y[rows], weights, self.vocabulary.functions)

    def is_finite(self, tree: Tree) -> bool:
        """On every row. A shorter table was checked whole when the error was measured."""
        blocks = range(0, len(self.y) * (len(self.y) > _CHECKED_ROWS), _CHECKED_ROWS)
        parts = (self.values[:, start : start + _CHECKED_ROWS] for start in blocks)
        return all(np.isfinite(evaluate(tree, p, self.vocabulary.functions)).all() for p in parts)


def _tidy_front(
    trees: Sequence[Tree], pick: int, data: _Data, allowed: list[str], cap: int, deadline: float
) -> Front:
    checked = data.sample(_CHECKED_ROWS)
    samples = {True: data.sample(_PICK_ROWS), False: data.sample(_OTHER_ROWS)}
    tidiers = {
        thorough: Tidier(sample, allowed, lambda: perf_counter() < deadline)
        for thorough, sample in samples.items()
    }
    merger = Tidier(checked, allowed, lambda: False)

    # Rows that mix the columns' values anew, where a moved pole would show.
    probes = [np.roll(values, 37 * at) for at, values in enumerate(samples[False].values)]

    def reach(tree: Tree) -> FloatArray:
        return np.atleast_1d(np.abs(evaluate(tree, probes, checked.functions) - checked.mean))

    def is_tame(tree: Tree, raw: Tree) -> bool:
        known = np.isfinite(before := reach(raw))
        bound = (
            2 * before.max(where=known, initial=0) + np.ptp(checked.y) + 1e-12 * abs(checked.mean)
        )
        return bool(((reach(tree) <= bound) | ~known).all())

    def tidied(tree: Tree, thorough: bool) -> Trial | None:
        """The tidiest version that keeps to the cap, and that rows outside its sample bear out."""
        raw = Trial(tree, checked)
        limit = raw.error * (1 + (30 + 3 * len(raw.free)) / samples[thorough].rows)
        for tidier in (tidiers[thorough], merger, None):
            trial = raw if tidier is None else Trial(tidier.tidy(tree, thorough), checked)
            sound = trial.error <= limit + 30 * checked.floor and trial.error < math.inf
            sound = sound and len(trial.nodes) <= cap and is_tame(trial.tree, tree)
            if sound and (not thorough or data.is_finite(trial.tree)):
                return trial
        return None

    found: list[Trial] = []
    for at in sorted(range(len(trees)), key=lambda at: abs(at - pick)):
        # If the pick cannot stand, the next shorter formula is the safe one to take.
        if (found or at <= pick) and (trial := tidied(trees[at], not found)):
            found.append(trial)
    if all(len(trial.nodes) > 1 for trial in found):
        found.append(tidied(checked.mean, False) or Trial(checked.mean, checked))
    chosen = found[0]
    if chosen.error < _NEARLY_EXACT:  # tidying may have shown that another one says it in less
        limit = chosen.error + 4 * chosen.noise() + checked.floor
        rivals = [trial for trial in found if trial.error <= limit and data.is_finite(trial.tree)]
        chosen = min(rivals, key=lambda trial: len(trial.nodes), default=chosen)

    front: list[Trial] = []
    for trial in sorted(found, key=lambda t: (len(t.nodes), t is not chosen, t.error)):
        size = len(trial.nodes)
        gains = not front or (
            size > len(front[-1].nodes)
            and trial.error + trial.noise() + checked.floor < front[-1].error
        )
        if trial is chosen or (gains and (size >= len(chosen.nodes) or trial.error > chosen.error)):
            front.append(trial)
    formulas = tuple(Formula(trial.tree, 1 - trial.error, data.vocabulary) for trial in front)
    return Front(formulas, front.index(chosen))
