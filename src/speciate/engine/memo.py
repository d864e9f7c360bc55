"""A bounded cache of a costly function's values. It changes only how often the function runs."""

import hashlib
from collections import OrderedDict
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine.fitness import Evaluate, Fitness, FitnessError
from speciate.engine.state import Problem
from speciate.spaces.space import Genes

MAX_ENTRIES = 100_000
COSTLY_SECONDS = 50e-6  # a look-up takes about 2 microseconds, and most look-ups miss
_CELLS_PER_LOOK_UP = 150  # hashing so many cells doubles that


def _keys(genes: Genes) -> list[bytes]:
    return [hashlib.blake2b(row, digest_size=16).digest() for row in genes]


class Memo:
    """Spares the calls for genomes seen before, for as long as calls are costly on average."""

    def __init__(self, evaluate: Evaluate, width: int) -> None:
        self._costly_seconds = COSTLY_SECONDS * (1 + width / _CELLS_PER_LOOK_UP)
        self._evaluate = evaluate
        self._known: OrderedDict[bytes, bytes] = OrderedDict()
        self._excess_seconds: float | None = None
        """The time of all calls, less what they would have taken if they were barely costly."""

    def evaluate(self, genes: Genes) -> FloatArray:
        """The values of all the genomes."""
        excess = self._excess_seconds
        if excess is None or excess < 0:
            began = perf_counter()
            values = self._evaluate(genes)
            more = perf_counter() - began - self._costly_seconds * len(genes)
            # The first call may load or compile things, so it counts as no more than barely costly.
            self._excess_seconds = excess = min(more, 0) if excess is None else excess + more
            if excess >= 0:
                self._store(_keys(genes[:MAX_ENTRIES]), values)
            return values
        known, keys = self._known, _keys(genes)
        first_rows = {key: row for row, key in reversed(list(enumerate(keys)))}
        new = sorted(row for key, row in first_rows.items() if key not in known)
        new_keys = [keys[row] for row in new]
        try:
            if new:
                began = perf_counter()
                self._store(new_keys, self._evaluate(genes[new]))
                self._excess_seconds = (
                    excess + perf_counter() - began - self._costly_seconds * len(new)
                )
        except FitnessError as error:
            if error.earlier is not None:
                self._store(new_keys, error.earlier)
                stop = new[len(error.earlier)]
                error.earlier = self._values(keys[:stop]) if stop else error.earlier
            raise
        values = self._values(keys)
        while len(known) > MAX_ENTRIES:
            known.popitem(last=False)
        return values

    def _store(self, keys: list[bytes], values: FloatArray) -> None:
        self._known.update(zip(keys, map(np.ndarray.tobytes, values), strict=False))

    def _values(self, keys: list[bytes]) -> FloatArray:
        for key in keys:
            self._known.move_to_end(key)
        joined = bytearray().join(map(self._known.__getitem__, keys))
        return np.frombuffer(joined).reshape(len(keys), -1)


class CachedFitness(Fitness):
    """Another fitness behind a `Memo`."""

    def __init__(self, fitness: Fitness) -> None:
        self.fitness, self.part_seconds = fitness, fitness.part_seconds
        self.is_compiled = fitness.is_compiled

    def at_once(self, threads: int) -> int:
        return self.fitness.at_once(threads)

    def bind(self, problem: Problem) -> Evaluate:
        return Memo(self.fitness.bind(problem), problem.space.width).evaluate

    @property
    def forgiven(self) -> BaseException | None:
        return self.fitness.forgiven

    @forgiven.setter
    def forgiven(self, error: BaseException | None) -> None:
        self.fitness.forgiven = error

    def close(self) -> None:
        self.fitness.close()
