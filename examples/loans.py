"""Decide on loans, where a bad one approved costs 5 and a good one refused costs 1.

Run it with a CSV file whose last column is "good" or "bad", such as Hans Hofmann's German credit
data (credit-g at OpenML). With no file it makes up applicants.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import speciate as sp

COSTS = {("bad", "good"): 5, ("good", "bad"): 1}  # (true, predicted)


def made_up(count=1000):
    random = np.random.default_rng(0)
    income, debt = random.lognormal(10.5, 0.4, count), random.beta(2, 5, count)
    history = random.choice(["clean", "late payments", "none"], count, p=[0.6, 0.2, 0.2])
    risk = 5 * debt - 2 * np.log(income / 36_000) + 2 * (history == "late payments") - 3
    outcome = np.where(random.logistic(size=count) < risk, "bad", "good")
    return list(zip(income.round(), debt.round(2), history, outcome, strict=True))


if len(sys.argv) > 1:
    lines = Path(sys.argv[1]).read_text("utf-8").splitlines()
    rows = [row for row in csv.reader(lines) if any(row)][1:]
else:
    print("These applicants are generated. Name a CSV file to use real ones.")
    rows = made_up()
table = np.array(rows, object)
applicants, outcomes = table[:, :-1], table[:, -1]


def mean_cost(decisions):
    return np.mean([COSTS.get(pair, 0) for pair in zip(outcomes, decisions, strict=True)])


def held_out_cost(**settings):
    model = sp.NeuralClassifier(random_state=0, **settings)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return mean_cost(cross_val_predict(model, applicants, outcomes, cv=folds))


costs = {
    "approving everyone": mean_cost(["good"] * len(outcomes)),
    "refusing everyone": mean_cost(["bad"] * len(outcomes)),
    "backpropagation, not told the costs": held_out_cost(),
}
for training in ("backpropagation", "evolution", "baldwinian", "lamarckian"):
    costs[training] = held_out_cost(training=training, costs=COSTS)
print(f"Cost per applicant, of {len(outcomes):,} held out in 5 folds:")
for name in sorted(costs, key=costs.get):
    print(f"  {costs[name]:.3f}  {name}")
