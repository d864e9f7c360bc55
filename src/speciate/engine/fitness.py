"""Evaluation: the kinds of fitness function, behind one interface."""

from __future__ import annotations

import array
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numba
import numpy as np

from speciate.compiled.arrays import Array, BoolArray, FloatArray
from speciate.compiled.calls import caller, compile_for
from speciate.compiled.kernel import is_compiled, specialise
from speciate.compiled.threads import spread
from speciate.engine.state import Problem
from speciate.errors import InputError, check_function
from speciate.spaces.space import Genes

if TYPE_CHECKING:
    from speciate.engine.result import Result

Evaluate: TypeAlias = Callable[[Genes], FloatArray]
"""`evaluate(genes)` returns a row of values for each genome."""

# A huge brood reaches a batch function in pieces that stay in the processor's cache.
_BATCH_BYTES = 2**21
_BATCH_ROWS = 100


class FitnessError(RuntimeError):
    """The fitness function raised the error that is this one's `__cause__`.

    Attributes:
        genome: What it was called with: a genome, or a batch if it is vectorized.
        result: The run up to then.
    """

    genome: Any = None
    result: Result | None = None
    earlier: FloatArray | None = None
    """The values of the genomes before it in the same call."""


def _failure(error: Exception, genome: Any, earlier: FloatArray | None) -> FitnessError:
    with np.printoptions(threshold=200, precision=17, linewidth=10_000):
        subject = "a batch of genomes" if earlier is None else f"the genome {genome}"
    failure = FitnessError(f"The fitness function raised {error!r} for {subject}.")
    failure.genome, failure.earlier = genome, earlier
    return failure


class Fitness(ABC):
    """A way to score stored genomes."""

    in_parts = True
    """Whether a slow brood may be scored a few genomes at a time."""

    @abstractmethod
    def bind(self, problem: Problem) -> Evaluate:
        """Prepare for a run."""


class PlainFitness(Fitness):
    """A Python function of one genome, called in the user's own thread."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def bind(self, problem: Problem) -> Evaluate:
        function, decode = self.function, problem.space.decode_each

        def evaluate(genes: Genes) -> FloatArray:
            values = array.array("d")  # unlike NumPy, it refuses None and text
            store = values.append
            for genome in decode(genes):
                try:
                    value = function(genome)
                except Exception as error:
                    genome = decode(genes[len(values), None])[0]  # the function may have changed it
                    raise _failure(error, genome, np.array(values)[:, None]) from error
                try:
                    store(value)
                except (TypeError, OverflowError):
                    raise InputError(
                        f"The fitness function must return one number, not {value!r:.80}."
                    ) from None
            return np.frombuffer(values)[:, None]

        return evaluate


class BatchFitness(Fitness):
    """A function that takes one genome a row and returns one value a row."""

    in_parts = False

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def bind(self, problem: Problem) -> Evaluate:
        function, decode = self.function, problem.space.decode

        row_bytes = getattr(decode(problem.space.sample(0, 1)), "nbytes", 1)
        most = max(_BATCH_BYTES // row_bytes, _BATCH_ROWS)

        def evaluate(genes: Genes) -> FloatArray:
            if len(genes) <= 2 * most:
                return evaluate_batch(genes)
            batches = np.array_split(genes, -(-len(genes) // most))
            return np.concatenate([evaluate_batch(batch) for batch in batches])

        def evaluate_batch(genes: Genes) -> FloatArray:
            try:
                returned = function(decode(genes))
            except Exception as error:
                raise _failure(error, decode(genes), None) from error
            values = np.asarray(returned)
            if values.dtype.kind not in "biuf" or values.shape not in (
                (len(genes),),
                (len(genes), 1),
            ):
                raise InputError(
                    f"With vectorized=True the fitness function must return a number for each of "
                    f"its {len(genes)} rows, not {values.dtype} values of shape {values.shape}."
                )
            return values.astype(np.float64).reshape(len(genes), 1)

        return evaluate


def _address_loop(express: Callable[..., int], signature: Any) -> Callable[..., None]:
    call = caller(signature)

    def call_each(
        start: int,
        stop: int,
        genes: Genes,
        values: FloatArray,
        done: BoolArray,
        address: int,
        buffer: Array,
        *settings: Any,
    ) -> None:
        for slot in range(start, stop):
            length = express(genes[slot], buffer, *settings)
            values[slot, 0] = call(address, (buffer[:length],))
            done[slot] = True

    return call_each


class CompiledFitness(Fitness):
    """A `numba.njit` function of one genome, called from compiled code on every thread."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def bind(self, problem: Problem) -> Evaluate:
        express, buffer, settings = problem.space.expression()
        argument = numba.from_dtype(np.dtype(buffer.dtype))[::1]
        try:
            address, signature = compile_for(self.function, (argument,))
        except (TypeError, numba.core.errors.NumbaError) as error:
            raise InputError(
                f"The numba.njit fitness function does not compile for one argument, {argument}."
            ) from error
        numbers = (numba.types.Integer, numba.types.Float, numba.types.Boolean)
        if not isinstance(signature.return_type, numbers):
            raise InputError(
                f"The fitness function must return one number, not {signature.return_type}."
            )
        loop = specialise(_address_loop, express, signature)
        run = spread(loop, problem.threads, address, buffer, *settings)

        def evaluate(genes: Genes) -> FloatArray:
            values, done = np.empty((len(genes), 1)), np.zeros(len(genes), np.bool_)
            try:
                run(len(genes), genes, values, done)
            except Exception as error:
                failed = done.argmin()
                genome = problem.space.decode_each(genes[failed, None])[0]
                raise _failure(error, genome, values[:failed]) from error
            return values

        return evaluate


def _kernel_loop(score: Callable[..., float]) -> Callable[..., None]:
    def score_each(start: int, stop: int, genes: Genes, values: FloatArray, *settings: Any) -> None:
        for slot in range(start, stop):
            values[slot, 0] = score(genes[slot], *settings)

    return score_each


class KernelFitness(Fitness):
    """One of our kernels, `score(genome, *settings)`, on the stored row. It may improve the row."""

    def __init__(self, score: Callable[..., float], *settings: Any) -> None:
        self.score, self.settings = score, settings

    def bind(self, problem: Problem) -> Evaluate:
        run = spread(specialise(_kernel_loop, self.score), problem.threads, *self.settings)

        def evaluate(genes: Genes) -> FloatArray:
            values = np.empty((len(genes), 1))
            run(len(genes), genes, values)
            return values

        return evaluate


def as_fitness(function: Fitness | Callable[[Any], Any], vectorized: bool) -> Fitness:
    """Tell which kind of fitness the user gave."""
    if isinstance(function, Fitness):
        return function
    check_function("The fitness", function)
    if vectorized:
        return BatchFitness(function)
    return CompiledFitness(function) if is_compiled(function) else PlainFitness(function)
