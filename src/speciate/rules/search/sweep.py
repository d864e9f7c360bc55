"""One pass down a rule list, which inserts, regrows and drops rules wherever that saves bits.

A change to one rule is judged from two row sets, the rows that reach it and the rows that the
later rules get right, so a pass over a long list costs little more than scoring it once.
"""

import math

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.bits import ONE, ZERO, popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.stream import Stream
from speciate.rules.search.genome import (
    BOUND_BITS,
    FIRST_CONDITION,
    LABEL,
    LENGTH,
    MAX_LENGTH,
    SLOT,
    RuleProblem,
    copy_rule,
    match_rule,
    rule_bits,
    total_bits,
)
from speciate.rules.search.growing import drop_condition, grow, refit, weigh

SPARE_SETS = 6

_INSERTS_PER_LIST = 1.0
_INSERTS_PER_RULE = 0.15
_REGROW_CHANCE = 0.35
_DROP_CHANCE = 0.6
_BLIND_CHANCE = 0.35


@kernel(inline=True)
def _larger(first: float, second: float) -> float:
    return first if first > second else second  # `max` takes longer to compile


@kernel
def _mark_right(
    problem: RuleProblem, genome: IntArray, old: IntArray, sets: WordArray
) -> tuple[float, int]:
    """Copy the rules to `old`, and find the rows that each tail of the list gets right alone.

    Returns what one more error costs, in bits of model, and how many conditions may be added.
    """
    index, count, rows = problem.rows, genome[LENGTH], at(sets, 0)
    bits, room = 0.0, problem.max_conditions
    for position in range(count, -1, -1):
        rule, right = at(old, SLOT * (position + 1)), at(sets, SPARE_SETS + position)
        rule[LABEL], rule[LENGTH] = genome[LABEL], 0
        if position < count:
            copy_rule(at(genome, SLOT * (position + 1)), rule)
            bits += rule_bits(problem, rule)
            room -= rule[LENGTH]
        match_rule(index, rule, 0, at(index.from_bin, 0), rows)
        first, stop = index.first_word[rule[LABEL]], index.first_word[rule[LABEL] + 1]
        below = at(right, index.n_words)
        for word in range(index.n_words):
            later = below[word] if position < count else ZERO
            right[word] = later | rows[word] if first <= word < stop else later & ~rows[word]
    own, others = weigh(index, at(sets, SPARE_SETS), at(index.from_bin, 0), 0)
    errors = _larger(1.0, problem.total_weight - own - others)
    now = total_bits(problem, bits, errors)
    # Near the error rate of guessing, one error less saves no bits, and no list would get started.
    least = (1 + math.log2(index.n_classes)) / 2
    per_error = _larger(least, now - total_bits(problem, bits, errors - 1))
    return per_error / (total_bits(problem, bits + 1, errors) - now), room


@kernel
def _start_rule(
    stream: Stream,
    problem: RuleProblem,
    undecided: WordArray,
    right: WordArray,
    rule: IntArray,
    room: int,
) -> int:
    """Begin a rule for a random row that is undecided and not right. Returns its place, or -1."""
    index, count = problem.rows, 0
    for word in range(index.n_words):
        count += popcount(undecided[word] & ~right[word])
    if not count:
        return -1
    skip, word, left = stream.below(count), -1, ZERO
    while skip >= popcount(left):
        skip, word = skip - popcount(left), word + 1
        left = undecided[word] & ~right[word]
    for _ in range(skip):
        left &= left - ONE
    example = 64 * word + trailing_zeros(left)
    rule[LABEL], rule[LENGTH] = 0, 0
    while index.first_word[rule[LABEL] + 1] <= word:
        rule[LABEL] += 1
    # Greed alone never finds conditions that help only together, as in an exclusive or.
    while rule[LENGTH] < 2 and rule[LENGTH] < room and stream.chance(_BLIND_CHANCE):
        feature, cell = stream.below(problem.n_features), FIRST_CONDITION + 2 * rule[LENGTH]
        if rule[LENGTH] and feature == rule[FIRST_CONDITION]:
            break
        mask = 1 << at(problem.bins, example)[feature]
        if at(problem.costs, feature)[BOUND_BITS] and mask > 1:
            n_bins = index.first_bin[feature + 1] - index.first_bin[feature]
            mask = (1 << n_bins) - mask if stream.chance(0.5) else 2 * mask - 2
        rule[cell], rule[cell + 1] = feature, mask
        rule[LENGTH] += 1
    return example


@kernel
def sweep(
    stream: Stream,
    genes: IntArray,
    least_eagerness: float,
    most_eagerness: float,
    effort: float,
    whole: RuleProblem,
    rule_cells: IntArray,
    sets: WordArray,
    feature_cells: IntArray,
    value_cells: FloatArray,
) -> None:
    """Improve a genome in place. The last four arguments are working memory.

    The price of an error is multiplied by a random eagerness: above 1, rules are let in that do
    not pay yet. `effort` scales how many rules are grown; at 0 the pass refits every rule.
    """
    genome, problem, old = at(genes, 0), by_reference(whole), at(rule_cells, 0)
    features, values = at(feature_cells, 0), at(value_cells, 0)
    index, count, trial = problem.rows, genome[LENGTH], old
    price, room = _mark_right(problem, genome, old, sets)
    price *= _larger(1.0, least_eagerness + (most_eagerness - least_eagerness) * stream.random())
    undecided, stakes, rows, captured = at(sets, 0), at(sets, 1), at(sets, 2), at(sets, 3)
    queue = at(sets, 4)
    everything = at(index.from_bin, 0)
    for word in range(index.n_words):
        undecided[word] = everything[word]
    inserts = effort * (_INSERTS_PER_LIST + _INSERTS_PER_RULE * count) / (count + 1)
    position, kept = 0, 0
    while True:
        is_new, rule, example = stream.chance(inserts / (1 + inserts)), trial, -1
        if is_new:
            if room > 0 and SLOT * (kept + count - position + 1) < len(genes):
                right = at(sets, SPARE_SETS + position)
                example = _start_rule(stream, problem, undecided, right, rule, room)
            if example < 0:
                continue
        elif position < count:
            position += 1
            rule = at(old, SLOT * position)
            room += rule[LENGTH]
        else:
            break
        first, stop = index.first_word[rule[LABEL]], index.first_word[rule[LABEL] + 1]
        right = at(sets, SPARE_SETS + position)
        for word in range(index.n_words):
            later = right[word]
            stakes[word] = undecided[word] & (~later if first <= word < stop else later)

        # An old rule is judged as it is and again once changed; a new one only once grown.
        best, winner = 0.0, at(genome, SLOT * (kept + 1))
        regrow = is_new | stream.chance(effort * _REGROW_CHANCE)
        for changed in range(is_new, 2 if regrow or not effort else 1):
            if changed:
                copy_rule(rule, trial)
                rule = trial
                if regrow:
                    while not is_new and rule[LENGTH] and stream.chance(_DROP_CHANCE):
                        drop_condition(rule, FIRST_CONDITION + 2 * stream.below(rule[LENGTH]))
                    match_rule(index, rule, 0, stakes, rows)
                    most = room if room < MAX_LENGTH else MAX_LENGTH
                    grow(stream, problem, rule, most, price, example, rows, queue, features, values)
                refit(problem, rule, price, stakes, rows, queue, values)
            match_rule(index, rule, 0, undecided, rows)
            own, others = weigh(index, rows, stakes, rule[LABEL])
            saved = price * (own - others) - rule_bits(problem, rule)
            if saved > 0 and saved >= best and rule[LENGTH]:
                copy_rule(rule, winner)
                best, rows, captured = saved, captured, rows
        if best:
            kept, room = kept + 1, room - winner[LENGTH]
            for word in range(index.n_words):
                undecided[word] ^= captured[word]
    genome[LENGTH] = kept
    for cell in range(SLOT * (kept + 1), SLOT * (count + 1)):
        genome[cell] = 0
