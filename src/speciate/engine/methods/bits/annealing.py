"""One genome that tries several single flips at once: a hill climb, then ever longer anneals."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.kernel import kernel
from speciate.compiled.shuffling import shuffle
from speciate.compiled.stream import Stream
from speciate.engine.method import Strategy
from speciate.engine.methods.metropolis import allowed_rise, increase
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import MUTATE, SURVIVE, Population
from speciate.engine.stored import Stored, require, within
from speciate.spaces.bits import Bits, flip_bit
from speciate.spaces.space import Genes

_CELLS = 10  # of the walk's state
(
    _BASE_VIOLATION,
    _BASE_COST,
    _IS_MERGED,  # whether the genome joins several flips, and so has no score yet
    _MOST_MERGED,  # how many flips it may join
    _TYPICAL,  # follows the median size of an uphill step
    _CURSOR,  # the next place in the sweep's order of bits
    _AGE,  # evaluations in this round
    _SPAN,  # the age at which the round has cooled
    _MOVED,  # the age at the last accepted flip
    _GAINED,  # the age at the last gain
) = range(_CELLS)

_HOT, _COLD = 0.3, 0.07  # temperatures, in typical uphill steps
_FIRST_SWEEPS, _MOST_SWEEPS = 16, 2**14


@kernel
def _neighbours(genome: WordArray, order: IntArray, walk: FloatArray, children: Genes) -> None:
    cursor = int(walk[_CURSOR])
    for slot in range(len(children)):
        for word in range(len(genome)):
            children[slot, word] = genome[word]
        if slot >= walk[_IS_MERGED]:
            flip_bit(children[slot], order[cursor])
            cursor = (cursor + 1) % len(order)
    walk[_CURSOR] = cursor


@kernel
def _step(
    key: int, genome: WordArray, walk: FloatArray, children: Genes, scores: FloatArray
) -> None:
    """Take the acceptable flips together. Fewer are joined while their effects do not add up."""
    stream = Stream(key, 0)
    first, typical, age = int(walk[_IS_MERGED]), walk[_TYPICAL], walk[_AGE]
    violation, cost = walk[_BASE_VIOLATION], walk[_BASE_COST]
    if first:
        if scores[0, VIOLATION] > violation or scores[0, COST] > cost + typical / 2:
            walk[_MOST_MERGED] = walk[_MOST_MERGED] / 2 + 0.5
        elif walk[_MOST_MERGED] < len(children):
            walk[_MOST_MERGED] += 1
        violation, cost = scores[0, VIOLATION], scores[0, COST]
    temperature = 0.0
    if age < walk[_SPAN]:
        temperature = typical * (_HOT + (_COLD - _HOT) * age / walk[_SPAN])
    walk[_BASE_VIOLATION], walk[_BASE_COST] = violation, cost
    walk[_MOST_MERGED] += 0.02
    taken = np.uint64(0)  # a bit for each child whose flip is accepted
    count, lead, least = 0, -1, math.inf
    for slot in range(first, len(children)):
        rise = increase(cost, scores[slot, COST])
        if scores[slot, VIOLATION] != violation:
            rise = math.inf if scores[slot, VIOLATION] > violation else -math.inf
        if 0 < rise < math.inf:
            typical = typical * (1.02 if rise > typical else 1 / 1.02) if typical else rise
        # Taking every level flip would only swing between two genomes.
        if rise < allowed_rise(stream, temperature) or (rise == 0 and not temperature):
            if rise == 0 and stream.chance(0.5):
                continue
            taken |= np.uint64(1) << np.uint64(slot)
            if lead < 0 or rise < least:
                lead, least = slot, rise
    age += len(children)
    walk[_TYPICAL], walk[_AGE] = typical, age
    if lead >= 0:
        walk[_MOVED] = age
        if least < 0:
            walk[_GAINED] = age
        count = 1
        walk[_BASE_VIOLATION], walk[_BASE_COST] = scores[lead, VIOLATION], scores[lead, COST]
        for slot in range(first, len(children)):
            bit = np.uint64(1) << np.uint64(slot)
            if slot != lead and taken & bit and count + 1 <= walk[_MOST_MERGED]:
                count += 1
                walk[_BASE_COST] += scores[slot, COST] - cost
            elif slot != lead:
                taken &= ~bit
    for word in range(len(genome)):
        base = children[0, word] if first else genome[word]
        change = np.uint64(0)
        for slot in range(first, len(children)):
            if taken >> np.uint64(slot) & np.uint64(1):
                change |= children[slot, word] ^ base
        genome[word] = base ^ change
    walk[_IS_MERGED] = count > 1


class Annealer(Strategy):
    """Simulated annealing that sweeps over the bits, a brood of flips at a time."""

    def __init__(self, space: Bits) -> None:
        self.space = space
        self.brood = min(max(8, space.length // 6), 32, space.length + 1)

    def start(self, population: Population) -> None:
        """Set out from the best member."""
        walk, order = np.zeros(_CELLS), np.arange(self.space.length)
        walk[:_IS_MERGED], walk[_MOST_MERGED] = population.scores[0], self.brood / 2
        shuffle(population.key + MUTATE, order)
        population.memory.update(walker=population.genes[0].copy(), walk=walk, sweep=order)

    def propose(self, population: Population) -> Genes:
        memory, children = population.memory, self.space.empty(self.brood)
        _neighbours(memory["walker"], memory["sweep"], memory["walk"], children)
        return children

    def absorb(self, population: Population, children: Genes, scores: FloatArray) -> None:
        memory, length = population.memory, self.space.length
        walk = memory["walk"]
        _step(population.key + SURVIVE, memory["walker"], walk, children, scores)
        age, span, moved, gained = walk[_AGE:].tolist()
        # An anneal ends in a climb, which lasts until it is stuck or has long drifted on a level.
        if age - moved > 1.2 * length or age > max(span, 1.25 * gained + 3 * length):
            walk[_AGE:] = 0
            walk[_SPAN] = min(max(2 * span, _FIRST_SWEEPS * length), _MOST_SWEEPS * length)
            shuffle(population.key + MUTATE, memory["sweep"])

    def check(self, memory: Stored, population: Population, brood: Genes) -> None:
        length, walk = self.space.length, memory.array("walk", _CELLS)
        memory.genes("walker")
        memory.integers("sweep", length, high=length - 1)
        within(walk[_CURSOR], 0, length - 1)
        require(walk[_IS_MERGED] in (0, 1) and len(brood) in (0, self.brood))
