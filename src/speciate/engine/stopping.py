"""When a run ends. Stopping rules only watch the state."""

import math
from dataclasses import dataclass

from speciate.engine.advance import FRONT_INTERVAL
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem, State
from speciate.errors import InputError, check_count, check_number

_PATIENCE_GENERATIONS = 100
_PATIENCE_EVALUATIONS = 20_000
_PATIENCE_PER_CELL = 100
_TARGET_PATIENCE = 10  # a user who names a target expects it to be reached
_MOST_PATIENCES = 100


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The user's stopping rules. The first one met ends the run."""

    max_evaluations: int | None = None
    max_generations: int | None = None
    max_seconds: float | None = None
    max_stall: int | None = None
    target: float | None = None


class Stopping:
    """Applies limits to one run. If none of them is sure to end it, a lack of gain does."""

    def __init__(self, limits: Limits, problem: Problem) -> None:
        def count(name: str, low: int) -> float:
            value = getattr(limits, name)
            return math.inf if value is None else check_count(name, value, low)

        self.evaluations = count("max_evaluations", 1)
        self.generations = count("max_generations", 0)
        self._stall = count("max_stall", 1)
        self._interval = 1 if len(problem.signs) == 1 else FRONT_INTERVAL
        self.seconds = math.inf
        if limits.max_seconds is not None:
            self.seconds = check_number("max_seconds", limits.max_seconds, 0)
        self._target_cost = None
        if limits.target is not None:
            if len(problem.signs) > 1:
                raise InputError(
                    "target needs a single objective; stop with a budget or a callback."
                )
            self._target_cost = problem.signs[0] * check_number("target", limits.target)
        self._patience = math.inf
        if min(self.evaluations, self.generations, self._stall, self.seconds) == math.inf:
            self._patience = max(_PATIENCE_EVALUATIONS, _PATIENCE_PER_CELL * problem.space.width)
            self._patience *= 1 if limits.target is None else _TARGET_PATIENCE

    def between_generations(self, state: State) -> str:
        """Why no new generation should start, or an empty string."""
        if not state.generations:
            return ""
        best, target = state.best_scores, self._target_cost
        if target is not None and best[COST] <= target and not best[VIOLATION]:
            return "target"
        if state.generations > self.generations:
            return "max_generations"
        stalled = (state.generations - 1) // self._interval * self._interval - state.gain_generation
        if stalled >= self._stall or (
            stalled >= _PATIENCE_GENERATIONS
            and state.evaluations - state.gain_evaluations >= self._patience
        ):
            return "max_stall"
        endless = state.evaluations >= _MOST_PATIENCES * self._patience and (
            state.generations > _MOST_PATIENCES * _PATIENCE_GENERATIONS
        )
        return "max_evaluations" if endless or state.evaluations >= self.evaluations else ""

    def next_look(self, state: State) -> float:
        """The count of generations at which `target` or `max_stall` could next end the run."""
        soonest = 0 if self._target_cost is not None else state.gain_generation + self._stall
        return max(soonest, state.generations) + 1

    def share_done(self, state: State, seconds: float) -> float | None:
        """How near the closest budget is to its end, from 0 to 1. None if there is no budget."""
        if min(self.evaluations, self.generations, self.seconds) == math.inf:
            return None
        parts = state.islands or [state]
        return max(
            state.evaluations / self.evaluations,
            sum(part.generations for part in parts) / len(parts) / (self.generations + 1),
            seconds / max(self.seconds, 1e-9),
        )
