"""Running a program in Python, as closures that call one another."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numba import types

from speciate.programs.language import Instruction, Language
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS

Node: TypeAlias = Callable[[], Any]

_CASTS: dict[Any, Callable[[float], Any]] = {types.boolean: bool, types.float64: float}
_USUAL_RECURSION_LIMIT = 1000
_FRAMES_PER_LEVEL = 5  # an argument, its node, the primitive, and two for the primitive's helpers
_SHALLOW = 40


class _OutOfSteps(BaseException):
    """Not an `Exception`, so that a primitive does not catch it by accident."""


class Machine:
    """One program, ready to run. One caller at a time may use it."""

    __slots__ = ("_inputs", "_language", "_root", "_steps")

    def __init__(self, language: Language, packed: bytes) -> None:
        self._language, self._inputs, self._steps = language, [None], [0]
        cells, stack = memoryview(packed), list[Any]()
        depths: list[int] = []
        for cell, number in zip(cells.cast("q")[::-1], cells.cast("d")[::-1], strict=True):
            if cell < BOX:
                stack.append(number)
                depths.append(0)
                continue
            instruction, depth = language.instructions[(cell >> SIZE_BITS) & FIELD], 0
            children = []
            for kind in instruction.arguments:
                children.append(_as_node(stack.pop(), kind))
                depth = max(depth, depths.pop() + 1)
            stack.append(self._node(instruction, children))
            depths.append(depth)
        self._root = _as_node(stack[0], language.returns)
        if depths[0] > _SHALLOW:
            needed = _USUAL_RECURSION_LIMIT + _FRAMES_PER_LEVEL * depths[0]
            sys.setrecursionlimit(max(sys.getrecursionlimit(), needed))

    def attempt(self, inputs: Sequence[Any]) -> tuple[Any, bool]:
        """The program's value, and whether it finished."""
        self._inputs[:], self._steps[0] = inputs, self._language.max_steps
        try:
            return self._root(), True
        except _OutOfSteps:
            kind = self._language.returns
            return math.nan if kind == types.float64 else _CASTS.get(kind, int)(0), False

    def _node(self, instruction: Instruction, children: list[Node]) -> Node:
        inputs, function = self._inputs, instruction.python
        if function is None:
            position = instruction.position + self._language.has_state
            return lambda: inputs[position]
        usual = _CASTS.get(instruction.returns, int)
        tidy = _TIDY[usual]
        if instruction.lazy:
            given = [_counted(child, self._steps) for child in children]
            if instruction.takes_state:
                return lambda: tidy(function(inputs[0], *given))
            return lambda: tidy(function(*given))
        if instruction.takes_state:
            if not children:
                return lambda: tidy(function(inputs[0]))
            children = [lambda: inputs[0], *children]
        match children:  # the usual counts are spelled out because that is twice as fast
            case [first]:
                return lambda: got if type(got := function(first())) is usual else tidy(got)
            case [first, second]:
                return lambda: (
                    got if type(got := function(first(), second())) is usual else tidy(got)
                )
        return lambda: tidy(function(*[child() for child in children]))


def _tidier(zero: Any) -> Callable[[Any], Any]:
    """Make a primitive's value behave as in compiled code, where NumPy's True + True is 2."""

    def tidy(value: Any) -> Any:
        if value is None:
            return zero
        return value.item() if type(value) in _NUMPY_SCALARS else value

    return tidy


_NUMPY_SCALARS = {np.dtype(code).type for code in "?bhilqBHIefd"}
_TIDY: dict[Any, Callable[[Any], Any]] = {kind: _tidier(kind()) for kind in (bool, int, float)}


def _as_node(item: Node | float, kind: Any) -> Node:
    if not isinstance(item, float):
        return item
    value = _CASTS.get(kind, int)(item)
    return lambda: value


def _counted(child: Node, steps: list[int]) -> Node:
    def argument() -> Any:
        steps[0] -= 1
        if steps[0] < 0:
            raise _OutOfSteps
        return child()

    return argument
