"""The default method for `Wirings`: change the wiring, tune its weights, and keep the best."""

import math
from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.method import Method, Strategy
from speciate.engine.methods.comparing import Score, lead, ranking, require_one_objective, score_of
from speciate.engine.methods.reals import covariance
from speciate.engine.methods.reals.cmaes import LONGEST_FULL, check_distribution, usual_population
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import MUTATE, SAMPLE, SELECT, Population, Problem
from speciate.engine.stored import SOME, Stored, require
from speciate.networks.wiring.genome import MAX_WEIGHT, Shape, add_unit, rewire
from speciate.networks.wiring.space import Wirings
from speciate.spaces.operators import each_genome, require_space
from speciate.spaces.space import Genes

_CHAMPION, _TRIED = range(2)  # the members: the best of all, and the best of the latest tuning
_SCOUTS = 16
_TUNING = (
    "cells",
    "hidden",
    "vectors",
    "shape",
    "factor",
    "normals",
    "steps",
    "step",
    "age",
    "records",
)
_FRESH_STEP = 1.5  # the deviation of weights that start again
_AHEAD = 3  # the explorer turns back when it has this many more units than the champion
_SHARE_OF_GAIN, _SHARE_OF_GAP = 0.01, 0.1


@dataclass(frozen=True)
class WiringSearch(Method):
    """For `Wirings`: a few rewired children compete, and CMA-ES tunes the weights of the best.

    When tuning stalls, the next children are made. By turns they come from the best network so
    far, which keeps what it has learnt, and from the latest one, with small weights again, which
    gives a larger wiring the chance to prove itself. Every fourth turn polishes the best network.
    """

    def bind(self, problem: Problem) -> Strategy:
        space = require_space(self, problem.space, Wirings)
        require_one_objective(self, problem)
        return _Tuner(problem, space)


@kernel
def _scout(stream: Stream, genome: FloatArray, shape: Shape, grow: bool) -> None:
    if grow:
        add_unit(stream, genome, shape)
    if not grow or stream.chance(0.25):
        rewire(stream, genome, shape)


def _typical(genome: FloatArray) -> float:
    """The root mean square of the weights."""
    weights = genome[1:]
    return math.sqrt((weights * weights).sum() / max(np.count_nonzero(weights), 1)) or 1.0


class _Tuner(Strategy):
    """A `step` of 0 in the memory means that no tuning is under way. `turn` counts tunings."""

    def __init__(self, problem: Problem, space: Wirings) -> None:
        self.problem, self.space = problem, space
        problem.check_size(4 * _SCOUTS)
        self.scout = {grow: each_genome(_scout, 1, space.shape, grow) for grow in (False, True)}

    def propose(self, population: Population) -> Genes:
        key, memory = population.key, population.memory
        if not len(population.scores):
            return self.problem.first_genes(key, _SCOUTS)
        if not memory["step"]:
            return self._rewired(population)
        cells, steps = memory["cells"], memory["steps"]
        points, upper = np.empty_like(steps), np.full(len(cells), MAX_WEIGHT)
        covariance.draw(key + MUTATE, memory["factor"], memory["normals"], steps)
        covariance.place(memory["vectors"], memory["step"].item(), steps, -upper, upper, points)
        children = np.zeros((len(points), self.space.width))
        children[:, 0], children[:, cells] = memory["hidden"], points
        return children

    def _rewired(self, population: Population) -> Genes:
        key, memory, champion = population.key, population.memory, population.genes[_CHAMPION]
        stream, turn = Stream(key + SELECT, 0), int(memory["turn"])
        if turn % 2 == 0:
            parent, grow = champion, stream.chance(0.5)
            step = _typical(champion) * 0.5 * 0.03 ** stream.random()
        else:
            parent, grow, step = memory["explorer"].copy(), True, _FRESH_STEP
            if parent[0] >= min(champion[0] + _AHEAD, self.space.max_hidden):
                parent = champion.copy()
            parent[1:] /= max(_typical(parent), 1.0)
        memory["next_step"] = np.array(step)
        children: Genes = parent[None].repeat(_SCOUTS, 0)
        self.scout[grow](_SCOUTS, key + MUTATE, children)
        return children

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, order = population.memory, ranking(scores)
        best, score = order[0], score_of(scores, order[0])
        middle = score_of(scores, order[len(order) // 2])
        if not len(population.scores):
            population.genes, population.scores = children[[best, best]], scores[[best, best]]
            memory.update(step=np.array(0.0), next_step=np.array(1.0), turn=np.array(-1))
        is_new = not memory["step"]
        if is_new or score < score_of(population.scores, _TRIED):
            population.genes[_TRIED], population.scores[_TRIED] = children[best], scores[best]
        if is_new:
            self._start(population, middle)
        else:
            self._adapt(population, order, score, middle)
        if memory["turn"] % 2 == 0:
            memory["explorer"] = population.genes[_TRIED].copy()
        if score_of(population.scores, _TRIED) < score_of(population.scores, _CHAMPION):
            population.genes[_CHAMPION] = population.genes[_TRIED]
            population.scores[_CHAMPION] = population.scores[_TRIED]
        if not memory["step"] and memory["turn"] % 4 == 2 and memory.get("paused_step"):
            _resume(population)

    def welcome(
        self, population: Population, places: IntArray, genes: Genes, scores: FloatArray
    ) -> None:
        if score_of(scores, 0) < score_of(population.scores, _CHAMPION):
            population.genes[_CHAMPION], population.scores[_CHAMPION] = genes[0], scores[0]

    def _start(self, population: Population, middle: Score) -> None:
        memory, genome = population.memory, population.genes[_TRIED]
        if not genome[1:].any():  # no link is left to tune
            genome = self.space.sample(population.key + SAMPLE, 1)[0]
        cells = 1 + np.flatnonzero(genome[1:])
        length = len(cells)
        vectors = np.zeros((covariance.VECTORS, length))
        vectors[covariance.MEAN] = genome[cells]
        shape = np.ones((1, length)) if length > LONGEST_FULL else np.eye(length)
        size = usual_population(length)
        # A child of the champion has gained only what it adds to the champion.
        origin = middle if memory["turn"] % 2 else score_of(population.scores, _CHAMPION)
        memory.update(
            cells=cells,
            hidden=np.array(genome[0]),
            vectors=vectors,
            shape=shape,
            factor=shape.copy(),
            normals=np.zeros((size, length)),
            steps=np.zeros((size, length)),
            step=memory["next_step"],
            turn=np.array(memory["turn"] + 1),
            age=np.array(0),
            origin=np.array([origin]),
        )

    def _adapt(self, population: Population, order: IntArray, best: Score, middle: Score) -> None:
        memory = population.memory
        shape, normals, age = memory["shape"], memory["normals"], memory["age"].item()
        size, length = normals.shape
        rates = covariance.rates_for(length, size, length > LONGEST_FULL)
        vectors, steps, step = memory["vectors"], memory["steps"], float(memory["step"])
        step = covariance.adapt(vectors, shape, normals, steps, order, step, age, *rates[:-1])
        age += 1
        if best == middle:  # a plateau: look further
            step *= 1.4
        if not age % rates.interval:
            widest = covariance.factorise(shape, memory["factor"])
            step = step if 1e-14 < step * widest < MAX_WEIGHT else 0.0
        if age == 1:
            memory["records"] = memory["reviewed"] = np.array([best, middle])
        records = memory["records"]  # this tuning's best score, and its best median
        memory["records"] = np.array(
            [min(best, score_of(records, 0)), min(middle, score_of(records, 1))]
        )
        memory["step"], memory["age"] = np.array(step), np.array(age)
        if not step or (not age % (5 + 5 * length // size) and _has_stalled(population)):
            if score_of(memory["records"], 0) <= score_of(population.scores, _CHAMPION):
                memory.update({f"paused_{name}": memory[name].copy() for name in _TUNING})
            memory["step"] = np.array(0.0)

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        require(len(population.genes) == 2)
        memory.genes("explorer")
        memory.array("next_step")
        memory.array("origin", 1, 2)
        memory.integers("turn")
        size = self._check_tuning(memory)
        require(len(brood) in (0, size) or not memory.array("step"))
        if memory.integers("age"):
            memory.array("reviewed", 2, 2)
        if (paused := memory.under("paused_")).arrays:
            paused.array("records", 2, 2)
            self._check_tuning(paused)

    def _check_tuning(self, tuning: Stored) -> int:
        """Returns the size of its broods."""
        length = len(tuning.integers("cells", SOME, low=1, high=self.space.width - 1))
        require(tuning.array("hidden").item() in range(self.space.max_hidden + 1))
        tuning.array("step")
        if tuning.integers("age"):
            tuning.array("records", 2, 2)
        return check_distribution(tuning, length, length > LONGEST_FULL)


def _resume(population: Population) -> None:
    """Go on with the tuning that found the champion, and with the scales that it had learnt."""
    memory = population.memory
    population.genes[_TRIED] = population.genes[_CHAMPION]
    population.scores[_TRIED] = population.scores[_CHAMPION]
    memory.update({name: memory[f"paused_{name}"].copy() for name in _TUNING})
    memory["origin"] = np.array([score_of(population.scores, _CHAMPION)])
    memory["reviewed"], memory["turn"] = memory["records"], np.array(memory["turn"] + 1)


def _has_stalled(population: Population) -> bool:
    """Whether the latest gain is slight, beside the tuning's own or the champion's lead."""
    memory = population.memory
    now, before = memory["records"], memory["reviewed"]
    memory["reviewed"], best = now, score_of(now, 0)
    gain = max(lead(score_of(now, row), score_of(before, row)) for row in range(2))
    origin = score_of(memory["origin"], 0)
    if math.isinf(origin[COST]) or (origin[VIOLATION] and not best[VIOLATION]):
        memory["origin"] = now[1:]  # later gains cannot be measured against that start
        return not gain > 0
    gap = lead(score_of(population.scores, _CHAMPION), best)
    return not gain > max(_SHARE_OF_GAIN * lead(best, origin), _SHARE_OF_GAP * gap)
