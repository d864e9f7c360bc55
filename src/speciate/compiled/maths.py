"""Maths for kernels, without calls or branches, so that loops around it vectorise.

Logarithms and exponentials are within two units in the last place of the true value.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from speciate.compiled.kernel import kernel

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has 32 bits
_TWOS_PER_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the lowest bits
_ROUNDER_BITS = 0x4338000000000000
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_SMALLEST_NORMAL = 2.0**-1022


def _multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    """`first * second + third`, in one instruction where the processor has one."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        double = ir.DoubleType()
        shape = ir.FunctionType(double, [double] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [double], shape), values
        )

    return types.float64(types.float64, types.float64, types.float64), generate


def _bits_of(_: Any, number: Any) -> Any:
    signature = types.int64(types.float64)
    return signature, lambda _, builder, __, values: builder.bitcast(values[0], ir.IntType(64))


def _from_bits(_: Any, word: Any) -> Any:
    signature = types.float64(types.int64)
    return signature, lambda _, builder, __, values: builder.bitcast(values[0], ir.DoubleType())


multiply_add: Callable[[float, float, float], float] = intrinsic(_multiply_add)
bits_of: Callable[[float], int] = intrinsic(_bits_of)
from_bits: Callable[[int], float] = intrinsic(_from_bits)


@kernel(inline=True)
def _cubic(x: float, square: float, a: float, b: float, c: float, d: float) -> float:
    """a + bx + cx^2 + dx^3, in two halves that do not wait for each other."""
    return multiply_add(multiply_add(d, x, c), square, multiply_add(b, x, a))


@kernel(inline=True)
def log_normal(number: float) -> float:
    """The logarithm of a finite number of at least 2**-1022."""
    shifted = bits_of(number) - _ROOT_HALF_BITS
    fraction = from_bits((shifted & (2**52 - 1)) + _ROOT_HALF_BITS)  # between roots of 1/2 and 2
    biased = np.int64(np.uint64(shifted + (1023 << 52)) >> np.uint64(52))
    twos = from_bits(biased | _ROUNDER_BITS) - (_ROUNDER + 1023)  # type: ignore[arg-type]
    # The series of 2 artanh(ratio).
    excess = fraction - 1
    ratio = excess / (fraction + 1)
    x = ratio * ratio
    square = x * x
    fourth = square * square
    middle = _cubic(x, square, 2 / 11, 2 / 13, 2 / 15, 2 / 17)
    series = multiply_add(multiply_add(2 / 21, x, 2 / 19), fourth, middle)
    series = multiply_add(series, fourth, _cubic(x, square, 2 / 3, 2 / 5, 2 / 7, 2 / 9))
    small = multiply_add(ratio, multiply_add(series, x, -excess), twos * _LN2_LOW)
    return multiply_add(twos, _LN2_HIGH, excess + small)


@kernel(inline=True)
def exp_normal(power: float) -> float:
    """e to a power from -708 to 709."""
    rounded = multiply_add(power, _TWOS_PER_E, _ROUNDER)
    twos = rounded - _ROUNDER
    x = multiply_add(twos, -_LN2_LOW, multiply_add(twos, -_LN2_HIGH, power))
    square = x * x
    fourth = square * square
    series = _cubic(x, square, 1 / 3628800, 1 / 39916800, 1 / 479001600, 1 / 6227020800)
    middle = _cubic(x, square, 1 / 720, 1 / 5040, 1 / 40320, 1 / 362880)
    series = multiply_add(series, fourth, middle)
    series = multiply_add(series, fourth, _cubic(x, square, 1 / 2, 1 / 6, 1 / 24, 1 / 120))
    return (1 + multiply_add(series, square, x)) * from_bits((bits_of(rounded) + 1023) << 52)


@kernel(inline=True)
def log(number: float) -> float:
    """The natural logarithm of any float, as NumPy defines it."""
    tiny = number < _SMALLEST_NORMAL
    result = log_normal(number * 2.0**54 if tiny else number) - (54 * math.log(2) if tiny else 0.0)
    result = result if number < math.inf else number
    result = -math.inf if number == 0 else result
    return math.nan if number < 0 else result


@kernel(inline=True)
def exp(power: float) -> float:
    """e to any power, as NumPy defines it."""
    held = -750.0 if power < -750 else 710.0 if power > 710 else power
    shift = -64.0 if held < -700 else 64.0 if held > 700 else 0.0
    factor = math.exp(-64) if held < -700 else math.exp(64) if held > 700 else 1.0
    return exp_normal(held - shift) * factor


@kernel(inline=True)
def clamp(value: float, low: float, high: float) -> float:
    """The nearest number to `value` within the bounds."""
    value = value if value > low else low
    return value if value < high else high
