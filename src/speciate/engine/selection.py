"""Choosing parents. Selection reads costs, where lower is better, and never genes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch
from speciate.engine.scores import LARGEST
from speciate.errors import (
    InputError,
    check_count,
    check_function,
    check_kind,
    check_number,
    check_probability,
    settle,
)
from speciate.spaces.operators import run_loop

Select: TypeAlias = Callable[[int, int, FloatArray, FloatArray], IntArray]
"""`select(count, key, costs, scores)` returns the positions of `count` parents, in random order."""

_POSITION = np.dtype(np.int64)


class Selection(ABC):
    """A recipe for choosing parents."""

    @abstractmethod
    def bind(self, threads: int) -> Select:
        """Prepare for a run, usually with `each_parent`."""


def _parent_loop(pick: Callable[..., int]) -> Callable[..., None]:
    def pick_each(
        start: int, stop: int, key: int, parents: IntArray, merits: FloatArray, *settings: Any
    ) -> None:
        for slot in range(start, stop):
            parents[slot] = pick(Stream(key, slot), merits, *settings)

    return pick_each


def each_parent(pick: Callable[..., int], threads: int, *settings: Any) -> Select:
    """Choose each parent independently with `pick(stream, costs, *settings)`."""
    run = run_loop(_parent_loop, pick, threads, *settings)

    def select(count: int, key: int, costs: FloatArray, scores: FloatArray) -> IntArray:
        parents = np.empty(count, _POSITION)
        run(count, key, parents, costs)
        return parents

    return select


@kernel(inline=True)
def _best_of(stream: Stream, costs: FloatArray, size: int) -> int:
    # The first drawn wins a tie, so equal members are equally likely.
    winner = np.uint64(stream.below(len(costs)))
    least = costs[winner]
    for _ in range(size - 1):
        rival = np.uint64(stream.below(len(costs)))
        cost = costs[rival]
        winner = rival if cost < least else winner
        least = min(least, cost)
    return np.int64(winner)  # type: ignore[return-value]


@kernel
def _placed_in(stream: Stream, costs: FloatArray, probability: float, entrants: IntArray) -> int:
    for drawn in range(len(entrants)):
        rival, place = stream.below(len(costs)), drawn
        while place and costs[rival] < costs[entrants[place - 1]]:
            entrants[place] = entrants[place - 1]
            place -= 1
        entrants[place] = rival
    place = 0
    while place < len(entrants) - 1 and not stream.chance(probability):
        place += 1
    return int(entrants[place])


@dataclass(frozen=True)
class TournamentSelection(Selection):
    """Draw `size` members, with replacement. The best wins with `win_probability`.

    If it does not, the second best wins with that probability, and so on; the last gets the rest.
    """

    size: int = 2
    win_probability: float = 1.0

    def __post_init__(self) -> None:
        settle(self, size=check_count("The tournament's size", self.size, 1, 1_000_000))
        settle(self, win_probability=check_probability("win_probability", self.win_probability))

    def bind(self, threads: int) -> Select:
        if self.win_probability == 1:
            return each_parent(_best_of, threads, self.size)
        return each_parent(_placed_in, threads, self.win_probability, Scratch(self.size))


@kernel(inline=True)
def _member_at(totals: FloatArray, share: float) -> int:
    """The member whose slice of the wheel holds `share`, from running totals of the weights."""
    point, low, high = min(share, 1 - 2.0**-53) * totals[-1], 0, len(totals) - 1
    while low < high:
        middle = (low + high) >> 1
        beyond = totals[middle] <= point
        low, high = (middle + 1 if beyond else low), (high if beyond else middle)
    return low


@kernel(inline=True)
def _spin(stream: Stream, totals: FloatArray) -> int:
    return _member_at(totals, stream.random())


@kernel
def _spin_once(key: int, totals: FloatArray, parents: IntArray) -> None:
    stream = Stream(key, 0)
    offset = stream.random()
    for slot in range(len(parents)):
        # Shuffled as they are drawn, or copies of one member would mate with each other.
        place = stream.below(slot + 1)
        parents[slot] = parents[place]
        parents[place] = _member_at(totals, (slot + offset) / len(parents))


class WeightedSelection(Selection):
    """Selection by a roulette wheel: each parent is drawn in proportion to its weight."""

    @abstractmethod
    def weights(self, costs: FloatArray) -> FloatArray:
        """A finite weight of at least 0 for each member, not all 0."""

    def bind(self, threads: int) -> Select:
        spin = each_parent(_spin, threads)
        return lambda count, key, costs, scores: spin(
            count, key, self.weights(costs).cumsum(), scores
        )


@dataclass(frozen=True)
class SigmaScaling:
    """Weights of 1 + (fitness - mean) / (2 deviations), held between 0 and `cap`.

    They keep the pressure steady however much or little the members differ.
    """

    cap: float = np.inf

    def __post_init__(self) -> None:
        settle(self, cap=check_number("cap", self.cap, 1))

    def scale(self, merits: FloatArray) -> FloatArray:
        """The weights for fitness values that are not all equal, higher being better."""
        return np.asarray(np.clip(1 + (merits - merits.mean()) / (2 * merits.std()), 0, self.cap))


@dataclass(frozen=True)
class ProportionateSelection(WeightedSelection):
    """Roulette: when maximising fitness that is never negative, weights are the fitness itself.

    Minimising f is maximising -f. If any of those values is negative, weights are measured from
    the worst member instead. Equal members are equally likely, and failed ones are never chosen.
    """

    scaling: SigmaScaling | None = None

    def __post_init__(self) -> None:
        if self.scaling is not None:
            check_kind("scaling", self.scaling, SigmaScaling, "SigmaScaling()")

    def weights(self, costs: FloatArray) -> FloatArray:
        least = costs.min()
        usable = costs < LARGEST
        if not -np.inf < least < LARGEST or least == costs[usable].max():
            return np.asarray(costs == least, np.float64)
        merits = -costs[usable]
        merits = np.ldexp(merits, -np.frexp(np.abs(merits).max())[1])  # sums cannot overflow
        weights = np.zeros(len(costs))
        weights[usable] = (
            self.scaling.scale(merits) if self.scaling else merits - min(merits.min(), 0)
        )
        return weights


@dataclass(frozen=True)
class StochasticUniversalSelection(ProportionateSelection):
    """Proportionate selection from one spin with evenly spaced pointers (Baker, 1987).

    Each member gets its expected number of copies, rounded up or down.
    """

    def bind(self, threads: int) -> Select:
        def select(count: int, key: int, costs: FloatArray, scores: FloatArray) -> IntArray:
            parents = np.zeros(count, np.int64)
            _spin_once(key, self.weights(costs).cumsum(), parents)
            return parents

        return select


def _share_among_ties(costs: FloatArray, by_place: FloatArray) -> FloatArray:
    """Give members the weights of their places, best first. Tied members share theirs equally."""
    _, groups, sizes = np.unique(costs, return_inverse=True, return_counts=True)
    return np.asarray((np.add.reduceat(by_place, sizes.cumsum() - sizes) / sizes)[groups])


@dataclass(frozen=True)
class RankSelection(WeightedSelection):
    """Weights are ranks: 1 for the worst member, up to the population's size for the best."""

    def weights(self, costs: FloatArray) -> FloatArray:
        return _share_among_ties(costs, np.arange(len(costs), 0, -1, dtype=np.float64))


@dataclass(frozen=True)
class TruncationSelection(WeightedSelection):
    """Draw uniformly from the best `share` of the members, rounded, and at least one."""

    share: float = 0.5

    def __post_init__(self) -> None:
        settle(self, share=check_probability("share", self.share))

    def weights(self, costs: FloatArray) -> FloatArray:
        kept = np.arange(len(costs)) < max(1, int(self.share * len(costs) + 0.5))
        return _share_among_ties(costs, kept.astype(np.float64))


@dataclass(frozen=True)
class CustomSelection(Selection):
    """Your own selection: `function(stream, costs)` returns the position of one parent.

    Lower costs are better in either direction. It may be plain Python or `numba.njit`.
    """

    function: Callable[[Stream, FloatArray], int]

    def __post_init__(self) -> None:
        check_function("CustomSelection's function", self.function)

    def bind(self, threads: int) -> Select:
        pick = each_parent(self.function, threads)

        def select(count: int, key: int, costs: FloatArray, scores: FloatArray) -> IntArray:
            parents = pick(count, key, np.broadcast_to(costs, costs.shape), scores)  # read-only
            if parents.min() < 0 or parents.max() >= len(costs):
                raise InputError(f"A selection must return a position from 0 to {len(costs) - 1}.")
            return parents

        return select
