"""What a run found."""

from functools import cached_property
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.history import as_records
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem, State


class Result:
    """A run's outcome, or its state so far. Reading it evaluates nothing.

    Attributes:
        evaluations: How many genomes were scored.
        failures: How many of those gave NaN.
        generations: Finished generations after the first, random one.
        reason: Why the run ended: the name of the keyword that ended it, "callback",
            "interrupted" or "error". Empty while it goes on.
        seed: The seed, also when it was drawn at random. Pass it to repeat the run.
    """

    def __init__(self, problem: Problem, state: State, seed: int, reason: str) -> None:
        self.evaluations, self.failures = state.evaluations, state.failures
        self.generations = max(state.generations - 1, 0)
        self.reason, self.seed = reason, seed
        self._space, self._signs = problem.space, problem.signs
        self._best_genes, self._best_scores = state.best_genes, state.best_scores
        self._history = state.history[: state.generations]
        genes, scores = state.population.genes, state.population.scores
        if not len(genes):  # it ended within the first generation
            genes, scores = state.brood[: state.scored], state.brood_scores[: state.scored]
        self._genes, self._scores = genes.copy(), scores.copy()

    def _fitness_of(self, scores: FloatArray) -> FloatArray:
        failed = scores[..., VIOLATION, None] == np.inf
        values = np.where(failed, np.nan, scores[..., COST:] * self._signs)
        return values[..., 0] if len(self._signs) == 1 else values

    @property
    def best(self) -> Any:
        """The best genome ever scored, as the fitness function takes it. None if there is none."""
        return self._space.decode_each(self._best_genes)[0] if len(self._best_genes) else None

    @property
    def fitness(self) -> float:
        """The fitness of `best`."""
        return float(self._fitness_of(self._best_scores))

    @cached_property
    def history(self) -> Array:
        """A structured array with a row per generation.

        Its fields are `generation`, `evaluations`, `best` (so far), and the population's
        `population_best`, `mean` and `deviation`.
        """
        return as_records(self._history, self._signs[0])

    @cached_property
    def population(self) -> Any:
        """The genomes of the last population."""
        return self._space.decode_each(self._genes)

    @cached_property
    def population_fitness(self) -> FloatArray:
        """The fitness of each member of `population`."""
        return self._fitness_of(self._scores)

    def __repr__(self) -> str:
        with np.printoptions(threshold=20):
            return (
                f"Result(fitness={self.fitness!r}, best={self.best!r}, "
                f"evaluations={self.evaluations}, reason={self.reason!r})"
            )
