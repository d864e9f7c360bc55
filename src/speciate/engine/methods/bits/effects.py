"""What each bit adds to the cost, learned from scored genomes by Kaczmarz's method.

Where effects do add up, as in a knapsack, they tell which children are not worth scoring.
"""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray, WordArray
from speciate.compiled.bits import ONE, popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.engine.scores import COST
from speciate.spaces.space import Genes

# The cells of a model's record: the mean error, the mean difference, and the number of fits.
ERROR, DIFFERENCE, _CLOCK, CELLS = range(4)
_COMPARED, _FIRST_FITS, _HUGE = 32, 64, 1e300
_CLIFF = 6.0  # a difference this many times the usual one is a penalty, not a sum of effects


@kernel
def predict(effects: FloatArray, genome: WordArray, reference: WordArray) -> float:
    """How much more `genome` should cost than `reference`."""
    total = 0.0
    for word in range(len(genome)):
        differing = genome[word] ^ reference[word]
        while differing:
            place = trailing_zeros(differing)
            sign = 2.0 * (genome[word] >> np.uint64(place) & ONE) - 1
            total += sign * effects[64 * word + place]
            differing &= differing - ONE
    return total


@kernel
def learn(
    effects: FloatArray,
    fitted: FloatArray,
    record: FloatArray,
    members: Genes,
    member_scores: FloatArray,
    children: Genes,
    scores: FloatArray,
) -> None:
    """Fit each child's difference from the member most like it. Members are sorted, best first.

    An error is shared among the differing bits by how long ago each was last `fitted`.
    """
    # A model that stays poor may have taken a penalty for a sum, so it starts again.
    is_poor = record[_CLOCK] > 4 * len(effects) + _FIRST_FITS
    is_poor &= record[ERROR] > 0.7 * record[DIFFERENCE]
    if is_poor:
        record[_CLOCK] = 0
    usual = 0.0
    for position in range(len(effects)):
        if is_poor:
            effects[position] = fitted[position] = 0
        usual += abs(effects[position])
    usual /= len(effects)
    for row in range(len(children)):
        child, other, count = children[row], 0, len(effects) + 1
        for member in range(min(len(members), _COMPARED)):
            distance = 0
            for word in range(len(child)):
                distance += popcount(child[word] ^ members[member, word])
            if distance < count:
                other, count = member, distance
        difference = scores[row, COST] - member_scores[other, COST]
        is_sum = abs(difference) < _CLIFF * usual * math.sqrt(count)
        if record[_CLOCK] < _FIRST_FITS:
            is_sum |= (
                member_scores[0, COST]
                <= scores[row, COST]
                <= member_scores[len(members) // 2, COST]
            )
        if count and is_sum and abs(difference) < _HUGE:
            error = difference - predict(effects, child, members[other])
            record[ERROR] += (abs(error) - record[ERROR]) / 64
            record[DIFFERENCE] += (abs(difference) - record[DIFFERENCE]) / 64
            record[_CLOCK] += 1
            clock, total = record[_CLOCK], 0.0
            for is_update in range(2):
                for word in range(len(child)):
                    differing = child[word] ^ members[other, word]
                    while differing:
                        place = trailing_zeros(differing)
                        differing &= differing - ONE
                        position = 64 * word + place
                        age = math.sqrt(clock - fitted[position])  # unrooted, it can diverge
                        if is_update:
                            sign = 2.0 * (child[word] >> np.uint64(place) & ONE) - 1
                            effects[position] += sign * error * (age / total)
                            fitted[position] = clock
                        else:
                            total += age
