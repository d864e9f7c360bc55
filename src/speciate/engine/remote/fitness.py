"""A costly fitness, spread over worker processes or an executor."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.threads import PerThread
from speciate.engine.fitness import Evaluate, Fitness, FitnessError, PlainFitness, failure
from speciate.engine.remote.courier import Courier, WorkerError, courier_for
from speciate.engine.remote.worker import call_function, portable
from speciate.engine.state import Problem
from speciate.spaces.space import Genes

_TASK_SECONDS = 0.02  # a task's round trip takes from tenths of a millisecond to a few


def _score(
    fitness: Fitness, bound: PerThread[Evaluate], genes: Genes
) -> tuple[FloatArray | None, Exception | None]:
    """The work for any fitness. It returns as `call_function` does; a failed batch has no rows."""
    try:
        return bound.get()(np.array(genes)), portable(fitness.forgiven)
    except FitnessError as error:
        return error.earlier, portable(error.__cause__)


class SpreadFitness(Fitness):
    """Another fitness, called on pieces of each brood by an executor or by so many processes."""

    part_seconds = 3.0  # workers idle at the end of each part, so parts are long

    def __init__(self, fitness: Fitness, workers: Executor | int) -> None:
        self.fitness, self._workers = fitness, workers
        self._courier: Courier | None = None
        self._genome_seconds = _TASK_SECONDS

    def at_once(self, threads: int) -> int:
        assert self._courier
        return self._courier.capacity

    def bind(self, problem: Problem) -> Evaluate:
        fitness = self.fitness
        work: Callable[..., Any] | None = None
        # Given decoded genomes, a worker need not load Numba.
        if isinstance(fitness, PlainFitness) and not problem.space.holds_code:
            work = partial(call_function, fitness.function, problem.outputs, problem.forgiving)
        pack = problem.space.decode_each if work else np.asarray
        bound = PerThread(partial(fitness.bind, replace(problem, threads=1)))
        courier = self._courier = courier_for(
            self._workers, work or partial(_score, fitness, bound)
        )

        def evaluate(genes: Genes) -> FloatArray:
            began, lanes = perf_counter(), courier.capacity
            rounds = max(1, int(len(genes) * self._genome_seconds / (_TASK_SECONDS * lanes)))
            pieces = np.array_split(genes, min(len(genes), lanes * rounds))
            try:
                for label, piece in enumerate(pieces):
                    courier.submit(label, pack(piece))
                values = self._gather(courier, problem, genes, pieces)
            except WorkerError as error:
                assert isinstance(error.__cause__, Exception)
                raise failure(error.__cause__, problem, genes, None) from error.__cause__
            self._genome_seconds = (perf_counter() - began) * min(lanes, len(genes)) / len(genes)
            return values

        return evaluate

    def _gather(
        self, courier: Courier, problem: Problem, genes: Genes, pieces: list[Genes]
    ) -> FloatArray:
        """In order, so that the error raised is the one that a single worker would have met."""
        replies: dict[int, Any] = {}
        parts = []
        for label, piece in enumerate(pieces):
            while label not in replies:
                courier.wait()
                replies.update(iter(courier.collect, None))
            values, error = replies.pop(label)
            if values is None:
                raise failure(error, problem, piece, None)
            parts.append(values)
            if len(values) < len(piece):
                raise failure(error, problem, genes, np.concatenate(parts))
            self.forgiven = error or self.forgiven
        return np.concatenate(parts)

    def close(self) -> None:
        if self._courier:
            self._courier.close()
        self.fitness.close()
