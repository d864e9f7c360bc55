"""Evaluation: the interface, and fitness functions that are called from Python."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.kernel import specialise
from speciate.compiled.threads import spread
from speciate.engine.calling import ANY_NUMBER, as_rows, call_each, wrong_output
from speciate.engine.state import Problem
from speciate.spaces.space import Genes

if TYPE_CHECKING:
    from speciate.engine.result import Result

Evaluate: TypeAlias = Callable[[Genes], FloatArray]
"""`evaluate(genes)` returns a row of `Problem.outputs` values for each genome."""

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


def failure(
    error: Exception, problem: Problem, genes: Genes, earlier: FloatArray | None
) -> FitnessError:
    """The error for the genome after those with `earlier` values, or else for the whole batch."""
    # Decoded afresh, because the function may have changed its copy.
    if earlier is None:
        genome, subject = problem.space.decode(genes), "a batch of genomes"
    else:
        genome = problem.space.decode_each(genes[len(earlier), None])[0]
        with np.printoptions(threshold=200, precision=17, linewidth=10_000):
            subject = f"the genome {genome}"
    failed = FitnessError(f"The fitness function raised {error!r} for {subject}.")
    failed.genome, failed.earlier, failed.__cause__ = genome, earlier, error
    return failed


class Fitness(ABC):
    """A way to score stored genomes, for one run."""

    part_seconds = 0.05
    """A slow brood is scored in parts of about this long, so that the clock is heeded."""

    is_compiled = False
    """Whether it runs none of the user's Python, so that several threads may each bind it."""

    describe: Callable[[float], str] | None = None
    """Words for a value on the progress bar, where the number would mean nothing to users."""

    forgiven: BaseException | None = None
    """The last exception that was scored as a failure."""

    @abstractmethod
    def bind(self, problem: Problem) -> Evaluate:
        """Prepare for the run."""

    def at_once(self, threads: int) -> int:
        """How many genomes it scores at a time."""
        return threads

    def close(self) -> None:  # noqa: B027
        """Release whatever the run needed."""

    def forgiving(self, evaluate: Evaluate, problem: Problem) -> Evaluate:
        """Make `evaluate` obey `Problem.forgiving`, by finding the genomes that raise."""

        def evaluate_around(genes: Genes) -> FloatArray:
            parts, waiting = [], [genes]
            while waiting:
                genes = waiting.pop()
                try:
                    parts.append(evaluate(genes))
                except FitnessError as error:
                    self.forgiven = error.__cause__
                    if error.earlier is not None:
                        parts.append(error.earlier)
                        genes = genes[len(error.earlier) :]
                    if error.earlier is not None or len(genes) == 1:
                        parts.append(np.full((1, problem.outputs or 1), np.nan))
                        genes = genes[1:]
                    waiting += [half for half in np.array_split(genes, 2)[::-1] if len(half)]
            return np.concatenate(parts)

        return evaluate_around if problem.forgiving else evaluate


class PlainFitness(Fitness):
    """A Python function of one genome, called in the user's own thread."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def at_once(self, threads: int) -> int:
        return 1

    def bind(self, problem: Problem) -> Evaluate:
        def evaluate(genes: Genes) -> FloatArray:
            genomes = problem.space.decode_each(genes)
            values, error = call_each(self.function, genomes, problem.outputs, problem.forgiving)
            if error is not None:
                if len(values) < len(genes):
                    raise failure(error, problem, genes, values)
                self.forgiven = error
            return values

        return evaluate


class BatchFitness(Fitness):
    """A function that takes one genome a row and returns one value, or one row of values, a row."""

    part_seconds = math.inf

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def bind(self, problem: Problem) -> Evaluate:
        function, decode, outputs = self.function, problem.space.decode, problem.outputs
        row_bytes = getattr(decode(problem.space.sample(0, 1)), "nbytes", 1)
        most = max(_BATCH_BYTES // max(row_bytes, 1), _BATCH_ROWS)

        def evaluate(genes: Genes) -> FloatArray:
            if len(genes) > 2 * most:
                batches = np.array_split(genes, -(-len(genes) // most))
                return np.concatenate([evaluate(batch) for batch in batches])
            try:
                returned = function(decode(genes))
            except Exception as error:
                raise failure(error, problem, genes, None) from error
            return as_rows(returned, len(genes), outputs)

        return self.forgiving(evaluate, problem)


def _kernel_loop(score: Callable[..., float]) -> Callable[..., None]:
    def score_each(start: int, stop: int, genes: Genes, values: FloatArray, *settings: Any) -> None:
        for slot in range(start, stop):
            values[slot, 0] = score(genes[slot], *settings)

    return score_each


def _row_loop(score: Callable[..., None]) -> Callable[..., None]:
    def fill_each(start: int, stop: int, genes: Genes, values: FloatArray, *settings: Any) -> None:
        for slot in range(start, stop):
            score(genes[slot], values[slot], *settings)

    return fill_each


class KernelFitness(Fitness):
    """One of our kernels, `score(genome, *settings)`, on the stored row. It may improve the row.

    With `fills_row` it is `score(genome, values, *settings)`, for several objectives or cases.
    """

    is_compiled = True

    def __init__(self, score: Callable[..., Any], *settings: Any, fills_row: bool = False) -> None:
        self.score, self.settings, self.fills_row = score, settings, fills_row

    def bind(self, problem: Problem) -> Evaluate:
        if problem.outputs > 1 and not self.fills_row:
            raise wrong_output(problem.outputs, "one")
        loop = specialise(_row_loop if self.fills_row else _kernel_loop, self.score)
        run = spread(loop, problem.threads, *self.settings)

        def evaluate(genes: Genes) -> FloatArray:
            values = np.empty((len(genes), problem.outputs))
            run(len(genes), genes, values)
            return values

        return evaluate


class ConstrainedFitness(Fitness):
    """A fitness, and a separate function whose violation follows its values."""

    def __init__(self, fitness: Fitness, constraints: Fitness) -> None:
        self.fitness, self.constraints = fitness, constraints
        self.part_seconds = fitness.part_seconds
        self.is_compiled = fitness.is_compiled and constraints.is_compiled

    def at_once(self, threads: int) -> int:
        return self.fitness.at_once(threads)

    def bind(self, problem: Problem) -> Evaluate:
        objectives = self.fitness.bind(problem)
        violation = self.constraints.bind(replace(problem, outputs=ANY_NUMBER))

        def evaluate(genes: Genes) -> FloatArray:
            try:
                values = np.concatenate((objectives(genes), violation(genes)), 1)
            except FitnessError as error:
                error.earlier = None  # they lack the other function's values
                raise
            self.forgiven = self.fitness.forgiven or self.constraints.forgiven
            return values

        return evaluate

    def close(self) -> None:
        self.fitness.close()
        self.constraints.close()
