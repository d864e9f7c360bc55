"""CMA-ES on the numbers of a genome, with whole ones rounded and the rest as in the leader."""

import functools

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.method import Strategy
from speciate.engine.methods.mixed.genes import CELL, HIGH, KIND, LABEL, LOW, REAL
from speciate.engine.methods.mixed.layout import Layout
from speciate.engine.methods.mixed.searcher import Memory, Searcher
from speciate.engine.methods.reals.cmaes import CMAES
from speciate.engine.state import LEARN, SELECT, Population, Problem
from speciate.engine.stored import SOME, Stored
from speciate.spaces.reals import Reals

# The state: finished runs, generations without gain, and whether this run's labels differ from
# the leader's.
_RUNS, _IDLE, _STRAYS = range(3)
_STEPS = (0.1, 0.2, 0.03)
_MOST_DOUBLINGS = 4
_PREFIX = "relaxed "


class Relaxation(Searcher):
    """Runs of CMA-ES from the leader, at several scales and with growing populations."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        is_real = layout.ordered[:, KIND] == REAL
        self.reals, self.wholes = layout.ordered[is_real], layout.ordered[~is_real]
        self.spans = self.wholes[:, HIGH] - self.wholes[:, LOW]
        lower = np.append(self.reals[:, LOW].view(np.float64), np.full(len(self.spans), -0.5))
        upper = np.append(self.reals[:, HIGH].view(np.float64), self.spans + 0.5)
        self.problem = Problem(Reals(len(lower), lower, upper), np.ones(1))
        self.labels = layout.table[layout.table[:, KIND] == LABEL]
        self.real_cells, self.whole_cells = self.reals[:, CELL], self.wholes[:, CELL]
        self.strategy = functools.lru_cache(maxsize=1)(self._bind)

    def _bind(self, runs: int) -> Strategy:
        size = (8 + 2 * self.problem.space.width.bit_length()) << min(
            runs // (30 if len(self.labels) else 3), _MOST_DOUBLINGS
        )
        return CMAES(population=size, step=_STEPS[runs % len(_STEPS)]).bind(self.problem)

    def _points(self, rows: IntArray) -> FloatArray:
        reals = rows.take(self.real_cells, 1).view(np.float64)
        return np.concatenate([reals, rows.take(self.whole_cells, 1) - self.wholes[:, LOW]], axis=1)

    def _inner(self, key: int, memory: Memory) -> Population:
        kept = {name[len(_PREFIX) :]: it for name, it in memory.items() if name.startswith(_PREFIX)}
        return Population(key, memory["relaxation_genes"], memory["relaxation_scores"], kept)

    def _keep(self, inner: Population, memory: Memory) -> None:
        memory["relaxation_genes"], memory["relaxation_scores"] = inner.genes, inner.scores
        memory.update({_PREFIX + name: array for name, array in inner.memory.items()})

    def _start(self, key: int, memory: Memory, runs: int) -> None:
        for name in [name for name in memory if name.startswith(_PREFIX)]:
            del memory[name]
        inner, scores = Population.empty(self.problem, key), memory["leader_scores"][None].copy()
        self.strategy(runs).absorb(inner, self._points(memory["leader"]), scores)
        self._keep(inner, memory)
        memory["relaxation"], memory["relaxation_best"] = np.array([runs, 0, 0]), np.full(2, np.inf)
        memory["relaxation_base"] = base = memory["leader"].copy()
        if len(self.labels) and runs % 4:
            # Another choice may be better only once the numbers suit it.
            memory["relaxation"][_STRAYS] = 1
            self.layout.change_repeats(
                key + SELECT, base, self.layout.usual_steps, memory["seen"], self.labels
            )

    def propose(self, key: int, memory: Memory) -> IntArray:
        if "relaxation" not in memory:
            self._start(key, memory, 0)
        elif memory["relaxation"][_IDLE] > 20 + self.problem.space.width:
            self._start(key, memory, int(memory["relaxation"][_RUNS]) + 1)
        inner = self._inner(key, memory)
        points = self.strategy(int(memory["relaxation"][_RUNS])).propose(inner)
        self._keep(inner, memory)
        base = memory["relaxation_base" if memory["relaxation"][_STRAYS] else "leader"]
        rows, count = base.repeat(len(points), axis=0), len(self.reals)
        rows[:, self.real_cells] = points[:, :count].view(np.int64)
        if len(self.spans):
            offsets = np.minimum(np.abs(points[:, count:] + 0.5), 9e18).astype(np.int64)
            rows[:, self.whole_cells] = self.wholes[:, LOW] + np.minimum(offsets, self.spans)
        self.layout.change_repeats(key + LEARN, rows, 0 * self.layout.usual_steps, memory["seen"])
        return rows

    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        inner, state = self._inner(key, memory), memory["relaxation"]
        self.strategy(int(state[_RUNS])).absorb(inner, self._points(rows), scores.copy())
        self._keep(inner, memory)
        listed, leading = sorted(scores.tolist()), memory["leader_scores"].tolist()
        best, median = listed[0], listed[len(listed) // 2]
        state[_IDLE] += 1
        if median < memory["relaxation_best"].tolist():
            memory["relaxation_best"], state[_IDLE] = np.array(median), 0
        if best < leading:
            state[_STRAYS] = 0
        elif median[0] == leading[0] and median[1] - best[1] < 0.03 * (best[1] - leading[1]):
            state[_IDLE] += 10  # it is settling on something worse

    def check(self, memory: Stored, brood: int) -> None:
        if "relaxation" not in memory and not brood:
            return
        runs = int(memory.integers("relaxation", 3)[_RUNS])
        memory.array("relaxation_best", SOME)
        memory.genes("relaxation_base", 1, dtype=np.int64)
        width = self.problem.space.width
        memory.scores("relaxation_scores", len(memory.array("relaxation_genes", SOME, width)))
        inner = self._inner(0, dict(memory.arrays))
        self.strategy(runs).check(memory.under(_PREFIX), inner, np.empty((brood, width)))
