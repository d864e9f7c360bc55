"""Operators on `Mixed`, which hand each block to an operator of its own space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.errors import InputError, settle
from speciate.spaces.mixed import Mixed, block_key, by_name
from speciate.spaces.operators import Cross, Crossover, Mutate, Mutation, require_space
from speciate.spaces.space import Genes, Space


def _for_blocks(recipe: "BlockCrossover | BlockMutation", space: Space) -> tuple[Mixed, Any]:
    """The space, and the recipe's operators by name, once they are known to match."""
    mixed = require_space(recipe, space, Mixed)
    for name, _ in recipe.operators:
        if name not in (names := list(dict(mixed.blocks))):
            raise InputError(f"There is no block {name!r}; the blocks are {names}.")
    return mixed, dict(recipe.operators)


@kernel
def _choose(key: int, probability: float, chosen: IntArray) -> int:
    count = 0
    for slot in range(len(chosen)):
        chosen[count] = slot
        count += Stream(key, slot).chance(probability)
    return count


def _some(key: int, count: int, probability: float) -> IntArray:
    """The slots below `count` that each came up with this probability."""
    chosen = np.empty(count, np.int64)
    return chosen[: _choose(key, probability, chosen)]


@dataclass(frozen=True, init=False)
class BlockCrossover(Crossover):
    """Cross each block of a `Mixed` with the crossover given for its name, or else its default."""

    operators: tuple[tuple[str, Crossover], ...]

    def __init__(self, named: Mapping[str, Crossover] | None = None, /, **more: Crossover) -> None:
        given = by_name("BlockCrossover", named, more, Crossover, "UniformCrossover()")
        settle(self, operators=given)

    def bind(self, space: Space, threads: int) -> Cross:
        mixed, named = _for_blocks(self, space)
        crosses = [
            (named.get(name) or part.default_crossover()).bind(part, threads)
            for name, part in mixed.blocks
        ]

        def cross(
            pairs: int, key: int, rate: float, genes: Genes, parents: IntArray, children: Genes
        ) -> None:
            children[: 2 * pairs] = genes[parents[: 2 * pairs]]
            rows = (2 * _some(key, pairs, rate)[:, None] + (0, 1)).ravel()
            if not len(rows):
                return
            chosen, crossed = parents[rows], mixed.empty(len(rows))
            for at, block in enumerate(mixed.layout):
                part = block.space.empty(len(rows))
                crosses[at](len(rows) // 2, block_key(key, at), 1.0, block.of(genes), chosen, part)
                crossed[:, block.cells] = part.view(np.uint64)
            children[rows] = crossed

        return cross


@dataclass(frozen=True, init=False)
class BlockMutation(Mutation):
    """Mutate each block of a `Mixed` with the mutation given for its name.

    The other blocks take turns with their defaults, so that a genome gets about one change however
    many blocks it has.
    """

    operators: tuple[tuple[str, Mutation], ...]

    def __init__(self, named: Mapping[str, Mutation] | None = None, /, **more: Mutation) -> None:
        given = by_name("BlockMutation", named, more, Mutation, "GaussianMutation()")
        settle(self, operators=given)

    def bind(self, space: Space, threads: int) -> Mutate:
        mixed, named = _for_blocks(self, space)
        steps = [
            (cells, part.dtype, (named.get(name) or part.default_mutation()).bind(part, threads))
            for name, part, cells in mixed.layout
        ]
        blocks = zip(mixed.layout, mixed.shares(), strict=True)
        chances = [1.0 if block.name in named else float(share) for block, share in blocks]

        def mutate(count: int, key: int, genes: Genes) -> None:
            for at, (cells, dtype, change) in enumerate(steps):
                rows = _some(block_key(key, 2 * at), count, chances[at])
                if len(rows):
                    part = np.ascontiguousarray(genes[rows, cells])
                    change(len(rows), block_key(key, 2 * at + 1), part.view(dtype))
                    genes[rows, cells] = part

        return mutate
