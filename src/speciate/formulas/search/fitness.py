"""A tree's cost, and the fitting of its constants as the engine's learning step."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.fitness import Evaluate, Fitness
from speciate.engine.learning import Improve, LocalSearch, Score
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import Problem
from speciate.formulas.evaluation.evaluator import ERROR, Evaluator
from speciate.formulas.expressions.tree import Tree
from speciate.formulas.functions import AnyFunction
from speciate.formulas.search.data import Prepared, Sample
from speciate.formulas.search.intervals import are_defined, is_defined_in_parts
from speciate.formulas.search.moves import make_grammar
from speciate.formulas.search.powers import groups
from speciate.spaces.space import Genes
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS

# A tree that may have a pole can still lead to a law, but is no use where gains are small.
_POLE_COST = 0.5
_STAGES, _FINAL_STEPS = (2, 3, 10), 30
# A child is fitted further if this many times its last gain would bring it within this many
# nodes' price of its rivals.
_MOMENTUM, _HOPE = 2, 15
_PART_EFFORT = 5e6  # between looks at the clock


def tree_effort(most: int) -> float:
    """The usual work, for each row, of fitting a tree in a run that allows `most` nodes."""
    return most * (0.4 + most / 300)


class Fitted(NamedTuple):
    """A plain tree, whose `error` is the 1 - R2 of `offset + scale * tree`."""

    tree: Tree
    error: float
    offset: float
    scale: float
    defined: bool
    """Whether it surely has a value throughout the data's range."""


class Fitter:
    """Moves between plain trees and genes, and fits them to rows of one table."""

    def __init__(self, data: Prepared, functions: tuple[AnyFunction, ...], threads: int) -> None:
        self.data, self.functions, self.threads = data, functions, threads
        self.numbers = {function.name: number for number, function in enumerate(functions)}
        self.grammar = make_grammar(
            functions, len(data.positions), groups(data.sample, self.numbers)
        )
        self.whole = self.evaluator(data.sample)

    def evaluator(self, sample: Sample) -> Evaluator:
        """An evaluator for some of the rows."""
        inputs, target, weights = sample.columns.T, sample.target, sample.weights
        return Evaluator(
            self.functions, inputs, target, weights, dtype=np.float64, threads=self.threads
        )

    def encode(self, trees: list[Tree], width: int) -> Genes:
        """The genes of those trees that fit in rows of `width` cells."""
        cells: list[int] = []

        def write(tree: Tree) -> None:
            if isinstance(tree, float):
                cells.append(int(np.float64(tree).view(np.int64)))
            elif isinstance(tree, int):
                cells.append(BOX | (len(self.functions) + tree) << SIZE_BITS | 1)
            else:
                place = len(cells)
                cells.append(BOX | self.numbers[tree[0]] << SIZE_BITS)
                for branch in tree[1:]:
                    write(branch)
                cells[place] += len(cells) - place

        genes = np.zeros((len(trees), width), np.int64)
        for row, tree in zip(genes, trees, strict=True):
            cells.clear()
            write(tree)
            if len(cells) < width:
                row[: len(cells) + 1] = len(cells), *cells
        return genes[genes[:, 0] > 0]

    def decode(self, row: IntArray) -> Tree:
        """The plain tree in a row of genes."""
        nodes, stack = row[row[0] : 0 : -1], list[Tree]()
        for cell, value in zip(nodes.tolist(), nodes.view(np.float64).tolist(), strict=True):
            number = cell >> SIZE_BITS & FIELD
            if cell < BOX or number >= len(self.functions):
                stack.append(value if cell < BOX else number - len(self.functions))
            else:
                function = self.functions[number]
                stack.append((function.name, *[stack.pop() for _ in range(function.arity)]))
        return stack[0]

    def polish(self, row: IntArray) -> Fitted:
        """Fit a tree to all the rows as closely as float64 allows, but not into a pole."""
        fitted = self._fitted(row, _FINAL_STEPS)
        if fitted.defined or fitted.error <= self.data.exact:
            return fitted
        unchanged = self._fitted(row, 0)
        return unchanged if unchanged.defined else fitted

    def _fitted(self, row: IntArray, steps: int) -> Fitted:
        genes = row[None].copy()
        error, offset, scale = self.whole.fit(genes, steps)[0].tolist()
        defined = is_defined_in_parts(genes[0], self.grammar.opcodes, self.data.box)
        return Fitted(self.decode(genes[0]), error, offset, scale, defined)


@dataclass(frozen=True, eq=False)
class TreeCost(Fitness):
    """The logarithm of a tree's error after linear scaling, plus `price` for each node."""

    fitter: Fitter
    evaluator: Evaluator
    price: float
    deadline: float
    """After this `perf_counter` reading, trees are scored but no longer fitted."""

    def fit(self, genes: Genes, steps: int) -> FloatArray:
        """The costs after up to `steps` steps on the constants, which change in place."""
        data, opcodes = self.fitter.data, self.fitter.grammar.opcodes
        results = np.empty((len(genes), 3))
        work = self.evaluator.rows * tree_effort(genes.shape[1])
        part = self.fitter.threads * math.ceil(_PART_EFFORT / work)
        for start in range(0, len(genes), part):
            allowed = steps if perf_counter() < self.deadline else 0
            results[start : start + part] = self.evaluator.fit(genes[start : start + part], allowed)
        costs = np.log(np.maximum(results[:, ERROR], data.exact)) + self.price * genes[:, 0]
        return np.where(are_defined(genes, opcodes, data.box), costs, costs + _POLE_COST)

    def bind(self, problem: Problem) -> Evaluate:
        return lambda genes: self.fit(genes, 0)[:, None]


@dataclass(frozen=True, eq=False)
class ConstantFitting(LocalSearch):
    """Levenberg-Marquardt: a few steps for each child, and more for those that then look good."""

    cost: TreeCost
    bars: FloatArray
    """For each size, the cost that a child must beat to be of use."""

    def bind(self, problem: Problem) -> Improve:
        def improve(key: int, genes: Genes, scores: FloatArray, score: Score) -> None:
            costs, nodes = scores[:, COST], genes[:, 1 : len(self.bars)]
            has_constant = ((nodes < BOX) & (nodes != 0)).any(axis=1)
            rows = np.flatnonzero(has_constant & (costs < math.inf) & (scores[:, VIOLATION] == 0))
            for steps in _STAGES:
                if not len(rows):
                    break
                trials = genes.take(rows, 0)
                theirs = self.cost.fit(trials, steps)
                gains = costs[rows] - theirs
                better = gains > 0
                genes[rows[better]], costs[rows[better]] = trials[better], theirs[better]
                hopes = theirs - _MOMENTUM * gains - _HOPE * self.cost.price
                rows = rows[(gains > self.cost.price / 8) & (hopes < self.bars[trials[:, 0]])]

        return improve
