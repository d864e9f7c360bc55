"""The one loop's step, in its two halves: ask selects and varies, and tell lets some survive."""

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.stream import derive_key
from speciate.engine import history
from speciate.engine.method import Method
from speciate.engine.scores import grade
from speciate.engine.state import STAGES, Population, Problem, State
from speciate.spaces.space import Genes


def new_state(problem: Problem, seed: int) -> State:
    """The state before the first generation."""
    population = Population.empty(problem, derive_key(seed))
    return State(
        population=population,
        brood=population.genes,
        brood_scores=population.scores,
        best_genes=population.genes,
        best_scores=np.full(population.scores.shape[1], np.inf),
        history=np.empty((0, len(history.COLUMNS))),
    )


class Search:
    """Turns a state into the next. A brood may be scored in parts without changing the outcome."""

    def __init__(self, problem: Problem, method: Method, state: State) -> None:
        self.problem, self.state = problem, state
        self.strategy = method.bind(problem)
        self._no_genes = problem.space.empty(0)

    def ask(self) -> Genes:
        """The children that still need scores, breeding a new generation if there are none."""
        state = self.state
        if len(state.brood):
            return state.brood[state.scored :]
        state.brood = self.strategy.propose(state.population)
        state.brood_scores = np.empty((len(state.brood), len(state.best_scores)))
        return state.brood

    def tell(self, values: FloatArray) -> bool:
        """Score the next children, a row of values each. Returns whether the generation ended."""
        state, count = self.state, len(values)
        scores = state.brood_scores[state.scored :]
        failures, leader = grade(values, self.problem.signs, scores, state.best_scores)
        if leader >= 0:
            state.best_genes = state.brood[state.scored + leader, None].copy()
            state.best_scores = scores[leader].copy()
            state.gain_generation = state.generations
            state.gain_evaluations = state.evaluations + leader + 1
        state.failures += failures
        state.evaluations += count
        state.scored += count
        if state.scored < len(state.brood):
            return False
        self._end_generation()
        return True

    def _end_generation(self) -> None:
        state, population = self.state, self.state.population
        self.strategy.absorb(population, state.brood, state.brood_scores)
        population.key += STAGES
        state.brood, state.scored = self._no_genes, 0
        if state.generations == len(state.history):
            spare = np.empty((max(64, state.generations), state.history.shape[1]))
            state.history = np.concatenate([state.history, spare])
        history.summarise(
            state.history,
            state.generations,
            state.evaluations,
            state.best_scores,
            population.scores,
        )
        state.generations += 1
