"""The one loop: ask, evaluate, tell, until a rule says stop."""

from collections.abc import Callable
from time import perf_counter

from speciate.engine.fitness import Fitness, FitnessError
from speciate.engine.interrupts import InterruptGuard
from speciate.engine.progress import ProgressBar
from speciate.engine.result import Result
from speciate.engine.scores import COST
from speciate.engine.search import Search
from speciate.engine.stopping import Stopping
from speciate.errors import InputError

# A slow brood is scored in parts of about this long, so that the clock and Ctrl-C are heeded.
_PART_SECONDS = 0.05
_FIRST_DRAW_SECONDS = 0.5
_DRAW_SECONDS = 0.1


class Run:
    """One search with its fitness, and all that watches it."""

    def __init__(
        self,
        search: Search,
        fitness: Fitness,
        stopping: Stopping,
        seed: int,
        callback: Callable[[Result], object] | None,
        progress: ProgressBar,
    ) -> None:
        self.search, self.stopping, self.seed = search, stopping, seed
        self.callback, self.progress = callback, progress
        self.evaluate, self.in_parts = fitness.bind(search.problem), fitness.in_parts

    def result(self, reason: str) -> Result:
        """The run so far."""
        return Result(self.search.problem, self.search.state, self.seed, reason)

    def finish(self) -> Result:
        """Run to the end."""
        state = self.search.state
        try:
            with InterruptGuard() as guard:
                reason = self._loop(guard)
        except FitnessError as error:
            if error.earlier is not None:
                self.search.tell(error.earlier)
            error.result = self.result("error")
            raise
        finally:
            self.progress.close()
        if len(state.best_genes):
            return self.result(reason)
        if reason == "interrupted":
            raise KeyboardInterrupt
        raise InputError(f"The fitness was NaN for all {state.evaluations:,} genomes tried.")

    def _loop(self, guard: InterruptGuard) -> str:
        search, state, stopping = self.search, self.search.state, self.stopping
        part = float(search.problem.threads) if self.in_parts else float("inf")
        started = perf_counter()
        seconds, next_draw = 0.0, _FIRST_DRAW_SECONDS if self.progress.wanted else float("inf")
        while not (reason := stopping.reason(state, seconds)):
            genes = search.ask()
            most = min(part, stopping.evaluations - state.evaluations)
            if len(genes) > most:
                genes = genes[: int(most)]
            began = perf_counter()
            try:
                guard.is_open = True
                if guard.is_pending:
                    return "interrupted"
                values = self.evaluate(genes)
                guard.is_open = False
            except KeyboardInterrupt:
                return "interrupted"
            now = perf_counter()
            if self.in_parts:
                part = max(
                    len(genes) * _PART_SECONDS / (now - began + 1e-9), search.problem.threads
                )
            if search.tell(values) and self.callback is not None:
                try:
                    if self.callback(self.result("")):
                        return "callback"
                except KeyboardInterrupt:
                    return "interrupted"
            seconds = now - started
            if seconds >= next_draw:
                next_draw = seconds + _DRAW_SECONDS
                best = search.problem.signs[0] * state.best_scores[COST]
                self.progress.update(
                    stopping.share_done(state, seconds), seconds, state.evaluations, best
                )
        return reason
