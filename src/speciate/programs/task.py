"""A ready-made problem for programs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import specialise
from speciate.engine.fitness import Fitness, KernelFitness
from speciate.engine.state import Problem
from speciate.programs.compiled import copy_nodes
from speciate.programs.space import Programs
from speciate.spaces.trees.program import Program


def _with_program(score: Callable[..., Any]) -> Callable[..., float]:
    def score_genome(genome: IntArray, nodes: Any, *data: Any) -> float:
        return score(nodes[: copy_nodes(genome, nodes)], *data)  # type: ignore[no-any-return]

    return score_genome


@dataclass(frozen=True, eq=False)
class Task:
    """Solve it with `maximize(task.fitness, task.space, target=task.target)`.

    `function(program, *data)` is its compiled fitness function, and `target` a perfect score.
    """

    space: Programs
    function: Callable[..., Any]
    data: tuple[Any, ...]
    target: int

    @property
    def fitness(self) -> Fitness:
        """The function with its data."""
        score = specialise(_with_program, self.function)
        return KernelFitness(score, self.space.expression().buffer, *self.data)

    def score(self, program: Program | str) -> int:
        """The fitness of one program, or of its text."""
        problem = Problem(space=self.space, signs=np.ones(1), threads=1, outputs=1)
        return int(self.fitness.bind(problem)(self.space.encode([program]))[0, 0])
