import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from speciate.rules.bitsets import index_rows
from speciate.rules.features import MAX_BINS, discretise
from speciate.rules.model import RuleList
from speciate.rules.search import learning
from speciate.rules.search.genome import (
    LENGTH,
    SLOT,
    RuleProblem,
    describe_costs,
    description_length,
)
from speciate.rules.search.growing import best_mask, tally
from speciate.rules.search.space import RuleLists
from speciate.tables.table import CategoryColumn, NumberColumn, Table


def noisy_problem(max_rules, max_conditions, split=False):
    random = np.random.default_rng(1)
    x, y = random.random((2, 600))
    codes = random.integers(-1, 5, 600, np.int32)
    labels = ((x * 3).astype(int) + (codes > 1) + (random.random(600) < 0.1)) % 3
    x[::11] = np.nan
    table = Table(
        (NumberColumn("x", x), NumberColumn("y", y), CategoryColumn("c", codes, tuple("abcde")))
    )
    features = discretise(table)
    if split:
        whole, halves = features[0], (slice(10), slice(10, None))
        parts = (replace(whole, below=whole.below[h], above=whole.above[h]) for h in halves)
        features = (*parts, *features[1:])
    rows, costs = index_rows(table, features, labels, 3), describe_costs(features, 3, 600)
    problem = RuleProblem(*rows, *costs, 600.0, max_conditions, len(features))
    return table, labels, RuleLists(features, problem, max_rules)


@pytest.mark.parametrize(("max_rules", "max_conditions"), [(1, 99), (3, 4), (40, 5), (40, 999)])
def test_operators_keep_genomes_valid_and_within_the_caps(max_rules, max_conditions):
    _, _, space = noisy_problem(max_rules, max_conditions)
    mutate = space.default_mutation().bind(space, 1)
    cross = space.default_crossover().bind(space, 1)
    genes = space.sample(0, 10)
    for key in range(1, 40):
        children = space.empty(10)
        cross(5, key, 1.0, genes, np.random.default_rng(key).permutation(10), children)
        genes = children.copy()
        mutate(10, key, genes)
        for genome in (*children, *genes):
            slots = genome.reshape(-1, SLOT)[1:]
            assert genome[LENGTH] == np.count_nonzero(slots[:, LENGTH]) <= max_rules
            assert not slots[genome[LENGTH] :].any()
            assert slots[:, LENGTH].sum() <= max_conditions
            assert not any(slot[2 + 2 * slot[LENGTH] :].any() for slot in slots)
    assert genes[:, LENGTH].any()


@pytest.mark.parametrize("split", [False, True])
def test_fitness_counts_the_errors_of_the_decoded_rules(split):
    table, labels, space = noisy_problem(40, 999, split)
    genes = space.sample(0, 6)
    free = space.problem._replace(costs=0 * space.problem.costs, rule_bits=0.0)
    sets = np.empty((2, len(free.rows.word_weight)), np.uint64)
    for genome in genes:
        bits = description_length(genome, free, sets)
        model = RuleList(table.schema, tuple("abc"), space.decode(genome[None])[0])
        wrong = (model.predict(table) != labels).mean()
        entropy = -wrong * math.log2(wrong / 2) - (1 - wrong) * math.log2(1 - wrong)
        assert bits == pytest.approx(600 * entropy)
        rules = model.measured(table, labels).rules
        assert all(rule.counts[rule.label] == max(rule.counts) for rule in rules)


@pytest.mark.parametrize("is_number", [False, True])
def test_the_best_mask_is_the_best_of_all_masks(is_number):
    random = np.random.default_rng(2)
    costs = np.array([1.0, 0.7, 0.0] if is_number else [1.0, 0.0, 0.7])

    def saved(values, flags):
        bounds = np.count_nonzero(np.diff(flags[1:]))
        if is_number and (bounds > 2 or (bounds == 2 and flags[1])):
            return -math.inf
        listed = np.count_nonzero(flags != flags[0])
        return -values[flags == 0].sum() - costs @ [1, bounds, listed]

    for _ in range(60):
        values = random.integers(-3, 4, 6).astype(float)
        mask, bits = best_mask(values, 6, costs)
        best = max(saved(values, np.array(flags)) for flags in itertools.product((0, 1), repeat=6))
        assert bits == pytest.approx(best)
        assert saved(values, mask >> np.arange(6) & 1) == pytest.approx(best)


@pytest.mark.parametrize("sample", [2**64 - 1, 0x1111111111111111])
def test_a_tally_sums_the_sampled_rows_by_bin(sample):
    problem = noisy_problem(40, 999)[2].problem
    index, features, word = problem.rows, np.array([2, 0]), np.uint64(sample)
    rows = index.from_bin[index.first_bin[1] + 20]
    values, queue = np.empty(2 * MAX_BINS), np.empty(2 * index.n_words, np.uint64)
    tally(problem, rows, 1, 3.0, 2.0, word, word, features, 2, values, queue)
    places = np.flatnonzero(np.unpackbits((rows & word).view(np.uint8), bitorder="little"))
    worth = np.where(index.first_word.searchsorted(places // 64, "right") == 2, 3.0, -2.0)
    expected = [np.bincount(problem.bins[places, f], worth, MAX_BINS) for f in features]
    assert len(places) > 50 and (values == np.ravel(expected)).all()


def test_only_long_lists_over_many_rows_shrink_the_population(monkeypatch):
    space = noisy_problem(40, 999)[2]
    assert learning._population(space) == 12
    monkeypatch.setattr(learning, "_HEAVY_PASS", 1)
    assert learning._population(space) == 4
