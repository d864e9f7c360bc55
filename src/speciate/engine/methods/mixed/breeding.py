"""A population in which numbers vary as in differential evolution, and the rest by crossover."""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.mixed.genes import KIND, LABEL, change_one, gap, read, shifted, write
from speciate.engine.methods.mixed.layout import Layout
from speciate.engine.methods.mixed.searcher import Memory, Searcher
from speciate.engine.scores import standing
from speciate.engine.state import CROSS, LEARN, MUTATE, SAMPLE, SELECT
from speciate.engine.stored import Stored, require
from speciate.spaces.mixed import block_key

_PATIENCE = 25  # generations without a better median


@kernel
def breed(
    key: int, members: IntArray, order: IntArray, rows: IntArray, table: IntArray,
    steps: FloatArray, changes: float,
) -> None:  # fmt: skip
    """Move rows towards the best members and along differences, and add some random `changes`."""
    for slot in range(len(rows)):
        stream, row = Stream(key, slot), rows[slot]
        elite = members[order[int(0.3 * len(order) * stream.random() ** 2)]]
        first, second = stream.ordered_pair(len(order))
        plus, minus = members[order[first]], members[order[second]]
        if stream.chance(0.5):
            plus, minus = minus, plus
        factor, share = 0.3 + 0.6 * stream.random(), 0.95 if stream.chance(0.5) else 0.2
        for index in range(len(table)):
            if stream.chance(share):
                gene = table[index]
                own, best, other = read(row, gene), read(elite, gene), read(plus, gene)
                if gene[KIND] == LABEL:
                    value = own if stream.chance(0.4) else best if stream.chance(0.5) else other
                else:
                    change = gap(gene, best, own) + gap(gene, other, read(minus, gene))
                    value = shifted(stream, gene, own, factor * change)
                write(row, gene, value)
        while len(table) and stream.chance(changes / (1 + changes)):
            change_one(stream, row, table, steps)


class Breeding(Searcher):
    """Each member has a child, which takes its place unless it is worse.

    When the better half stops gaining, a larger population is drawn at random.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.size = min(24 + 2 * len(layout.table), 60)
        self.crosses = [b.space.default_crossover().bind(b.space, 1) for b in layout.blocks]

    def propose(self, key: int, memory: Memory) -> IntArray:
        layout, members = self.layout, memory["members"]
        if memory["members_idle"] > _PATIENCE or len(members) < self.size:
            size = min(max(len(members) * 3 // 2, self.size), 4 * self.size)
            rows = layout.space.sample(key + SAMPLE, size).view(np.int64)
        else:
            rows, order = members.copy(), standing(memory["members_scores"]).argsort(kind="stable")
            breed(key + CROSS, members, order, rows, layout.table, layout.usual_steps, 0.15)
            if layout.blocks:
                self._cross_blocks(key, members, rows)
        layout.change_repeats(key + MUTATE, rows, layout.usual_steps, memory["seen"])
        return rows

    def _cross_blocks(self, key: int, members: IntArray, rows: IntArray) -> None:
        own = np.arange(len(members))
        mates = (own + 1 + Stream(key + SELECT, 0).below(len(own) - 1)) % len(own)
        parents = np.stack([own, mates], axis=1).ravel()
        for at, (block, cross) in enumerate(zip(self.layout.blocks, self.crosses, strict=True)):
            children = block.space.empty(len(parents))
            cross(len(own), block_key(key + CROSS, at), 0.5, block.of(members), parents, children)
            rows[:, block.cells] = children[::2].view(np.int64)
        self.layout.change_blocks(key + LEARN, rows)

    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        members, own = memory["members"], memory["members_scores"]
        if memory["members_idle"] > _PATIENCE:
            self.adopt(memory, rows, scores, len(rows))
        elif len(members) < self.size:
            self.adopt(memory, np.vstack([members, rows]), np.vstack([own, scores]), self.size)
        else:
            old, new = standing(np.concatenate([own, scores])).reshape(2, -1)
            wins, middle = new <= old, len(old) // 2
            members[wins], own[wins] = rows[wins], scores[wins]
            gained = np.sort(np.minimum(old, new))[middle] < np.sort(old)[middle]
            memory["members_idle"] = np.array(0 if gained else memory["members_idle"] + 1)

    @staticmethod
    def adopt(memory: Memory, rows: IntArray, scores: FloatArray, size: int) -> None:
        """Make the best of these rows the population."""
        best = standing(scores).argsort(kind="stable")[:size]
        memory["members"], memory["members_scores"] = rows[best], scores[best]
        memory["members_idle"] = np.array(0)

    def check(self, memory: Stored, brood: int) -> None:
        size = len(memory.arrays["members"])
        if "accounts" in memory and memory.integers("members_idle") <= _PATIENCE:
            require(brood in (0, size) or size < self.size)
