"""Interval arithmetic: whether a tree has a value everywhere in the data's range."""

import math

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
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
    NEG,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS, constant_value, is_constant, symbol

_MOST_BOXES = 200
_MOST_HALVINGS = 10  # of each column; in much smaller boxes, rounding could hide a pole
_UNKNOWN = 1e30  # stands for the bounds of a user's function


@kernel
def _highest_cosine(low: float, high: float) -> float:
    """The highest cosine between two angles."""
    if low > 0 or high < 0:
        turns = np.floor(high / (2 * math.pi))
        if turns * 2 * math.pi < low:
            return max(math.cos(low), math.cos(high))
    return 1.0


@kernel
def _is_defined(
    tree: IntArray, opcodes: IntArray, functions: int, box: FloatArray, stack: FloatArray
) -> bool:
    top = 0
    for place in range(tree[0], 0, -1):
        cell = tree[place]
        if is_constant(cell):
            low = high = constant_value(cell)
        elif symbol(cell) >= functions:
            column = symbol(cell) - functions
            low, high = box[2 * column], box[2 * column + 1]
        else:
            opcode = opcodes[symbol(cell)]
            low, high = stack[top - 2], stack[top - 1]
            top -= 2 if opcode >= NEG else 4
            start, stop = stack[top], stack[top + 1]
            if opcode == ADD:
                low, high = low + start, high + stop
            elif opcode == SUB:
                low, high = low - stop, high - start
            elif opcode <= DIV or opcode == POW:
                if opcode == DIV:
                    if start <= 0 <= stop:
                        return False
                    start, stop = 1 / stop, 1 / start
                elif opcode == POW:
                    if low < 0 or (low == 0 and start <= 0):
                        return False
                    low, high = math.log(max(low, 1e-300)), math.log(max(high, 1e-300))
                a, b, c, d = low * start, low * stop, high * start, high * stop
                low, high = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
            elif opcode == MIN:
                low, high = min(low, start), min(high, stop)
            elif opcode == MAX:
                low, high = max(low, start), max(high, stop)
            elif opcode == NEG:
                low, high = -high, -low
            elif ABS <= opcode <= SQUARE:
                low, high = max(max(low, -high), 0.0), max(-low, high)
                if opcode == SQUARE:
                    low, high = low * low, high * high
            elif opcode == CUBE:
                low, high = low * low * low, high * high * high
            elif opcode == SQRT:
                low, high = math.sqrt(low), math.sqrt(high)
            elif opcode == LOG:
                low, high = math.log(low), math.log(high)
            elif SIN <= opcode <= COS:
                shift = math.pi / 2 if opcode == SIN else 0.0
                start, stop = low - shift, high - shift
                low, high = (
                    -_highest_cosine(start + math.pi, stop + math.pi),
                    _highest_cosine(start, stop),
                )
            elif opcode == TANH:
                low, high = math.tanh(low), math.tanh(high)
            elif opcode == ATAN:
                low, high = math.atan(low), math.atan(high)
            elif opcode != EXP:
                low, high = -_UNKNOWN, _UNKNOWN
            if opcode == EXP or opcode == POW:  # noqa: SIM109 (a tuple compiles slowly)
                low, high = math.exp(low), math.exp(high)
            if not high - low < math.inf:
                return False
        stack[top], stack[top + 1] = low, high
        top += 2
    return True


@kernel
def _mark_defined(
    genes: IntArray, opcodes: IntArray, box: FloatArray, stack: FloatArray, marks: BoolArray
) -> None:
    for row in range(len(genes)):
        marks[row] = _is_defined(
            at(genes, row), at(opcodes, 0), len(opcodes), at(box, 0), at(stack, 0)
        )


def are_defined(genes: IntArray, opcodes: IntArray, box: FloatArray) -> BoolArray:
    """Which trees are surely finite in `box`: each column's least value, then its greatest."""
    marks = np.empty(len(genes), np.bool_)
    _mark_defined(genes, opcodes, box, np.zeros(2 * genes.shape[1] + 2), marks)
    return marks


def is_defined_in_parts(tree: IntArray, opcodes: IntArray, box: FloatArray) -> bool:
    """`are_defined` for one tree, halving the box, as bounds are loose if a column recurs."""
    numbers = np.unique(tree[tree >= BOX] >> SIZE_BITS & FIELD) - len(opcodes)
    columns = numbers[numbers >= 0].tolist()
    waiting = [(box, 0)]
    for _ in range(_MOST_BOXES):
        part, depth = waiting.pop()
        if not are_defined(tree[None], opcodes, part)[0]:
            if depth >= _MOST_HALVINGS * len(columns):
                return False
            low = 2 * columns[depth % len(columns)]
            for end in (low, low + 1):
                half = part.copy()
                half[end] = (part[low] + part[low + 1]) / 2
                waiting.append((half, depth + 1))
        if not waiting:
            return True
    return False
