"""Single machine instructions on 64-bit words, for use inside kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from speciate.compiled.arrays import BoolArray

# Numba turns uint64 with a plain literal into a signed or float value, so constants are cast.
ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL_ONES = np.uint64(2**64 - 1)


def _popcount(_: Any, word: Any) -> Any:
    """The number of one bits in a word."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


def _trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest one bit in a word; 64 if there is none."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _high_product(_: Any, first: Any, second: Any) -> Any:
    """The upper half of the 128-bit product of two words."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


def _store_bits(_: Any, flags: Any, start: Any, word: Any) -> Any:
    """Write a word's 64 bits, lowest first, to `flags[start : start + 64]` in one vector store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        bytes_type = ir.VectorType(ir.IntType(8), 64)
        spread = builder.zext(
            builder.bitcast(values[2], ir.VectorType(ir.IntType(1), 64)), bytes_type
        )
        target = builder.bitcast(builder.gep(data, [values[1]]), bytes_type.as_pointer())
        builder.store(spread, target, align=1)
        return context.get_dummy_value()

    return types.void(flags, types.int64, types.uint64), generate


popcount: Callable[[Any], int] = intrinsic(_popcount)
trailing_zeros: Callable[[Any], int] = intrinsic(_trailing_zeros)
high_product: Callable[[Any, Any], np.uint64] = intrinsic(_high_product)
store_bits: Callable[[BoolArray, int, Any], None] = intrinsic(_store_bits)
