"""The crossover and the mutations of trees. None can leave the types or the limits."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from speciate.errors import InputError, check_count, check_number, check_probability, settle
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Space
from speciate.spaces.trees.variation import cross_trees, mutate_tree, working_memory

if TYPE_CHECKING:
    from speciate.spaces.trees.space import Trees

_KINDS = ("subtree", "point", "constant", "hoist")


def _trees(operator: object, space: Space) -> Trees:
    from speciate.spaces.trees.space import Trees  # it imports this module for its defaults

    return require_space(operator, space, Trees)


@dataclass(frozen=True)
class SubtreeCrossover(Crossover):
    """Replace a subtree of each parent by a branch of the other that fits there.

    The cut and the branch are each at an inner node with probability `inner`, and otherwise at a
    leaf. If no branch fits, the child is a copy.
    """

    inner: float = 0.9

    exchanges: ClassVar[bool] = False

    def __post_init__(self) -> None:
        settle(self, inner=check_probability("inner", self.inner))

    def bind(self, space: Space, threads: int) -> Cross:
        grammar = _trees(self, space).grammar
        work = working_memory(grammar)
        return each_pair(cross_trees, threads, grammar, self.inner, self.exchanges, work)


@dataclass(frozen=True)
class SubtreeExchange(SubtreeCrossover):
    """Koza's crossover: choose a node in each parent, and exchange their subtrees.

    The second node is one whose subtree fits the first parent. If the second child would then
    break the limits, it is a copy.
    """

    exchanges = True


@dataclass(frozen=True)
class TreeMutation(Mutation):
    """With probability `rate`, one of the four mutations of trees, drawn by these weights.

    `depth` is for subtree mutation and `scale` for constant mutation, which is left out of a
    space without constants.
    """

    rate: float = 0.6
    subtree: float = 4.0
    point: float = 3.0
    constant: float = 3.0
    hoist: float = 1.0
    depth: int = 3
    scale: float = 0.1

    def __post_init__(self) -> None:
        settle(self, **{kind: check_number(kind, getattr(self, kind), 0, 1e9) for kind in _KINDS})
        settle(self, rate=check_probability("rate", self.rate))
        settle(self, depth=check_count("depth", self.depth, 0, 10**6))
        settle(self, scale=check_number("scale", self.scale, 0, 1))
        if not any(getattr(self, kind) for kind in _KINDS):
            raise InputError(f"One of {', '.join(_KINDS)} must have a weight above 0.")

    def bind(self, space: Space, threads: int) -> Mutate:
        trees = _trees(self, space)
        weights = [self.subtree, self.point, self.constant * bool(trees.constants), self.hoist]
        if not any(weights):
            raise InputError("Constant mutation needs Constants among the primitives.")
        sums = list(itertools.accumulate(weights))
        chances = tuple(self.rate * (each / sums[-1]) for each in sums)
        work = working_memory(trees.grammar)
        return each_genome(
            mutate_tree, threads, trees.grammar, chances, self.depth, self.scale, work
        )


@dataclass(frozen=True)
class _OneKind(Mutation):
    """A `TreeMutation` with one weight."""

    _kind: ClassVar[str]
    rate: float = 1.0

    def __post_init__(self) -> None:
        self._mix()

    def _mix(self) -> TreeMutation:
        return TreeMutation(**vars(self) | dict.fromkeys(_KINDS, 0) | {self._kind: 1})

    def bind(self, space: Space, threads: int) -> Mutate:
        return self._mix().bind(_trees(self, space), threads)


@dataclass(frozen=True)
class SubtreeMutation(_OneKind):
    """With probability `rate`, replace any subtree by a random one of up to `depth` levels."""

    _kind = "subtree"
    depth: int = 3


@dataclass(frozen=True)
class PointMutation(_OneKind):
    """With probability `rate`, change any one node to another that has the same types."""

    _kind = "point"


@dataclass(frozen=True)
class ConstantMutation(_OneKind):
    """With probability `rate`, move one constant by a normal step of `scale` times its range."""

    _kind = "constant"
    scale: float = 0.1


@dataclass(frozen=True)
class HoistMutation(_OneKind):
    """With probability `rate`, shrink a tree: replace a subtree by one of its own branches."""

    _kind = "hoist"
