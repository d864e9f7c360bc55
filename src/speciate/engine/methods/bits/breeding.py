"""A (mu + lambda) GA that avoids genomes it has tried, and restarts larger when it stalls."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, WordArray
from speciate.compiled.bits import ONE
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.method import Strategy
from speciate.engine.methods.bits.effects import CELLS, DIFFERENCE, ERROR, learn, predict
from speciate.engine.scores import COST, VIOLATION, lowest
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import CROSS, MUTATE, SAMPLE, SELECT, Population, Problem
from speciate.engine.stored import Stored, within
from speciate.spaces.bits import Bits, flip_bit
from speciate.spaces.exchange import UniformCrossover
from speciate.spaces.space import Genes

_FIRST_SIZE, _LARGEST_SIZE, _BROOD = 48, 512, 32
_REMEMBERED = 2**15
_MOST_TRIES = 24
_TRUSTED_ERROR = 0.4  # as a share of the differences that the effects predict


@kernel
def _mutate(
    key: int,
    children: Genes,
    disputes: FloatArray,
    seen: WordArray,
    effects: FloatArray,
    best: WordArray,
    window: float,
) -> None:
    """Mutate each child so that it is new, as far as a table of fingerprints can tell.

    Bits that were long in dispute are the close calls, so they are flipped more often. Most
    children are redrawn until their predicted cost is within `window` of the best's: a worse one
    would not survive, and a much better one most likely breaks a constraint. The last row of
    `children` is scratch space.
    """
    original = children[len(children) - 1]
    for slot in range(len(children) - 1):
        stream, child = Stream(key, slot), children[slot]
        for word in range(len(child)):
            original[word] = child[word]
        rise = predict(effects, child, best) if window < math.inf and slot % 4 else math.nan
        for attempt in range(_MOST_TRIES):
            flips, change = attempt > 0 or stream.chance(0.8), 0.0
            for word in range(len(child)):
                child[word] = original[word]
            while flips:
                position = stream.below(len(disputes))
                for _ in range((1 << stream.below(4)) - 1):
                    rival = stream.below(len(disputes))
                    position = rival if disputes[rival] > disputes[position] else position
                flip_bit(child, position)
                is_set = child[position >> 6] >> np.uint64(position & 63) & ONE
                change += (2.0 * is_set - 1) * effects[position]
                flips = stream.chance(0.5)
            if abs(rise + change) > window:
                continue
            fingerprint = np.uint64(0)
            for word in range(len(child)):
                fingerprint = Stream(int(np.int64(fingerprint ^ child[word])), 0).bits()
            place = fingerprint & np.uint64(_REMEMBERED - 1)
            if seen[place] != fingerprint:
                seen[place] = fingerprint
                break


class Breeding(Strategy):
    """It breeds all members of the population but the first, which is the race's champion.

    They are kept sorted, best first.
    """

    def __init__(self, problem: Problem, space: Bits) -> None:
        self.problem, self.space = problem, space
        self.select = TournamentSelection(2).bind(1)
        self.cross = UniformCrossover().bind(space, 1)

    def start(self, population: Population) -> None:
        """Set out from the members."""
        length = self.space.length
        population.memory.update(
            seen=np.zeros(_REMEMBERED, np.uint64),
            disputes=np.zeros(length),
            effects=np.zeros(length),
            fitted=np.zeros(length),
            fit=np.zeros(CELLS),
            # The size, the evaluations so far and at the last gain, and the best score.
            breeding=np.array([_FIRST_SIZE, 0, 0, np.inf, np.inf]),
        )

    def propose(self, population: Population) -> Genes:
        key, memory = population.key, population.memory
        genes, scores = population.genes[1:], population.scores[1:]
        missing = int(memory["breeding"][0]) - len(genes)
        if missing > 0:
            return self.space.sample(key + SAMPLE, max(missing, 8))
        parents = self.select(_BROOD, key + SELECT, self.problem.standing(scores), scores)
        children = self.space.empty(_BROOD + 1)
        self.cross(_BROOD // 2, key + CROSS, 1.0, genes, parents, children)
        fit, disputes, window = memory["fit"].tolist(), memory["disputes"], math.inf
        best, worst = scores[0].tolist(), scores[-1].tolist()
        if fit[ERROR] < _TRUSTED_ERROR * fit[DIFFERENCE] and best[VIOLATION] == worst[VIOLATION]:
            window = worst[COST] - best[COST] + fit[ERROR]
        differing = np.bitwise_or.reduce(genes ^ genes[0]).view(np.uint8)
        disputes += np.unpackbits(differing, count=len(disputes), bitorder="little")
        seen, effects = memory["seen"], memory["effects"]
        _mutate(key + MUTATE, children, disputes, seen, effects, genes[0], window)
        return children[:-1]

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, record = population.memory, population.memory["breeding"]
        size, age, gained, *best = record.tolist()
        genes, member_scores = population.genes[1:], population.scores[1:]
        if len(genes):
            model = memory["effects"], memory["fitted"], memory["fit"]
            learn(*model, genes, member_scores, children, scores)
        # Children come first, so that they win ties and the members drift across plateaus.
        genes, member_scores = (
            np.concatenate([children, genes]),
            np.concatenate([scores, member_scores]),
        )
        rows = lowest(self.problem.standing(member_scores), len(genes))
        ranked = genes.take(rows, 0)
        is_new = (ranked[1:] != ranked[:-1]).any(axis=1)  # repair can make repeats
        rows = np.concatenate([rows[:1], rows[1:][is_new], rows[1:][~is_new]])[: int(size)]
        leader, age = member_scores[rows[0]].tolist(), age + len(children)
        record[1] = age
        if leader < best:
            record[2:] = age, *leader
        elif age > 2 * gained + 50 * self.space.length + 20 * size:
            record[:] = min(2 * size, _LARGEST_SIZE), 0, 0, np.inf, np.inf
            rows = rows[:0]
        population.genes = np.concatenate([population.genes[:1], genes.take(rows, 0)])
        population.scores = np.concatenate([population.scores[:1], member_scores.take(rows, 0)])

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        memory.array("seen", _REMEMBERED, dtype=np.uint64)
        for name in ("disputes", "effects", "fitted"):
            memory.array(name, self.space.length)
        memory.array("fit", CELLS)
        within(memory.array("breeding", 5)[0], _FIRST_SIZE, _LARGEST_SIZE)
