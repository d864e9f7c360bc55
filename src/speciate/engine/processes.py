"""A plain Python fitness function, spread over worker processes."""

import os
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import cloudpickle
import numpy as np
from loky import BrokenProcessPool, ProcessPoolExecutor

from speciate.compiled.threads import available_cores
from speciate.engine.calling import Calls, call_in_worker, start_worker
from speciate.engine.fitness import PlainFitness, failure
from speciate.engine.state import Problem
from speciate.errors import InputError
from speciate.spaces.space import Genes, Space

_TASK_SECONDS = 0.02  # a task's round trip takes a few tenths of a millisecond
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _on_row(function: Callable[[Any], Any], space: Space, row: Genes) -> Any:
    return function(space.decode_each(row[None])[0])


class ProcessFitness(PlainFitness):
    """The workers last for one run, so they never hold an outdated copy of the user's code."""

    is_serial = False
    part_seconds = 3.0  # workers idle at the end of each part, so parts are long

    def __init__(self, function: Callable[[Any], Any], workers: int, space: Space) -> None:
        super().__init__(function)
        try:
            # Pickled apart, primitives and fitness would each get their own copy of shared state.
            sent = partial(_on_row, function, space) if space.holds_code else function
            pickled = cloudpickle.dumps(sent)
        except Exception as error:
            raise InputError(
                f"With workers={workers} the fitness function is copied to other processes, "
                f"but it holds something that cannot be ({error})."
            ) from error
        self._workers, self._genome_seconds, self._busy = workers, _TASK_SECONDS, False
        # Otherwise every worker's numerical libraries would start a thread for every core.
        share = str(max(1, available_cores() // workers))
        threads = {name: os.environ.get(name, share) for name in _THREAD_VARIABLES}
        self._executor = ProcessPoolExecutor(
            workers, initializer=start_worker, initargs=(pickled,), env=threads
        )
        self._executor.submit(int)  # the workers start now, while our kernels load

    def call(self, problem: Problem, genes: Genes) -> Calls:
        began, workers = perf_counter(), self._workers
        rounds = max(1, int(len(genes) * self._genome_seconds / (_TASK_SECONDS * workers)))
        pieces = np.array_split(genes, min(len(genes), workers * rounds))
        self._busy = True
        parts, raised = [], None
        try:
            tasks = [
                self._executor.submit(
                    call_in_worker,
                    piece if problem.space.holds_code else problem.space.decode_each(piece),
                    problem.outputs,
                    problem.forgiving,
                )
                for piece in pieces
            ]
            for task in tasks:
                values, error = task.result()
                parts.append(values)
                raised = error or raised
                if error is not None and not problem.forgiving:
                    break
            else:
                self._busy = False
        except BrokenProcessPool as error:
            raise failure(error, problem, genes, None) from error
        self._genome_seconds = (perf_counter() - began) * min(workers, len(genes)) / len(genes)
        return np.concatenate(parts), raised

    def close(self) -> None:
        self._executor.shutdown(wait=self._busy, kill_workers=self._busy)
