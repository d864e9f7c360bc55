"""Learning a rule list from a table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.threads import Scratch, available_cores
from speciate.engine.fitness import KernelFitness
from speciate.engine.ga import GA
from speciate.engine.optimize import minimize
from speciate.engine.result import Result
from speciate.engine.selection import TournamentSelection
from speciate.engine.survival import PlusSurvival
from speciate.errors import InputError, check_count, check_number
from speciate.rules.bitsets import index_rows
from speciate.rules.features import discretise
from speciate.rules.model import Rule, RuleList
from speciate.rules.search.genome import (
    LENGTH,
    MAX_LENGTH,
    RuleProblem,
    describe_costs,
    description_length,
)
from speciate.rules.search.space import RuleLists
from speciate.rules.search.thresholds import add_cuts, sharpen
from speciate.tables.rows import even_fractions, relative_weights
from speciate.tables.table import Table

MAX_RULES = 1000
MAX_CLASSES = 1000
SEARCH_ROWS = 200_000  # more rows seldom change a list that is short enough to read

_RANGES = 48  # leaves room in a mask for cuts that turn out to matter
# If the grid of ranges caused this share of the errors, the search is repeated on a better grid.
_COARSE_SHARE, _MOST_SEARCHES = 0.1, 3
# Each child is improved by local search, so a few are enough, and survival is pressure enough.
_METHOD = GA(
    selection=TournamentSelection(1),
    crossover_rate=0.8,
    survival=PlusSurvival(distinct=True),
)
# A run ends when this many generations together gain less than this share of the fitness.
_PATIENCE, _LEAST_GAIN = 10, 0.002
# A long list over many rows gains more from another pass than from another rival. Past this many
# rules times words of rows, the population shrinks.
_HEAVY_PASS, _MOST_LISTS, _FEWEST_LISTS = 25_000, 12, 4


def learn_rules(
    table: Table,
    labels: Array,
    classes: Sequence[str],
    *,
    seed: int | None,
    weights: Array | None = None,
    costs: Array | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    max_seconds: float | None = None,
    threads: int | None = None,
) -> RuleList:
    """Evolve a short list of rules that predicts `labels`, which are positions in `classes`.

    Only the ratios of the `weights` matter. With `costs[true, predicted]`, each rule takes the
    class of least expected cost. `max_rules` does not count the default rule. The search
    ends when it stops gaining, so unless `max_seconds` cuts it short, a seed gives the same rules
    on any number of `threads`. Past `SEARCH_ROWS` rows, it reads an even sample of the large
    classes; the counts shown with the rules always cover every row.
    """
    deadline = math.inf
    if max_seconds is not None:
        deadline = perf_counter() + check_number("max_seconds", max_seconds, 0)
    max_rules = MAX_RULES if max_rules is None else check_count("max_rules", max_rules, 0)
    if max_conditions is None:
        max_conditions = MAX_RULES * MAX_LENGTH
    max_conditions = check_count("max_conditions", max_conditions, 0)
    threads = available_cores() if threads is None else check_count("threads", threads, 1, 1024)
    labels = _checked_labels(labels, table.n_rows, len(classes))
    weights = None if weights is None else relative_weights(weights, table.n_rows)
    costs = None if costs is None else _checked_costs(costs, len(classes))

    rows, row_weights = _search_rows(labels, row_stakes(labels, weights, costs))
    sample = table if len(rows) == table.n_rows else table.take(rows)
    present, sample_labels = np.unique(labels[rows], return_inverse=True)
    max_rules = min(max_rules, max_conditions, MAX_RULES, len(present) + 10 + len(rows) // 8)
    features = discretise(sample, _RANGES, sample_labels)
    commonest = int(np.bincount(sample_labels, row_weights).argmax())
    model = RuleList(table.schema, tuple(classes), (Rule((), commonest),))
    for _ in range(_MOST_SEARCHES if features and max_rules and len(present) > 1 else 0):
        index = index_rows(sample, features, sample_labels, len(present), row_weights)
        bits = describe_costs(features, len(present), len(rows))
        problem = RuleProblem(*index, *bits, float(len(rows)), max_conditions, len(features))
        space = RuleLists(features, problem, max_rules, threads, deadline)
        coarse = replace(model, rules=_evolve(space, seed))
        model = sharpen(coarse, features, sample, sample_labels, row_weights)
        before, after = (
            row_weights[m.predict(sample) != sample_labels].sum() for m in (coarse, model)
        )
        if after >= (1 - _COARSE_SHARE) * before or perf_counter() > deadline:
            break
        features = add_cuts(features, model, sample)
    rules = tuple(Rule(rule.conditions, int(present[rule.label])) for rule in model.rules)
    model = replace(model, rules=rules).measured(table, labels, weights)
    return model if costs is None else _cheapest(model, costs).measured(table, labels, weights)


def row_stakes(
    labels: IntArray, weights: FloatArray | None, costs: FloatArray | None
) -> FloatArray:
    """Each row's weight, times the mean cost of getting it wrong: exact for two classes."""
    weights = np.ones(len(labels)) if weights is None else weights
    if costs is None:
        return weights
    regret = (costs - costs.min(axis=1, keepdims=True)).mean(axis=1)
    stakes: FloatArray = weights * regret[labels]
    return stakes if stakes.any() else weights


def _cheapest(model: RuleList, costs: FloatArray) -> RuleList:
    """Give each rule the class of least expected cost, and drop those that repeat the default."""
    rules = []
    for rule in model.rules:
        expected = np.array(rule.weights) @ costs
        label = rule.label if expected[rule.label] == expected.min() else int(expected.argmin())
        rules.append(replace(rule, label=label))
    while len(rules) > 1 and rules[-2].label == rules[-1].label:
        del rules[-2]
    return replace(model, rules=tuple(rules))


def _evolve(space: RuleLists, seed: int | None) -> tuple[Rule, ...]:
    population = _population(space)
    patience = _PATIENCE * _MOST_LISTS // population  # the same number of children
    bests: list[float] = []

    def is_done(result: Result) -> bool:
        bests.append(result.fitness)
        stalled = len(bests) > patience and bests[-1] >= bests[-1 - patience] * (1 - _LEAST_GAIN)
        return stalled or perf_counter() > space.deadline

    sets = Scratch((2, len(space.problem.rows.word_weight)), np.uint64)
    result = minimize(
        KernelFitness(description_length, space.problem, sets),
        space,
        method=replace(_METHOD, population=population),
        seed=seed,
        workers=space.threads,
        callback=is_done,
        progress=False,
    )
    if result.reason == "interrupted":
        raise KeyboardInterrupt
    rules: tuple[Rule, ...] = result.best
    return rules


def _population(space: RuleLists) -> int:
    """How many lists to evolve, judged by the length of one first list."""
    words = space.problem.rows.n_words
    if space.max_rules * words <= _HEAVY_PASS:
        return _MOST_LISTS
    work = max(int(space.sample(0, 1)[0, LENGTH]) * words, _HEAVY_PASS)
    return max(2 * round(_MOST_LISTS / 2 * _HEAVY_PASS / work), _FEWEST_LISTS)  # whole pairs


def _checked_labels(labels: Array, n_rows: int, n_classes: int) -> IntArray:
    labels = np.asarray(labels)
    if not n_rows:
        raise InputError("Rules cannot be learned from a table with no rows.")
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"Rules can tell at most {MAX_CLASSES:,} classes apart, not {n_classes:,}."
        )
    if labels.shape != (n_rows,) or labels.dtype.kind not in "iu":
        raise InputError(f"There must be one whole-number label for each of the {n_rows:,} rows.")
    if labels.min() < 0 or labels.max() >= n_classes:
        raise InputError(f"Each label must be the position of one of the {n_classes:,} classes.")
    return labels.astype(np.int64)


def _checked_costs(costs: Array, n_classes: int) -> FloatArray:
    costs = np.asarray(costs)
    if costs.shape != (n_classes, n_classes) or costs.dtype.kind not in "biuf":
        raise InputError(f"Costs must be a {n_classes:,} by {n_classes:,} table of numbers.")
    if not (np.isfinite(costs).all() and costs.min() >= 0 and costs.any()):
        raise InputError("Costs must be finite, not negative, and not all zero.")
    return np.asarray(costs / costs.max(), np.float64)


def _search_rows(labels: IntArray, weights: FloatArray) -> tuple[IntArray, FloatArray]:
    """The rows to search on, and their weights, whose mean is 1. Each class keeps its share."""
    rows = np.flatnonzero(weights)
    if len(rows) > SEARCH_ROWS:
        totals, sizes = np.bincount(labels, weights), np.bincount(labels[rows])
        rising = np.sort(sizes)
        quota = ((SEARCH_ROWS - rising.cumsum() + rising) / np.arange(len(sizes), 0, -1)).max()
        by_class = rows[np.argsort(labels[rows], kind="stable")]
        rows = np.sort(by_class[even_fractions(len(rows)) * sizes[labels[by_class]] < quota])
        sampled = np.bincount(labels[rows], weights[rows])
        kept = weights[rows] / sampled[labels[rows]] * totals[labels[rows]]
        return rows, kept / kept.mean()
    return rows, weights[rows] / weights[rows].mean()
