"""A user's `numba.njit` fitness function, called from compiled code on every thread."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from speciate.compiled.arrays import Array, BoolArray, FloatArray
from speciate.compiled.calls import caller, compile_for
from speciate.compiled.kernel import kernel, specialise
from speciate.compiled.threads import spread
from speciate.engine.calling import ANY_NUMBER, wrong_output
from speciate.engine.fitness import Evaluate, Fitness, failure
from speciate.engine.state import Problem
from speciate.errors import InputError
from speciate.spaces.space import Genes


@kernel(inline=True)
def _store_number(value: float, row: FloatArray, summed: bool) -> None:
    row[0] = value


@kernel(allocates=True)  # it must release an array that the function returned
def _store_several(several: Any, row: FloatArray, summed: bool) -> None:
    if summed:
        row[0] = 0.0
    elif len(several) != len(row):
        raise InputError("The fitness function returned the wrong number of values.")
    for column in range(len(several)):
        if not summed:
            row[column] = several[column]
        elif several[column] > 0 or math.isnan(several[column]):
            row[0] += several[column]


def _address_loop(
    express: Callable[..., int], store: Callable[..., None], signature: Any
) -> Callable[..., None]:
    call = caller(signature)

    def call_each(
        start: int,
        stop: int,
        genes: Genes,
        values: FloatArray,
        done: BoolArray,
        address: int,
        summed: bool,
        buffer: Array,
        *settings: Any,
    ) -> None:
        for slot in range(start, stop):
            length = express(genes[slot], buffer, *settings)
            store(call(address, (buffer[:length],)), values[slot], summed)
            done[slot] = True

    return call_each


def _store_for(returned: Any, outputs: int) -> Callable[..., None]:
    numbers = (types.Integer, types.Float) + (types.Boolean,) * (outputs != ANY_NUMBER)
    if isinstance(returned, numbers) and outputs <= 1:
        return _store_number
    if isinstance(returned, types.Tuple):
        raise wrong_output(outputs, f"{returned}, whose items differ in type")
    is_sequence = isinstance(returned, types.UniTuple | types.List) or (
        isinstance(returned, types.Array) and returned.ndim == 1
    )
    if is_sequence and isinstance(returned.dtype, numbers) and outputs != 1:
        return _store_several
    raise wrong_output(outputs, str(returned))


class CompiledFitness(Fitness):
    """A `numba.njit` function of one genome's array."""

    is_compiled = True

    def __init__(self, function: Any) -> None:
        self.function = function

    def bind(self, problem: Problem) -> Evaluate:
        express, buffer, settings = problem.space.expression()
        argument = numba.from_dtype(np.dtype(buffer.dtype))[::1]
        try:
            address, signature = compile_for(self.function, (argument,))
        except (TypeError, numba.core.errors.NumbaError) as error:
            raise InputError(
                f"The numba.njit function does not compile for one argument, {argument}."
            ) from error
        store = _store_for(signature.return_type, problem.outputs)
        loop = specialise(_address_loop, express, store, signature)
        summed = problem.outputs == ANY_NUMBER
        run = spread(loop, problem.threads, address, summed, buffer, *settings)

        def evaluate(genes: Genes) -> FloatArray:
            values = np.empty((len(genes), problem.outputs or 1))
            done = np.zeros(len(genes), np.bool_)
            try:
                run(len(genes), genes, values, done)
            except InputError:
                raise
            except Exception as error:
                raise failure(error, problem, genes, values[: done.argmin()]) from error
            return values

        return self.forgiving(evaluate, problem)
