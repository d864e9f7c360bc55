"""The rule learners as scikit-learn classifiers."""

from __future__ import annotations

import os
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.stream import derive_key
from speciate.errors import InputError
from speciate.rules import gabil, gabil_incremental
from speciate.rules.model import RuleList
from speciate.tables.estimators import TableEstimator, seed_from, threads_from
from speciate.tables.frames import table_from_data
from speciate.tables.model_files import Fields, load_model, save_model
from speciate.tables.table import Table


class _RuleEstimator(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """What follows from having a `RuleList`."""

    rules_: RuleList

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rules_")

    @property
    def n_conditions_(self) -> int:
        """The number of conditions over all rules."""
        check_is_fitted(self)
        return self.rules_.n_conditions

    def predict(self, X: Any) -> Array:
        """Each row's class, by the first rule that matches it."""
        table = self._prediction_table(X)
        return self.classes_[self.rules_.predict(table)]

    def predict_proba(self, X: Any) -> FloatArray:
        """For each row, the smoothed class shares among the training rows that its rule decided."""
        table = self._prediction_table(X)
        return self.rules_.probabilities(table)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules as a JSON model file, which `load` and `speciate predict` read."""
        check_is_fitted(self)
        payload, labels = self.rules_.to_payload(), self.classes_.tolist()
        if self.classes_.dtype.kind in "biuf":
            payload["labels"] = labels
        save_model(path, "rules", payload)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A classifier with the rules that `save` or `speciate rules --save` wrote."""
        kind, payload = load_model(path)
        if kind != "rules":
            raise InputError(f"{os.fspath(path)} holds a model of the kind {kind!r}, not rules.")
        model = cls()
        model.rules_ = rules = RuleList.from_payload(payload)
        model.classes_ = np.array(rules.classes, object)
        if (labels := payload.get("labels")) is not None:
            kinds = set(map(type, labels)) if isinstance(labels, list) else set()
            if kinds not in ({bool}, {int}, {float}) or tuple(map(str, labels)) != rules.classes:
                Fields(payload).refuse("labels", "the classes as numbers or as true and false")
            model.classes_ = np.array(labels)
        names = [spec.name for spec in rules.schema]
        model.schema_, model.n_features_in_ = rules.schema, len(names)
        if names != [f"x{at}" for at in range(len(names))]:
            model.feature_names_in_ = np.array(names, object)
        return model

    def _prediction_table(self, X: Any) -> Table:
        check_is_fitted(self)  # a fit that failed may have set the schema
        return super()._prediction_table(X)

    def _start(self, X: Any, y: Any, classes: Any = None) -> tuple[Table, Array]:
        """Read the training data. A fit that fails must not leave old rules under new columns."""
        self.__dict__.pop("rules_", None)
        table = self._training_table(X)
        return table, self._class_codes(y, table.n_rows, classes)

    def _class_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes_.tolist()))


def _target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "class"


class RuleClassifier(_RuleEstimator):
    """Evolves a short, ordered list of IF-THEN rules from numbers, text, dates and missing cells.

    Args:
        max_rules: The most rules, not counting the default rule.
        max_conditions: The most conditions over all rules.
        max_seconds: A limit on the search's time. With it, a seed no longer fixes the result.
        random_state: Fixes the result, whatever `n_jobs` is.
        n_jobs: The number of threads. None and -1 mean every core.

    Attributes:
        rules_: The rules. Print them.
        n_conditions_: The number of conditions over all rules.
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        max_seconds: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rules from an array, a list of rows, or a pandas or Polars frame."""
        from speciate.rules.search import learn_rules

        table, labels = self._start(X, y)
        rules = learn_rules(
            table,
            labels,
            self._class_names(),
            seed=seed_from(self.random_state),
            weights=self._weights(sample_weight, table.n_rows),
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            max_seconds=self.max_seconds,
            threads=threads_from(self.n_jobs),
        )
        self.rules_ = replace(rules, target=_target_name(y))
        return self


class GABILClassifier(_RuleEstimator):
    """GABIL (De Jong, Spears and Gordon, 1993). In practice, prefer `RuleClassifier`.

    It evolves bit strings of whole rules. Their fitness is the square of the share of rows that
    they class rightly, with no reward for being short.

    Args:
        population: The number of bit strings.
        max_generations: A run ends here, or when every row is right.
        max_seconds: A limit on each run's time.
        max_rules: The most rules in a string.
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
        classes_: The labels, in the order of `predict_proba`'s columns.
        n_runs_: How often the genetic algorithm has run.
    """

    _table: Table
    _labels: Array
    _outcome: gabil.Outcome

    def __init__(
        self,
        *,
        population: int = gabil.Settings.population,
        max_generations: int = gabil.Settings.max_generations,
        max_seconds: float | None = None,
        max_rules: int = gabil.Settings.max_rules,
        max_ranges: int = gabil.Settings.max_ranges,
        crossover_rate: float = gabil.Settings.crossover_rate,
        mutation_rate: float = gabil.Settings.mutation_rate,
        add_alternative: float = gabil.Settings.add_alternative,
        drop_condition: float = gabil.Settings.drop_condition,
        adaptive: bool = gabil.Settings.adaptive,
        sigma_scaling: bool = gabil.Settings.sigma_scaling,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.population = population
        self.max_generations = max_generations
        self.max_seconds = max_seconds
        self.max_rules = max_rules
        self.max_ranges = max_ranges
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.add_alternative = add_alternative
        self.drop_condition = drop_condition
        self.adaptive = adaptive
        self.sigma_scaling = sigma_scaling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn rules from all the rows at once, forgetting any seen before."""
        return self._first_fit(X, y, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Keep these rows. If the rules get one wrong, evolve the population on all rows so far.

        The first call needs `classes`, unless its y has them all. Later rows may bring new
        categories.
        """
        if not self.__sklearn_is_fitted__():
            return self._first_fit(X, y, classes)
        if not hasattr(self, "_outcome"):
            raise InputError("A model file keeps no rows to go on from; use fit, or a pickle.")
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError("classes must be the same as in the first call.")
        fresh = self._fresh_table(X)
        new_labels = self._class_codes(y, fresh.n_rows, self.classes_)
        schema = gabil_incremental.widened(self._table, fresh)
        table = gabil_incremental.joined(self._table, table_from_data(X, schema))
        labels = np.concatenate([self._labels, new_labels])
        # The rules keep their own schema, since a category they never saw must stay unseen. They
        # cannot read a column that was empty until now and turns out to be of another kind.
        readable = all(a.kind == b.kind for a, b in zip(schema, self.schema_, strict=True))
        batch = self._prediction_table(X) if readable else None
        if batch and (self.rules_.predict(batch) == new_labels).all():
            self.rules_ = _with_rows(self.rules_, batch, new_labels)
            self._table, self._labels = table, labels
        else:
            earlier = gabil_incremental.recoded(self._outcome, schema)
            self._run(table, labels, self.rules_.target, earlier)
        return self

    def _fresh_table(self, X: Any) -> Table:
        """X with the known columns, but with kinds and categories of its own."""
        table = table_from_data(X)
        if table.names != self._table.names:
            self._prediction_table(X)  # names what is wrong, if anything is
        return table

    def _first_fit(self, X: Any, y: Any, classes: Any) -> Self:
        table, labels = self._start(X, y, classes)
        self._seed, self.n_runs_ = seed_from(self.random_state), 0
        own_copy = table.take(np.arange(table.n_rows))  # the user may reuse X for the next batch
        self._run(own_copy, labels, _target_name(y), None)
        return self

    def _run(self, table: Table, labels: Array, target: str, earlier: gabil.Outcome | None) -> None:
        self._outcome = gabil.run_gabil(
            table,
            labels,
            self._class_names(),
            gabil.Settings(**{f.name: getattr(self, f.name) for f in fields(gabil.Settings)}),
            seed=derive_key(self._seed, self.n_runs_),
            threads=threads_from(self.n_jobs),
            earlier=earlier,
        )
        self._table, self._labels = table, labels
        self.rules_, self.schema_ = replace(self._outcome.rules, target=target), table.schema
        self.n_runs_ += 1


def _with_rows(model: RuleList, table: Table, labels: Array) -> RuleList:
    """The same rules, with more rows in their counts."""
    rules = []
    for old, new in zip(model.rules, model.measured(table, labels).rules, strict=True):
        counts = tuple(a + b for a, b in zip(old.counts, new.counts, strict=True))
        rules.append(replace(old, counts=counts, weights=tuple(map(float, counts))))
    return replace(model, rules=tuple(rules))
