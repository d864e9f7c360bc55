"""The formula evaluator in a plain GA, whose generations are like Operon's."""

from dataclasses import dataclass

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine.fitness import Evaluate, Fitness
from speciate.engine.learning import Improve, LocalSearch, Score
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem
from speciate.formulas.evaluation.evaluator import ERROR, Evaluator
from speciate.spaces.space import Genes


class ScaledError(Fitness):
    """1 - R2 after linear scaling, to be minimised. An unfit tree is a failed evaluation."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def bind(self, problem: Problem) -> Evaluate:
        def evaluate(genes: Genes) -> FloatArray:
            errors = self.evaluator.score(genes)[:, ERROR, None]
            return np.where(errors < np.inf, errors, np.nan)

        return evaluate


@dataclass(frozen=True)
class FitConstants(LocalSearch):
    """Up to `steps` Levenberg-Marquardt steps on the first `rows` rows, beside `ScaledError`."""

    evaluator: Evaluator
    steps: int = 1
    rows: int | None = None

    def bind(self, problem: Problem) -> Improve:
        def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            pupils = np.flatnonzero(scores[:, VIOLATION] == 0)
            learned = genes[pupils]
            results = self.evaluator.fit(learned, self.steps, self.rows, scores[pupils, COST])
            genes[pupils], scores[pupils, COST] = learned, results[:, ERROR]
            if len(learned):  # the run notes its best genome among those that it scores itself
                score(learned[results[:, ERROR].argmin(), None])

        return improve
