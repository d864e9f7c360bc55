"""Gene-pool mixing in a pyramid of populations (Goldman and Punch, 2014), a cohort at a time.

A cohort of random genomes climbs once over the bits and joins the lowest level. Its better members
then take groups of linked bits from that level wherever that does no harm, join the next level,
and so on. The best genome so far goes along as the cohort's first member.
"""

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.bits import ONE, ZERO
from speciate.compiled.kernel import kernel
from speciate.compiled.shuffling import shuffle
from speciate.compiled.stream import Stream
from speciate.engine.method import Strategy
from speciate.engine.methods.bits.linkage import linkage_tree
from speciate.engine.scores import is_better, lowest, standing
from speciate.engine.state import CROSS, MUTATE, SAMPLE, SELECT, Population
from speciate.engine.stored import ANY, SOME, Stored, require, within
from speciate.spaces.bits import Bits
from speciate.spaces.space import Genes

_NEW, _CLIMB = -2, -1  # the stages before level 0
_COHORT, _BROOD = 16, 16
_LEVELS, _LEVEL_SIZE = 12, 512
_DONORS_TRIED = 64


@kernel
def _mix(
    key: int,
    cohort: Genes,
    spare: Genes,
    cursors: IntArray,
    donors: Genes,
    links: IntArray,
    groups: IntArray,
    owners: IntArray,
    children: Genes,
) -> int:
    """Give each member its next few trials, and count them. With no donors, groups are flipped.

    A member first tries its `spare`: the flips that gained last time but were not taken. `owners`
    gets the member that each child belongs to.
    """
    count, each = 0, len(children) // len(cohort)
    for member in range(len(cohort)):
        stream, end = Stream(key, member), count + each
        changed = ZERO
        for word in range(cohort.shape[1]):
            changed |= spare[member, word]
            children[count, word] = cohort[member, word] ^ spare[member, word]
        while count < end and (changed or cursors[member] < len(groups)):
            if not changed:
                group = cursors[member]
                cursors[member] += 1
                donor = stream.below(len(donors))
                if not len(donors):
                    group = (group + member * len(groups) // len(cohort)) % len(groups)
                for word in range(cohort.shape[1]):
                    children[count, word] = cohort[member, word]
                for attempt in range(_DONORS_TRIED):
                    link = groups[group, 0]
                    for _ in range(groups[group, 1]):
                        word, bit = links[link, 0] >> 6, ONE << np.uint64(links[link, 0] & 63)
                        if len(donors):
                            bit &= donors[donor, word] ^ cohort[member, word]
                        children[count, word] ^= bit
                        changed |= bit
                        link = links[link, 1]
                    if changed or attempt + 1 >= len(donors):
                        break
                    donor = donor + 1 if donor + 1 < len(donors) else 0
            if changed:
                owners[count] = member
                count, changed = count + 1, ZERO
    return count


@kernel
def _accept(
    cohort: Genes,
    standings: FloatArray,
    spare: Genes,
    owners: IntArray,
    children: Genes,
    scores: FloatArray,
) -> None:
    """Each member takes its best trial unless that is worse. Its other gains become its spare."""
    start = 0
    while start < len(children):
        member, end, best = owners[start], start, start
        for word in range(cohort.shape[1]):
            spare[member, word] = ZERO
        while end < len(children) and owners[end] == member:
            if is_better(scores[end], scores[best]):
                best = end
            if is_better(scores[end], standings[member]):
                for word in range(cohort.shape[1]):
                    spare[member, word] |= children[end, word] ^ cohort[member, word]
            end += 1
        if not is_better(standings[member], scores[best]):
            standings[member, 0], standings[member, 1] = scores[best, 0], scores[best, 1]
            for word in range(cohort.shape[1]):
                spare[member, word] &= ~(children[best, word] ^ cohort[member, word])
                cohort[member, word] = children[best, word]
        start = end


class Pyramid(Strategy):
    """Finds the groups of bits that must change together, and recombines them."""

    def __init__(self, space: Bits) -> None:
        self.space = space

    def start(self, population: Population) -> None:
        """Set out with the best member as the best so far."""
        population.memory.update(
            stage=np.array([_NEW]),
            cohort=population.genes[:1].copy(),
            standings=population.scores[:1].copy(),
            owners=np.zeros(2 * _BROOD + _COHORT, np.int64),
        )

    def propose(self, population: Population) -> Genes:
        memory, key = population.memory, population.key
        while (stage := memory["stage"].item()) != _NEW:
            cohort = memory["cohort"]
            children = self.space.empty(-(-_BROOD // len(cohort)) * len(cohort))
            count = _mix(
                key + CROSS,
                cohort,
                memory["spare"],
                memory["cursors"],
                cohort[:0] if stage == _CLIMB else memory[f"level_{stage}"],
                memory["links"],
                memory["groups"],
                memory["owners"],
                children,
            )
            if count:
                return children[:count]
            self._promote(key, memory, stage + 1)
        return self.space.sample(key + SAMPLE, _COHORT)

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory = population.memory
        cohort, standings = memory["cohort"], memory["standings"]
        if memory["stage"].item() != _NEW:
            _accept(cohort, standings, memory["spare"], memory["owners"], children, scores)
            return
        memory["cohort"] = np.concatenate([cohort[:1], children])
        memory["standings"] = np.concatenate([standings[:1], scores])
        rows = np.arange(self.space.length)
        order = rows.copy()
        shuffle(population.key + MUTATE, order)
        singles = np.column_stack([rows, np.ones_like(rows)])
        _begin(memory, _CLIMB, np.column_stack([order, rows]), singles)

    def _promote(self, key: int, memory: dict[str, Array], level: int) -> None:
        """Add the cohort to a level, and have its better members mix with that level."""
        cohort, standings, name = memory["cohort"], memory["standings"], f"level_{level}"
        costs = standing(standings)
        ranked = 1 + lowest(costs[1:], len(costs) - 1)
        going = max(3, len(ranked) * 3 // 4 if level else len(ranked) // 2)
        chosen = [costs.argmin(), *ranked[:going]]
        memory["cohort"], memory["standings"] = cohort[chosen], standings[chosen]
        is_top = level == _LEVELS or (level > 0 and name not in memory)
        if level < _LEVELS:
            members = np.concatenate([cohort[1:], memory.get(name, cohort[:0])])
            distinct = {member.tobytes(): row for row, member in enumerate(members)}
            memory[name] = members[list(distinct.values())[:_LEVEL_SIZE]]
        if is_top:
            memory["stage"][0] = _NEW
        else:
            _begin(memory, level, *linkage_tree(key + SELECT, memory[name]))

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        stage = memory.integers("stage", 1, low=_NEW, high=_LEVELS - 1).item()
        size = len(memory.genes("cohort", range(1 if stage == _NEW else 2, _COHORT + 2)))
        memory.scores("standings", size)
        owners = memory.integers("owners", 2 * _BROOD + _COHORT)
        for level in range(_LEVELS):
            if level == stage or f"level_{level}" in memory:
                memory.genes(f"level_{level}", SOME)
        if stage == _NEW:
            require(len(brood) in (0, _COHORT))
            return
        require(len(brood) <= len(owners))
        within(owners[: len(brood)], 0, size - 1)
        memory.genes("spare", size)
        memory.integers("cursors", size)
        links, groups = memory.integers("links", ANY, 2), memory.integers("groups", ANY, 2)
        within(links, 0, np.array([self.space.length - 1, len(links) - 1]))
        within(groups, 0, np.array([len(links) - 1, len(links)]))


def _begin(memory: dict[str, Array], stage: int, links: IntArray, groups: IntArray) -> None:
    cohort = memory["cohort"]
    memory["stage"][0] = stage
    memory.update(links=links, groups=groups, spare=np.zeros_like(cohort))
    memory["cursors"] = np.zeros(len(cohort), np.int64)
