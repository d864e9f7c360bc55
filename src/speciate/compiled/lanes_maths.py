"""Elementary functions of vectors, within four units in the last place for any float."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from speciate.compiled.lanes import Lanes, Shape

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436")


def _parts(number: Fraction, count: int, shape: Shape) -> list[float]:
    """Floats of this width whose sum is `number`, to `count` times their precision."""
    parts: list[float] = []
    for _ in range(count):
        parts.append(float(shape.limits.dtype.type(number - sum(map(Fraction, parts)))))
    return parts


def _series(x: Lanes, coefficients: Iterable[float]) -> Lanes:
    *others, last = coefficients
    total = x.shape.full(last)
    for coefficient in reversed(others):
        total = total.times_plus(x, coefficient)
    return total


def _rounder(shape: Shape) -> float:
    """Adding it leaves the nearest whole number in the lowest bits."""
    return 1.5 * 2.0**shape.limits.nmant


def _remainder(x: Lanes, times: Lanes, period: Fraction, precision: int) -> Lanes:
    for part in _parts(period, precision, x.shape):
        x = times.call("fma", -part, x)  # it must be fused, or the product would be rounded
    return x


def _power_of_two(rounded: Lanes) -> Lanes:
    limits = rounded.shape.limits
    return ((rounded.bits + (limits.maxexp - 1)) << limits.nmant).as_floats


def _split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """A whole number k plus the rounder, and m such that e**x is 2**k * (1 + m)."""
    rounder = _rounder(x.shape)
    rounded = x.times_plus(1 / math.log(2), rounder)
    rest = _remainder(x, rounded - rounder, _LN2, 2)
    series = _series(rest, (1 / math.factorial(n) for n in range(2, 14 if x.shape.wide else 8)))
    return rounded, series.times_plus(rest * rest, rest)


def exp(x: Lanes) -> Lanes:
    wide, rounder = x.shape.wide, _rounder(x.shape)
    rounded, excess = _split_exp(x)
    power = _power_of_two(rounded)

    def at_edges() -> Lanes:
        # Two factors, because one could not reach the subnormal numbers or infinity.
        twos = rounded - rounder
        half = twos.times_plus(0.5, rounder)
        first, second = _power_of_two(half), _power_of_two(twos - (half - rounder) + rounder)
        reach, result = 750 if wide else 105, excess.times_plus(first, first) * second
        return result.unless(x > reach, math.inf).unless(x < -reach, 0)

    return excess.times_plus(power, power).rarely(abs(x) > (708 if wide else 87), at_edges)


def tanh(x: Lanes) -> Lanes:
    rounded, excess = _split_exp(abs(x).clip(0, 20) * 2)
    power = _power_of_two(rounded)
    grown = excess.times_plus(power, power - 1)
    return (grown / (grown + 2)).call("copysign", x)


def _log_normal(x: Lanes) -> Lanes:
    shape, limits = x.shape, x.shape.limits
    bias, digits = limits.maxexp - 1, limits.nmant
    root_half = int(np.array(math.sqrt(0.5), limits.dtype).view(f"i{limits.bits // 8}"))
    shifted = x.bits + ((bias << digits) - root_half)
    fraction = ((shifted & (2**digits - 1)) + root_half).as_floats  # between roots of 1/2 and 2
    rounder = shape.full(_rounder(shape))
    twos = ((shifted >> digits) + rounder.bits).as_floats - (rounder + bias)
    # The series of 2 artanh(ratio).
    excess = fraction - 1
    ratio = excess / (fraction + 1)
    square = ratio * ratio
    series = _series(square, (2 / n for n in range(3, 23 if shape.wide else 11, 2)))
    return twos.times_plus(
        math.log(2), ratio.times_plus(series.times_plus(square, -excess), excess)
    )


def log(x: Lanes) -> Lanes:
    limits = x.shape.limits
    smallest, boost = float(limits.smallest_normal), 2.0**limits.nmant
    tiny, odd = x < smallest, ~((x > smallest) & (x < math.inf))
    result = _log_normal(x.rarely(odd, lambda: x.unless(tiny, x * boost)))

    def at_edges() -> Lanes:
        edge = x.unless(x < 0, math.nan).unless(x.equals(0), -math.inf)
        return edge.unless((x > 0) & (x < math.inf), result.unless(tiny, result - math.log(boost)))

    return result.rarely(odd, at_edges)


def _wave(x: Lanes, name: str) -> Lanes:
    """Take off half turns, which leaves a sine within a quarter turn of zero."""
    shape, rounder = x.shape, _rounder(x.shape)
    if name == "sin":
        rounded = x.times_plus(1 / math.pi, rounder)
        turns = rounded - rounder
    else:
        rounded = x.times_plus(1 / math.pi, 0.5) + rounder
        turns = rounded - rounder - 0.5
    rest = _remainder(x, turns, _PI, 3)
    square = rest * rest
    terms = range(1, 11 if shape.wide else 7)
    series = _series(square, ((-1) ** n / math.factorial(2 * n + 1) for n in terms))
    sine = (series * square).times_plus(rest, rest).clip(-1, 1)
    result = (sine.bits ^ (rounded.bits << (shape.limits.bits - 1))).as_floats
    return result.rarely(abs(x) > 2.0 ** (shape.limits.nmant - 4), lambda: x.call(name))


def sin(x: Lanes) -> Lanes:
    return _wave(x, "sin")


def cos(x: Lanes) -> Lanes:
    return _wave(x, "cos")


def atan(x: Lanes) -> Lanes:
    size = abs(x)
    middle, far = size > math.tan(math.pi / 8), size > math.tan(3 * math.pi / 8)
    top = size.unless(middle, size - 1).unless(far, -1)
    ratio = top / x.shape.full(1).unless(middle, size + 1).unless(far, size)
    square = ratio * ratio
    terms = range(1, 21 if x.shape.wide else 9)
    series = _series(square, ((-1) ** n / (2 * n + 1) for n in terms))
    start = x.shape.full(0).unless(middle, math.pi / 4).unless(far, math.pi / 2)
    return (start + (series * square).times_plus(ratio, ratio)).call("copysign", x)
