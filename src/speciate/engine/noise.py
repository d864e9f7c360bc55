"""Noisy fitness: no genome keeps its place, or becomes the result, on one lucky score."""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.method import Strategy
from speciate.engine.scores import VIOLATION, standing
from speciate.engine.state import Population, Problem
from speciate.engine.stored import Stored, require
from speciate.spaces.space import Genes

_FEWEST_TRIALS, _MOST_TRIALS = 2, 16


def _add_samples(mean: FloatArray, count: float, samples: FloatArray) -> tuple[FloatArray, float]:
    """The mean and count after more rows of scores. Failures say nothing, so they are left out."""
    samples = samples[samples[:, VIOLATION] < np.inf]
    if not len(samples):
        return mean, count
    total = samples.sum(axis=0) + (count * mean if count else 0)
    return total / (count + len(samples)), count + len(samples)


class Rescoring(Strategy):
    """Adds to each brood the survivors, the champion, and the best member as its challenger.

    A survivor's score is the mean of all that it has had. The champion is the run's result. It and
    its challenger are judged only by scores drawn after they were picked, so luck has no say.
    """

    def __init__(self, strategy: Strategy, problem: Problem) -> None:
        self.strategy, self.problem = strategy, problem

    @staticmethod
    def champion(population: Population) -> tuple[Genes, FloatArray] | None:
        """The champion's genes and mean scores, once there is one."""
        memory = population.memory
        if "champion_scores" not in memory:
            return None
        return memory["champion_genes"], memory["champion_scores"]

    def propose(self, population: Population) -> Genes:
        memory, members = population.memory, population.genes
        challenger = (
            members[standing(population.scores).argmin(), None].copy() if len(members) else members
        )
        children = self.strategy.propose(population)
        again = self.strategy.survivors(population) if len(members) else np.zeros(0, np.int64)
        trials = min(max(len(children) // 8, _FEWEST_TRIALS), _MOST_TRIALS)
        champion = memory.get("champion_genes", members[:0]).repeat(trials // 2, axis=0)
        parts = (children, population.genes[again], champion, challenger.repeat(trials, axis=0))
        memory["rescored"], memory["brood_parts"] = again, np.cumsum([len(part) for part in parts])
        return np.concatenate(parts)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory = population.memory
        edges, again = memory["brood_parts"][:-1], memory["rescored"]
        new_scores, fresh, defence, attack = np.split(scores, edges)
        self._hold_contest(population, defence, children[-1:].copy(), attack)
        counts = memory.get("sample_counts", np.zeros(0))
        if len(counts) != len(population.scores):
            counts = np.ones(len(population.scores))
        old = population.scores[again]
        counts[again] *= old[:, VIOLATION] < np.inf
        worked = fresh[:, VIOLATION] < np.inf
        rows, weight = again[worked], counts[again[worked], None]
        totals = np.where(weight > 0, old[worked], 0) * weight + fresh[worked]
        population.scores[rows], counts[rows] = totals / (weight + 1), counts[rows] + 1
        # A member that survives keeps its row of scores, which tells it from a child like it.
        known = dict(zip(map(np.ndarray.tobytes, population.scores), counts, strict=True))
        self.strategy.absorb(population, children[: edges[0]].copy(), new_scores.copy())
        memory = population.memory = memory | population.memory
        memory["sample_counts"] = np.array(
            [known.get(row.tobytes(), 1.0) for row in population.scores]
        )

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        before = population.scores.copy()
        self.strategy.welcome(population, places, genes, scores)
        population.memory["sample_counts"][(before != population.scores).any(axis=1)] = 1

    def _hold_contest(
        self, population: Population, defence: FloatArray, challenger: Genes, attack: FloatArray
    ) -> None:
        memory = population.memory
        unknown = np.full(attack.shape[1], np.inf)
        genes = memory.get("champion_genes", challenger)
        mean, count = memory.get("champion_scores", unknown), float(memory.get("champion_count", 0))
        mean, count = _add_samples(mean, count, defence)
        if np.array_equal(genes, challenger):
            mean, count = _add_samples(mean, count, attack)
        elif tuple((trial := _add_samples(unknown, 0, attack))[0][:2]) < tuple(mean[:2]):
            genes, (mean, count) = challenger, trial
        if count:
            memory.update(
                champion_genes=genes, champion_scores=mean, champion_count=np.array(count)
            )

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        if "champion_genes" in memory or "champion_scores" in memory or "champion_count" in memory:
            memory.genes("champion_genes", 1)
            memory.scores("champion_scores")
            count = memory.arrays["champion_count"]  # a whole number or a float
            require(count.shape == () and 1 <= count <= 2**53)
        memory.numbers("sample_counts", len(population.genes), low=0)
        if len(brood):
            edges = memory.integers("brood_parts", 4, low=1, high=len(brood))
            require((np.diff(edges) >= 0).all())
            memory.integers("rescored", edges[1] - edges[0], high=len(population.genes) - 1)
            brood = brood[: edges[0]]
        self.strategy.check(memory, population, brood)
