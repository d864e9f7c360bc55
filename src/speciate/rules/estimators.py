"""The rule learners as scikit-learn classifiers."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.errors import InputError
from speciate.rules.matching import BLOCK_ROWS
from speciate.rules.model import RuleList
from speciate.rules.tradeoff import Tradeoff, shorter_lists
from speciate.tables.estimators import TableEstimator, seed_from, target_name, threads_from
from speciate.tables.frames import columns_from_data, gather_numbers
from speciate.tables.model_files import save_model
from speciate.tables.table import Table


class RuleEstimator(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """What follows from having a `RuleList`."""

    rules_: RuleList
    _model_name = "rules_"
    class_weight: Any

    @property
    def n_conditions_(self) -> int:
        """The number of conditions over all rules."""
        self._check_fitted()
        return self.rules_.n_conditions

    @property
    def n_values_(self) -> int:
        """The number of values and bounds that the conditions list."""
        self._check_fitted()
        return self.rules_.n_values

    def predict(self, X: Any) -> Array:
        """Each row's class, by the first rule that matches it."""
        positions = self._positions(X)
        return self.classes_.take(self.rules_.verdicts).take(positions)

    def predict_proba(self, X: Any) -> FloatArray:
        """For each row, the smoothed class shares among the training rows that its rule decided."""
        positions = self._positions(X)
        return self.rules_.shares.take(positions, axis=0)

    def deciding_rule(self, X: Any) -> IntArray:
        """For each row, the number of the rule that decides it, from 1 as they are printed."""
        return self._positions(X).astype(np.int64) + 1

    def tradeoff(
        self, X: Any, y: Any, sample_weight: Any = None, *, held_out: Sequence[Any] | None = None
    ) -> Tradeoff:
        """Shorter versions of the rules, chosen on the training rows, with their accuracy.

        `held_out` is `(X, y)` or `(X, y, sample_weight)` of other rows to measure them on. Weights
        of rows and of classes steer the choice; the accuracy weighs only by those of rows.
        """
        table = self._prediction_table(X)
        labels = self._known_codes(y, table.n_rows)
        if labels.min() < 0:
            raise InputError(f"y has a class that training did not, in row {labels.argmin()}.")
        if held_out is not None and not (
            isinstance(held_out, tuple | list) and len(held_out) in (2, 3)
        ):
            raise InputError("held_out must be (X, y) or (X, y, sample_weight).")
        weights = self._class_weighted(self.class_weight, labels, sample_weight)
        lists = tuple(shorter_lists(self.rules_, table, labels, weights))
        others = None if held_out is None else self._accuracies(lists, *held_out)
        return Tradeoff(lists, self._accuracies(lists, X, y, sample_weight), others)

    def with_rules(self, rules: RuleList) -> Self:
        """A copy that predicts by other rules, such as `tradeoff(X, y).within(5)`."""
        self._check_fitted()
        own = self.rules_.schema, self.rules_.classes
        if not isinstance(rules, RuleList) or (rules.schema, rules.classes) != own:
            raise InputError("The rules must have this model's columns and classes.")
        model = copy.copy(self)
        model.rules_ = rules
        return model

    def to_text(self) -> str:
        """The numbered rules, as `print(model.rules_)` shows them."""
        self._check_fitted()
        return self.rules_.to_text()

    def to_sql(self) -> str:
        """An SQLite CASE expression that computes `predict` for a row."""
        self._check_fitted()
        return self.rules_.to_sql(self._labels_as_values())

    def to_python(self) -> str:
        """Source that defines `predict(row)` for a mapping from column names to cells."""
        self._check_fitted()
        return self.rules_.to_python(self._labels_as_values())

    def plot(self, axes: Any = None) -> Any:
        """Draw each rule with the training rows that it decides. Returns Matplotlib's axes."""
        self._check_fitted()
        return self.rules_.plot(axes)

    def _model_html(self) -> str:
        return self.rules_._repr_html_()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules as a JSON model file, which `load` and `speciate predict` read."""
        self._check_fitted()
        save_model(path, "rules", {**self.rules_.to_payload(), **self._label_fields()})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A classifier with the rules that `save` or `speciate rules --save` wrote."""
        model = cls()
        payload = model._load_payload(path, "rules", "rules")
        model.rules_ = rules = RuleList.from_payload(payload)
        model._adopt_labels(payload, rules.classes)
        model._adopt_schema(rules.schema)
        return model

    def _positions(self, X: Any) -> Array:
        """Each row's rule. Only the columns that the rules test are read."""
        self._check_fitted()
        X = self._checked_names(X)
        matcher = self.rules_.matcher
        plain = type(X) is np.ndarray and X.dtype.kind in "iuf" and matcher.is_numeric
        if plain and X.shape[1:] == (self.n_features_in_,) and len(X):
            blocks = []
            for start in range(0, len(X), BLOCK_ROWS):
                cells = gather_numbers(X[start : start + BLOCK_ROWS], matcher.columns)
                if np.isinf(cells).any():
                    break  # for the general way to name the cell
                blocks.append(matcher.decide_block(cells, cells.shape[1]))
            else:
                return np.concatenate(blocks)
        owner = type(self).__name__
        return matcher.decide(*columns_from_data(X, self.schema_, matcher.columns, owner))

    def _accuracies(
        self, lists: Sequence[RuleList], X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[float, ...]:
        table = self._prediction_table(X)
        labels = self._known_codes(y, table.n_rows)
        weights = self._weights(sample_weight, table.n_rows)
        return tuple(float(np.average(r.predict(table) == labels, weights=weights)) for r in lists)

    def _start(self, X: Any, y: Any, classes: Any = None) -> tuple[Table, Array]:
        """Read the training rows, and each one's position in `classes_`."""
        table = self._training_table(X)
        return table, self._class_codes(y, table.n_rows, classes)


class RuleClassifier(RuleEstimator):
    """Evolves a short, ordered list of IF-THEN rules from numbers, text, dates and missing cells.

    Args:
        max_rules: The most rules, not counting the default rule.
        max_conditions: The most conditions over all rules.
        class_weight: A weight for each label, or "balanced" to give every class the same total.
        max_seconds: A limit on the search's time. With it, a seed no longer fixes the result.
        random_state: Fixes the result, whatever `n_jobs` is.
        n_jobs: The number of threads. None and -1 mean every core.

    Attributes:
        rules_: The rules. Print them.
        n_conditions_: The number of conditions over all rules.
        n_values_: The number of values and bounds that they list.
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        class_weight: Any = None,
        max_seconds: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rules from an array, a list of rows, or a pandas or Polars frame."""
        from speciate.rules.search.learning import learn_rules

        table, labels = self._start(X, y)
        rules = learn_rules(
            table,
            labels,
            self._class_names(),
            seed=seed_from(self.random_state),
            weights=self._class_weighted(self.class_weight, labels, sample_weight),
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            max_seconds=self.max_seconds,
            threads=threads_from(self.n_jobs),
        )
        self.rules_ = replace(rules, target=target_name(y))
        return self
