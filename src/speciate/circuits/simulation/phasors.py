"""Arithmetic on rows of complex numbers, one for each frequency, for use inside kernels.

A row is given by its address. It holds `LANES` real parts, then their imaginary parts, and so on.
Each function's first argument is `span`: the bytes of all the real parts, a multiple of 64.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from speciate.compiled.lanes import WORD, Lanes, Shape

LANES = 8
_BYTES = 8 * LANES


@dataclass(frozen=True)
class _Phasors:
    real: Lanes
    imag: Lanes

    def __add__(self, other: _Phasors) -> _Phasors:
        return _Phasors(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: _Phasors) -> _Phasors:
        return _Phasors(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: _Phasors) -> _Phasors:
        return _Phasors(
            self.real.times_plus(other.real, -(self.imag * other.imag)),
            self.real.times_plus(other.imag, self.imag * other.real),
        )

    def scaled(self, factor: Lanes) -> _Phasors:
        return _Phasors(self.real * factor, self.imag * factor)

    def dot(self, other: _Phasors) -> Lanes:
        return self.real.times_plus(other.real, self.imag * other.imag)

    def inverse(self) -> _Phasors:
        return _Phasors(self.real, -self.imag).scaled(1.0 / self.dot(self))


@dataclass(frozen=True)
class _Step:
    """One turn of the loop over a row. Indexing it with a row's address reads or writes there."""

    shape: Shape
    offset: Any

    def plain(self, address: Any) -> Any:
        """The address of this turn's numbers in a plain array of floats."""
        return self.shape.builder.add(address, self.offset)

    def _halves(self, row: Any) -> tuple[Any, Any]:
        real = self.plain(self.plain(row))
        return real, self.shape.builder.add(real, WORD(_BYTES))

    def __getitem__(self, row: Any) -> _Phasors:
        return _Phasors(*map(self.shape.load, self._halves(row)))

    def __setitem__(self, row: Any, value: _Phasors) -> None:
        real, imag = self._halves(row)
        value.real.store(real)
        value.imag.store(imag)


def _along_rows(emit: Callable[..., Lanes | None]) -> Callable[..., Any]:
    """Turn `emit(step, *values)` into `function(span, values)`.

    That returns whether any of the flags that `emit` returned was set.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        shape, mask = Shape(builder, True, _BYTES), ir.IntType(LANES)
        raised = cgutils.alloca_once_value(builder, mask(0))
        with shape.offsets(arguments[0]) as offset:
            flags = emit(_Step(shape, offset), *cgutils.unpack_tuple(builder, arguments[1]))
            if flags is not None:
                either = builder.or_(builder.load(raised), builder.bitcast(flags.value, mask))
                builder.store(either, raised)
        return builder.icmp_unsigned("!=", builder.load(raised), mask(0))

    def function(_: Any, span: Any, values: Any) -> Any:
        return types.boolean(types.int64, values), generate

    return intrinsic(function)  # type: ignore[no-any-return]


def _cancels(total: _Phasors, squares: Lanes, least: Lanes) -> Lanes:
    return ~(total.dot(total) > squares * least)


@_along_rows
def fill(step: _Step, target: Any, number: Any) -> None:
    """Set a row to one real number."""
    step[target] = _Phasors(step.shape.spread(number), step.shape.full(0.0))


@_along_rows
def admittances(step: _Step, inductor: Any, capacitor: Any, rates: Any, loss: Any) -> None:
    """Those of an inductor and a capacitor of value 1, at a plain array of frequencies."""
    rate = step.shape.load(step.plain(rates))
    step[inductor] = _Phasors(step.shape.spread(loss), rate).inverse()
    step[capacitor] = _Phasors(step.shape.full(0.0), rate)


@_along_rows
def add_scaled(step: _Step, target: Any, start: Any, row: Any, factor: Any) -> None:
    """target = start + row * factor, for a real factor."""
    step[target] = step[start] + step[row].scaled(step.shape.spread(factor))


@_along_rows
def add_product(step: _Step, target: Any, start: Any, one: Any, other: Any) -> None:
    """target = start + one * other."""
    step[target] = step[start] + step[one] * step[other]


@_along_rows
def gather(step: _Step, total: Any, sizes: Any, start: Any, start_sizes: Any, row: Any) -> None:
    """Add a row to a sum, and its squared size to the plain array `sizes`."""
    term = step[row]
    step[total] = step[start] + term
    (step.shape.load(step.plain(start_sizes)) + term.dot(term)).store(step.plain(sizes))


@_along_rows
def invert(step: _Step, target: Any, start: Any, sizes: Any, row: Any, least: Any) -> Lanes:
    """target = 1 / (start + row). It flags a sum whose square is not above `least` of theirs."""
    term = step[row]
    total = step[start] + term
    step[target] = total.inverse()
    terms = step.shape.load(step.plain(sizes)) + term.dot(term)
    return _cancels(total, terms, step.shape.spread(least))


@_along_rows
def join(
    step: _Step, target: Any, start: Any, inverse: Any, one: Any, other: Any, least: Any
) -> Lanes:
    """target = start + two admittances in series. Each becomes its share of their sum.

    It sets `inverse` and flags that sum as `invert` does.
    """
    first, second = step[one], step[other]
    total = first + second
    step[inverse] = pivot = total.inverse()
    step[one] = share = first * pivot
    step[other] = second * pivot
    step[target] = step[start] + share * second
    return _cancels(total, first.dot(first) + second.dot(second), step.shape.spread(least))


@_along_rows
def direction(step: _Step, target: Any, row: Any) -> None:
    """What turns a small change of `row` into that of its size, as the real part of a product."""
    value = step[row]
    size = (value.dot(value) + 1e-300).call("sqrt")
    step[target] = _Phasors(value.real, -value.imag).scaled(1.0 / size)


@_along_rows
def sensitivity(step: _Step, target: Any, row: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    """Set the plain array `target` to the real part of row * (a - b) * (c - d)."""
    product = step[row] * (step[a] - step[b]) * (step[c] - step[d])
    product.real.store(step.plain(target))


@_along_rows
def interleave(step: _Step, target: Any, row: Any) -> None:
    """Write a row as NumPy stores complex numbers."""
    value, shape = step[row], step.shape
    order = [lane + half for lane in range(LANES) for half in (0, LANES)]
    mask = ir.VectorType(ir.IntType(32), 2 * LANES)(order)
    mixed = shape.builder.shuffle_vector(value.real.value, value.imag.value, mask)
    Lanes(shape, mixed).store(step.plain(step.plain(target)))


def _address(_: Any, pointer: Any) -> Any:
    """An `at` pointer as a number."""
    return types.int64(pointer), lambda _, builder, __, values: builder.ptrtoint(values[0], WORD)


def _floats_at(_: Any, number: Any) -> Any:
    """The floats from an address on."""
    target = ir.DoubleType().as_pointer()
    signature = types.CPointer(types.float64)(types.int64)
    return signature, lambda _, builder, __, values: builder.inttoptr(values[0], target)


address: Callable[[Any], int] = intrinsic(_address)
floats_at: Callable[[int], Any] = intrinsic(_floats_at)
