"""From the search's raw trees to the front of tidy formulas that users see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.expressions.tree import Tree, evaluate
from speciate.formulas.model import Formula, Front, Vocabulary
from speciate.formulas.simplify.tidying import Tidier
from speciate.formulas.simplify.trials import Sample, Trial

CHECKED_ROWS = 10_000
"""The most rows on which a formula's error is measured."""
_PICK_ROWS, _OTHER_ROWS = 5_000, 2_000  # on which the pick, and each other formula, is tidied
_NEARLY_EXACT = 0.01


@dataclass(frozen=True)
class TrainingRows:
    """The inputs' values, one row for each input, and what they are to predict."""

    values: FloatArray
    y: FloatArray
    weights: FloatArray | None
    vocabulary: Vocabulary

    def sample(self, most: int) -> Sample:
        """Up to `most` rows, evenly spaced."""
        rows = np.linspace(0, len(self.y) - 1, min(most, len(self.y))).round().astype(np.intp)
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.values.take(rows, 1), self.y[rows], weights, self.vocabulary.functions)

    def is_finite(self, tree: Tree) -> bool:
        """On every row. A shorter table was checked whole when the error was measured."""
        blocks = range(0, len(self.y) * (len(self.y) > CHECKED_ROWS), CHECKED_ROWS)
        parts = (self.values[:, start : start + CHECKED_ROWS] for start in blocks)
        return all(np.isfinite(evaluate(tree, p, self.vocabulary.functions)).all() for p in parts)


def tidy_front(
    trees: Sequence[Tree],
    pick: int,
    data: TrainingRows,
    allowed: list[str],
    cap: int,
    deadline: float,
) -> Front:
    """Tidy the pick thoroughly and the others quickly, and keep those that gain for their size.

    `allowed` names the functions, and `cap` is the greatest size.
    """
    checked = data.sample(CHECKED_ROWS)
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
        """Whether tidying has brought no pole near the probes."""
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


def measured(front: Front, data: TrainingRows) -> Front:
    """With each R2 taken on these rows, and without the formulas that then gain nothing."""
    sample, kept = data.sample(CHECKED_ROWS), list[Formula]()
    for formula in front:
        again = replace(formula, r2=1 - Trial(formula.tree, sample).error)
        if formula is front.chosen:
            pick = len(kept)
        if formula is front.chosen or not kept or again.r2 > kept[-1].r2:
            kept.append(again)
    return Front(tuple(kept), pick)
