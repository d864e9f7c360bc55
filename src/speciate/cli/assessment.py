"""Reporting how a model did on rows that it did not learn from."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.cli.terminal import aligned, columns_taken, width, wrapped
from speciate.cli.trials import Trial
from speciate.compiled.arrays import Array, FloatArray
from speciate.display import printable
from speciate.tables.table import Table

_NAME_WIDTH = 24
_MOST_CONFUSIONS = 3


@dataclass(frozen=True, eq=False)
class Assessment:
    """Scores predictions for a trial's test rows, given fold after fold."""

    trial: Trial
    labels: Array
    classes: tuple[str, ...]
    costs: FloatArray | None = None

    def accuracy(self, predicted: Array) -> str:
        """The share that is right."""
        return percent(self._right(predicted), len(predicted))

    def cost(self, predicted: Array) -> str:
        """The mean cost of a row."""
        assert self.costs is not None
        mean = self.costs[self.trial.tested(self.labels), predicted].mean()
        return f"{mean:,.0f}" if mean >= 1000 else f"{mean:#.4g}"

    def lines(self, predicted: Array, model: str) -> list[str]:
        """The confusion table, then the accuracy and cost beside those of the best constant."""
        right = f"({self._right(predicted):,} of {len(predicted):,} right)"
        commonest = self._constant(1 - np.eye(len(self.classes)))
        lines = [
            *wrapped(f"Tested on rows not learned from ({self.trial.method})."),
            *(line for note in self.trial.notes for line in wrapped(note)),
            "",
            *confusion_lines(self.trial.tested(self.labels), predicted, self.classes),
            "",
            "Accuracy:",
            f"  {self.accuracy(predicted):>6}  {model} {right}",
            f"  {self.accuracy(commonest):>6}  always the commonest class",
        ]
        if self.costs is not None:
            cheapest = self._constant(self.costs)
            same = (cheapest == cheapest[0]).all()
            name = f", {_shortened(self.classes[cheapest[0]])}" if same else ""
            ours, constant = aligned([[self.cost(predicted)], [self.cost(cheapest)]], left=0)
            lines += ["Cost per row:", f"{ours}  {model}"]
            lines.append(f"{constant}  always the cheapest class{name}")
        return lines

    def _right(self, predicted: Array) -> int:
        return int((predicted == self.trial.tested(self.labels)).sum())

    def _constant(self, costs: FloatArray) -> Array:
        """Predictions that name, in each fold, the class that costs least on its training rows."""
        answers = []
        for training, test in self.trial.folds:
            counts = np.bincount(self.labels[training], minlength=len(costs))
            answers.append(np.full(test.sum(), (counts @ costs).argmin()))
        return np.concatenate(answers)


def r2_lines(trial: Trial, table: Table, y: FloatArray, ours: FloatArray, model: str) -> list[str]:
    """R2 on the test rows beside a straight line's, leaving out rows where ours is NaN."""
    from speciate.formulas.linear import straight_line
    from speciate.formulas.model import r2_text

    line = np.concatenate(
        [straight_line(table.take(seen), y[seen], table.take(test)) for seen, test in trial.folds]
    )
    valued = ~np.isnan(ours)
    truth = trial.tested(y)[valued]
    scores = [
        r2_text(_r2(truth, answers[valued])) if valued.any() else "-" for answers in (ours, line)
    ]
    shown = aligned([[score] for score in scores], left=0)
    return [
        *wrapped(f"R2 on rows not learned from ({trial.method}):"),
        f"{shown[0]}  {model}",
        f"{shown[1]}  a straight line (linear regression)",
        *(text for note in trial.notes for text in wrapped(note)),
    ]


def _r2(truth: FloatArray, predicted: FloatArray) -> float:
    error, spread = (
        float(np.hypot.reduce(truth - other, initial=0)) for other in (predicted, truth.mean())
    )
    if truth.min() == truth.max():
        return float(error <= 1e-12 * abs(truth[0]))
    return 1 - (error / spread) * (error / spread)


def confusion(truth: Array, predicted: Array, classes: tuple[str, ...]) -> Array:
    """The number of rows with each true class and each prediction."""
    size = len(classes)
    return np.bincount(truth * size + predicted, minlength=size**2).reshape(size, size)


def confusion_lines(truth: Array, predicted: Array, classes: tuple[str, ...]) -> list[str]:
    """True classes down and predictions across: by name, by number, or else only the worst."""
    size, counts = len(classes), confusion(truth, predicted, classes)
    totals = counts.sum(axis=1).tolist()
    recalls = [percent(counts[at, at], rows) if rows else "-" for at, rows in enumerate(totals)]
    numbers = [f"#{at + 1}" for at in range(size)]
    names = list(map(printable, classes))
    numbered = [f"{n} {_shortened(name)}" for n, name in zip(numbers, names, strict=True)]
    key = [
        line
        for number, name in zip(numbers, names, strict=True)
        if _shortened(name) != name
        for line in wrapped(name, f"  {number} is ", "     ")
    ]

    def table(down: list[str], across: list[str]) -> list[str]:
        body = [[down[at], recalls[at], *(f"{n:,}" for n in counts[at])] for at in range(size)]
        return aligned([["true \\ predicted", "recall", *across], *body])

    for down, across, legend in ((names, names, []), (numbered, numbers, key)):
        if 3 * size < width() and columns_taken((lines := table(down, across))[0]) <= width():
            return lines + legend
    lines = aligned(
        [["true class", "recall", "rows"]]
        + [[numbered[at], recalls[at], f"{totals[at]:,}"] for at in range(size)]
    )
    np.fill_diagonal(counts, 0)
    lines[0] += "  most often taken for"
    for at, row in enumerate(counts):
        worst = np.argsort(-row, kind="stable")[:_MOST_CONFUSIONS]
        for other in worst[row[worst] > 0]:
            longer = f"{lines[at + 1]}  {numbers[other]} ({row[other]:,})"
            lines[at + 1] = longer if columns_taken(longer) <= width() else lines[at + 1]
    return lines + key


def percent(part: int, whole: int) -> str:
    """A share to one decimal, rounded down so that 100% means all."""
    return f"{math.floor(1000 * part / whole) / 10:.1f}%"


def _shortened(name: str) -> str:
    if columns_taken(name) <= _NAME_WIDTH:
        return name
    name = name[:_NAME_WIDTH]
    while columns_taken(name) > _NAME_WIDTH - 3:
        name = name[:-1]
    return name + "..."
