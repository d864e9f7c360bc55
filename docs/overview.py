"""Draws the README's picture from real runs on generated data: python docs/overview.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import speciate as sp
from speciate.pictures import BLUE, ORANGE, chart

random = np.random.default_rng(0)
figure, panels = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")

towns = random.random((60, 2))
distances = np.linalg.norm(towns[:, None] - towns, axis=2)
tour = sp.minimize(
    lambda order: distances[order, np.roll(order, 1)].sum(),
    sp.Permutation(len(towns)),
    seed=1,
    max_evaluations=50_000,
).best
axes = chart(panels[0], "A tour of 60 towns", "east", "north")
axes.plot(*towns[[*tour, tour[0]]].T, color=BLUE, marker="o", ms=4, mfc=ORANGE, mec=ORANGE)


def zdt3(x):
    distance = 1 + 9 * x[1:].mean()
    ratio = x[0] / distance
    return x[0], distance * (1 - np.sqrt(ratio) - ratio * np.sin(10 * np.pi * x[0]))


result = sp.minimize(zdt3, sp.Reals(30, 0, 1), objectives=2, seed=1, max_generations=250)
chart(result.plot_front(panels[1]), "The trade-offs of two objectives", "first", "second")

t = random.uniform(0, 8, 150)
X, y = pd.DataFrame({"t": t}), 2 * np.exp(-t / 3) * np.cos(3 * t) + random.normal(0, 0.08, len(t))
model = sp.SymbolicRegressor(random_state=0).fit(X, y)
chart(model.plot(X, y, axes=panels[2]), f"y = {model.formula_}", "t", "y")

figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
