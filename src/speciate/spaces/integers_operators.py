"""Mutations of whole numbers and of choices."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import settle
from speciate.spaces.choice import Choice
from speciate.spaces.genewise import check_rate, each_gene
from speciate.spaces.integers import Integers
from speciate.spaces.operators import Mutate, Mutation, require_space
from speciate.spaces.space import Space


@kernel(inline=True)
def step_away(stream: Stream, value: int, low: int, high: int) -> int:
    """Another number within the bounds, at a distance that is even over the orders of magnitude."""
    rising = value == low or (value < high and stream.chance(0.5))
    room = high - value if rising else value - low
    length = math.exp(stream.random() * math.log1p(float(room)))
    step = int(length) if length < room else room
    return value + step if rising else value - step


@kernel(inline=True)
def draw_another(stream: Stream, value: int, low: int, high: int) -> int:
    """Any other number within the bounds."""
    other = low + stream.below(high - low)
    return other + (other >= value)


@dataclass(frozen=True)
class _GeneMutation(Mutation):
    rate: float | None = None

    def __post_init__(self) -> None:
        settle(self, rate=check_rate(self.rate))

    def _each_gene(self, change: Callable[..., int], integers: Integers, threads: int) -> Mutate:
        rate = min(1 / integers.length, 0.5) if self.rate is None else self.rate
        return each_gene(change, threads, rate, integers.lower, integers.upper)


@dataclass(frozen=True)
class StepMutation(_GeneMutation):
    """Move a whole number up or down, by k with a chance in proportion to log(1 + 1/k).

    Each gene changes with probability `rate`; by default one over the length, and at most a half.
    """

    def bind(self, space: Space, threads: int) -> Mutate:
        return self._each_gene(step_away, require_space(self, space, Integers), threads)


@dataclass(frozen=True)
class ResetMutation(_GeneMutation):
    """Replace a whole number or a choice with any other, all being equally likely.

    Each gene changes with probability `rate`; by default one over the length, and at most a half.
    """

    def bind(self, space: Space, threads: int) -> Mutate:
        either: Any = require_space(self, space, Choice, Integers)
        integers = either.indices if isinstance(either, Choice) else either
        return self._each_gene(draw_another, integers, threads)
