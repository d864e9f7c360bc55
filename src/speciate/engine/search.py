"""The one loop's step, in its two halves: ask selects and varies, and tell lets some survive."""

from collections.abc import Callable
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.stream import derive_key
from speciate.engine import history
from speciate.engine.advance import FRONT_INTERVAL, watch_front
from speciate.engine.method import Method
from speciate.engine.noise import Rescoring
from speciate.engine.scores import VIOLATION
from speciate.engine.state import STAGES, Population, Problem, State
from speciate.spaces.custom import encode_checked
from speciate.spaces.space import Genes


def new_state(problem: Problem, seed: int) -> State:
    """The state before the first generation."""
    state = _blank(problem, derive_key(seed), len(history.COLUMNS))
    if problem.islands > 1:
        keys = [derive_key(seed, "island", island) for island in range(problem.islands)]
        state.islands = [_blank(problem, key, history.ISLAND_COLUMNS) for key in keys]
    return state


def _blank(problem: Problem, key: int, columns: int) -> State:
    population = Population.empty(problem, key)
    worst = np.full(population.scores.shape[1], np.inf)
    return State(
        population=population,
        brood=population.genes,
        brood_scores=population.scores,
        best_genes=population.genes,
        best_scores=worst,
        record=worst,
        landmark=np.empty((0, len(problem.signs))),
        history=np.empty((0, columns)),
    )


class Search:
    """Turns a state into the next. A brood may be scored in parts without changing the outcome."""

    def __init__(
        self,
        problem: Problem,
        method: Method,
        state: State,
        repair: Callable[[Any], Any] | None = None,
    ) -> None:
        self.problem, self.method, self.state, self.repair_one = problem, method, state, repair
        strategy = method.bind(problem)
        self.strategy = Rescoring(strategy, problem) if problem.noisy else strategy
        self._no_genes = problem.space.empty(0)

    def ask(self) -> Genes:
        """The children that still need scores, breeding a new generation if none is under way."""
        state = self.state
        if len(state.brood):
            return state.brood[state.scored :]
        brood = self.strategy.propose(state.population)
        if self.repair_one is not None:
            self.repair(brood)
        state.brood, state.brood_scores = brood, np.empty((len(brood), len(state.record)))
        return brood

    def repair(self, genes: Genes) -> None:
        """Apply the user's repair, which changes a genome in place or returns a new one."""
        if self.repair_one is not None:
            space = self.problem.space
            genomes = [
                genome if (repaired := self.repair_one(genome)) is None else repaired
                for genome in space.decode_each(genes)
            ]
            genes[:] = encode_checked(space, genomes, self.repair_one)

    def tell(self, values: FloatArray) -> None:
        """Score the next children of the brood, a row of values each."""
        state = self.state
        if state.scored:
            self.count(state.brood[state.scored :], values, state.brood_scores[state.scored :])
        else:
            self.count(state.brood, values, state.brood_scores)
        state.scored += len(values)

    def count(self, genes: Genes, values: FloatArray, scores: FloatArray) -> None:
        """Turn the values of the first `genes` into `scores`, count them, and keep the best."""
        state, problem = self.state, self.problem
        failures, leader = problem.grade(values, scores, state.record)
        if leader >= 0:
            if len(problem.signs) == 1 or scores[leader, VIOLATION] < state.record[VIOLATION]:
                state.gain_generation = state.generations
                state.gain_evaluations = state.evaluations + leader + 1
            state.record = scores[leader].copy()
            if not (problem.noisy and Rescoring.champion(state.population)):
                state.best_genes, state.best_scores = genes[leader, None].copy(), state.record
        state.failures += failures
        state.evaluations += len(values)

    def end_generation(self, children: Genes, scores: FloatArray) -> None:
        """Let the scored brood, as learning left it, compete to survive."""
        state, population = self.state, self.state.population
        self.strategy.absorb(population, children, scores)
        population.key += STAGES
        state.brood, state.scored = self._no_genes, 0
        state.lessons.clear()
        if self.problem.noisy and (champion := Rescoring.champion(population)):
            state.best_genes, state.best_scores = champion
        if len(self.problem.signs) > 1 and not state.generations % FRONT_INTERVAL:
            watch_front(state)
        row = state.generations - state.first_row
        if row == len(state.history):
            state.history = history.with_room(state.history, row + 1)
        history.summarise(
            state.history, row, state.evaluations, state.best_scores, population.scores
        )
        state.generations += 1
