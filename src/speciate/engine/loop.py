"""The one loop: ask, evaluate, learn, tell, until a rule says stop."""

import math
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine.checkpoint import Checkpoint
from speciate.engine.fitness import Evaluate, Fitness, FitnessError
from speciate.engine.interrupts import InterruptGuard
from speciate.engine.progress import ProgressBar
from speciate.engine.result import Result
from speciate.engine.scores import COST
from speciate.engine.search import Search
from speciate.engine.state import LEARN
from speciate.engine.stopping import Stopping
from speciate.errors import InputError
from speciate.spaces.space import Genes

_FIRST_DRAW_SECONDS = 0.5
_DRAW_SECONDS = 0.1


class Stop(BaseException):
    """Ends the run from within a generation. A user's local search will not catch it."""


@dataclass(frozen=True)
class Watchers:
    """What looks on without changing the run's course."""

    stopping: Stopping
    progress: ProgressBar
    callback: Callable[[Result], object] | None
    checkpoint: Checkpoint | None


class Run:
    """One search with its fitness and its watchers."""

    def __init__(self, search: Search, fitness: Fitness, watchers: Watchers, seed: int) -> None:
        self.search, self.fitness, self.watchers, self.seed = search, fitness, watchers, seed
        learning = search.method.learning
        self._learn = learning and learning.bind(search.problem)
        self._guard = InterruptGuard()
        self._evaluate = self._bind()
        self._keeps_lessons = watchers.checkpoint is not None
        self._part = 1.0 if fitness.part_seconds < math.inf else math.inf
        self._started = self._now = perf_counter()
        self._next_watch = self._started
        self._next_draw = self._started + _FIRST_DRAW_SECONDS
        self._replay = np.empty((0, 0))

    def _bind(self) -> Evaluate:
        return self.fitness.bind(self.search.problem)

    def _close(self) -> None:
        self.watchers.progress.close()
        self.fitness.close()

    def result(self, reason: str) -> Result:
        """The run so far."""
        return Result(self.search, self.seed, reason)

    def finish(self) -> Result:
        """Run to the end."""
        state, checkpoint = self.search.state, self.watchers.checkpoint
        try:
            if checkpoint:
                checkpoint.verify(state, self._evaluate)
            with self._guard:
                reason = self._loop_and_save()
        finally:
            self._close()
        if not len(state.best_genes):
            if reason == "interrupted":
                raise KeyboardInterrupt
            error = self.fitness.forgiven
            how = "was NaN" if error is None else f"failed, last with {error!r},"
            raise InputError(
                f"The fitness {how} for all {state.evaluations:,} genomes tried."
            ) from error
        result = self.result(reason)
        if not result.feasible:
            message = (
                f"No genome met the constraints; the best breaks them by {result.violation:g}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return result

    def _loop_and_save(self) -> str:
        """Save only after stops that leave the state whole. Otherwise the last save stands."""
        try:
            reason = self._loop()
        except Stop as stop:
            reason = str(stop)
        except FitnessError as error:
            self._keep_earlier(error)
            error.result = self.result("error")
            self._save()
            raise
        self._save()
        return reason

    def _keep_earlier(self, error: FitnessError) -> None:
        state = self.search.state
        if error.earlier is not None and state.scored < len(state.brood):
            self.search.tell(error.earlier)

    def _all_lessons(self) -> list[FloatArray]:
        """Those of this generation so far, and those that are still to be replayed."""
        return self.search.state.lessons + [self._replay] * bool(len(self._replay))

    def _save(self) -> None:
        if self.watchers.checkpoint:
            state = replace(self.search.state, lessons=self._all_lessons())
            self.watchers.checkpoint.save(state, self.seed)

    def _loop(self) -> str:
        search, state = self.search, self.search.state
        stopping, callback = self.watchers.stopping, self.watchers.callback
        while len(state.brood) or not (reason := stopping.between_generations(state)):
            genes = search.ask()
            while len(genes):
                values = self._evaluate_part(genes)
                search.tell(values)
                if len(values) == len(genes):
                    break
                genes = genes[len(values) :]
            genes, scores = state.brood, state.brood_scores
            if self._learn:
                genes, scores = self._lesson(genes.copy(), scores.copy())
            search.end_generation(genes, scores)
            if callback is not None and self._interruptibly(callback, self.result("")):
                return "callback"
        return reason

    def _interruptibly(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """Call the user's code, where Ctrl-C can strike without harm to the state."""
        guard = self._guard
        try:
            guard.is_open = True
            if guard.is_pending:
                raise KeyboardInterrupt
            return function(argument)
        except KeyboardInterrupt:
            raise Stop("interrupted") from None
        finally:
            guard.is_open = False

    def _evaluate_part(self, genes: Genes) -> FloatArray:
        """The values of the first few genomes: as many as the budget and the watchers allow."""
        part, left = self._part, self.watchers.stopping.evaluations - self.search.state.evaluations
        if left < 1:
            raise Stop("max_evaluations")
        if self._now >= self._next_watch:
            self._watch()
        if len(genes) > part or len(genes) > left:
            least = self.fitness.at_once(self.search.problem.threads)
            part = max(part, least)
            genes = genes[: int(left if left < part else part // least * least)]
        began = perf_counter()
        values: FloatArray = self._interruptibly(self._evaluate, genes)
        self._now = now = perf_counter()
        fits = len(genes) * self.fitness.part_seconds / (now - began + 1e-9)
        if fits < part or len(genes) > part / 2:
            # It grows slowly, because a quick part may have held only cached or failing genomes.
            self._part = min(fits, 4 * part)
        return values

    def _watch(self) -> None:
        state, now = self.search.state, self._now
        stopping, progress = self.watchers.stopping, self.watchers.progress
        seconds, deadline = now - self._started, self._started + stopping.seconds
        if not state.evaluations:
            return
        if now >= deadline:
            raise Stop("max_seconds")
        self._next_watch = deadline
        if checkpoint := self.watchers.checkpoint:
            if now >= checkpoint.due:
                self._save()
            self._next_watch = min(self._next_watch, checkpoint.due)
        if progress.wanted:
            if now >= self._next_draw:
                self._next_draw = now + _DRAW_SECONDS
                best = self.search.problem.signs[0] * state.best_scores[COST]
                progress.update(
                    stopping.share_done(state, seconds), seconds, state.evaluations, best
                )
            self._next_watch = min(self._next_watch, self._next_draw)

    def _lesson(self, genes: Genes, scores: FloatArray) -> tuple[Genes, FloatArray]:
        """Let the brood learn. A resumed run learns again, from the scores that were saved."""
        state = self.search.state
        assert self._learn
        if state.lessons:
            self._replay, state.lessons = np.concatenate(state.lessons), []
        self._learn(state.population.key + LEARN, genes, scores, self._score)
        self._replay = self._replay[:0]
        return genes, scores

    def _score(self, genes: Genes) -> FloatArray:
        search, state = self.search, self.search.state
        search.repair(genes)
        scores, done = np.empty((len(genes), len(state.record))), 0
        checks = np.array([zlib.crc32(row) for row in genes] if self._keeps_lessons else [])
        if len(saved := self._replay[: len(genes)]):
            # A search that draws from its own generator goes another way the second time.
            done = len(saved) if (saved[:, -1] == checks[: len(saved)]).all() else 0
            scores[:done] = saved[:done, :-1]
            state.lessons.append(saved[:done])
            self._replay = self._replay[done:] if done else saved[:0]
        while done < len(genes):
            values = self._evaluate_part(genes[done:])
            part = slice(done, done := done + len(values))
            search.count(genes[part], values, scores[part])
            if len(checks):
                state.lessons.append(np.column_stack((scores[part], checks[part])))
        return scores
