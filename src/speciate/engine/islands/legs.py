"""A leg: a stretch of one island's run, by the one loop, wherever it takes place."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, thread_time
from typing import Any, NamedTuple

from speciate.compiled.threads import PerThread
from speciate.engine.fitness import Fitness, FitnessError
from speciate.engine.interrupts import InterruptGuard
from speciate.engine.loop import Run, Stop, Watchers
from speciate.engine.method import Method
from speciate.engine.progress import ProgressBar
from speciate.engine.remote.worker import portable
from speciate.engine.search import Search, new_state
from speciate.engine.state import Problem, State
from speciate.engine.stopping import Limits, Stopping

_WORK_PER_REPLAY = 4  # a leg that must first replay its learning goes on for longer


class Leg(NamedTuple):
    """Where a leg ends. An island's course does not depend on that."""

    generations: int
    evaluations: float
    seconds: float
    """A pause, so that the run can be watched."""
    most_seconds: float


class Report(NamedTuple):
    """The end of a leg."""

    state: State
    generation_seconds: float
    error: FitnessError | None
    cause: BaseException | None
    """The cause of the error, or else the last exception that was forgiven."""


class IslandRun(Run):
    """The loop on one island after another."""

    def __init__(
        self,
        problem: Problem,
        method: Method,
        repair: Callable[[Any], Any] | None,
        fitness: Fitness,
        guard: InterruptGuard | None = None,
    ) -> None:
        stopping = Stopping(Limits(max_generations=0), problem)
        search = Search(problem, method, new_state(problem, 0), repair)
        super().__init__(search, fitness, Watchers(stopping, ProgressBar(False), None, None), 0)
        self._guard, self._keeps_lessons = guard or self._guard, True

    def travel(self, state: State, leg: Leg) -> Report:
        """Move `state` on. Ctrl-C leaves it whole, and is then raised as `Stop`."""
        stopping, began, first = self.watchers.stopping, thread_time(), state.generations
        stopping.generations, stopping.evaluations = leg.generations - 1, leg.evaluations
        self._leg, self._started, self._next_watch = leg, perf_counter(), -math.inf
        self._replays = any(map(len, state.lessons))
        idle, self.search.state = self.search.state, state
        failed = None
        try:
            self._loop()
        except Stop as stop:
            if str(stop) == "interrupted":
                raise
        except FitnessError as error:
            self._keep_earlier(error)
            failed = error
        finally:
            state.lessons, self._replay = self._all_lessons(), self._replay[:0]
            self.search.state = idle
        seconds = (thread_time() - began) / max(state.generations - first, 1)
        return Report(state, seconds, failed, failed.__cause__ if failed else self.fitness.forgiven)

    def _watch(self) -> None:
        if self._next_watch > -math.inf:
            raise Stop("max_seconds")
        # The first look only sets the clock, so that every leg makes headway.
        replayed = (perf_counter() - self._started) * self._replays
        seconds = max(self._leg.seconds, _WORK_PER_REPLAY * replayed)
        self._next_watch = self._started + min(seconds, self._leg.most_seconds)


@dataclass(frozen=True)
class Traveller:
    """The work that a courier takes to threads and other processes."""

    runs: PerThread[IslandRun]
    is_ours: bool = False
    """Whether the threads are the run's own. An executor may retry a task or leave it running."""

    def __call__(self, state: State, leg: Leg) -> Report:
        report = self.runs.get().travel(state if self.is_ours else copy.deepcopy(state), leg)
        return report if self.is_ours else report._replace(cause=portable(report.cause))
