"""Random streams: every draw is a function of a key and a slot, so no generator state is kept.

The generator is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import functools
import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    overload_method,
    register_model,
    type_callable,
    unbox,
)

from speciate.compiled.bits import high_product
from speciate.compiled.kernel import Kernel, kernel
from speciate.compiled.pipeline import Pipeline

_STEP = 0x9E3779B97F4A7C15
SLOT_DRAWS = 6_376_759_863  # the slots of a key are this far apart in one sequence
_WORD = ir.IntType(64)


def derive_key(*parts: object) -> int:
    """A key for streams, made from a seed and labels. Keys that differ by one are unrelated too."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 2


class _StreamType(types.Type):  # type: ignore[misc]
    """In compiled code a stream is a pointer to one word, which usually stays in a register."""


_STREAM = _StreamType("Stream")


@register_model(_StreamType)
class _StreamModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


def _mix(builder: Any, word: Any) -> Any:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = builder.mul(builder.xor(word, builder.lshr(word, _WORD(shift))), _WORD(factor))
    return builder.xor(word, builder.lshr(word, _WORD(31)))


def _first_state(builder: Any, key: Any, slot: Any) -> Any:
    return builder.add(_mix(builder, key), builder.mul(slot, _WORD(_STEP * SLOT_DRAWS % 2**64)))


def _first_state_of(_: Any, key: Any, slot: Any) -> Any:
    signature = types.uint64(types.int64, types.int64)
    return signature, lambda _, builder, __, values: _first_state(builder, *values)


def _advance(_: Any, stream: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        state = builder.add(builder.load(values[0]), _WORD(_STEP))
        builder.store(state, values[0])
        return _mix(builder, state)

    return types.uint64(_STREAM), generate


_start_word: Callable[[int, int], np.uint64] = intrinsic(_first_state_of)
_next_word: Callable[["Stream"], np.uint64] = intrinsic(_advance)


@kernel
def _start(key: int, slot: int) -> np.uint64:
    return _start_word(key, slot)


class Stream:
    """The random draws for one slot of one stage, the same in Python and in compiled code.

    In compiled code a stream lives in the function that made it: pass it down, never return it.
    """

    _numba_type_ = _STREAM

    def __init__(self, key: int, slot: int) -> None:
        self._state = np.array([_start(key, slot)], np.uint64)

    @property
    def _address(self) -> int:
        return int(self._state.ctypes.data)

    @kernel(inline=True)
    def bits(self) -> np.uint64:
        """64 random bits."""
        return _next_word(self)

    @kernel(inline=True)
    def random(self) -> float:
        """A uniform number in [0, 1)."""
        return float(np.int64(_next_word(self) >> np.uint64(11)) * 2.0**-53)

    @kernel(inline=True)
    def below(self, count: int) -> int:
        """A uniform whole number from 0 to `count` - 1."""
        return np.int64(high_product(_next_word(self), count))  # type: ignore[return-value]

    @kernel(inline=True)
    def chance(self, probability: float) -> bool:
        """True with the given probability."""
        return self.random() < probability

    @kernel(inline=True)
    def ordered_pair(self, count: int) -> tuple[int, int]:
        """Two different numbers below `count`, the lower first; (0, 0) if `count` is below 2."""
        first = self.below(max(count, 1))
        second = self.below(max(count - 1, 0))
        second += (second >= first) & (count > 1)
        return min(first, second), max(first, second)

    @kernel
    def normal(self) -> float:
        """A standard normal number, by Marsaglia's polar method."""
        while True:
            across, up = 2 * self.random() - 1, 2 * self.random() - 1
            square = across * across + up * up
            if 0 < square < 1:
                return across * math.sqrt(-2 * math.log(square) / square)


@type_callable(Stream)  # type: ignore[untyped-decorator]
def _type_constructor(_: Any) -> Any:
    return lambda key, slot: _STREAM(types.int64, types.int64)


@lower_builtin(Stream, types.int64, types.int64)  # type: ignore[untyped-decorator]
def _construct(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return cgutils.alloca_once_value(builder, _first_state(builder, *values))


@unbox(_StreamType)  # type: ignore[untyped-decorator]
def _unbox(_: Any, stream: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(stream, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(unboxer.builder.bitcast(pointer, _WORD.as_pointer()))


def _register(name: str, method: Kernel) -> None:
    choose = functools.wraps(method.function)(lambda *_: method.function)
    options = {**method.options, "pipeline_class": Pipeline}
    overload_method(_StreamType, name, jit_options=options)(choose)


for _name, _method in vars(Stream).items():
    if isinstance(_method, Kernel):
        _register(_name, _method)
