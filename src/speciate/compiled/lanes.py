"""Vector code written straight in LLVM's language, from one source for float32 and float64.

Operators on `Lanes` emit instructions. That compiles several times faster than loops that Numba
must type and LLVM must vectorise, and the width of the floats can be chosen at run time.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)


@dataclass(frozen=True)
class Shape:
    """A vector of `size` bytes, and the builder that its instructions go to."""

    builder: Any
    wide: bool
    size: int

    @property
    def limits(self) -> "np.finfo[Any]":
        return np.finfo(np.float64 if self.wide else np.float32)

    @property
    def count(self) -> int:
        return self.size // (8 if self.wide else 4)

    @property
    def floats(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.wide else ir.FloatType(), self.count)

    @property
    def integers(self) -> Any:
        return ir.VectorType(ir.IntType(self.limits.bits), self.count)

    def full(self, number: float, kind: Any = None) -> "Lanes":
        """A constant in every lane, a float unless `kind` says otherwise."""
        kind = self.floats if kind is None else kind
        constant = ir.FormattedConstant(kind.element, f"splat ({kind.element(number)})")
        constant.type = kind  # llvmlite would spell out each lane
        return Lanes(self, constant)

    def spread(self, double: Any) -> "Lanes":
        """A float64 value in every lane."""
        builder, index = self.builder, ir.IntType(32)
        number = double if self.wide else builder.fptrunc(double, ir.FloatType())
        first = builder.insert_element(self.floats(None), number, index(0))
        zeros = ir.VectorType(index, self.count)([0] * self.count)
        return Lanes(self, builder.shuffle_vector(first, first, zeros))

    def load(self, address: Any) -> "Lanes":
        pointer = self.builder.inttoptr(address, self.floats.as_pointer())
        return Lanes(self, self.builder.load(pointer, align=4))

    def variable(self) -> Any:
        """The address of a vector on the stack, which is set to zero here."""
        return cgutils.alloca_once_value(self.builder, self.floats(None))

    @contextlib.contextmanager
    def offsets(self, size: Any) -> Iterator[Any]:
        """A loop over `size` bytes, a vector at a time and at least once."""
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        offset = builder.phi(WORD)
        yield offset
        following = builder.add(offset, WORD(self.size))
        offset.add_incoming(WORD(0), before)
        offset.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, size), body, after)
        builder.position_at_end(after)


def _operator(on_floats: str, on_integers: str, flip: bool = False) -> Callable[..., "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        name = on_integers if isinstance(self.value.type.element, ir.IntType) else on_floats
        operands = [self.value, self.like(other)][:: -1 if flip else 1]
        return Lanes(self.shape, getattr(self.shape.builder, name)(*operands))

    return apply


def _comparison(sign: str) -> Callable[..., "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        return Lanes(
            self.shape, self.shape.builder.fcmp_ordered(sign, self.value, self.like(other))
        )

    return apply


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector of floats, of their bits, or of flags."""

    shape: Shape
    value: Any

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", flip=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", flip=True)
    __and__, __xor__ = _operator("", "and_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")

    def like(self, other: Any) -> Any:
        """The LLVM value of a vector, or of a number in each lane."""
        return (other if type(other) is Lanes else self.shape.full(other, self.value.type)).value

    def __neg__(self) -> "Lanes":
        return Lanes(self.shape, self.shape.builder.fneg(self.value))

    def __invert__(self) -> "Lanes":
        return self ^ 1

    def __abs__(self) -> "Lanes":
        return self.call("fabs")

    def call(self, name: str, *others: Any) -> "Lanes":
        """One of LLVM's functions of floats."""
        shape, values = self.shape, [self.value, *map(self.like, others)]
        return Lanes(shape, _call(shape, name, shape.floats, values))

    def times_plus(self, factor: Any, term: Any) -> "Lanes":
        """In one instruction where the processor has one."""
        return self.call("fmuladd", factor, term)

    def unless(self, flags: "Lanes", other: Any) -> "Lanes":
        """This vector, but `other` in the flagged lanes."""
        choice = self.shape.builder.select(flags.value, self.like(other), self.value)
        return Lanes(self.shape, choice)

    def clip(self, low: float, high: float) -> "Lanes":
        """Held within bounds. NaN stays."""
        raised = self.unless(self < low, low)
        return raised.unless(raised > high, high)

    @property
    def bits(self) -> "Lanes":
        return Lanes(self.shape, self.shape.builder.bitcast(self.value, self.shape.integers))

    @property
    def as_floats(self) -> "Lanes":
        return Lanes(self.shape, self.shape.builder.bitcast(self.value, self.shape.floats))

    def rarely(self, flags: "Lanes", other: Callable[[], "Lanes"]) -> "Lanes":
        """Like `unless`, but `other()` runs only when some lane is flagged."""
        builder, mask = self.shape.builder, ir.IntType(self.shape.count)
        result = cgutils.alloca_once_value(builder, self.value)
        some = builder.icmp_unsigned("!=", builder.bitcast(flags.value, mask), mask(0))
        with builder.if_then(some, likely=False):
            builder.store(self.unless(flags, other()).value, result)
        return Lanes(self.shape, builder.load(result))

    def total(self) -> Any:
        """The sum of the lanes, as a float64 value."""
        shape, element = self.shape, self.shape.floats.element
        values = [element(-0.0), self.value]
        total = _call(shape, "vector.reduce.fadd", element, values, fastmath=("reassoc",))
        return total if shape.wide else shape.builder.fpext(total, ir.DoubleType())

    def store(self, address: Any) -> None:
        builder = self.shape.builder
        builder.store(self.value, builder.inttoptr(address, self.value.type.as_pointer()), align=4)


def _call(shape: Shape, name: str, returned: Any, values: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(returned, [value.type for value in values])
    name = f"llvm.{name}.v{shape.count}f{shape.limits.bits}"
    function = cgutils.get_or_insert_function(shape.builder.module, kind, name)
    return shape.builder.call(function, values, **flags)


def either_width(size: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn `emit(shape, *values)` into `function(wide, values)`, for use inside kernels."""

    def decorate(emit: Callable[..., None]) -> Callable[..., None]:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[1])
            with builder.if_else(arguments[0]) as branches:
                for wide, branch in zip((True, False), branches, strict=True):
                    with branch:
                        emit(Shape(builder, wide, size), *values)
            return context.get_dummy_value()

        def function(_: Any, wide: Any, values: Any) -> Any:
            return types.void(types.boolean, values), generate

        return intrinsic(function)  # type: ignore[no-any-return]

    return decorate
