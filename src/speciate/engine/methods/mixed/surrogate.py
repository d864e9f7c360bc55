"""The opening of a search: a Gaussian process picks each child from many candidates."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import exp_normal
from speciate.compiled.stream import Stream
from speciate.engine.methods.mixed.breeding import breed
from speciate.engine.methods.mixed.genes import CELL, HIGH, KIND, LABEL, LOW, MASK, gap, read
from speciate.engine.methods.mixed.repeats import seen_at
from speciate.engine.methods.mixed.searcher import Memory, Searcher
from speciate.engine.scores import LARGEST, standing
from speciate.engine.state import CROSS, LEARN, MUTATE, SAMPLE, SELECT
from speciate.engine.stored import Stored
from speciate.spaces.reals import Reals

MOST_GENES = 40
EVALUATIONS = 300
_BROOD, _CANDIDATES, _CENTRES = 8, 40, 4
_BEST, _OTHERS = 56, 24  # the model is fitted to so many of the genomes scored
_SCOUTED = 2 * _CANDIDATES  # the most daring children try other choices
_UNIFORM = Reals(2, 0, 1)  # its samples are two uniform numbers for each slot
_FITTING_STEPS = 12
# For each child, how many standard deviations below its prediction a candidate is hoped to be.
_DARING = np.array([0.0, 0.3, 0.6, 1.0, 1.0, 1.5, 2.0, 3.0])


@kernel
def _locate(rows: IntArray, table: IntArray, seen: IntArray, points: FloatArray) -> None:
    """Fill a column for each row: numbers from 0 to 1, labels as they are, and 1 if it is new."""
    for slot in range(len(rows)):
        for index in range(len(table)):
            gene = table[index]
            span = 1.0 if gene[KIND] == LABEL else gap(gene, gene[HIGH], gene[LOW])
            points[index, slot] = gap(gene, read(rows[slot], gene), gene[LOW]) / span
        place, fingerprint = seen_at(rows[slot], seen)
        points[-1, slot] = seen[place] != fingerprint


@kernel(reorder=True)
def _condition(
    points: FloatArray, known: int, weights: FloatArray, values: FloatArray, factor: FloatArray,
    means: FloatArray, variances: FloatArray,
) -> float:  # fmt: skip
    """Predict every point from the first `known`, by a Cholesky factorisation a row at a time.

    `weights` are those of each gene, and last the noise. Returns how unlikely the values are.
    """
    count, squares, logs = points.shape[1], 1e-300, 0.0
    for other in range(count):
        means[other], variances[other] = 0.0, 1.0
    for pivot in range(known):
        row = factor[pivot, pivot:]
        for other in range(len(row)):
            row[other] = 0.0
        for gene in range(len(weights) - 1):
            line, own, weight = points[gene, pivot:], points[gene, pivot], weights[gene]
            for other in range(len(row)):
                square = (line[other] - own) * (line[other] - own)
                row[other] += weight * (square if square < 1 else 1.0)  # labels differ by 1
        for other in range(len(row)):
            distance = math.sqrt(5 * row[other])  # Matérn's kernel of order 5/2
            row[other] = (1 + distance + distance * distance / 3) * exp_normal(-distance)
        for earlier in range(pivot):
            line, own = factor[earlier, pivot:], factor[earlier, pivot]
            for other in range(len(row)):
                row[other] -= own * line[other]
        deviation = math.sqrt(max(row[0], 0.0) + weights[-1])
        surprise = (values[pivot] - means[pivot]) / deviation
        squares, logs = squares + surprise * surprise, logs + math.log(deviation)
        mean, variance = means[pivot:], variances[pivot:]
        for other in range(len(row)):
            row[other] /= deviation
            mean[other] += surprise * row[other]
            variance[other] -= row[other] * row[other]
    for other in range(count):
        variances[other] *= squares / known
    return logs + known / 2 * math.log(squares)


def _values(costs: FloatArray) -> FloatArray:
    """Costs on a scale of their own, on which a few very bad ones do not drown the rest."""
    usable = np.abs(costs) < LARGEST
    if not usable.any():
        return np.sign(costs)
    excess = np.clip(costs, costs[usable].min(), costs[usable].max()) / 4
    excess -= excess.min()
    above = np.sort(excess[excess > 0])
    unit = above[len(above) // 2] if len(above) else 1.0
    values = np.log(excess + unit) - math.log(unit)
    values = np.minimum(values, 4) + (costs >= LARGEST)
    return np.asarray(values - values.mean())


class Surrogate(Searcher):
    """Bayesian optimisation on the best genomes and a spread of the rest, all kept in `members`."""

    def _points(self, rows: IntArray, memory: Memory) -> FloatArray:
        points = np.empty((len(self.layout.table) + 1, len(rows)))
        _locate(rows, self.layout.table, memory["seen"], points)
        return points

    def _fit(self, key: int, memory: Memory, points: FloatArray, values: FloatArray) -> FloatArray:
        """Improve the weights of the genes, and the noise, by a few steps of a random search."""
        count, genes = len(values), len(points) - 1
        usual = np.append(np.log(np.where(self.layout.table[:, KIND] == LABEL, 1, 4) / genes), -6)
        work = np.empty((count, count)), np.empty(count), np.empty(count)
        best = logs = memory.get("model", usual)
        least, moves = math.inf, np.empty((_FITTING_STEPS, genes + 1))
        _draw_moves(key, moves)
        for move in moves:
            logs = np.minimum(np.maximum(best + move, -14), 4)
            loss = _condition(points, count, np.exp(logs), values, *work)
            loss += ((logs - usual) ** 2).sum() / 12
            if loss < least:
                best, least = logs, loss
        memory["model"] = best
        return np.exp(best)

    def propose(self, key: int, memory: Memory) -> IntArray:
        layout, members, count = self.layout, memory["members"], _BROOD * _CANDIDATES
        costs = standing(memory["members_scores"])
        order = costs.argsort(kind="stable")
        rest = order[_BEST:]
        known = np.append(order[:_BEST], rest[:: -(-len(rest) // _OTHERS) or 1])
        values = _values(costs[known])
        weights = self._fit(key + LEARN, memory, self._points(members[known], memory), values)
        # Each child has its own candidates, around one of the best genomes, and a few at random.
        elite = order[: max(_BROOD, min(len(order) // 4, 24))]
        rows: IntArray = members[order[np.arange(count) % _CENTRES]]
        breed(key + CROSS, members, elite, rows, layout.table, layout.usual_steps, 1.0)
        rows[::10] = layout.space.sample(key + SAMPLE, len(rows[::10])).view(np.int64)
        self._try_other_choices(key + SELECT, rows[-_SCOUTED:], members[order[0]])
        points = self._points(np.concatenate([members[known], rows]), memory)
        factor = np.empty((len(known), points.shape[1]))
        means, variances = np.empty((2, points.shape[1]))
        _condition(points, len(known), weights, values, factor, means, variances)
        means, variances, fresh = (
            line[-count:].reshape(_BROOD, -1) for line in (means, variances, points[-1])
        )
        hopes = means - _DARING[:, None] * np.sqrt(np.maximum(variances, 0)) - 100 * fresh
        chosen: IntArray = rows[_CANDIDATES * np.arange(_BROOD) + hopes.argmin(axis=1)]
        layout.change_repeats(key + MUTATE, chosen, layout.usual_steps, memory["seen"])
        return chosen

    def _try_other_choices(self, key: int, rows: IntArray, leader: IntArray) -> None:
        """Give each child's candidates a choice that the leader lacks, to be tuned on its own."""
        table = self.layout.table
        choices = table[(table[:, KIND] == LABEL) & (table[:, MASK] == -1)]
        for slot, group in enumerate(rows.reshape(-1, _CANDIDATES, rows.shape[1])[: len(choices)]):
            first, second = _UNIFORM.sample(key, slot + 1)[slot]
            cell, high = choices[int(first * len(choices)), [CELL, HIGH]]
            group[:, cell] = (leader[cell] + 1 + int(second * high)) % (high + 1)

    def absorb(self, key: int, memory: Memory, rows: IntArray, scores: FloatArray) -> None:
        memory["members"] = np.concatenate([memory["members"], rows])
        memory["members_scores"] = np.concatenate([memory["members_scores"], scores])

    def check(self, memory: Stored, brood: int) -> None:
        if "model" in memory:
            memory.array("model", len(self.layout.table) + 1)


@kernel
def _draw_moves(key: int, moves: FloatArray) -> None:
    """Random changes to a few weights each. The first row changes none."""
    for slot in range(len(moves)):
        stream = Stream(key, slot)
        together = stream.random() - 0.5
        for index in range(moves.shape[1]):
            own = 4 * stream.random() - 2 if stream.chance(2 / moves.shape[1]) else 0.0
            moves[slot, index] = own + together if slot else 0.0
