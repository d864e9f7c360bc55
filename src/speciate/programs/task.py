"""A ready-made problem for programs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import specialise
from speciate.engine.fitness import Evaluate, Fitness, KernelFitness
from speciate.engine.ga import GA
from speciate.engine.optimize import maximize
from speciate.engine.result import Result
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import Problem
from speciate.programs.compiled import copy_nodes
from speciate.programs.space import Programs
from speciate.spaces.trees.program import Program


def _with_program(score: Callable[..., Any]) -> Callable[..., float]:
    def score_genome(genome: IntArray, nodes: Any, *data: Any) -> float:
        return score(nodes[: copy_nodes(genome, nodes)], *data)  # type: ignore[no-any-return]

    return score_genome


def tournament_ga(population: int) -> GA:
    """Koza's tournaments of 7, with a pressure toward small programs."""
    return GA(population=population, selection=TournamentSelection(7), size_pressure=0.3)


@dataclass(frozen=True, eq=False)
class Task:
    """A space and a fitness to maximise, with a method that usually solves it.

    `function(program, *data)` is its compiled fitness function, and `target` a perfect score.
    """

    space: Programs
    function: Callable[..., Any]
    data: tuple[Any, ...]
    target: int
    method: GA

    @property
    def fitness(self) -> Fitness:
        """The function with its data."""
        return _TaskFitness(self)

    def score(self, program: Program | str) -> int:
        """The fitness of one program, or of its text."""
        problem = Problem(space=self.space, signs=np.ones(1), threads=1, outputs=1)
        return int(self.fitness.bind(problem)(self.space.encode([program]))[0, 0])

    def solve(self, **options: Any) -> Result:
        """Evolve programs until one is perfect, for at most 500 generations.

        The keywords are those of `maximize`, and replace these settings.
        """
        settings: Any = {"method": self.method, "target": self.target, "max_generations": 500}
        return maximize(self.fitness, self.space, **settings | options)


@dataclass
class _TaskFitness(Fitness):
    """Its kernel is made where it runs, because a specialised one cannot be pickled."""

    task: Task
    is_compiled = True

    def bind(self, problem: Problem) -> Evaluate:
        task = self.task
        score = specialise(_with_program, task.function)
        return KernelFitness(score, task.space.expression().buffer, *task.data).bind(problem)
