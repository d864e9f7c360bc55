"""GABIL as a scikit-learn classifier."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.stream import derive_key
from speciate.errors import InputError
from speciate.rules.estimators import RuleEstimator
from speciate.rules.gabil.examples import Outcome
from speciate.rules.gabil.incremental import joined, recoded, widened
from speciate.rules.gabil.learning import Settings, run_gabil
from speciate.rules.model import RuleList
from speciate.tables.estimators import seed_from, target_name, threads_from
from speciate.tables.frames import table_from_data
from speciate.tables.table import Table


class GABILClassifier(RuleEstimator):
    """GABIL (De Jong, Spears and Gordon, 1993). In practice, prefer `RuleClassifier`.

    It evolves bit strings of whole rules. Their fitness is the square of the share of rows that
    they class rightly, with no reward for being short.

    Args:
        population: The number of bit strings.
        max_generations: A run ends here, or when every row is right.
        max_seconds: A limit on each run's time.
        max_rules: The most rules in a string.
        max_conditions: Past this many, the evolved rules are shortened as in `tradeoff`.
        class_weight: A weight for each label, or "balanced" to give every class the same total.
        max_ranges: The most ranges that a column of numbers is cut into.
        crossover_rate: The probability that a pair of parents is crossed.
        mutation_rate: The probability that each bit flips.
        add_alternative: The probability of AddAlternative, per child.
        drop_condition: The probability of DropCondition, per child.
        adaptive: Each string's own AA and DC bits say whether those two may be applied to it.
        sigma_scaling: Scale the fitness by its spread before the proportionate selection.
        random_state: Fixes the result, whatever `n_jobs` is.
        n_jobs: The number of threads. None and -1 mean every core.

    Attributes:
        rules_: The rules. Print them.
        n_conditions_: The number of conditions over all rules.
        n_values_: The number of values and bounds that they list.
        classes_: The labels, in the order of `predict_proba`'s columns.
        n_runs_: How often the genetic algorithm has run.
    """

    _table: Table
    _labels: Array
    _row_weights: FloatArray
    _outcome: Outcome

    def __init__(
        self,
        *,
        population: int = Settings.population,
        max_generations: int = Settings.max_generations,
        max_seconds: float | None = None,
        max_rules: int = Settings.max_rules,
        max_conditions: int | None = None,
        class_weight: Any = None,
        max_ranges: int = Settings.max_ranges,
        crossover_rate: float = Settings.crossover_rate,
        mutation_rate: float = Settings.mutation_rate,
        add_alternative: float = Settings.add_alternative,
        drop_condition: float = Settings.drop_condition,
        adaptive: bool = Settings.adaptive,
        sigma_scaling: bool = Settings.sigma_scaling,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.population = population
        self.max_generations = max_generations
        self.max_seconds = max_seconds
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.max_ranges = max_ranges
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.add_alternative = add_alternative
        self.drop_condition = drop_condition
        self.adaptive = adaptive
        self.sigma_scaling = sigma_scaling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rules from all the rows at once, forgetting any seen before."""
        return self._first_fit(X, y, None, sample_weight)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Keep these rows. If the rules get one wrong, evolve the population on all rows so far.

        The first call needs `classes`, unless its y has them all. Later rows may bring new
        categories.
        """
        if isinstance(self.class_weight, str):
            raise InputError("partial_fit cannot balance rows yet to come; give class weights.")
        if not self.__sklearn_is_fitted__():
            return self._first_fit(X, y, classes, sample_weight)
        if not hasattr(self, "_outcome"):
            raise InputError("A model file keeps no rows to go on from; use fit, or a pickle.")
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError("classes must be the same as in the first call.")
        fresh = self._fresh_table(X)
        new_labels = self._class_codes(y, fresh.n_rows, self.classes_)
        schema = widened(self._table, fresh)
        table = joined(self._table, table_from_data(X, schema))
        labels = np.concatenate([self._labels, new_labels])
        weights = np.concatenate([self._row_weights, self._weighed(new_labels, sample_weight)])
        # The rules keep their own schema, since a category they never saw must stay unseen. They
        # cannot read a column that was empty until now and turns out to be of another kind.
        readable = all(a.kind == b.kind for a, b in zip(schema, self.schema_, strict=True))
        batch = self._prediction_table(X) if readable else None
        ignored = weights[len(self._labels) :] == 0
        if batch and ((self.rules_.predict(batch) == new_labels) | ignored).all():
            self.rules_ = _with_rows(self.rules_, batch, new_labels, weights)
            self._table, self._labels, self._row_weights = table, labels, weights
        else:
            earlier = recoded(self._outcome, schema)
            self._run(table, labels, weights, self.rules_.target, earlier)
        return self

    def _fresh_table(self, X: Any) -> Table:
        """X with the known columns, but with kinds and categories of its own."""
        table = table_from_data(X)
        if table.names != self._table.names:
            self._prediction_table(X)  # names what is wrong, if anything is
        return table

    def _weighed(self, labels: Array, sample_weight: Any) -> FloatArray:
        weights = self._class_weighted(self.class_weight, labels, sample_weight)
        return np.ones(len(labels)) if weights is None else weights

    def _first_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Self:
        table, labels = self._start(X, y, classes)
        self._seed, self.n_runs_ = seed_from(self.random_state), 0
        own_copy = table.take(np.arange(table.n_rows))  # the user may reuse X for the next batch
        self._run(own_copy, labels, self._weighed(labels, sample_weight), target_name(y), None)
        return self

    def _run(
        self,
        table: Table,
        labels: Array,
        weights: FloatArray,
        target: str,
        earlier: Outcome | None,
    ) -> None:
        self._outcome = run_gabil(
            table,
            labels,
            self._class_names(),
            Settings(**{f.name: getattr(self, f.name) for f in fields(Settings)}),
            seed=derive_key(self._seed, self.n_runs_),
            weights=weights,
            threads=threads_from(self.n_jobs),
            earlier=earlier,
        )
        self._table, self._labels, self._row_weights = table, labels, weights
        self.rules_, self.schema_ = replace(self._outcome.rules, target=target), table.schema
        self.n_runs_ += 1


def _with_rows(model: RuleList, table: Table, labels: Array, weights: FloatArray) -> RuleList:
    """The same rules, with more rows in their counts. `weights` covers the old rows, then these."""
    before, added = np.split(weights / weights[weights > 0].mean(), [-table.n_rows])
    counts = np.array([rule.counts for rule in model.rules])
    totals = np.array([rule.weights for rule in model.rules]) * before[before > 0].mean()
    cells = model.deciding_rules(table), labels
    np.add.at(counts, cells, added > 0)
    np.add.at(totals, cells, added)
    rows = zip(model.rules, counts.tolist(), totals.tolist(), strict=True)
    rules = (replace(rule, counts=tuple(n), weights=tuple(total)) for rule, n, total in rows)
    return replace(model, rules=tuple(rules))
