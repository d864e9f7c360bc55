"""A trained dense network as plain arrays. Using it needs NumPy alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

ACTIVATIONS = ("relu", "tanh", "sigmoid")
TRAININGS = ("backpropagation", "online", "evolution", "baldwinian", "lamarckian")


@dataclass(frozen=True, eq=False)
class Layers:
    """Fully connected layers.

    Attributes:
        weights: For each layer, a matrix of (its inputs, its units).
        biases: For each layer, a value for each unit.
        activation: That of the hidden units, one of `ACTIVATIONS`.
        classes: The number of softmax outputs, or 0 for one linear output.
    """

    weights: tuple[NDArray[np.float64], ...]
    biases: tuple[NDArray[np.float64], ...]
    activation: str
    classes: int

    def forward(self, X: ArrayLike) -> NDArray[np.float64]:
        """A row of class probabilities for each row of `X`, or else one number for each."""
        values = np.asarray(X, np.float64) @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            if self.activation == "relu":
                np.maximum(values, 0, out=values)
            elif self.activation == "tanh":
                np.tanh(values, out=values)
            else:
                values = 0.5 + 0.5 * np.tanh(0.5 * values)  # the sigmoid, without overflow
            values = values @ weights + biases
        if not self.classes:
            return np.asarray(values[:, 0])
        values = np.exp(values - values.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
        return np.asarray(values)
