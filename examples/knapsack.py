"""A knapsack: choose the most valuable load that is light enough. The items are generated."""

import numpy as np

import speciate as sp

random = np.random.default_rng(0)
weights = random.integers(5, 60, 50)
values = weights + random.integers(0, 30, 50)
capacity = 500

result = sp.maximize(
    lambda packed: values @ packed,
    sp.Bits(len(weights)),
    constraints=lambda packed: weights @ packed - capacity,  # met when at most 0
    seed=1,
)
print("Pack items", np.flatnonzero(result.best).tolist())
print(f"Value {result.fitness:.0f}, weight {weights @ result.best} of {capacity}")
