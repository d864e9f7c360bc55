"""Learning during life: a local search improves each child before it competes to survive."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key
from speciate.engine.scores import COST, VIOLATION, is_better
from speciate.engine.state import Problem
from speciate.errors import (
    InputError,
    check_count,
    check_function,
    check_kind,
    check_probability,
    settle,
)
from speciate.spaces.custom import encode_checked
from speciate.spaces.operators import Mutation, copy_row
from speciate.spaces.space import Genes

Score: TypeAlias = Callable[[Genes], FloatArray]
"""`score(genes)` repairs and evaluates genomes, and raises when the budget is spent."""

Improve: TypeAlias = Callable[[int, Genes, FloatArray, Score], None]
"""`improve(key, genes, scores, score)` replaces rows, and their scores, by better ones."""


class LocalSearch(ABC):
    """A recipe for improving single genomes."""

    @abstractmethod
    def bind(self, problem: Problem) -> Improve:
        """Prepare for a run."""


@kernel
def accept(
    genes: Genes, scores: FloatArray, trials: Genes, theirs: FloatArray, rows: IntArray
) -> None:
    """Put each trial in its row of `genes`, unless it is worse on the first objective."""
    for trial in range(len(rows)):
        if not is_better(scores[rows[trial]], theirs[trial]):
            copy_row(trials[trial], genes[rows[trial]])
            copy_row(theirs[trial], scores[rows[trial]])


@dataclass(frozen=True)
class HillClimbing(LocalSearch):
    """Try `steps` mutations in turn, and keep each that is no worse. It works on any space.

    All children climb together, so a batch function and workers get whole broods.
    """

    steps: int = 10
    mutation: Mutation | None = None

    def __post_init__(self) -> None:
        settle(self, steps=check_count("steps", self.steps))
        if self.mutation is not None:
            check_kind("mutation", self.mutation, Mutation, "CustomMutation(function)")

    def bind(self, problem: Problem) -> Improve:
        space = problem.space
        mutate = (self.mutation or space.default_mutation()).bind(space, problem.threads)

        def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            for step in range(self.steps):
                trials = genes.copy()
                mutate(len(trials), derive_key(key, step), trials)
                changed = np.flatnonzero((trials != genes).any(axis=1))
                if len(changed):
                    trials = trials[changed]
                    accept(genes, scores, trials, score(trials), changed)

        return improve


class Pupil:
    """One child's local search. It keeps the best genome tried in the child's own row."""

    def __init__(self, genes: Genes, scores: FloatArray, score: Score) -> None:
        self.genes, self.scores, self._score = genes, scores, score

    def cost(self, trial: Genes) -> float:
        theirs = self.scores
        if not np.array_equal(trial, self.genes):
            theirs = self._score(trial)
            accept(self.genes, self.scores, trial, theirs, np.zeros(1, np.int64))
        return math.inf if theirs[0, VIOLATION] else float(theirs[0, COST])


@dataclass(frozen=True)
class CustomSearch(LocalSearch):
    """Your own local search, `function(stream, genome, cost)`.

    `cost(genome)` is lower for better genomes in either direction, and infinite for infeasible
    ones. The child learns the best of the genomes passed to it and the one returned, if any.
    """

    function: Callable[[Stream, Any, Callable[[Any], float]], Any]

    def __post_init__(self) -> None:
        check_function("A local search", self.function)

    def bind(self, problem: Problem) -> Improve:
        space = problem.space

        def search(stream: Stream, pupil: Pupil) -> None:
            def cost(genome: Any) -> float:
                return pupil.cost(encode_checked(space, [genome], self.function))

            genome = space.decode_each(pupil.genes)[0]
            returned = self.function(stream, genome, cost)
            if returned is not None:
                cost(returned)

        return one_by_one(search)


def one_by_one(search: Callable[[Stream, Pupil], None]) -> Improve:
    """Run a search that asks for one cost at a time, on each child in turn."""

    def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
        for slot in range(len(genes)):
            search(Stream(key, slot), Pupil(genes[slot, None], scores[slot, None], score))

    return improve


@dataclass(frozen=True)
class Learning:
    """A local `search` for each child, with probability `share`. It spends from the budget."""

    search: LocalSearch | Callable[..., Any] = HillClimbing()
    share: float = 1.0

    inherited: ClassVar[bool]

    def __post_init__(self) -> None:
        settle(self, share=check_probability("share", self.share))
        if callable(self.search) and not isinstance(self.search, type):
            settle(self, search=CustomSearch(self.search))
        check_kind("search", self.search, LocalSearch, "HillClimbing()")

    def bind(self, problem: Problem) -> Improve:
        """Prepare for a run."""
        if problem.noisy:
            raise InputError("Learning needs a fitness that is not noisy.")
        assert isinstance(self.search, LocalSearch)
        improve = self.search.bind(problem)

        def learn(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            stream = Stream(derive_key(key, "pupils"), 0)
            pupils = [
                slot for slot in range(len(genes)) if self.share == 1 or stream.chance(self.share)
            ]
            learned, theirs = genes[pupils], scores[pupils]
            improve(key, learned, theirs, score)
            scores[pupils] = theirs
            if self.inherited:
                genes[pupils] = learned

        return learn


@dataclass(frozen=True)
class Lamarckian(Learning):
    """A child keeps the fitness that it learns, and passes on the genome too."""

    inherited = True


@dataclass(frozen=True)
class Baldwinian(Learning):
    """A child competes with the fitness that it learns, but passes on its genome as born."""

    inherited = False
