"""A travelling salesman's tour of 36 towns on a grid, where the shortest is 36 long."""

import numpy as np

import speciate as sp

towns = np.array([(east, north) for east in range(6) for north in range(6)])
distances = np.linalg.norm(towns[:, None] - towns, axis=2)


def lengths(tours):  # one tour a row
    return distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1)


result = sp.minimize(lengths, sp.Permutation(len(towns)), vectorized=True, seed=1)
print("Visit", result.best.tolist())
print(f"Length {result.fitness:.2f}")
