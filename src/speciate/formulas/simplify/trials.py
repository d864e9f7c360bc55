"""Trying a change to a formula: refit its other constants, and see whether the error rises."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.expressions.tree import Functions, Tree, Values, subtrees
from speciate.formulas.simplify.writing import Pinned

_STEPS = 12
_EPSILON = float(np.finfo(np.float64).eps)
# From a function's value and its arguments, its slope in each argument.
_SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda _, a, b: (1.0, 1.0),
    "sub": lambda _, a, b: (1.0, -1.0),
    "mul": lambda _, a, b: (b, a),
    "div": lambda value, a, b: (np.divide(1.0, b), -value / b),
    "pow": lambda value, a, b: (b * np.power(a, b - 1), value * np.log(np.abs(a))),
    "neg": lambda _, a: (-1.0,),
    "square": lambda _, a: (2 * a,),
    "cube": lambda _, a: (3 * a * a,),
    "sqrt": lambda value, a: (0.5 / value,),
    "exp": lambda value, a: (value,),
    "log": lambda _, a: (np.divide(1.0, a),),
    "sin": lambda _, a: (np.cos(a),),
    "cos": lambda _, a: (-np.sin(a),),
}


class Sample:
    """The rows that changes are judged on. Errors are in units of the target's spread."""

    def __init__(
        self, values: Values, y: FloatArray, weights: FloatArray | None, functions: Functions
    ) -> None:
        self.values, self.y, self.functions = values, y, functions
        shares = np.ones(len(y)) if weights is None else weights / weights.max()
        self.shares = shares / shares.sum()
        self.rows = 1 / float(self.shares @ self.shares)
        """How many equally weighted rows these are worth."""
        self.mean = float(y[0] + self.shares @ (y - y[0]))
        largest = float(np.abs(y - self.mean).max()) or abs(self.mean) or 1.0
        spread = math.sqrt(self.shares @ ((y - self.mean) / largest) ** 2) or 1.0
        self.scale = np.sqrt(self.shares) / (largest * spread)
        self.floor = 1e-27 + float(np.sum((2 * _EPSILON * y * self.scale) ** 2))
        """An error that the rounding of arithmetic can explain."""


@dataclass(eq=False)
class Trial:
    """A tree on a sample. Nodes are numbered in prefix order."""

    tree: Tree
    sample: Sample

    def __post_init__(self) -> None:
        self.nodes = list(subtrees(self.tree))
        self.values: list[Any] = [None] * len(self.nodes)
        self.children: list[list[int]] = [[] for _ in self.nodes]
        self.free = [at for at, node in enumerate(self.nodes) if type(node) is float]
        stack: list[int] = []
        for at in reversed(range(len(self.nodes))):
            if isinstance(node := self.nodes[at], tuple):
                self.children[at] = own = [stack.pop() for _ in node[1:]]
                function = self.sample.functions[node[0]].numpy
                self.values[at] = function(*[self.values[child] for child in own])
            else:
                leaf = self.sample.values[node] if isinstance(node, int) else np.float64(node)
                self.values[at] = leaf
            stack.append(at)
        self.residuals: FloatArray = (self.sample.y - self.values[0]) * self.sample.scale
        error = float(self.residuals @ self.residuals)
        self.error = error if math.isfinite(error) else math.inf
        """1 - R2."""

    @cached_property
    def slopes(self) -> list[FloatArray]:
        """For each node, how fast the scaled prediction moves with its value."""
        slopes = [self.sample.scale] * len(self.nodes)
        for at, node in enumerate(self.nodes):
            if isinstance(node, tuple):
                arguments = [self.values[child] for child in self.children[at]]
                own = self._slopes(node[0], self.values[at], arguments)
                for child, slope in zip(self.children[at], own, strict=True):
                    slopes[child] = slopes[at] * slope
        return slopes

    def _slopes(self, name: str, value: Any, arguments: list[Any]) -> tuple[Any, ...]:
        if name in _SLOPES:
            return _SLOPES[name](value, *arguments)
        function, slopes = self.sample.functions[name].numpy, []
        for at, argument in enumerate(arguments):
            step = 1e-8 * (np.abs(argument) + np.mean(np.abs(argument)) + 1e-300)
            moved = function(*arguments[:at], argument + step, *arguments[at + 1 :])
            slopes.append((moved - value) / step)
        return tuple(slopes)

    @cached_property
    def linear(self) -> tuple[FloatArray, FloatArray]:
        """Orthonormal changes that the free constants can make, and the step that makes each.

        A direction in which constants only offset one another gets a tiny change for its step.
        """
        slopes = np.array([self.slopes[at] for at in self.free]).reshape(-1, len(self.residuals))
        slopes[~np.isfinite(slopes)] = 0
        lengths = np.abs(slopes).max(axis=1)
        lengths[lengths < 1e-280] = 1
        directions, gains, turns = np.linalg.svd((slopes / lengths[:, None]).T, full_matrices=False)
        least = 1e-11 * gains.max(initial=1e-9)
        steps = turns.T / np.maximum(gains, least) / lengths[:, None]
        return directions * (gains > least), steps

    def noise(self, change: FloatArray | None = None) -> float:
        """The rise in error, by one standard error, along a `change` of the predictions.

        Rows that the change moves most may be noisier than the rest.
        """
        spare = self.sample.rows - len(self.free)
        if spare < 2:
            return 0.0
        noise = self.error / spare
        if change is not None and 0 < (length := float(change @ change)) < math.inf:
            noise = max(noise, float(np.sum((change * self.residuals) ** 2)) / length)
        return noise

    def changed(self, replacements: Mapping[int, Tree]) -> Tree:
        """The tree with the numbered nodes replaced."""

        def build(at: int) -> Tree:
            if at in replacements or not isinstance(node := self.nodes[at], tuple):
                return replacements.get(at, self.nodes[at])
            return (node[0], *map(build, self.children[at]))

        return build(0)

    def stepped(self, step: FloatArray, pin: Mapping[int, float] | None = None) -> "Trial":
        """With the free constants moved, and some of them then pinned at other values."""
        moved = {at: float(self.values[at] + s) for at, s in zip(self.free, step, strict=True)}
        moved |= {at: Pinned(value) for at, value in (pin or {}).items()}
        return Trial(self.changed(moved), self.sample)

    def refitted(self, goal: float = math.inf) -> "Trial":
        """After Gauss-Newton steps, which end early if they cannot bring the error to `goal`."""
        best = self
        for _ in range(_STEPS):
            if not best.free or not 1e-3 * self.sample.floor < best.error < math.inf:
                break
            directions, steps = best.linear
            along = best.residuals @ directions
            gain = float(along @ along)
            hopeless = best.error - 3 * gain > goal
            if hopeless or gain < 0.01 * best.error / self.sample.rows:
                break
            for length in (1, 0.3, 0.03):
                if (trial := best.stepped(length * (steps @ along))).error < best.error:
                    break
            else:
                break
            best = trial
        return best
