"""A run on islands. It sends them on legs of the one loop, and watches them as one population."""

import math
from collections import deque
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from time import perf_counter

from speciate.compiled.arrays import FloatArray
from speciate.compiled.threads import PerThread
from speciate.engine.fitness import Evaluate, Fitness, FitnessError
from speciate.engine.islands.legs import IslandRun, Leg, Report, Traveller
from speciate.engine.islands.migration import Migration
from speciate.engine.islands.pooling import budgets, pool, tally
from speciate.engine.islands.recipe import Islands
from speciate.engine.loop import Run, Stop, Watchers
from speciate.engine.remote.courier import Courier, WorkerError, courier_for
from speciate.engine.remote.fitness import SpreadFitness
from speciate.engine.search import Search
from speciate.spaces.space import Genes

_LOCAL_SECONDS, _REMOTE_SECONDS = 0.25, 2.0  # the longest legs
_SHORTEST_SECONDS = 0.02
_THREAD_SECONDS = 400e-6  # a quicker generation is mostly Python, which threads only slow down


class Archipelago(Run):
    """Legs run on `workers`, an executor or so many processes, or else in this process."""

    def __init__(
        self,
        search: Search,
        fitness: Fitness,
        watchers: Watchers,
        seed: int,
        recipe: Islands,
        workers: Executor | int | None,
    ) -> None:
        self._recipe, self._workers = recipe, workers
        self._migration = Migration(recipe, search.problem, search.strategy)
        self._courier: Courier | None = None
        self._threads: ThreadPoolExecutor | None = None
        self._here: IslandRun | None = None
        self._generation_seconds = math.inf
        super().__init__(search, fitness, watchers, seed)

    def _bind(self) -> Evaluate:
        problem, method, repair = self.search.problem, self.search.method, self.search.repair_one
        if self._workers is None:
            self._here = IslandRun(problem, method, repair, self.fitness, self._guard)
        threads = min(problem.threads, self._recipe.count)
        each = replace(problem, threads=problem.threads // threads if self._here else 1)
        runs = PerThread(partial(IslandRun, each, method, repair, self.fitness))
        if self._workers is not None:
            self._courier = courier_for(self._workers, Traveller(runs))
        elif threads > 1 and self.fitness.is_compiled and repair is None:
            # A checkpoint needs the last whole state of an island that is under way.
            work = Traveller(runs, is_ours=self.watchers.checkpoint is None)
            self._threads = ThreadPoolExecutor(threads, "speciate-island")
            self._courier = courier_for(self._threads, work)
        return self._here._evaluate if self._here else self._score_once

    def _score_once(self, genes: Genes) -> FloatArray:
        """Check a checkpoint where the fitness is meant to run."""
        fitness = self.fitness
        if isinstance(self._workers, Executor):
            fitness = SpreadFitness(fitness, self._workers)
        try:
            return fitness.bind(self.search.problem)(genes)
        finally:
            fitness.close()

    def _close(self) -> None:
        if self._courier:
            self._courier.close()
        if self._threads:
            self._threads.shutdown()
        super()._close()

    def _loop(self) -> str:
        state, stopping = self.search.state, self.watchers.stopping
        islands, callback = state.islands, self.watchers.callback
        while True:
            is_new = self._catch_up()
            if is_new and callback is not None and self._interruptibly(callback, self.result("")):
                return "callback"
            is_level = all(i.generations == state.generations and not len(i.brood) for i in islands)
            if is_level and (reason := stopping.between_generations(state)):
                return reason
            goal, totals = self._plan()
            if not totals:
                return stopping.between_generations(state) or "max_evaluations"
            try:
                self._travel(goal, totals)
            except (Stop, FitnessError):
                self._catch_up()
                raise

    def _catch_up(self) -> bool:
        """Close the generations that all islands have finished, and say if there were any."""
        state = self.search.state
        is_new = pool(state, len(self.search.problem.signs))
        if is_new and state.generations > 1 and not (state.generations - 1) % self._recipe.interval:
            self._migration.exchange([island.population for island in state.islands])
        return is_new

    def _plan(self) -> tuple[int, dict[int, float]]:
        """The generation to reach next, and the budget of each island that can go on."""
        state, stopping, interval = self.search.state, self.watchers.stopping, self._recipe.interval
        migration = (max(state.generations - 1, 0) // interval + 1) * interval + 1
        end = int(min(migration, stopping.generations + 1))
        behind = {at: island for at, island in enumerate(state.islands) if island.generations < end}
        if not behind:
            return end, {}
        spent = [island.evaluations for island in behind.values()]
        shares = zip(behind, budgets(spent, stopping.evaluations - state.evaluations), strict=True)
        ready = {at: total for at, total in shares if behind[at].evaluations < total}
        look = state.generations + 1 if self.watchers.callback else stopping.next_look(state)
        early = {at: total for at, total in ready.items() if behind[at].generations < look}
        return (int(min(end, look)), early) if early else (end, ready)

    def _travel(self, goal: int, totals: dict[int, float]) -> None:
        """Take the islands to the goal or their budgets, in legs short enough to watch."""
        islands, waiting, courier = self.search.state.islands, deque(totals), self._courier
        here = self._here if not courier or self._generation_seconds < _THREAD_SECONDS else None

        def leg(at: int) -> Leg:
            left = self._started + self.watchers.stopping.seconds - perf_counter()
            # Legs shorten towards the end: every island needs a turn, and the last may be lost.
            turns = math.ceil(len(totals) / (courier.lanes if courier and not here else 1))
            longest = min(_LOCAL_SECONDS if self._here else _REMOTE_SECONDS, left / turns / 2)
            return Leg(goal, totals[at], max(longest, _SHORTEST_SECONDS), left)

        def take(at: int, report: Report) -> None:
            island = islands[at] = report.state
            self._generation_seconds = report.generation_seconds
            if report.error:
                raise report.error from report.cause
            if report.cause:  # a fitness that forgives nothing may be frozen
                self.fitness.forgiven = report.cause
            if island.generations < goal and island.evaluations < totals[at]:
                waiting.append(at)

        try:
            while waiting or (courier and courier.tasks):
                self._now = perf_counter()
                if self._now >= self._next_watch:
                    tally(self.search.state)
                    self._watch()
                if here:
                    at = waiting.popleft()
                    take(at, here.travel(islands[at], leg(at)))
                    continue
                assert courier
                while waiting:
                    at = waiting.popleft()
                    courier.submit(at, islands[at], leg(at))
                self._interruptibly(courier.wait, _LOCAL_SECONDS)
                for at, report in iter(courier.collect, None):
                    take(at, report)
        except WorkerError as error:
            cause = error.__cause__
            raise FitnessError(f"A worker failed with {cause!r}.") from cause
        finally:
            self._call_back()

    def _call_back(self) -> None:
        """After a stop, drop the legs that are left, but wait for those on our own threads."""
        if self._courier and self._courier.tasks and self._threads:
            self._courier.cancel()
            self._threads.shutdown()
            for at, report in iter(self._courier.collect, None):
                self.search.state.islands[at] = report.state
