"""How annealing chooses moves: kinds by their recent effect, screened by models that it learns."""

import math
from collections.abc import Callable

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream
from speciate.engine.methods.annealing.moves import MOVE_CELLS, weight
from speciate.spaces.operators import copy_row

# Columns of the record of each kind of move: its share before anything is known, its fading counts
# of trials and of what they gained, its cumulative chance, the model that predicts it best, and
# the most candidates that this model may screen for one child.
SHARE, TRIALS, EFFECT, CHANCE, MODEL, CANDIDATES = range(KIND_CELLS := 6)
# Columns of the sums that give each model's correlation with the truth, for each kind of move.
_COUNT, _GUESS, _TRUTH, _GUESS_SQUARE, _TRUTH_SQUARE, _PRODUCT = range(SUM_CELLS := 6)
# Columns of a child's plan, after its move. A child with no move has the kind -1.
KIND, TRIES, IS_BLIND = range(MOVE_CELLS, MOVE_CELLS + 3)
PLAN_CELLS = MOVE_CELLS + 3

_ATTEMPTS = 12  # at finding a child that is new
_MOST_CANDIDATES = 64.0
_MOST_WORK = 600  # terms summed for one child
_BLIND_SHARE = 0.1  # only moves that no model picked are a fair test of the models


@kernel
def predict(weights: Array, model: int, pairs: IntArray, count: int) -> float:
    """A model's guess of how much a move adds to the cost."""
    guess = 0.0
    for term in range(count):
        guess += weight(weights, model, pairs[term, 0]) - weight(weights, model, pairs[term, 1])
    return guess


@kernel(inline=True)
def learn(weights: Array, model: int, pairs: IntArray, count: int, error: float) -> None:
    """The least change of the weights that removes an error (Kaczmarz, 1937)."""
    step, mask = error / (2 * count), weights.shape[1] - 1
    for term in range(count):
        weights[model, np.uint64(pairs[term, 0] & mask)] += step
        weights[model, np.uint64(pairs[term, 1] & mask)] -= step


@kernel(inline=True)
def record_guess(sums: FloatArray, guess: float, truth: float) -> None:
    """Add to the fading sums of one model for one kind of move."""
    for column in range(len(sums)):
        sums[column] *= 0.98
    sums[_COUNT] += 1
    sums[_GUESS] += guess
    sums[_TRUTH] += truth
    sums[_GUESS_SQUARE] += guess * guess
    sums[_TRUTH_SQUARE] += truth * truth
    sums[_PRODUCT] += guess * truth


@kernel
def review(kinds: FloatArray, sums: FloatArray) -> None:
    """Set each kind's chance, its best model, and the number of candidates that this deserves."""
    effect, trials, total = 0.0, 1e-9, 0.0
    for kind in range(len(kinds)):
        effect += kinds[kind, EFFECT]
        trials += kinds[kind, TRIALS]
    mean = effect / trials + 1e-100
    prior = 0.5 / max(mean, 1e-3)  # the trials that half a gain takes
    for kind in range(len(kinds)):
        rate = (kinds[kind, EFFECT] / mean + prior) / (kinds[kind, TRIALS] + prior)
        total += kinds[kind, SHARE] * (0.02 + rate * rate * math.sqrt(rate))
        kinds[kind, CHANCE] = total
        trust = 0.0
        for model in range(sums.shape[1]):
            row = sums[kind, model]
            count, guess, truth = row[_COUNT], row[_GUESS], row[_TRUTH]
            spread = (count * row[_GUESS_SQUARE] - guess * guess) * (
                count * row[_TRUTH_SQUARE] - truth * truth
            )
            if count > 8 and spread > 0:
                correlation = (count * row[_PRODUCT] - guess * truth) / math.sqrt(spread)
                correlation -= 1.5 * (1 - correlation) / math.sqrt(count)  # it may be luck
                if correlation > trust:
                    trust, kinds[kind, MODEL] = min(correlation, 0.999), model
        kinds[kind, CANDIDATES] = min(1 / (1 - trust) ** 2, _MOST_CANDIDATES)


def breeding_loop(
    draw: Callable[..., bool],
    apply: Callable[..., None],
    terms: Callable[..., int],
    locate: Callable[..., None],
) -> Callable[..., None]:
    """The loop that makes a brood from the moves of one space.

    Each child is the candidate move that its model likes best, among those whose fingerprint is not
    in `tried`. `plans` records the moves for the judging loop.
    """

    def breed(
        key: int,
        first: int,
        base: Array,
        children: Array,
        plans: IntArray,
        kinds: FloatArray,
        weights: Array,
        hints: IntArray,
        tried: Array,
        items: int,
        places: IntArray,
        pairs: IntArray,
        spare: Array,
        salts: IntArray,
        move: IntArray,
    ) -> None:
        locate(base, places)
        for slot in range(first, len(children)):
            stream, plan = Stream(key, slot), plans[slot]
            pick, kind = stream.random() * kinds[-1, CHANCE], 0
            while kinds[kind, CHANCE] < pick:
                kind += 1
            model, wanted = int(kinds[kind, MODEL]), int(kinds[kind, CANDIDATES] + 0.5)
            wanted = 1 if stream.chance(_BLIND_SHARE) else int(1.5 + (wanted - 1) * stream.random())
            least, tries, failures, work, chosen = math.inf, 0, 0, 0, 0
            plan[KIND] = -1
            while tries < wanted and failures < _ATTEMPTS + tries and work < _MOST_WORK:
                if not tries and 2 * failures > _ATTEMPTS:
                    kind = stream.below(len(kinds))  # this kind has run out
                if not draw(stream, kind, base, items, places, hints, weights, model, move):
                    failures += 1
                    continue
                count = terms(model, move, base, items, pairs) if wanted > 1 else 0
                guess = predict(weights, model, pairs, count) if count else 1e300
                if guess < least:
                    apply(move, base, spare)
                    fingerprint = 0
                    for place in range(len(spare)):
                        fingerprint += np.int64(spare[place]) * salts[place]
                    is_repeat = tried[(fingerprint >> 40) & (len(tried) - 1)] == np.int32(
                        fingerprint >> 8
                    )
                    if is_repeat and (tries or failures < _ATTEMPTS - 2):
                        failures += 1
                        continue
                    least, chosen, plan[KIND] = guess, fingerprint, kind
                    copy_row(move, plan)
                    copy_row(spare, children[slot])
                tries, work = tries + 1, work + count
                if least < 0 or not count:
                    break
            plan[TRIES], plan[IS_BLIND] = tries, wanted == 1
            tried[(chosen >> 40) & (len(tried) - 1)] = chosen >> 8

    return breed
