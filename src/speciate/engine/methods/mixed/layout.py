"""A space as its searchers see it: a table of single genes, and blocks that change as a whole."""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.engine.methods.mixed.genes import COLUMNS, HIGH, KIND, LABEL, LOW, REAL, describe
from speciate.engine.methods.mixed.repeats import change_repeats
from speciate.spaces.mixed import Block, Mixed, block_key
from speciate.spaces.operators import Mutation
from speciate.spaces.permutation import Permutation
from speciate.spaces.permutation_mutations import InsertionMutation, InversionMutation, SwapMutation
from speciate.spaces.reals import Reals
from speciate.spaces.space import Space

_UNIFORM = Reals(1, 0, 1)  # its samples are one uniform number for each slot


def _mutations(space: Space) -> list[Mutation]:
    if isinstance(space, Permutation):
        return [InversionMutation(), InsertionMutation(), SwapMutation()]
    return [space.default_mutation()]


class Layout:
    """The `table` of a space's free genes, and the `blocks`, such as orders, that have none."""

    def __init__(self, space: Space) -> None:
        self.space = space
        leaves = (space if isinstance(space, Mixed) else Mixed(only=space)).leaves()
        tables, count = [np.empty((0, COLUMNS), np.int64)], 0
        self.blocks: list[Block] = []
        for block in leaves:
            table = describe(block)
            if table is None:
                self.blocks.append(block)
            else:
                tables.append(table)
                count += len(table)
        self.table = table = np.concatenate(tables)
        self.ordered = table[table[:, KIND] != LABEL]
        self.usual_steps = np.full(count, 0.1)
        # The near neighbours of a genome, roughly counted, share out the changes and the time.
        is_real = table[:, KIND] == REAL
        moves = np.where(is_real, 4, table[:, HIGH] - table[:, LOW] * ~is_real)
        moves = np.minimum(moves, np.where(table[:, KIND] == LABEL, 30, 4))
        sizes = [block.size * min(block.size, 12) for block in self.blocks]
        self.neighbours = max(int(moves.sum()) + sum(sizes), 1)
        self._changes = []
        for block, size in zip(self.blocks, sizes, strict=True):
            share = (size / self.neighbours + 1 / (len(sizes) + bool(count))) / 2
            mutations = _mutations(block.space)
            self._changes += [
                (block, mutation.bind(block.space, 1), share / len(mutations))
                for mutation in mutations
            ]
        self._edges = np.cumsum([share for *_, share in self._changes])

    def change_blocks(self, key: int, rows: IntArray) -> None:
        """Mutate an order, subset or other such block, each in its share of the rows."""
        if not self._changes:
            return
        picks = self._edges.searchsorted(_UNIFORM.sample(key, len(rows))[:, 0])
        for pick in set(picks.tolist()) - {len(self._changes)}:
            (block, mutate, _), chosen = self._changes[pick], np.flatnonzero(picks == pick)
            part = np.ascontiguousarray(rows[chosen, block.cells])
            mutate(len(part), block_key(key, pick), part.view(block.space.dtype))
            rows[chosen, block.cells] = part

    def change_repeats(
        self,
        key: int,
        rows: IntArray,
        steps: FloatArray,
        seen: IntArray,
        table: IntArray | None = None,
    ) -> None:
        """Change the rows that were proposed lately until they are new, and mark them as seen."""
        table = self.table if table is None else table
        change_repeats(key, rows, table, steps, seen, np.empty(rows.shape[1], np.int64))
