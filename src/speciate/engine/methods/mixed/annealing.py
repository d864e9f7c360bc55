"""Simulated annealing by broods. The accepted changes of a brood are then tried together."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.metropolis import QUENCH, allowed_rise, increase
from speciate.engine.methods.mixed.genes import HIGH, KIND, LABEL, LOW, REAL, gap, read, write
from speciate.engine.methods.mixed.repeats import seen_at
from speciate.engine.methods.mixed.searcher import Memory, Searcher
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import CROSS, MUTATE, SURVIVE
from speciate.engine.stored import Stored, require, within
from speciate.spaces.operators import copy_row

# The walk's state: the evaluations in this round, the round's number, the temperature, the price
# of violation, and whether the base is several changes merged, which has no score yet.
_AGE, _ROUND, _TEMPERATURE, _PENALTY, _IS_MERGED = range(5)
_HERE, _BASE = range(2)  # the walker's rows: its last scored genome, and the next brood's parent
_HOT, _COLD = 0.015, 0.0007  # the shares of uphill moves accepted as a round begins and ends
_MOST_DOUBLINGS = 9
_DEARER, _CHEAPER = 1.025, 0.95  # the price of violation changes by these in a brood


@kernel
def _rise(old: FloatArray, new: FloatArray, penalty: float) -> float:
    """How much worse `new` is. With no penalty set, only violation counts while there is any."""
    harm = increase(old[VIOLATION], new[VIOLATION])
    if abs(harm) == math.inf or (not penalty and (old[VIOLATION] or harm)):
        return harm if old[VIOLATION] else math.inf
    cost = increase(old[COST], new[COST])
    return cost if abs(cost) == math.inf else cost + penalty * harm


@kernel
def _adapt_step(
    old: IntArray, new: IntArray, rise: float, table: IntArray, steps: FloatArray
) -> bool:
    """Learn the step of a number that changed alone. Returns whether that was a real."""
    changes = last = 0
    for index in range(len(table)):
        if read(old, table[index]) != read(new, table[index]):
            changes, last = changes + 1, index
    if changes != 1 or table[last, KIND] == LABEL:
        return False
    gene = table[last]
    size = abs(gap(gene, read(new, gene), read(old, gene))) / gap(gene, gene[HIGH], gene[LOW])
    if rise <= 0:
        steps[last] = min(max(steps[last], size) * 1.5, 0.3)
    elif size < 3 * steps[last]:
        steps[last] = max(steps[last] * 0.7, 1e-19)
    return bool(gene[KIND] == REAL)


@kernel
def _step(
    key: int, rows: IntArray, scores: FloatArray, walker: IntArray, own: FloatArray,
    state: FloatArray, target: float, table: IntArray, steps: FloatArray, seen: IntArray,
    rises: FloatArray,
) -> None:  # fmt: skip
    """Move to the best accepted row, and add the other accepted changes to the next base."""
    stream, penalty, temperature = (
        Stream(key, 0),
        state[_PENALTY],
        state[_TEMPERATURE] if target else 0.0,
    )
    first, best, comparable = int(state[_IS_MERGED]), -1, True
    if first:
        comparable = _rise(own, scores[0], penalty) <= allowed_rise(stream, temperature)
        if comparable:
            copy_row(rows[0], walker[_HERE])
            copy_row(scores[0], own)
    uphill, accepted = 0, 0.0
    for slot in range(first, len(rows)):
        rise = _rise(own, scores[slot], penalty)
        # A real that changed alone is being fine-tuned, so it never goes uphill.
        is_one_real = comparable and _adapt_step(walker[_HERE], rows[slot], rise, table, steps)
        if comparable and not is_one_real and 0 < rise < math.inf:
            if not 0 < state[_TEMPERATURE] < math.inf:
                state[_TEMPERATURE] = rise / 4
            uphill, accepted = uphill + 1, accepted + math.exp(-rise / state[_TEMPERATURE])
        rises[slot] = rise - (0.0 if is_one_real else allowed_rise(stream, temperature))
        if rises[slot] <= 0 and (best < 0 or rise < _rise(own, scores[best], penalty)):
            best = slot
    if uphill:
        state[_TEMPERATURE] *= math.exp(0.04 * max(1 - accepted / uphill / (target or _HOT), -8.0))
    copy_row(walker[_HERE] if best < 0 else rows[best], walker[_BASE])
    if best >= 0:
        for slot in range(first, len(rows) if comparable else 0):
            for index in range(len(table) if rises[slot] <= 0 else 0):
                gene = table[index]
                if read(walker[_BASE], gene) == read(walker[_HERE], gene):
                    write(walker[_BASE], gene, read(rows[slot], gene))
        copy_row(rows[best], walker[_HERE])
        copy_row(scores[best], own)
    place, fingerprint = seen_at(walker[_BASE], seen)
    state[_IS_MERGED] = best >= 0 and seen[place] != fingerprint
    if not state[_IS_MERGED]:
        copy_row(walker[_HERE], walker[_BASE])
        place, fingerprint = seen_at(walker[_BASE], seen)
        seen[place] = fingerprint


class Annealer(Searcher):
    """Rounds of annealing from the leader, each twice as long as the last. The first is greedy.

    Once a feasible genome is known, violation has a price, which rises and falls so that the walk
    keeps crossing the edge of the feasible region.
    """

    def propose(self, key: int, memory: Memory) -> IntArray:
        layout = self.layout
        if "walk" not in memory:
            memory["walk"], memory["walk_steps"] = np.zeros(5), layout.usual_steps.copy()
        state = memory["walk"]
        if not state[_AGE] or (not state[_ROUND] and self._is_behind(memory)):
            memory["walker"] = memory["leader"].repeat(2, axis=0)
            memory["walker_scores"], state[_IS_MERGED] = memory["leader_scores"].copy(), 0
        rows = memory["walker"][_BASE, None].repeat(min(12 + layout.neighbours // 100, 32), axis=0)
        layout.change_blocks(key + CROSS, rows[int(state[_IS_MERGED]) :])
        layout.change_repeats(key + MUTATE, rows, memory["walk_steps"], memory["seen"])
        return rows

    @staticmethod
    def _is_behind(memory: Memory) -> bool:
        return bool(memory["leader_scores"].tolist() < memory["walker_scores"].tolist())

    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        state, own = memory["walk"], memory["walker_scores"]
        age, rounds, _, penalty, _ = state.tolist()
        progress = age / ((100 + 4 * self.layout.neighbours) * 2 ** min(rounds, _MOST_DOUBLINGS))
        is_warm = rounds and progress < QUENCH
        target = _HOT * (_COLD / _HOT) ** (progress / QUENCH) if is_warm else 0.0
        _step(
            key + SURVIVE, rows, scores, memory["walker"], own, state, target, self.layout.table,
            memory["walk_steps"], memory["seen"], np.empty(len(rows)),
        )  # fmt: skip
        if penalty:
            state[_PENALTY] = min(
                max(penalty * (_DEARER if own[VIOLATION] else _CHEAPER), 1e-300), 1e300
            )
            if not own[VIOLATION] and not scores[:, VIOLATION].any():
                state[_PENALTY] = penalty  # far from the edge, nothing tells the price
        elif not own[VIOLATION] and scores[:, VIOLATION].any():
            state[_PENALTY] = _first_penalty(own, scores)
        state[_AGE] = age + len(rows)
        if progress >= 1:
            state[_AGE], state[_ROUND] = 0, rounds + 1
            np.maximum(memory["walk_steps"], 1e-3, out=memory["walk_steps"])

    def check(self, memory: Stored, brood: int) -> None:
        if "walk" in memory or brood:
            state = memory.array("walk", 5)
            within(state[[_AGE, _ROUND]], 0, 2**53)
            require(state[_IS_MERGED] in (0, 1))
            memory.array("walk_steps", len(self.layout.usual_steps))
            memory.genes("walker", 2, dtype=np.int64)
            memory.scores("walker_scores")


def _first_penalty(own: FloatArray, scores: FloatArray) -> float:
    """The price at which violation balances the usual change in cost, or 0 if that is unknown."""
    with np.errstate(all="ignore"):
        usable = scores[np.isfinite(scores).all(axis=1)]
        price = np.abs(usable[:, COST] - own[COST]).sum() / usable[:, VIOLATION].sum()
    return float(price) if 0 < price < math.inf else 0.0
