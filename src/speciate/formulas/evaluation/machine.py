"""The machine that runs three-address code on one block of rows, and sums what it made.

An instruction is four words: the operation, the target and two operands. The last three are
aligned addresses with flags in their lowest bits. Sizes and offsets are in bytes, so the kernels
around the machine are the same for float32 and float64.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from speciate.compiled.lanes import WORD, Lanes, Shape, either_width
from speciate.compiled.lanes_maths import atan, cos, exp, log, sin, tanh
from speciate.formulas import functions

CHUNK = 128
"""The bytes in a constant's cell. Columns are padded to a whole number of these."""
BLOCK = 1024
"""The bytes of a column that are worked on at a time, so that all registers stay in the cache."""
VARIES, IN_TABLE = 1, 2
"""Flags: it has a value for each row, and it has all the rows instead of one block's."""
OPERATION_BITS = 8
"""Above these bits of the first word is the address of a user's function."""
TILE = 3
"""Sums of products are taken for so many columns by so many at once."""
RATIO, EQUAL, TANH_SLOPE, ATAN_SLOPE, BASE_SLOPE, POWER_SLOPE, FIRST_SLOPE, SECOND_SLOPE = range(
    functions.OWN_UNARY + 1, functions.OWN_UNARY + 9
)


def _tainted(result: Lanes, *operands: Lanes) -> Lanes:
    """NaN where an operand is not finite, for functions that could hide that."""
    for operand in operands:
        result = result - (operand - operand)
    return result


_COMMON: dict[int, Callable[[Lanes, Lanes], Lanes]] = {
    functions.ADD: lambda a, b: a + b,
    functions.SUB: lambda a, b: a - b,
    functions.MUL: lambda a, b: a * b,
    functions.DIV: lambda a, b: _tainted(a / b, b),
    functions.NEG: lambda a, _: -a,
    functions.ABS: lambda a, _: abs(a),
    functions.SQUARE: lambda a, _: a * a,
    functions.CUBE: lambda a, _: a * a * a,
    functions.SQRT: lambda a, _: a.call("sqrt"),
    functions.EXP: lambda a, _: _tainted(exp(a), a),
    functions.LOG: lambda a, _: log(a),
    functions.SIN: lambda a, _: sin(a),
    functions.COS: lambda a, _: cos(a),
}
_RARE: dict[int, Callable[[Lanes, Lanes], Lanes]] = {
    functions.MIN: lambda a, b: _tainted(a.unless(b < a, b), a, b),
    functions.MAX: lambda a, b: _tainted(a.unless(b > a, b), a, b),
    functions.POW: lambda a, b: _tainted(a.call("pow", b), a, b),
    functions.TANH: lambda a, _: _tainted(tanh(a), a),
    functions.ATAN: lambda a, _: _tainted(atan(a), a),
    # The rest are for derivatives. A row on a kink or a vertical tangent gets no say in the step.
    RATIO: lambda a, b: (a / b).unless(b.equals(0), 0),
    EQUAL: lambda a, b: a.shape.full(0).unless(a.equals(b), 1),
    TANH_SLOPE: lambda a, _: 1 - a * a,
    ATAN_SLOPE: lambda a, _: 1 / (1 + a * a),
    BASE_SLOPE: lambda a, b: (b * a.call("pow", b - 1)).unless(a.equals(0) & (b < 1), 0),
    POWER_SLOPE: lambda a, power: (power * a.call("log")).unless(power.equals(0), 0),
}


def _call_own(word: Any, a: Lanes, b: Lanes) -> Lanes:
    """A user's `function(a, b, operation)` of float64, on a vector of one lane."""
    builder, double = a.shape.builder, ir.DoubleType()
    kind = ir.FunctionType(double, [double, double, WORD]).as_pointer()
    function = builder.inttoptr(builder.lshr(word, WORD(OPERATION_BITS)), kind)
    operation = builder.and_(word, WORD(2**OPERATION_BITS - 1))
    result = a.shape.spread(builder.call(function, [a.total(), b.total(), operation]))
    return _tainted(result, a, b)


def _word(builder: Any, pointer: Any, index: int) -> Any:
    return builder.load(builder.gep(pointer, [WORD(index)]))


def _flagged(builder: Any, operand: Any, flag: int, value: Any, otherwise: int = 0) -> Any:
    is_set = builder.icmp_unsigned("!=", builder.and_(operand, WORD(flag)), WORD(0))
    return builder.select(is_set, value, WORD(otherwise))


def _block_start(builder: Any, operand: Any, offset: Any) -> Any:
    address = builder.and_(operand, WORD(~(VARIES | IN_TABLE)))
    return builder.add(address, _flagged(builder, operand, IN_TABLE, offset))


@either_width(CHUNK)
def execute(shape: Shape, code: Any, count: Any, offset: Any, size: Any) -> None:
    """Run `count` instructions on `size` bytes of rows, which are `offset` into the table."""
    builder = shape.builder

    with cgutils.for_range(builder, count) as loop:
        instruction = builder.gep(code, [builder.mul(loop.index, WORD(4))])
        first, *words = (_word(builder, instruction, index) for index in range(4))
        starts = [_block_start(builder, word, offset) for word in words]
        masks = [_flagged(builder, word, VARIES, WORD(-1)) for word in words[1:]]
        # A constant subtree takes one chunk.
        length = _flagged(builder, words[0], VARIES, size, CHUNK)
        own, done = builder.append_basic_block(), builder.append_basic_block()
        switch = builder.switch(builder.and_(first, WORD(2**OPERATION_BITS - 1)), own)

        def emit(block: Any, vector: int, function: Callable[[Lanes, Lanes], Lanes]) -> None:
            builder.position_at_end(block)
            part = replace(shape, size=vector)
            with part.offsets(length) as place:
                a, b = (
                    part.load(builder.add(start, builder.and_(place, mask)))
                    for start, mask in zip(starts[1:], masks, strict=True)
                )
                function(a, b).store(builder.add(starts[0], place))
            builder.branch(done)

        # Longer vectors overlap their work, and shorter ones compile sooner.
        for vector, table in ((CHUNK, _COMMON), (32, _RARE)):
            for operation, function in table.items():
                switch.add_case(operation, block := builder.append_basic_block())
                emit(block, vector, function)
        emit(own, shape.size // shape.count, lambda a, b: _call_own(first, a, b))
        builder.position_at_end(done)


@either_width(CHUNK)
def fill(shape: Shape, address: Any, value: Any) -> None:
    """Write a number all over a constant's cell."""
    shape.spread(value).store(address)


def _sum_products(
    shape: Shape,
    size: Any,
    pairs: Callable[[Any], dict[tuple[int, int], tuple[Lanes, Lanes]]],
    sums: Any,
    stride: Any,
) -> None:
    """Add the products of `pairs(offset)` over a block to a tile of the float64 matrix `sums`."""
    builder = shape.builder
    totals = {(row, column): shape.variable() for row in range(TILE) for column in range(TILE)}
    with shape.offsets(size) as place:
        factors = pairs(place)
        for key, (a, b) in factors.items():
            so_far = Lanes(shape, builder.load(totals[key]))
            builder.store(a.times_plus(b, so_far).value, totals[key])
    for row, column in factors:
        cell = builder.gep(sums, [builder.add(builder.mul(stride, WORD(row)), WORD(column))])
        total = Lanes(shape, builder.load(totals[row, column])).total()
        builder.store(builder.fadd(builder.load(cell), total), cell)


@either_width(32)
def add_moments(
    shape: Shape, operands: Any, line: Any, offset: Any, size: Any, sums: Any, stride: Any
) -> None:
    """Make a block's weighted residuals and centred values, and add up the first tile.

    The operands are the tree's values, the target, and the tile's columns: the residuals, the
    roots of the weights, and the centred values. `line` is the unit, centre, offset and slope.
    """
    builder = shape.builder
    values, targets, residuals, roots, centred = (
        _block_start(builder, _word(builder, operands, index), offset) for index in range(5)
    )
    unit, centre, height, slope = (shape.spread(_word(builder, line, index)) for index in range(4))

    def pairs(place: Any) -> dict[tuple[int, int], tuple[Lanes, Lanes]]:
        value, target, root = (shape.load(builder.add(a, place)) for a in (values, targets, roots))
        value = value.times_plus(unit, -centre) * root
        residual = value.times_plus(-slope, root.times_plus(-height, target))
        residual.store(builder.add(residuals, place))
        value.store(builder.add(centred, place))
        tile = residual, root, value
        return {(i, j): (tile[i], tile[j]) for i in range(TILE) for j in range(i + 1)}

    _sum_products(shape, size, pairs, sums, stride)


@either_width(32)
def add_tile(
    shape: Shape, down: Any, across: Any, offset: Any, size: Any, sums: Any, stride: Any
) -> None:
    """Add up the products of three columns with three others, which loads each only once."""
    builder = shape.builder
    starts = [
        [_block_start(builder, _word(builder, side, index), offset) for index in range(TILE)]
        for side in (down, across)
    ]

    def pairs(place: Any) -> dict[tuple[int, int], tuple[Lanes, Lanes]]:
        left, right = ([shape.load(builder.add(a, place)) for a in side] for side in starts)
        return {(i, j): (left[i], right[j]) for i in range(TILE) for j in range(TILE)}

    _sum_products(shape, size, pairs, sums, stride)


@either_width(CHUNK)
def magnitude(shape: Shape, operand: Any, offset: Any, size: Any, result: Any) -> None:
    """Store about the mean size of a block's values, which is finite if they all are."""
    builder, total = shape.builder, shape.variable()
    start = _block_start(builder, operand, offset)
    with shape.offsets(size) as place:
        sizes = abs(shape.load(builder.add(start, place)))
        builder.store(sizes.times_plus(2 / BLOCK, Lanes(shape, builder.load(total))).value, total)
    builder.store(Lanes(shape, builder.load(total)).total(), result)
