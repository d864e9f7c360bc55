"""How annealing judges a brood: what it accepts, what it learns, and which moves it merges."""

import math
from collections.abc import Callable

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.annealing.choosing import (
    EFFECT,
    IS_BLIND,
    KIND,
    TRIALS,
    TRIES,
    learn,
    predict,
    record_guess,
)
from speciate.engine.methods.metropolis import allowed_rise, increase
from speciate.engine.scores import COST, VIOLATION, is_better
from speciate.spaces.operators import copy_row

CURRENT, BEST = 0, 1  # the two members of the population

_MOST_UPHILL = 0.5  # the share of a brood that may be accepted though worse
_DRIFT_EFFECT = 0.02  # what a move across a plateau is worth, beside a typical gain

GAUGES = 11
(
    UNIT,  # the first change of cost, in which the models measure all others
    GAIN,  # the size of recent gains
    TEMPERATURE,
    UPHILL,  # the wanted share of candidates accepted though worse, which sets the temperature
    ACCEPTED,  # the recent share of children accepted
    IS_MERGED,  # whether the base is several moves merged, to be scored as the first child
    CALM,  # candidates looked at since the last gain
    SPENT,  # evaluations in this round
    LENGTH,  # of this round; 0 asks for a fresh start
    HEAT,  # the wanted share at the start of this round
    FRUITLESS,  # rounds begun since the best improved
) = range(GAUGES)


@kernel
def _rise(scores: FloatArray, base: FloatArray) -> float:
    """How much worse `scores` are: by violation until that is zero, and then by cost."""
    if (base[VIOLATION] == 0) != (scores[VIOLATION] == 0):
        return math.inf if scores[VIOLATION] else -math.inf
    column = VIOLATION if base[VIOLATION] else COST
    return increase(base[column], scores[column])


def judging_loop(
    apply: Callable[..., None],
    terms: Callable[..., int],
    locate: Callable[..., None],
    transfer: Callable[..., bool],
) -> Callable[..., None]:
    """The loop that takes in a brood. It leaves the next one's parent in `base`."""

    def judge(
        key: int,
        children: Array,
        scores: FloatArray,
        members: Array,
        member_scores: FloatArray,
        base: Array,
        gauges: FloatArray,
        plans: IntArray,
        kinds: FloatArray,
        sums: FloatArray,
        weights: Array,
        items: int,
        places: IntArray,
        pairs: IntArray,
        spare: Array,
        rises: FloatArray,
    ) -> None:
        stream, first = Stream(key, 0), np.int64(gauges[IS_MERGED])
        origin = scores[0] if first else member_scores[CURRENT]
        temperature = gauges[TEMPERATURE] if gauges[UPHILL] else 0.0
        fading = 1 - 1 / min(150 / gauges[ACCEPTED], 20000.0)
        leader, accepted, uphill, tries = -1, 0, 0, 0
        for slot in range(first, len(children)):
            plan, rise = plans[slot], _rise(scores[slot], origin)
            kind, size = plan[KIND], abs(rise)
            if kind >= 0:
                apply(plan, base, spare)
                differences = 0
                for place in range(len(base)):
                    differences += spare[place] != children[slot, place]
                if differences:  # it was repaired
                    plan[KIND] = -1
            is_accepted = rise <= allowed_rise(stream, temperature)
            rises[slot] = rise if is_accepted else math.inf
            tries += plan[TRIES]
            gauges[CALM] = 0 if rise < 0 else gauges[CALM] + plan[TRIES] + (kind < 0)
            if is_accepted:
                accepted, uphill = accepted + 1, uphill + (rise > 0)
                if leader < 0 or is_better(scores[slot], scores[leader]):
                    leader = slot
            effect = _DRIFT_EFFECT if rise == 0 else 0.0
            if 0 < size < math.inf:
                if not gauges[UNIT]:
                    gauges[UNIT] = gauges[GAIN] = gauges[TEMPERATURE] = size
                if rise < 0:
                    gauges[GAIN] += (size - gauges[GAIN]) / 8
                effect = min(size / gauges[GAIN], 8.0) if rise < 0 else 0.0
                size = min(size / gauges[UNIT], 1e15)
            if kind >= 0:
                kinds[kind, TRIALS] += 1
                kinds[kind, EFFECT] += effect
            if plan[KIND] >= 0 and abs(rise) < math.inf:
                truth = math.copysign(size, rise)
                for model in range(len(weights)):
                    count = terms(model, plan, base, items, pairs)
                    guess = predict(weights, model, pairs, count)
                    if plan[IS_BLIND]:
                        record_guess(sums[kind, model], guess, truth)
                    learn(weights, model, pairs, count, truth - guess)
        fading **= len(children)
        for kind in range(len(kinds)):
            kinds[kind, TRIALS] *= fading
            kinds[kind, EFFECT] *= fading
        gauges[ACCEPTED] += (max(accepted / len(children), 1e-3) - gauges[ACCEPTED]) / 16
        if temperature:
            wanted = min(gauges[UPHILL] * tries, _MOST_UPHILL * len(children))
            changed = temperature * math.exp(0.05 * (wanted - uphill))
            gauges[TEMPERATURE] = min(max(changed, 1e-300), 1e300)

        # Moves that were merged may have clashed. Then only a child that makes up for it counts.
        if first:
            allowed = allowed_rise(stream, temperature)
            clash = _rise(origin, member_scores[CURRENT])
            if leader < 0 and clash <= allowed:
                leader = 0
            elif min(clash, _rise(scores[max(leader, 0)], member_scores[CURRENT])) > allowed:
                leader = -1
        if leader >= 0:
            copy_row(children[leader], members[CURRENT])
            copy_row(scores[leader], member_scores[CURRENT])
        for slot in range(len(children)):
            if is_better(scores[slot], member_scores[BEST]):
                copy_row(children[slot], members[BEST])
                copy_row(scores[slot], member_scores[BEST])
                gauges[FRUITLESS] = 0
        gauges[IS_MERGED] = 0

        # Other gains of this brood go on top of the leader's, in its row of the spent children.
        merged = members[CURRENT, : len(base)]
        if leader >= first and plans[leader, KIND] >= 0:
            for slot in range(first, len(children)):
                if slot != leader and rises[slot] <= 0 and plans[slot, KIND] >= 0:
                    locate(merged, places)
                    if transfer(plans[slot], base, merged, places):
                        apply(plans[slot], merged, spare)
                        merged = children[leader, : len(base)]
                        copy_row(spare, merged)
                        gauges[IS_MERGED] = 1
        copy_row(merged, base)

    return judge
