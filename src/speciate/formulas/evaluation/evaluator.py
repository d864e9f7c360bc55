"""Scoring and fitting many trees on one table.

All goes through one kernel, whatever the width of the floats, so the machine compiles only once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.threads import Scratch, spread
from speciate.formulas.evaluation.code import (
    CENTRED,
    CHAIN_RULES,
    COLUMNS,
    REGISTER,
    RESIDUAL,
    ROOT,
    TARGET,
    Work,
    copy_values,
    translate,
)
from speciate.formulas.evaluation.constants import BEST_OFFSET, BEST_SLOPE, fit, run_block
from speciate.formulas.evaluation.machine import BLOCK, CHUNK, IN_TABLE, OPERATION_BITS, VARIES
from speciate.formulas.evaluation.own_functions import address_of
from speciate.formulas.functions import AnyFunction, Function

ERROR, OFFSET, SLOPE = range(3)
"""A row of results: 1 - R2 of `offset + slope * tree`, which is infinite for an unfit tree."""
_SPARE = 8  # cells in each working row beyond one for each node
_ALIGNMENT = 64


@kernel
def _fit_each(
    start: int,
    stop: int,
    genes: IntArray,
    results: FloatArray,
    steps: int,
    sample: int,
    outputs: int,
    size: int,
    wide: bool,
    functions: int,
    symbols: IntArray,
    target: int,
    roots: int,
    rules: FloatArray,
    code: IntArray,
    words: IntArray,
    floats: FloatArray,
    matrices: FloatArray,
    memory: Array,
) -> None:
    spare = (int(np.int64(memory.ctypes.data)) + _ALIGNMENT) & -_ALIGNMENT
    cells = spare + 2 * REGISTER
    operands, line, original = at(words, 0), at(floats, 0), at(words, 1)
    # fmt: off
    work = by_reference(Work(
        wide, functions, symbols, rules, cells, cells + words.shape[1] * CHUNK, code,
        words[2], words[3], words[4], floats[1], words[0], words[5], floats[0],
        matrices[0], matrices[1], matrices[2], words[6],
    ))
    # fmt: on
    operands[TARGET], operands[COLUMNS + ROOT] = target, roots
    operands[COLUMNS + RESIDUAL] = spare + VARIES
    operands[COLUMNS + CENTRED] = spare + REGISTER + VARIES
    for slot in range(start, stop):
        tree, result = at(genes, slot), at(results, slot)
        if outputs:
            count = copy_values(work, translate(tree, work, False), outputs + slot * size)
            for offset in range(0, size, BLOCK):
                run_block(work, count, offset, min(size - offset, BLOCK))
            continue
        for cell in range(tree[0] + 1):
            original[cell] = tree[cell]
        error = fit(tree, work, steps, sample)
        if error < math.inf and sample < size:
            error = fit(tree, work, 0, size)
        if steps and not error < result[ERROR]:  # what suits the sample may fail on the other rows
            changed = False
            for cell in range(tree[0] + 1):
                changed |= tree[cell] != original[cell]
                tree[cell] = original[cell]
            if changed:
                error = fit(tree, work, 0, size)
        result[ERROR], result[OFFSET], result[SLOPE] = error, 0.0, 0.0
        if error < math.inf:
            result[OFFSET], result[SLOPE] = line[BEST_OFFSET], line[BEST_SLOPE]


def _aligned(rows: int, columns: int, dtype: DTypeLike) -> Array:
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(rows, columns)


class Evaluator:
    """A table, ready for the trees of `formula_space(functions, columns)`.

    `inputs` has a row for each sample. Fitting on a sample takes the first rows, so shuffle them
    if they are in order. The target is standardised in float64, whatever `dtype` is. One caller
    at a time may use an evaluator.
    """

    def __init__(
        self,
        functions: tuple[AnyFunction, ...],
        inputs: FloatArray,
        target: FloatArray,
        weights: FloatArray | None = None,
        *,
        dtype: DTypeLike = np.float32,
        threads: int | None = 1,
    ) -> None:
        self._recipe = (functions, inputs, target, weights), {"dtype": dtype, "threads": threads}
        self.rows, self.dtype, self.threads = len(target), np.dtype(dtype), threads
        weights = np.ones(self.rows) if weights is None else weights / np.max(weights)
        self._unit = float(np.abs(target).max()) or 1.0  # so that no square overflows
        self._unit = math.ldexp(1.0, math.frexp(self._unit)[1] - 1)
        shrunk = np.asarray(target, np.float64) / self._unit
        self._mean = float(shrunk[0] + np.average(shrunk - shrunk[0], weights=weights))
        self._spread = math.sqrt(np.average((shrunk - self._mean) ** 2, weights=weights)) or 1.0
        roots = np.sqrt(weights / weights.mean())

        self._size = self._bytes(self.rows)
        table = _aligned(inputs.shape[1] + 2, self._size // self.dtype.itemsize, dtype)
        with np.errstate(over="ignore"):  # a tree that reads such a column is unfit
            table[:-2, : self.rows] = inputs.T
        table[-2:, : self.rows] = (shrunk - self._mean) / self._spread * roots, roots
        # The padding repeats a row, so that it is finite where the rest is, and weighs nothing.
        table[:-2, self.rows :], table[-2:, self.rows :] = table[:-2, :1], 0
        self._table = table
        *columns, targets, weighing = (row.ctypes.data + VARIES + IN_TABLE for row in table)
        words = [
            function.opcode
            + (address_of(function) << OPERATION_BITS if isinstance(function, Function) else 0)
            for function in functions
        ]
        wide, symbols = self.dtype == np.float64, np.array(words + columns, np.int64)
        self._settings = (self._size, wide, len(words), symbols, targets, weighing, CHAIN_RULES)
        self._runs: dict[tuple[int, bool], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._recipe  # addresses mean nothing in a copy

    def _bytes(self, rows: int) -> int:
        return -(-rows * self.dtype.itemsize // CHUNK) * CHUNK

    def _run(self, genes: IntArray, results: FloatArray, steps: int, *arguments: int) -> None:
        key = genes.shape[1], steps > 0  # threads are shared out by the measured cost of a tree
        if key not in self._runs:
            width = genes.shape[1] + _SPARE
            self._runs[key] = spread(
                _fit_each,
                self.threads,
                *self._settings,
                Scratch(4 * 3 * width),  # up to three instructions for a node
                Scratch((7, width)),
                Scratch((2, width), np.float64),
                Scratch((3, (width // 2 + _SPARE) ** 2 if steps else _SPARE**2), np.float64),
                Scratch(width * (CHUNK + 2 * REGISTER), np.uint8),
            )
        self._runs[key](len(genes), genes, results, steps, *arguments)

    def score(self, genes: IntArray) -> FloatArray:
        """A row for each tree: its error, offset and slope."""
        return self.fit(np.ascontiguousarray(genes), 0)

    def fit(
        self, genes: IntArray, steps: int, rows: int | None = None, errors: FloatArray | None = None
    ) -> FloatArray:
        """Improve the trees' constants in place, then score them on the whole table.

        Each gets up to `steps` steps on about the first `rows` rows. A tree keeps its old
        constants if the new ones make it unfit, or no better than its entry in `errors`.
        """
        results = np.empty((len(genes), 3))
        results[:, ERROR] = math.inf if errors is None else errors
        sample = min(self._bytes(rows), self._size) if rows and steps else self._size
        self._run(genes, results, steps, sample, 0)
        results[:, OFFSET] = (results[:, OFFSET] * self._spread + self._mean) * self._unit
        results[:, SLOPE] *= self._spread * self._unit
        return results

    def values(self, genes: IntArray) -> Array:
        """Each tree's unscaled value on each row, or NaN if any of its nodes is not finite."""
        outputs = _aligned(len(genes), self._table.shape[1], self.dtype)
        results = np.empty((len(genes), 3))
        self._run(np.ascontiguousarray(genes), results, 0, 0, outputs.ctypes.data)
        return outputs[:, : self.rows]


def _rebuild(arguments: tuple[Any, ...], options: dict[str, Any]) -> Evaluator:
    return Evaluator(*arguments, **options)
