"""Growing and refitting one rule while the rest of its list stays as it is.

Only some rows are at stake. The rule gains a row of its own class that the later rules get wrong,
and loses a row of another class that they get right. With a price in bits for each, the best
condition on a feature follows from one tally of those rows by bin.
"""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.bits import ALL_ONES, ONE, ZERO, popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.stream import Stream
from speciate.rules.bitsets import RowIndex, keep_matching
from speciate.rules.features import MAX_BINS
from speciate.rules.search.genome import (
    BOUND_BITS,
    CONDITION_BITS,
    FIRST_CONDITION,
    LABEL,
    LENGTH,
    VALUE_BITS,
    RuleProblem,
    match_rule,
)

_SAMPLE_ROWS = 150  # enough to choose a feature; refitting then uses every row
# Errors count more while a rule grows, since a condition may pay off only with later ones.
_GROWING_PRICE = 15.0
_FEW_FEATURES = 5.0  # a rule is grown from a random share of the features, but about this many
_MOST_PATIENCE = 1.25  # the power by which a lost row counts less when such rows abound
_FORCED = 1e10  # the worth of a row that the rule must keep matching


@kernel(reorder=True)
def weigh(index: RowIndex, rows: WordArray, among: WordArray, label: int) -> tuple[float, float]:
    """Of the `rows` that are also in `among`, the weight with the class `label`, and the rest."""
    own, others = 0.0, 0.0
    first, stop = index.first_word[label], index.first_word[label + 1]
    for word in range(index.n_words):
        weight = popcount(rows[word] & among[word]) * index.word_weight[word]
        own += weight if first <= word < stop else 0.0
        others += 0.0 if first <= word < stop else weight
    return own, others


@kernel
def tally(
    problem: RuleProblem,
    rows: WordArray,
    label: int,
    gain: float,
    loss: float,
    gain_sample: np.uint64,
    loss_sample: np.uint64,
    features: IntArray,
    count: int,
    values: FloatArray,
    queue: WordArray,
) -> None:
    """Sum by bin of `count` features: `gain` for a row of class `label`, less `loss` for another.

    Only the rows whose bit is set in the matching sample word are read. The sums for the feature
    `features[slot]` start at `values[MAX_BINS * slot]`. `queue` is the room of two row sets.
    """
    index = problem.rows
    for place in range(MAX_BINS * count):
        values[place] = 0.0
    first, stop, bins = index.first_word[label], index.first_word[label + 1], problem.bins
    # Each round takes one row from every word that has any left. A loop over each word's own rows
    # would spend most of its time on mispredicted branches.
    waiting = 0
    for word in range(index.n_words):
        left = rows[word] & (gain_sample if (first <= word) & (word < stop) else loss_sample)
        queue[2 * waiting], queue[2 * waiting + 1] = left, word
        waiting += left != ZERO
    while waiting:
        entries, waiting = waiting, 0
        for entry in range(entries):
            left, source = queue[2 * entry], np.int64(queue[2 * entry + 1])
            row = at(bins, 64 * source + trailing_zeros(left))
            worth = gain if (first <= source) & (source < stop) else -loss
            value = index.word_weight[source] * worth
            for slot in range(count):
                values[MAX_BINS * slot + row[features[slot]]] += value
            left &= left - ONE
            queue[2 * waiting], queue[2 * waiting + 1] = left, source
            waiting += left != ZERO


@kernel
def best_mask(values: FloatArray, n_bins: int, costs: FloatArray) -> tuple[int, float]:
    """The mask that keeps the most value for its cost, and the bits it saves over no condition."""
    total, everything = values[0], (1 << n_bins) - 1
    if not costs[BOUND_BITS]:
        kept, kept_value, dropped, dropped_value = 0, 0.0, 0, 0.0
        for place in range(1, n_bins):
            total += values[place]
            if values[place] > costs[VALUE_BITS]:
                kept |= 1 << place
                kept_value += values[place] - costs[VALUE_BITS]
            elif -values[place] > costs[VALUE_BITS]:
                dropped |= 1 << place
                dropped_value -= values[place] + costs[VALUE_BITS]
        if kept_value - total > dropped_value - 1e-6:
            return kept, kept_value - total - costs[CONDITION_BITS]
        return everything ^ dropped, dropped_value - costs[CONDITION_BITS]

    # The best run of neighbouring ranges (Kadane's method), where each bound has a cost.
    best, low, high, run, start = 0.0, 1, 1, 0.0, 1
    for place in range(1, n_bins):
        if run <= -costs[BOUND_BITS]:
            run, start = -costs[BOUND_BITS], place
        run, total = run + values[place], total + values[place]
        value = run - costs[BOUND_BITS] if place < n_bins - 1 else run
        if value > best:
            best, low, high = value, start, place + 1
    # Each bound goes to the middle of the ranges that make no difference.
    lowest, highest = low, high
    while lowest > 1 and values[lowest - 1] == 0:
        lowest -= 1
    while low < high and highest < n_bins and values[highest] == 0:
        highest += 1
    mask = (1 << (high + highest) // 2) - (1 << (low + lowest + 1) // 2)
    if values[0] > 0:
        mask, best = mask | 1, best + values[0]
    return mask, best - total - costs[CONDITION_BITS]


@kernel(inline=True)
def _sample(stream: Stream, weight: float) -> tuple[np.uint64, int]:
    """A word with every n-th bit set, and that n, for a sample of about `_SAMPLE_ROWS` rows."""
    step = 1
    while step < 32 and weight > 2 * step * _SAMPLE_ROWS:
        step *= 2
    return ALL_ONES // np.uint64((1 << step) - 1) << np.uint64(stream.below(step)), step


@kernel
def grow(
    stream: Stream,
    problem: RuleProblem,
    rule: IntArray,
    max_length: int,
    price: float,
    example: int,
    rows: WordArray,
    queue: WordArray,
    features: IntArray,
    values: FloatArray,
) -> None:
    """Add conditions greedily while that helps. `rows` are the rule's rows at stake.

    The rule keeps matching the row `example`, unless that is -1.
    """
    index, n_features = problem.rows, problem.n_features
    share = (_FEW_FEATURES / n_features) ** stream.random()
    patience = _MOST_PATIENCE * stream.random()
    while rule[LENGTH] < max_length:
        own, others = weigh(index, rows, rows, rule[LABEL])
        if own == 0 or others == 0:
            return
        count, surely = 0, stream.below(n_features)
        for feature in range(n_features):
            features[count] = feature
            count += stream.chance(share) | (feature == surely)
        # Later conditions can still shed lost rows, but can never bring back a gained one.
        gain = price * _GROWING_PRICE
        loss = gain * (own / others) ** patience if own < others else gain
        gain_sample, gain_step = _sample(stream, own)
        loss_sample, loss_step = _sample(stream, others)
        gain, loss, label = gain * gain_step, loss * loss_step, rule[LABEL]
        tally(
            problem,
            rows,
            label,
            gain,
            loss,
            gain_sample,
            loss_sample,
            features,
            count,
            values,
            queue,
        )
        best, best_feature, mask = 0.0, -1, 0
        for slot in range(count):
            feature, sums = features[slot], at(values, MAX_BINS * slot)
            if example >= 0:
                sums[at(problem.bins, example)[feature]] += _FORCED
            n_bins = index.first_bin[feature + 1] - index.first_bin[feature]
            candidate, saved = best_mask(sums, n_bins, at(problem.costs, feature))
            if saved > best:
                best, best_feature, mask = saved, feature, candidate
        if best_feature < 0:
            return
        keep_matching(index, best_feature, mask, rows)
        cell, end = FIRST_CONDITION, FIRST_CONDITION + 2 * rule[LENGTH]
        while cell < end and rule[cell] != best_feature:
            cell += 2
        if cell == end:
            rule[cell], rule[cell + 1] = best_feature, mask
            rule[LENGTH] += 1
        elif rule[cell + 1] & ~mask:
            rule[cell + 1] &= mask
        else:
            return


@kernel(inline=True)
def drop_condition(rule: IntArray, cell: int) -> None:
    """Remove the condition in `cell`, by moving the last one there."""
    rule[LENGTH] -= 1
    last = FIRST_CONDITION + 2 * rule[LENGTH]
    rule[cell], rule[cell + 1] = rule[last], rule[last + 1]


@kernel
def refit(
    problem: RuleProblem,
    rule: IntArray,
    price: float,
    stakes: WordArray,
    rows: WordArray,
    queue: WordArray,
    values: FloatArray,
) -> None:
    """Give each condition its best mask, given the others, or drop it if it does not pay."""
    index = problem.rows
    for cell in range(2 * rule[LENGTH], 0, -2):
        feature, only = rule[cell], at(rule, cell)
        match_rule(index, rule, cell, stakes, rows)
        tally(problem, rows, rule[LABEL], price, price, ALL_ONES, ALL_ONES, only, 1, values, queue)
        n_bins = index.first_bin[feature + 1] - index.first_bin[feature]
        rule[cell + 1], saved = best_mask(values, n_bins, at(problem.costs, feature))
        if saved <= 0:
            drop_condition(rule, cell)
