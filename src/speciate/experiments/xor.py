"""XOR, which no single unit can compute: by given weights, by backpropagation and by evolution."""

from typing import Any

import numpy as np

import speciate as sp
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, completed, run_seeds

ROWS, TARGETS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
_INTO_HIDDEN = [(0, 3, -7.4), (1, 3, -7.4), (2, 3, 2.8)]
_INTO_OUTPUT = [(0, 4, -5.6), (1, 4, -5.6), (2, 4, 8.6), (3, 4, -12.5)]
_BUDGET = 20_000


def _fitness(network: sp.Network) -> float:
    """NEAT's: the square of 4 less the summed error."""
    return float((4 - abs(network(ROWS)[:, 0] - TARGETS).sum()) ** 2)


def _solves(network: sp.Network) -> bool:
    return bool((network.decide(ROWS)[:, 0] == TARGETS).all())


def _evolve(seed: int) -> sp.Result:
    result = sp.maximize(
        _fitness,
        sp.Wirings(2, 1),
        seed=seed,
        max_evaluations=_BUDGET,
        callback=lambda result: _solves(result.best),
        progress=False,
    )
    return completed(result)


def run(seed: int, runs: int = 100) -> Report:
    """Run the textbook's network, train its wiring from random weights, and evolve wirings."""
    textbook = sp.Network(2, 1, _INTO_HIDDEN + _INTO_OUTPUT, "sigmoid")
    truth = [["Inputs", "XOR", "Output", "Published", "Read as"]]
    for row, target in zip(ROWS.tolist(), TARGETS, strict=True):
        output, reading = f"{textbook(row)[0]:.3f}", str(textbook.decide(row)[0])
        published = "0.947" if row == [1, 0] else "-"
        truth.append([f"{row[0]} {row[1]}", str(target), output, published, reading])

    blank = textbook.with_weights(np.zeros(len(textbook.links)))
    trainings = [sp.train_online(blank, ROWS, TARGETS, seed=s) for s in run_seeds(seed, runs)]
    shown = [len(ROWS) * training.epochs for training in trainings if training.converged]
    results = [_evolve(each) for each in run_seeds(seed, runs)]
    spent = np.array([result.evaluations for result in results])
    solved = np.array([_solves(result.best) for result in results])
    evolution = [
        ["", "Measured", "NEAT, published"],
        ["Runs solved", f"{solved.sum()} of {runs}", "100 of 100"],
        ["Mean evaluations", f"{spent.mean():,.0f}", "4,755"],
        ["Most evaluations", f"{spent.max():,}", "13,459"],
        ["Mean hidden units", f"{np.mean([r.best.hidden for r in results]):.2f}", "2.35"],
        ["Mean links", f"{np.mean([len(r.best.links) for r in results]):.2f}", "7.48"],
    ]

    def draw() -> Any:
        titles = "The textbook's network", f"Evolving the wiring, {runs} runs"
        figure, (left, right) = charts.panels("XOR", *titles)
        textbook.plot(left)
        charts.shares_solved(right, {"WiringSearch": np.where(solved, spent, np.inf)})
        right.axvline(4755, color="gray", linestyle="--", label="NEAT's published mean")
        right.set(xlabel="evaluations", xlim=(0, None))
        right.legend(frameon=False)
        return figure

    parts: list[str | Table] = [
        "The textbook's network has one hidden sigmoid unit, and links that skip it. An output "
        "above 0.9 reads as 1, and one below 0.1 as 0. A network is a solution only if all four "
        "outputs read rightly.",
        Table(truth),
        f"Backpropagation trains that wiring from random weights in {len(shown)} of {runs} runs"
        + (f", after a median of {np.median(shown):,.0f} examples." if shown else "."),
        "Evolution starts with no hidden unit, and finds the wiring too. The method is "
        "WiringSearch, not NEAT, on NEAT's fitness.",
        Table(evolution),
    ]
    return Report(parts, draw)
