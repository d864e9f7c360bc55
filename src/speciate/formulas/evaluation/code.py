"""Translating a tree into the machine's code, with the derivatives by its constants."""

from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import from_bits
from speciate.formulas.evaluation.machine import (
    ATAN_SLOPE,
    BASE_SLOPE,
    BLOCK,
    CHUNK,
    EQUAL,
    FIRST_SLOPE,
    IN_TABLE,
    OPERATION_BITS,
    POWER_SLOPE,
    RATIO,
    SECOND_SLOPE,
    TANH_SLOPE,
    VARIES,
    fill,
)
from speciate.formulas.functions import (
    ABS,
    ADD,
    ATAN,
    COS,
    CUBE,
    DIV,
    EXP,
    LOG,
    MAX,
    MIN,
    MUL,
    NEG,
    OWN_BINARY,
    OWN_UNARY,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS

REGISTER = BLOCK + 64
"""The distance between registers. A power of two would crowd them into few cache sets."""
VALUES, TARGET, COLUMNS = 0, 1, 2
"""Places in `Work.operands`. The columns are the residuals, the roots of the weights, the centred
values, and then a derivative for each constant."""
RESIDUAL, ROOT, CENTRED, FIRST_CONSTANT = range(4)

_A, _B, _RESULT, _NONE = range(4)
# An adjoint is the root's derivative by a node. For each argument of each function, the rule
# (factor, combine, slope, x, y) gives its adjoint as factor * combine(adjoint, slope(x, y)).
# With a slope of -1, x stands for it; with a combine of -1, the node's own adjoint does.
_CHAIN_RULES: dict[int, list[tuple[float, ...]]] = {
    ADD: [(1, -1, -1, _NONE, _NONE), (1, -1, -1, _NONE, _NONE)],
    SUB: [(1, -1, -1, _NONE, _NONE), (-1, -1, -1, _NONE, _NONE)],
    MUL: [(1, MUL, -1, _B, _B), (1, MUL, -1, _A, _A)],
    DIV: [(1, DIV, -1, _B, _B), (-1, MUL, DIV, _RESULT, _B)],
    MIN: [(1, MUL, EQUAL, _A, _RESULT), (1, MUL, EQUAL, _B, _RESULT)],
    MAX: [(1, MUL, EQUAL, _A, _RESULT), (1, MUL, EQUAL, _B, _RESULT)],
    POW: [(1, MUL, BASE_SLOPE, _A, _B), (1, MUL, POWER_SLOPE, _A, _RESULT)],
    OWN_BINARY: [(1, MUL, FIRST_SLOPE, _A, _B), (1, MUL, SECOND_SLOPE, _A, _B)],
    NEG: [(-1, -1, -1, _NONE, _NONE)],
    ABS: [(1, MUL, RATIO, _A, _RESULT)],
    SQUARE: [(2, MUL, -1, _A, _A)],
    CUBE: [(3, MUL, SQUARE, _A, _A)],
    SQRT: [(0.5, RATIO, -1, _RESULT, _RESULT)],
    EXP: [(1, MUL, -1, _RESULT, _RESULT)],
    LOG: [(1, DIV, -1, _A, _A)],
    SIN: [(1, MUL, COS, _A, _A)],
    COS: [(-1, MUL, SIN, _A, _A)],
    TANH: [(1, MUL, TANH_SLOPE, _RESULT, _RESULT)],
    ATAN: [(1, MUL, ATAN_SLOPE, _A, _A)],
    OWN_UNARY: [(1, MUL, FIRST_SLOPE, _A, _A)],
}
CHAIN_RULES = np.array(
    [(_CHAIN_RULES[operation] * 2)[:2] for operation in range(len(_CHAIN_RULES))], np.float64
).ravel()
_RULE = 5  # cells in a rule


class Work(NamedTuple):
    """The table and one thread's memory. Kernels take it by reference."""

    wide: bool
    functions: int
    symbols: IntArray
    """Each function's first word, then each column's operand."""
    rules: FloatArray
    cells: int
    """The address of a constant's cell for each node."""
    registers: int
    code: IntArray
    places: IntArray
    """For each node, the operand that holds its value."""
    constants: IntArray
    """For each node, how many constants there are from it to the end."""
    adjoints: IntArray
    factors: FloatArray
    """The root's derivative by a node is its factor times the operand in `adjoints`."""
    operands: IntArray
    nodes: IntArray
    """For each derivative's column, its node."""
    line: FloatArray
    sums: FloatArray
    kept: FloatArray
    matrix: FloatArray
    trial: IntArray


@kernel(inline=True)
def emit(work: Work, count: int, operation: int, target: int, a: int, b: int) -> int:
    """Write an instruction after `count` others, and return the new count."""
    code, place = work.code, 4 * count
    code[place], code[place + 1], code[place + 2], code[place + 3] = operation, target, a, b
    return count + 1


@kernel
def translate(tree: IntArray, work: Work, keep: bool) -> int:
    """Write the code for a tree's values, and return its length.

    With `keep`, each node has a register of its own, as the derivatives need.
    """
    places, size = work.places, tree[0]
    count = depth = constants = 0
    work.constants[size + 1] = 0
    node = size
    while node:
        cell, place = tree[node], work.cells + node * CHUNK
        symbol = (cell >> SIZE_BITS) & FIELD
        if cell < BOX:
            fill(work.wide, (place, from_bits(cell)))
            constants += 1
        elif symbol >= work.functions:
            place = work.symbols[symbol]
        else:
            operation, first = work.symbols[symbol], tree[node + 1]
            binary = 1 if operation & (2**OPERATION_BITS - 1) < NEG else 0
            a = places[node + 1]
            b = places[node + 1 + binary * (1 if first < BOX else first & FIELD)]
            depth -= 1 + binary
            if (a | b) & VARIES:
                place = work.registers + (count if keep else depth) * REGISTER + VARIES
            count = emit(work, count, operation, place, a, b)
        places[node], work.constants[node] = place, constants
        depth += 1
        node -= 1
    place = places[1]
    if not place & VARIES:  # the sums need a value for each row
        place = work.registers + VARIES
        count = emit(work, count, MAX, place, places[1], places[1])
    work.operands[VALUES] = place
    return count


@kernel
def differentiate(tree: IntArray, work: Work, count: int) -> tuple[int, int]:
    """Add code for the weighted derivatives, from the root down to each constant.

    Returns the new length of the code, and the number of columns.
    """
    places, adjoints, factors, rules = work.places, work.adjoints, work.factors, work.rules
    adjoints[1], factors[1] = work.operands[COLUMNS + ROOT], 1.0
    columns, free = FIRST_CONSTANT, work.registers + count * REGISTER + VARIES
    node = 1
    while node <= tree[0]:
        cell, size = tree[node], 1
        if cell < BOX:
            work.operands[COLUMNS + columns], work.nodes[columns] = adjoints[node], node
            columns += 1
        elif work.constants[node] == work.constants[node + (cell & FIELD)]:
            size = cell & FIELD  # there is nothing to fit below
        else:
            word = work.symbols[(cell >> SIZE_BITS) & FIELD]
            operation = word & (2**OPERATION_BITS - 1)
            rule, child, end = 2 * _RULE * operation, node + 1, node + (cell & FIELD)
            second = child + (1 if tree[child] < BOX else tree[child] & FIELD)
            while child < end:
                following = second if child < second else end
                if work.constants[child] > work.constants[following]:
                    adjoint, combine = adjoints[node], int(rules[rule + 1])
                    if combine >= 0:
                        x, y = rules[rule + 3], rules[rule + 4]
                        a = places[node + 1 if x == _A else second if x == _B else node]
                        b = places[node + 1 if y == _A else second if y == _B else node]
                        if rules[rule + 2] >= 0:
                            slope = word - operation + int(rules[rule + 2])
                            count, a = emit(work, count, slope, free, a, b), free
                        count, adjoint = emit(work, count, combine, free, adjoint, a), free
                        free += REGISTER
                    adjoints[child], factors[child] = adjoint, factors[node] * rules[rule]
                child, rule = following, rule + _RULE
        node += size
    # The last tile may be part full.
    work.operands[COLUMNS + columns] = work.operands[COLUMNS + columns + 1] = adjoints[1]
    return count, columns


@kernel(inline=True)
def copy_values(work: Work, count: int, address: int) -> int:
    """Add an instruction that stores the tree's value for every row."""
    values = work.operands[VALUES]
    return emit(work, count, MAX, address + VARIES + IN_TABLE, values, values)
