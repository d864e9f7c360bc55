"""Crossovers and mutations of real numbers. They work on the stored scale, within the bounds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.bits import ONE, popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import bits_of, clamp, exp_normal, from_bits, log_normal
from speciate.compiled.stream import Stream
from speciate.compiled.threads import Scratch, spread
from speciate.errors import check_number, check_probability, settle
from speciate.spaces.bits import low_bits
from speciate.spaces.genewise import check_rate, each_gene
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    copy_row,
    each_pair,
    require_space,
)
from speciate.spaces.reals import Reals
from speciate.spaces.space import Genes, Space


@kernel
def _spread_within(
    stream: Stream, middle: float, half: float, low: float, high: float, exponent: float
) -> float:
    """Draw a child again, from the part of SBX's distribution that is within the bounds."""
    limit = max(((high if half > 0 else low) - middle) / half, 1.0) if half else 1.0
    draw = stream.random() * (2 - limit ** (-1 / exponent))
    return clamp(middle + half * (draw if draw <= 1 else 1 / (2 - draw)) ** exponent, low, high)


@kernel(inline=True)
def _simulate_binary(
    stream: Stream,
    mother: FloatArray,
    father: FloatArray,
    daughter: FloatArray,
    son: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    exponent: float,
    spreads: FloatArray,
) -> None:
    copy_row(mother, daughter)
    copy_row(father, son)
    for start in range(0, len(mother), 64):
        crossed = stream.bits() & low_bits(len(mother) - start)
        # The powers are taken in a loop of their own, over whole vectors. Signs carry coin tosses.
        count = (popcount(crossed) + 3) & ~3
        for place in range(count):
            spreads[place] = np.int64(stream.bits() | ONE) * 2.0**-63
        for place in range(count):
            draw = spreads[place]
            spreads[place] = exp_normal(log_normal(abs(draw)) * math.copysign(exponent, draw))
        swapped, place = stream.bits(), 0
        while crossed:
            gene = np.uint64(start + trailing_zeros(crossed))
            crossed &= crossed - ONE
            middle, half = (mother[gene] + father[gene]) / 2, (mother[gene] - father[gene]) / 2
            half = from_bits(bits_of(half) ^ np.int64(swapped << np.uint64(63)))  # type: ignore[arg-type]
            step, low, high = half * spreads[np.uint64(place)], lower[gene], upper[gene]
            first, second = middle + step, middle - step
            if not ((middle + abs(step) <= high) & (middle - abs(step) >= low)):
                if not low <= first <= high:
                    first = _spread_within(stream, middle, half, low, high, exponent)
                if not low <= second <= high:
                    second = _spread_within(stream, middle, -half, low, high, exponent)
            daughter[gene], son[gene] = first, second
            swapped, place = swapped >> ONE, place + 1


@dataclass(frozen=True)
class SimulatedBinaryCrossover(Crossover):
    """Deb and Agrawal's SBX, in its bounded form. A higher `eta` keeps children nearer parents.

    Each gene is crossed with probability one half, and then goes to either child.
    """

    eta: float = 15.0

    def __post_init__(self) -> None:
        settle(self, eta=check_number("eta", self.eta, 0, 1e15))

    def bind(self, space: Space, threads: int) -> Cross:
        reals, spreads = require_space(self, space, Reals), Scratch(64, np.float64)
        exponent = 1 / (self.eta + 1)
        return each_pair(_simulate_binary, threads, reals.lower, reals.upper, exponent, spreads)


@kernel(inline=True)
def _blend(
    stream: Stream,
    mother: FloatArray,
    father: FloatArray,
    daughter: FloatArray,
    son: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    alpha: float,
) -> None:
    for gene in range(len(mother)):
        least, most = min(mother[gene], father[gene]), max(mother[gene], father[gene])
        reach = alpha * (most - least)
        low, high = max(least - reach, lower[gene]), min(most + reach, upper[gene])
        daughter[gene] = min(low + stream.random() * (high - low), high)
        son[gene] = min(low + stream.random() * (high - low), high)


@dataclass(frozen=True)
class BlendCrossover(Crossover):
    """BLX-alpha: each gene is uniform over its parents' interval, widened by `alpha` each side."""

    alpha: float = 0.5

    def __post_init__(self) -> None:
        settle(self, alpha=check_number("alpha", self.alpha, 0, 1e6))

    def bind(self, space: Space, threads: int) -> Cross:
        reals = require_space(self, space, Reals)
        return each_pair(_blend, threads, reals.lower, reals.upper, self.alpha)


@kernel
def _add_differences(
    start: int,
    stop: int,
    key: int,
    rate: float,
    genes: Genes,
    parents: IntArray,
    children: Genes,
    lower: FloatArray,
    upper: FloatArray,
    weight: float,
    share: float,
) -> None:
    for pair in range(start, stop):
        stream = Stream(key, pair)
        crossed = stream.chance(rate)
        for slot in range(2 * pair, 2 * pair + 2):
            child, mate = children[slot], genes[parents[slot ^ 1]]
            copy_row(genes[parents[slot]], child)
            plus, minus = stream.ordered_pair(len(genes))
            factor, certain = weight if stream.chance(0.5) else -weight, stream.below(len(child))
            for gene in range(len(child) if crossed else 0):
                if stream.chance(share) or gene == certain:
                    value = mate[gene] + factor * (genes[plus, gene] - genes[minus, gene])
                    held = clamp(value, lower[gene], upper[gene])
                    child[gene] = value if held == value else (held + child[gene]) / 2


@dataclass(frozen=True)
class DifferentialCrossover(Crossover):
    """Differential evolution's variation: the mate plus `weight` times two members' difference.

    A child takes one gene from that, each other with probability `share`, and the rest from its
    own parent. A gene that would pass a bound goes halfway from the parent's to the bound.
    """

    weight: float = 0.5
    share: float = 0.9

    def __post_init__(self) -> None:
        settle(self, weight=check_number("weight", self.weight, 0, 2))
        settle(self, share=check_probability("share", self.share))

    def bind(self, space: Space, threads: int) -> Cross:
        reals = require_space(self, space, Reals)
        return spread(_add_differences, threads, reals.lower, reals.upper, self.weight, self.share)


@kernel(inline=True)
def _polynomial(stream: Stream, value: float, low: float, high: float, exponent: float) -> Any:
    draw = np.int64(stream.bits() | ONE) * 2.0**-63
    step = math.copysign(1 - exp_normal(log_normal(abs(draw)) * exponent), draw) * (high - low)
    if low <= value + step <= high:
        return value + step
    # Draw again, from the part of this side's distribution that is within the bounds.
    room = (high - value if draw > 0 else value - low) / (high - low)
    within = math.expm1(math.log1p(-room) / exponent)
    share = math.expm1(math.log1p(stream.random() * within) * exponent)
    return clamp(value + math.copysign(share, draw) * (high - low), low, high)


@dataclass(frozen=True)
class PolynomialMutation(Mutation):
    """Deb's polynomial mutation, in its bounded form. A higher `eta` gives smaller steps.

    Each gene changes with probability `rate`; by default one over the length.
    """

    eta: float = 20.0
    rate: float | None = None

    def __post_init__(self) -> None:
        settle(self, eta=check_number("eta", self.eta, 0, 1e15), rate=check_rate(self.rate))

    def bind(self, space: Space, threads: int) -> Mutate:
        reals = require_space(self, space, Reals)
        rate = 1 / reals.length if self.rate is None else self.rate
        return each_gene(_polynomial, threads, rate, reals.lower, reals.upper, 1 / (self.eta + 1))


@kernel(inline=True)
def _reflect(value: float, low: float, high: float) -> float:
    """Fold `value` back into the bounds, as mirrors there would."""
    if low <= value <= high:
        return value
    span = high - low
    return clamp(high - abs((value - low) % (2 * span) - span), low, high)


@kernel(inline=True)
def _gaussian(stream: Stream, value: float, low: float, high: float, sigma: float) -> float:
    return _reflect(value + sigma * (high - low) * stream.normal(), low, high)


@dataclass(frozen=True)
class GaussianMutation(Mutation):
    """Add normal noise whose deviation is `sigma` times the gene's range. The bounds reflect.

    Each gene changes with probability `rate`; by default one over the length.
    """

    sigma: float = 0.1
    rate: float | None = None

    def __post_init__(self) -> None:
        settle(self, sigma=check_number("sigma", self.sigma, 0, 100), rate=check_rate(self.rate))

    def bind(self, space: Space, threads: int) -> Mutate:
        reals = require_space(self, space, Reals)
        rate = 1 / reals.length if self.rate is None else self.rate
        return each_gene(_gaussian, threads, rate, reals.lower, reals.upper, self.sigma)
