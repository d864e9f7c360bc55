"""Descent by L-BFGS within the box, with slopes from broods of probes."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.kernel import kernel
from speciate.engine.methods.comparing import WORST, lead, ranking, score_of
from speciate.engine.methods.reals.box import Box
from speciate.engine.methods.reals.searcher import Kept, Leader, Searcher, kept_array
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.stored import ANY, Stored, require

_IDLE, _PROBING, _STEPPING = range(3)
# Wide probes see the trend under any ripples, and each gene's curvature. Forward ones are
# cheapest, and central ones are exact enough to finish.
_WIDE, _FORWARD, _CENTRAL = range(3)
_REACH = (0.17, 1e-9, 1e-6)
_CELLS_A_BROOD = 2**14
_STRIDES = np.array([0.0, 0.3, 1.0, 2.5, 7.0])
_FAR_STRIDES = np.array([0.0, *(3.0 ** np.arange(-6, 2))])


@kernel(reorder=True)
def newton_step(
    moves: FloatArray, changes: FloatArray, scales: FloatArray, spare: FloatArray, step: FloatArray
) -> None:
    """Turn minus the slope into a step by the two-loop recursion, newest pair first.

    Genes whose scale is 0 are held on their bounds. `spare` has two cells for each pair.
    """
    pairs, length = moves.shape
    size = 0.0
    for pair in range(pairs):
        curvature = along = square = 0.0
        for gene in range(length):
            move = moves[pair, gene] if scales[gene] else 0.0
            curvature += move * changes[pair, gene]
            along += move * step[gene]
            square += changes[pair, gene] * scales[gene] * changes[pair, gene]
        inverse = 1 / curvature if curvature > 0 else 0.0
        spare[pair, 0], spare[pair, 1] = inverse, inverse * along
        # The flattest curvature seen stands for the unseen: too long a step is soon corrected.
        if inverse and curvature / square > size:
            size = curvature / square
        for gene in range(length):
            step[gene] -= inverse * along * changes[pair, gene]
    for gene in range(length):
        step[gene] *= scales[gene] * (size if size else 1.0)
    for pair in range(pairs - 1, -1, -1):
        along = 0.0
        for gene in range(length):
            along += changes[pair, gene] * step[gene]
        weight = spare[pair, 1] - spare[pair, 0] * along
        for gene in range(length):
            step[gene] += weight * moves[pair, gene] if scales[gene] else 0.0


def parabola(
    near: FloatArray, far: FloatArray, rise: FloatArray, far_rise: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The slope and curvature at 0 of the parabola that rises so much at two other places."""
    half = (far_rise / far - rise / near) / (far - near)
    return rise / near - half * near, 2 * half


class Descent(Searcher):
    """Polishes a leader that another searcher found, and otherwise descends from random points.

    It lowers the violation while there is one, and then the cost.
    """

    stage, mode, probed, age = Kept(_IDLE), Kept(_WIDE), Kept(0), Kept(0)
    point, score = kept_array(), Kept(WORST)
    """The best of this descent."""
    centre, centre_score, offsets, rises = kept_array(), Kept(WORST), kept_array(), kept_array()
    """Where the slope is being measured."""
    last_centre, last_slope = kept_array(), kept_array()
    moves, changes, scales = kept_array(), kept_array(), kept_array()
    direction, strides, tries = kept_array(), kept_array(), Kept(0)
    runs, forecast = Kept(0), Kept(0.0)
    milestone, polished, polishing = Kept(WORST), Kept(WORST), Kept(False)

    def __init__(self, box: Box, name: str) -> None:
        super().__init__(box, name)
        self.pairs = min(10 + 3 * box.length, 60)
        self.batch = min(max(8, _CELLS_A_BROOD // box.length), 64)

    def _start(self, key: int, leader: Leader) -> None:
        is_first, self.runs = not self.runs, self.runs + 1
        # Taking turns keeps a leader that creeps from using up every descent.
        self.polishing = is_first or (leader.score < self.polished and not self.polishing)
        self.point = leader.point if self.polishing else self.box.sample(key, 1)[0]
        self.score = self.milestone = leader.score if self.polishing else WORST
        self.scales, self.age = np.ones(self.box.length), 0
        self._forget()
        self._probe(self.point, _FORWARD if self.polishing and not is_first else _WIDE)

    def call_back(self) -> None:
        """Have the next descent start at once, from the leader."""
        self.stage, self.polishing = _IDLE, False

    def _forget(self) -> None:
        self.moves = self.changes = np.empty((0, self.box.length))
        self.last_slope = np.empty(0)

    def _probe(self, centre: FloatArray, mode: int) -> None:
        box = self.box
        reach = np.maximum(_REACH[mode] * box.width, np.minimum(1e-14 * abs(centre), box.width / 4))
        near = np.where(centre + reach <= box.upper, reach, -reach)
        offsets = near[None]
        if mode != _FORWARD:
            is_inside = (centre - near >= box.lower) & (near > 0)
            offsets = np.array([near, np.where(is_inside, -near, 2 * near)])
        self.offsets = box.clip(centre + offsets) - centre
        self.rises = np.zeros_like(offsets)
        self.centre, self.stage, self.mode, self.probed = centre, _PROBING, mode, 0

    def propose(self, key: int, leader: Leader) -> FloatArray:
        if self.stage == _IDLE:
            self._start(key, leader)
        if self.stage == _STEPPING:
            return self.box.clip(self.centre + self.strides[1:, None] * self.direction)
        first, length = self.probed, self.box.length
        offsets = self.offsets[:, first : first + self.batch]
        points = np.empty((offsets.size + (not first), length))  # the centre comes last
        points[:] = self.centre
        rows = np.arange(offsets.size)
        genes = first + rows % offsets.shape[1]
        values = np.maximum(self.centre[genes] + offsets.ravel(), self.box.lower[genes])
        points[rows, genes] = np.minimum(values, self.box.upper[genes])
        return points

    def absorb(self, key: int, leader: Leader, points: FloatArray, scores: FloatArray) -> None:
        best = int(ranking(scores)[0])
        if score_of(scores, best) < self.score:
            self.point, self.score = points[best].copy(), score_of(scores, best)
        with np.errstate(all="ignore"):  # failures and infinite costs are weeded out afterwards
            if self.stage == _PROBING:
                self._measure(scores)
            else:
                self._advance(leader, points[best], best, scores)
        if self.stage == _IDLE:
            self.polished = min(self.polished, self.score)

    def _rises(self, scores: FloatArray) -> FloatArray:
        column = VIOLATION if self.centre_score[VIOLATION] else COST
        return scores[:, column] - self.centre_score[column]

    def _measure(self, scores: FloatArray) -> None:
        first, rises = self.probed, self.rises
        if not first:
            if bool(scores[-1, VIOLATION]) != bool(self.centre_score[VIOLATION]):
                self._forget()
            self.centre_score, scores = score_of(scores, -1), scores[:-1]
        rises[:, first : first + self.batch] = self._rises(scores).reshape(len(rises), -1)
        self.probed = first + self.batch
        if self.probed >= self.box.length:
            self._aim()

    def _aim(self) -> None:
        box, centre, offsets, rises = self.box, self.centre, self.offsets, self.rises
        slope = rises[0] / offsets[0]
        if self.mode != _FORWARD:
            slope, curvature = parabola(offsets[0], offsets[1], rises[0], rises[1])
        slope[~np.isfinite(slope)] = 0.0
        if self.mode == _WIDE:
            scales = 1 / np.fmax(abs(curvature), abs(slope) / box.width)
            self.scales = np.where(np.isfinite(scales), scales, 0.0)
        elif len(self.last_slope):
            move, change = centre - self.last_centre, slope - self.last_slope
            if (move * change).sum() > 0:
                self.moves = np.concatenate([move[None], self.moves[: self.pairs - 1]])
                self.changes = np.concatenate([change[None], self.changes[: self.pairs - 1]])
        is_free = np.where(slope > 0, centre > box.lower, centre < box.upper)
        direction, moves = -slope, self.moves
        spare = np.empty((len(moves), 2))
        newton_step(moves, self.changes, self.scales * is_free, spare, direction)
        longest = float(abs(direction).max())
        if not 0 < longest < math.inf:
            self._fail()
            return
        is_informed = len(moves) > 0 or self.mode == _WIDE
        self.direction = direction * (min(1, 2 / longest) if is_informed else 0.05 / longest)
        self.strides = _STRIDES if is_informed else _FAR_STRIDES
        self.stage, self.tries = _STEPPING, 0
        if self.mode == _WIDE:
            self.forecast = float((slope * self.direction).sum() / 2)
        else:
            self.last_centre, self.last_slope = centre, slope

    def _advance(self, leader: Leader, point: FloatArray, best: int, scores: FloatArray) -> None:
        strides, mode = self.strides, self.mode
        self.tries += 1
        if not score_of(scores, best) < self.centre_score:
            if self.tries > 1 or mode == _WIDE:
                self._fail()
            else:
                self.strides = _FAR_STRIDES * (strides[1] / 9)
            return
        if best + 2 < len(strides):  # bracketed: go to the vertex between its neighbours
            rises = np.append(0.0, self._rises(scores))[best : best + 3]
            places = strides[best : best + 3] - strides[best + 1]
            rises -= rises[1]
            slope, curvature = parabola(places[0], places[2], rises[0], rises[2])
            shift = -slope / curvature
            if places[0] < shift < places[2] and not scores[:, VIOLATION].any():
                point = self.box.clip(self.centre + (strides[best + 1] + shift) * self.direction)
        self.age += 1
        if mode == _WIDE:
            rise = self._rises(scores)[1]
            self._leave_wide(abs(rise / self.forecast - 1) < 0.15)
            if self.score < score_of(scores, best):
                point = self.point
        if mode == _FORWARD and abs(point - self.centre).max() < 300 * _REACH[_FORWARD]:
            mode, self.last_slope = _CENTRAL, np.empty(0)  # the probes' own error now matters
        self._probe(point.copy(), max(mode, _FORWARD))
        if not self.age % 4:  # give up on a descent that will not catch the leader
            gain, self.milestone = lead(self.score, self.milestone), self.score
            if not gain > 0.05 * lead(leader.score, self.score) or self.age > 50 * self.pairs:
                self.stage = _IDLE

    def _leave_wide(self, is_trusted: bool) -> None:
        """Keep the genes' own curvatures as a guide only if they foretold the step well."""
        scales = self.scales
        if is_trusted and scales.any():
            self.scales = np.where(scales > 0, scales, scales.max()) / scales.max()
        else:
            self.scales = np.ones(len(scales))

    def _fail(self) -> None:
        """No step helped: measure more exactly, and after that give up."""
        if self.mode == _CENTRAL:
            self.stage = _IDLE
            return
        if self.mode == _WIDE:
            self._leave_wide(False)
        self.last_slope = np.empty(0)
        self._probe(self.point, self.mode + 1)

    def check(self, memory: Stored, brood: int) -> None:
        super().check(memory, brood)
        require(self.stage <= _STEPPING and self.mode <= _CENTRAL)
        if self.stage == _IDLE:
            require(not brood)
            return
        length, probes = self.box.length, 1 if self.mode == _FORWARD else 2
        for name in ("point", "centre", "scales"):
            memory.array(name, length)
        for name in ("offsets", "rises"):
            memory.array(name, probes, length)
        memory.array("changes", len(memory.array("moves", ANY, length)), length)
        if len(memory.array("last_slope", range(0, length + 1, length))):
            memory.array("last_centre", length)
        if self.stage == _STEPPING:
            memory.array("direction", length)
            size = len(memory.array("strides", range(len(_STRIDES), len(_FAR_STRIDES) + 1))) - 1
        else:
            require(self.probed < length)
            size = probes * min(self.batch, length - self.probed) + (not self.probed)
        require(brood in (0, size))
