"""Measuring a learner on rows that it did not learn from."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speciate.cli.terminal import activity
from speciate.compiled.arrays import Array, BoolArray

FOLDS = 5
HOLD_OUT_FROM = 5000
"""From this many rows, one fold alone measures an accuracy to within about 3 points."""


@dataclass(frozen=True)
class Trial:
    """The rows to test on, a fold at a time. Each is predicted by a model of all other rows."""

    folds: tuple[BoolArray, ...]

    @classmethod
    def stratified(cls, target: Array, seed: int) -> "Trial":
        """Folds that each have their share of every class, or of every range of numbers."""
        shuffled = np.random.default_rng(seed).permutation(len(target))
        fold = np.empty(len(target), np.int64)
        fold[shuffled[target[shuffled].argsort(kind="stable")]] = np.arange(len(target)) % FOLDS
        count = 1 if len(target) >= HOLD_OUT_FROM else min(FOLDS, len(target))
        return cls(tuple(fold == number for number in range(count)))

    @property
    def method(self) -> str:
        """How it measures, in words."""
        if len(self.folds) > 1:
            return f"{len(self.folds)}-fold cross-validation"
        return f"{int(self.folds[0].sum()):,} rows held out"

    def run(self, predict: Callable[[BoolArray, BoolArray], Array]) -> Array:
        """Call `predict(training rows, test rows)` for each fold, and join the answers."""
        answers = []
        for number, fold in enumerate(self.folds, 1):
            with activity(f"Testing, {number} of {len(self.folds)}..."):
                answers.append(predict(~fold, fold))
        return np.concatenate(answers)

    def tested(self, values: Array) -> Array:
        """The test rows' values, in the order of `run`'s answers."""
        return np.concatenate([values[fold] for fold in self.folds])


def accuracy_lines(trial: Trial, labels: Array, predicted: Array, model: str) -> list[str]:
    """The accuracy of `trial.run`'s answers, beside that of always naming the commonest class."""
    truth = trial.tested(labels)
    right, rows = int((predicted == truth).sum()), len(truth)
    baseline = sum(
        int((labels[fold] == np.bincount(labels[~fold]).argmax()).sum()) for fold in trial.folds
    )
    return [
        f"Accuracy on rows not learned from ({trial.method}):",
        f"  {percent(right, rows):>6}  {model} ({right:,} of {rows:,} right)",
        f"  {percent(baseline, rows):>6}  always the commonest class",
    ]


def percent(part: int, whole: int) -> str:
    """A share to one decimal, rounded down so that 100% means all."""
    return f"{math.floor(1000 * part / whole) / 10:.1f}%"
