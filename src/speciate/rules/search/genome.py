"""The genome of a rule list, and its fitness: the bits needed to describe the rules and errors.

A genome is a row of slots of `SLOT` cells. The first slot holds the default class and the number
of rules. Each other slot is a rule: its class, its number of conditions, and for each condition
a feature and a mask of bins. Unused cells are zero, so equal lists are equal rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speciate.compiled.arrays import FloatArray, IntArray, WordArray
from speciate.compiled.bits import popcount
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at, by_reference
from speciate.rules.bitsets import RowIndex, class_weight, keep_matching
from speciate.rules.features import Feature, NumberFeature

LABEL, LENGTH, FIRST_CONDITION = 0, 1, 2
MAX_LENGTH = 15
SLOT = FIRST_CONDITION + 2 * MAX_LENGTH

# The columns of `RuleProblem.costs`. A feature of categories has no cost per bound.
CONDITION_BITS, BOUND_BITS, VALUE_BITS = 0, 1, 2

_LISTING_SHARE = 0.7  # a set has no order, so each further value costs less than the first
# Many lists mean the same, so a plain code overstates what a model costs.
_MODEL_WEIGHT = 0.75
# An error is charged for naming any other class, though most classes are confused with only a few.
_WEIGHT_PER_CLASS_BIT = 0.06
# Large or noisy tables offer endless small gains that nobody would want to read. So a condition
# costs more with the square root of the rows, and the model with the square root of its errors.
_BITS_PER_ROOT_ROW = 0.04
_WEIGHT_PER_ROOT_ERROR = 0.02


class RuleProblem(NamedTuple):
    """What the kernels need to know about one table. See `index_rows` and `describe_costs`."""

    rows: RowIndex
    bins: NDArray[np.uint8]
    costs: FloatArray
    rule_bits: float
    total_weight: float
    max_conditions: int
    n_features: int


def describe_costs(
    features: Sequence[Feature], n_classes: int, n_rows: int
) -> tuple[FloatArray, float]:
    """The bits that each feature's conditions cost, and that a rule costs besides."""
    costs = np.zeros((len(features), 3))
    costs[:, CONDITION_BITS] = math.log2(len(features))
    for cost, feature in zip(costs, features, strict=True):
        if isinstance(feature, NumberFeature):
            cost[CONDITION_BITS] += feature.has_missing
            cost[BOUND_BITS] = 1 + math.log2(max(1, feature.n_bins - 2))
        else:
            choice = math.log2(max(2, feature.n_bins - 1))
            cost[VALUE_BITS] = choice * _LISTING_SHARE
            cost[CONDITION_BITS] += choice - cost[VALUE_BITS]
    weight = _MODEL_WEIGHT * (1 + _WEIGHT_PER_CLASS_BIT * math.log2(max(1, n_classes - 1)))
    costs *= weight
    costs[:, CONDITION_BITS] += _BITS_PER_ROOT_ROW * math.sqrt(n_rows)
    return costs, weight * (1 + math.log2(n_classes))


@kernel
def copy_rule(source: IntArray, target: IntArray) -> None:
    """Overwrite `target`, and clear the cells that the rule does not use."""
    used = FIRST_CONDITION + 2 * source[LENGTH]
    for cell in range(SLOT):
        target[cell] = source[cell] if cell < used else 0


@kernel
def match_rule(
    index: RowIndex, rule: IntArray, skip: int, source: WordArray, target: WordArray
) -> None:
    """Set `target` to the rows of `source` that pass all conditions but the one in cell `skip`."""
    for word in range(index.n_words):
        target[word] = source[word]
    for cell in range(FIRST_CONDITION, FIRST_CONDITION + 2 * rule[LENGTH], 2):
        if cell != skip:
            keep_matching(index, rule[cell], rule[cell + 1], target)


@kernel
def rule_bits(problem: RuleProblem, rule: IntArray) -> float:
    """The bits that describe a rule."""
    bits = problem.rule_bits
    for cell in range(FIRST_CONDITION, FIRST_CONDITION + 2 * rule[LENGTH], 2):
        feature, mask = rule[cell], rule[cell + 1]
        n_bins = problem.rows.first_bin[feature + 1] - problem.rows.first_bin[feature]
        bounds = popcount((mask ^ (mask >> 1)) & ((1 << (n_bins - 1)) - 2))
        passed, costs = popcount(mask), at(problem.costs, feature)
        listed = n_bins - passed if mask & 1 else passed  # bin 0 cannot be listed
        bits += costs[CONDITION_BITS] + bounds * costs[BOUND_BITS] + listed * costs[VALUE_BITS]
    return bits


@kernel
def total_bits(problem: RuleProblem, model_bits: float, errors: float) -> float:
    """The bits for the model, and for saying which rows are wrong and what their classes are."""
    total, others = problem.total_weight, problem.rows.n_classes - 1
    share, by_chance = errors / total + 1e-12, others / (others + 1)
    share = share if share < by_chance else by_chance
    entropy = -share * math.log2(share / others) - (1 - share) * math.log2(1 - share)
    return total * entropy + model_bits * (1 + _WEIGHT_PER_ROOT_ERROR * math.sqrt(total * share))


@kernel
def description_length(genes: IntArray, whole: RuleProblem, sets: WordArray) -> float:
    """Give each rule the commonest class of its rows, and return the bits for rules and errors."""
    genome, problem = at(genes, 0), by_reference(whole)
    index, undecided, captured = problem.rows, at(sets, 0), at(sets, 1)
    everything = at(index.from_bin, 0)
    for word in range(index.n_words):
        undecided[word] = everything[word]
    bits, right = 0.0, 0.0
    for position in range(genome[LENGTH] + 1):
        if position < genome[LENGTH]:
            rule = at(genome, SLOT + SLOT * position)
            bits += rule_bits(problem, rule)
            match_rule(index, rule, 0, undecided, captured)
            for word in range(index.n_words):
                undecided[word] ^= captured[word]
        else:
            rule, captured = genome, undecided
        most = 0.0
        for label in range(index.n_classes):
            weight = class_weight(index, captured, label)
            if weight > most:
                most, rule[LABEL] = weight, label
        right += most
    return total_bits(problem, bits, problem.total_weight - right)
