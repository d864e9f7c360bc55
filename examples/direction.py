"""Predict whether a time series goes up next. Both series are generated.

One is pulled back when it strays, which can be learned. The other is a random walk, as prices
nearly are, and there nothing can beat a coin. The network learns from the past and is tested on the
future: shuffled rows would let it see the neighbours of those that it is tested on.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import speciate as sp

STEPS, WINDOW = 5000, 10


def generated(momentum, pull):
    levels = [0.0] * WINDOW
    for shock in np.random.default_rng(0).normal(size=STEPS):
        strayed = levels[-1] - np.mean(levels[-WINDOW:])
        change = momentum * (levels[-1] - levels[-2]) - pull * np.tanh(strayed)
        levels.append(levels[-1] + change + shock)
    return np.array(levels)


def accuracies(series):
    windows = sliding_window_view(np.diff(series), WINDOW + 1)
    changes, rises = windows[:, :-1], windows[:, -1] > 0
    split = len(rises) * 4 // 5
    model = sp.NeuralClassifier(random_state=0).fit(changes[:split], rises[:split])
    guesses = {
        "the network": model.predict(changes[split:]),
        "the same way as last time": changes[split:, -1] > 0,
        "the commoner way so far": rises[:split].mean() > 0.5,
    }
    return {name: np.mean(guess == rises[split:]) for name, guess in guesses.items()}


results = {
    "series that is pulled back": accuracies(generated(momentum=0.4, pull=1.2)),
    "random walk": accuracies(generated(momentum=0, pull=0)),
}
for series, shares in results.items():
    print(f"Right on the last fifth of a generated {series}:")
    for name, share in shares.items():
        print(f"  {share:.1%}  {name}")
