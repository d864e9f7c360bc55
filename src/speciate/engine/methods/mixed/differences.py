"""Adding the exact differences of the best genomes ever seen to one another.

In a slanted valley of whole numbers, no single step descends, but such a difference often does.
"""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.comparing import ranking
from speciate.engine.methods.mixed.genes import KIND, LABEL, gap, read, shifted, write
from speciate.engine.methods.mixed.searcher import Memory, Searcher
from speciate.engine.state import CROSS, MUTATE
from speciate.engine.stored import SOME, Stored
from speciate.spaces.operators import copy_row

_ELITE, _BROOD = 64, 32


@kernel
def _combine(key: int, elite: IntArray, rows: IntArray, table: IntArray) -> None:
    for slot in range(len(rows)):
        stream, row = Stream(key, slot), rows[slot]
        copy_row(elite[int(len(elite) * stream.random() ** 3)], row)
        plus, minus = elite[int(len(elite) * stream.random() ** 2)], elite[stream.below(len(elite))]
        for index in range(len(table)):
            gene = table[index]
            own, more, less = read(row, gene), read(plus, gene), read(minus, gene)
            if more != less:
                is_label = gene[KIND] == LABEL
                write(
                    row,
                    gene,
                    more if is_label else shifted(stream, gene, own, gap(gene, more, less)),
                )


class EliteDifferences(Searcher):
    """Each child is one of the elite plus the difference of two others."""

    def propose(self, key: int, memory: Memory) -> IntArray:
        rows = np.empty((_BROOD, self.layout.space.width), np.int64)
        _combine(key + CROSS, memory["elite"], rows, self.layout.table)
        self.layout.change_repeats(key + MUTATE, rows, self.layout.usual_steps, memory["seen"])
        return rows

    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        """There is nothing to add: `admit` sees every searcher's broods."""

    @staticmethod
    def admit(memory: Memory, rows: IntArray, scores: FloatArray, best: list[float]) -> None:
        """Keep the best rows so far, in order. `best` is the best of these scores."""
        if "elite" in memory:
            kept = memory["elite_scores"]
            if len(kept) == _ELITE and best > kept[-1].tolist():
                return
            rows, scores = np.concatenate([rows, memory["elite"]]), np.concatenate([scores, kept])
        order = ranking(scores)[:_ELITE]
        memory["elite"], memory["elite_scores"] = rows.take(order, 0), scores.take(order, 0)

    def check(self, memory: Stored, brood: int) -> None:
        memory.scores("elite_scores", len(memory.genes("elite", SOME, dtype=np.int64)))
