"""A state as named arrays and counters, and back, trusting nothing on the way back."""

from typing import Any, cast

import numpy as np

from speciate.engine.method import Strategy
from speciate.engine.state import Population, Problem, State
from speciate.engine.stored import ANY, Stored, require, within
from speciate.spaces.space import Genes

_ARRAYS = ("brood", "brood_scores", "best_genes", "best_scores", "record", "landmark")
_COUNTERS = (
    "scored",
    "generations",
    "evaluations",
    "failures",
    "gain_generation",
    "gain_evaluations",
)


def flatten(state: State, prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Add the state's arrays to `arrays`, and return its counters."""
    population = state.population
    own = {name: getattr(state, name) for name in _ARRAYS} | {
        "genes": population.genes,
        "scores": population.scores,
        "brood_scores": state.brood_scores[: state.scored],
        "history": state.history[: state.generations - state.first_row],
        "lessons": np.concatenate([np.empty((0, len(state.record) + 1)), *state.lessons]),
    }
    own |= {f"memory.{name}": array for name, array in population.memory.items()}
    arrays |= {prefix + name: array for name, array in own.items()}
    return {name: getattr(state, name) for name in _COUNTERS} | {"key": population.key}


def whole_number(value: object, high: int = 2**53) -> int:
    """A number from the header."""
    require(type(value) is int and 0 <= value <= high)
    return cast(int, value)


def restore(header: dict[str, Any], stored: Stored, columns: int, first_row: int) -> State:
    """The reverse of `flatten`, for a history with so many columns."""
    problem = stored.problem
    counters: dict[str, Any] = {name: whole_number(header[name]) for name in _COUNTERS}
    genes, brood = stored.genes("genes", ANY), stored.genes("brood", ANY)
    scored, generations = counters["scored"], counters["generations"]
    require(scored <= len(brood) and counters["gain_generation"] <= generations)
    brood_scores = np.empty((len(brood), problem.score_columns))
    brood_scores[:scored] = stored.scores("brood_scores", scored)
    rows = stored.array("history", generations - first_row, columns)
    within(rows[:, 0], 0, counters["evaluations"])
    key, memory = whole_number(header["key"], 2**62 + 2**60), stored.under("memory.").arrays
    return State(
        population=Population(key, genes, stored.scores("scores", len(genes)), dict(memory)),
        brood=brood,
        brood_scores=brood_scores,
        best_genes=stored.genes("best_genes", range(2)),
        best_scores=stored.scores("best_scores"),
        record=stored.scores("record"),
        landmark=stored.array("landmark", ANY, len(problem.signs)),
        history=rows,
        lessons=[stored.array("lessons", ANY, problem.score_columns + 1)],
        first_row=first_row,
        **counters,
    )


def check_start(problem: Problem, strategy: Strategy, stored: Population, brood: Genes) -> None:
    """Compare an unfinished first generation with a new one, which only `initial` can lengthen."""
    fresh = Population.empty(problem, stored.key)
    count = len(strategy.propose(fresh)) if len(brood) else 0
    require(not len(stored.genes) and stored.memory.keys() == fresh.memory.keys())
    require(len(brood) >= count or problem.initial is not None)
    if len(brood) == count:
        stored.memory = fresh.memory  # the same, unless it was damaged
