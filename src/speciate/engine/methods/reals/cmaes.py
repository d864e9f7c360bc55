"""CMA-ES: sample a normal distribution, and fit it to the better samples."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.stream import Stream
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.comparing import WORST, Score, lead, ranking, score_of
from speciate.engine.methods.reals import covariance
from speciate.engine.methods.reals.box import Box
from speciate.engine.methods.reals.searcher import Kept, Leader, Searcher, kept_array
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import MUTATE, SELECT, Population, Problem
from speciate.engine.stored import Stored, require
from speciate.errors import InputError, check_count, check_number, settle
from speciate.spaces.space import Genes

LONGEST_FULL = 100
_MOST_FULL = 5000
_MOST_CELLS = 2**20  # restarts stop growing the population at this many genes in a brood
_MOST_GROWTH = 512


@dataclass(frozen=True, kw_only=True)
class CMAES(Method):
    """The evolution strategy with active covariance matrix adaptation, for `Reals`.

    It starts at the best starting genome, or the best of a random generation, with a deviation
    of `step` times each gene's range. When it converges it starts again, with `growth` times the
    `population`. A `diagonal` one learns each gene's scale but no correlations, in linear time;
    that is the default above 100 genes.
    """

    population: int | None = None
    step: float = 0.2
    diagonal: bool | None = None
    growth: float = 2.0

    def __post_init__(self) -> None:
        if self.population is not None:
            settle(self, population=check_count("population", self.population, 4))
        settle(self, step=check_number("step", self.step, 1e-15, 1))
        settle(self, growth=check_number("growth", self.growth, 1, 100))
        if self.diagonal not in (None, True, False):
            raise InputError(f"diagonal must be True, False or None, not {self.diagonal!r}.")

    def bind(self, problem: Problem) -> Strategy:
        return _Alone(self, problem)


def usual_population(length: int) -> int:
    """Hansen's default, but a brood that is worth handing out."""
    return max(8, 4 + int(3 * math.log(length)))


def check_distribution(memory: Stored, length: int, diagonal: bool) -> int:
    """Check a stored run of CMA-ES, and return the size of its broods."""
    memory.array("vectors", covariance.VECTORS, length)
    for name in ("shape", "factor"):
        memory.array(name, 1 if diagonal else length, length)
    size = len(memory.array("normals", range(4, 2**62), length))
    memory.array("steps", size, length)
    return size


class Adaptation(Searcher):
    """Runs of CMA-ES, each with a larger population than the last."""

    vectors, shape, factor = kept_array(), kept_array(), kept_array()
    normals, steps = kept_array(), kept_array()
    step = Kept(0.0)
    """Zero between runs."""
    runs, age = Kept(0), Kept(0)
    best_median, median_age = Kept(WORST), Kept(0)
    """The run's best median of a generation, and when it came."""
    window_best, window_worst = Kept(WORST), Kept(WORST)
    """The range of the generations' best scores since the last review."""

    def __init__(self, box: Box, name: str, recipe: CMAES, noisy: bool = False) -> None:
        super().__init__(box, name)
        self.recipe, self.noisy = recipe, noisy
        self.first_size = recipe.population or usual_population(box.length)
        self.diagonal = box.length > LONGEST_FULL if recipe.diagonal is None else recipe.diagonal
        if not self.diagonal and box.length > _MOST_FULL:
            raise InputError(
                f"A full covariance suits at most {_MOST_FULL:,} genes, not {box.length:,}."
            )

    def origin(self, key: int, leader: Leader) -> tuple[FloatArray, float]:
        """The mean and step size of the next run: at the leader and anywhere, by turns."""
        if self.runs % 2 and not self.noisy:
            return self.box.sample(key, 1)[0], self.recipe.step
        return leader.point, self.recipe.step

    def _start(self, key: int, leader: Leader) -> None:
        box, size = self.box, len(self.normals)
        most = min(_MOST_GROWTH * self.first_size, _MOST_CELLS // box.length)
        # While every evaluation fails, each run ends at once, and growth would only waste calls.
        growth = self.recipe.growth if leader.score[VIOLATION] < math.inf else 1
        size = max(self.first_size, min(math.ceil(size * growth), most))
        point, self.step = self.origin(key, leader)
        self.vectors = np.zeros((covariance.VECTORS, box.length))
        self.vectors[covariance.MEAN] = covariance.unfold(point, box.lower, box.upper)
        shape = box.width[None] ** 2 if self.diagonal else np.diag(box.width**2)
        self.shape, self.factor = shape, np.sqrt(shape)
        self.normals, self.steps = np.empty((size, box.length)), np.empty((size, box.length))
        self.best_median = self.window_best = WORST
        self.runs, self.age, self.median_age = self.runs + 1, 0, 0

    def propose(self, key: int, leader: Leader) -> FloatArray:
        if not self.step:
            self._start(key, leader)
        box, steps = self.box, self.steps
        points = np.empty_like(steps)
        covariance.draw(key + MUTATE, self.factor, self.normals, steps)
        covariance.place(self.vectors, self.step, steps, box.lower, box.upper, points)
        return points

    def move_to(self, point: FloatArray) -> None:
        """Centre the run that is under way on a point."""
        if self.step:
            self.vectors[covariance.MEAN] = covariance.unfold(point, self.box.lower, self.box.upper)

    def mean(self) -> FloatArray:
        """The centre of the distribution, as a brood of one."""
        box, point = self.box, np.zeros((1, self.box.length))
        covariance.place(self.vectors, 0.0, self.steps, box.lower, box.upper, point)
        return point

    def absorb(self, key: int, leader: Leader, points: FloatArray, scores: FloatArray) -> None:
        # It learns from the points as drawn, so that a repair is simply part of the fitness.
        order, age, shape = ranking(scores), self.age, self.shape
        size, length = self.normals.shape
        rates = covariance.rates_for(length, size, self.diagonal)
        step = covariance.adapt(
            self.vectors, shape, self.normals, self.steps, order, self.step, age, *rates[:-1]
        )
        self.age = age = age + 1
        best, median = score_of(scores, order[0]), score_of(scores, order[size // 2])
        if best == median:  # a plateau: look further
            step *= 1.4
        if not age % rates.interval:
            widest = covariance.factorise(shape, self.factor)
            # Wider than the box, samples would be uniform, and the step size would drift.
            step = min(step, 1 / widest) if step * widest > 1e-19 else 0.0
        if median < self.best_median:
            self.best_median, self.median_age = median, age
        if best > self.window_worst or self.window_best == WORST:
            self.window_worst = best
        if best < self.window_best:
            self.window_best = best
        if not age % (5 + 10 * length // size) and self._is_over(leader, median, size):
            step = 0.0
        self.step = step

    def _is_over(self, leader: Leader, median: Score, size: int) -> bool:
        """Whether the run has converged, stalled, or settled on something worse than the leader."""
        best, self.window_best = self.window_best, WORST
        spread = lead(best, max(self.window_worst, median))
        if not spread > 1e-14 * abs(best[VIOLATION] or best[COST]):
            return True
        if self.runs > 1 and not self.noisy and spread < 0.01 * lead(leader.score, best):
            return True
        return self.age - self.median_age > 60 + 30 * self.box.length / size

    def check(self, memory: Stored, brood: int) -> None:
        super().check(memory, brood)
        if memory.arrays or brood:
            size = check_distribution(memory, self.box.length, self.diagonal)
            require(not brood or (self.step and brood == size + self.noisy))


class Refinement(Adaptation):
    """Small runs of CMA-ES around the leader, at scales from wide to narrow."""

    def origin(self, key: int, leader: Leader) -> tuple[FloatArray, float]:
        narrowing = 30 ** -Stream(key + SELECT, 0).random() if self.runs else 1.0
        return leader.point, self.recipe.step * narrowing


class _Alone(Strategy):
    """CMA-ES as a whole method. The population is the latest generation.

    Under noise it is the mean alone, which is a far better guess than the luckiest child.
    """

    def __init__(self, recipe: CMAES, problem: Problem) -> None:
        self.problem, self.box = problem, Box(problem, recipe)
        self.searcher = Adaptation(self.box, "cmaes", recipe, problem.noisy)
        problem.check_size(3 * self.searcher.first_size)

    def _leader(self, population: Population) -> Leader:
        memory = self.searcher.memory = population.memory
        return Leader(memory["leader"], score_of(memory["leader_scores"], 0))

    def propose(self, population: Population) -> Genes:
        if not len(population.scores):
            return self.problem.first_genes(population.key, self.searcher.first_size)
        points = self.searcher.propose(population.key, self._leader(population))
        if self.problem.noisy:
            points = np.concatenate([points, self.searcher.mean()])
        return self.box.genes(points)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        is_first, initial = not len(population.scores), self.problem.initial
        given = len(initial) if is_first and initial is not None else 0
        best = ranking(scores[: given or None])[0]
        is_new = is_first or self.problem.noisy  # under noise an old best is only a lucky one
        if not is_first:
            leader = self._leader(population)
            drawn = len(self.searcher.normals)
            self.searcher.absorb(population.key, leader, children[:drawn], scores[:drawn])
            if self.problem.noisy and scores[-1, VIOLATION] <= scores[best, VIOLATION]:
                children, scores, best = children[-1:], scores[-1:], 0
            is_new |= score_of(scores, best) < leader.score
        if is_new:
            population.memory["leader"] = self.box.points(children[best])
            population.memory["leader_scores"] = scores[best, None].copy()
        population.genes, population.scores = children, scores

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        # Only samples can teach the distribution, so a migrant serves as a place to restart. The
        # run moves there at once only if it is far behind, or all islands would share one basin.
        if (score := score_of(scores, 0)) < self._leader(population).score:
            point, order = self.box.points(genes[0]), ranking(population.scores)
            population.memory.update(leader=point, leader_scores=scores[:1])
            best, median = (score_of(population.scores, order[at]) for at in (0, len(order) // 2))
            if not self.problem.noisy and lead(score, best) > 2 * lead(best, median):
                self.searcher.move_to(point)
        if not self.problem.noisy:
            super().welcome(population, places, genes, scores)

    def survivors(self, population: Population) -> IntArray:
        return np.empty(0, np.int64)

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes))
        memory.array("leader", self.box.length)
        memory.scores("leader_scores", 1)
        self.searcher.memory = population.memory
        self.searcher.check(memory.under(self.searcher.prefix), len(brood))
