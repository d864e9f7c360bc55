"""Symbolic regression as a scikit-learn regressor."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from speciate.compiled.arrays import FloatArray
from speciate.formulas.fitting import learn_formulas
from speciate.formulas.functions import Function, choose_functions
from speciate.formulas.model import Front
from speciate.tables.estimators import TableEstimator, seed_from, target_name, threads_from
from speciate.tables.frames import columns_from_data
from speciate.tables.model_files import save_model
from speciate.tables.words import counted


class SymbolicRegressor(RegressorMixin, TableEstimator):  # type: ignore[misc]
    """Finds a formula that predicts a number from numbers, text, dates and missing cells.

    Args:
        functions: Names of built-in functions, and your own as `Function` objects. By default
            add, sub, mul, div, square, sqrt, exp, log, sin and cos.
        max_size: The most functions, columns and constants in a formula.
        max_seconds: A limit on the whole fit. With it, a seed no longer fixes the result.
        max_generations: A limit on the search.
        learning: "lamarckian" passes fitted constants on to offspring; "baldwinian" does not.
        n_jobs: The number of threads. None and -1 mean every core.
        random_state: Fixes the result, whatever `n_jobs` is.

    Attributes:
        formula_: The chosen formula, as a SymPy expression.
        front_: The best formula of each size. Print it.
    """

    front_: Front
    _model_name = "front_"

    def __init__(
        self,
        *,
        functions: str | Sequence[str | Function] | None = None,
        max_size: int | None = None,
        max_seconds: float | None = None,
        max_generations: int | None = None,
        learning: str = "lamarckian",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.functions = functions
        self.max_size = max_size
        self.max_seconds = max_seconds
        self.max_generations = max_generations
        self.learning = learning
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find formulas from an array, a list of rows, or a pandas or Polars frame."""
        started = perf_counter()
        table = self._training_table(X)
        self.front_ = learn_formulas(
            table,
            self._numeric_target(y, table.n_rows),
            seed=seed_from(self.random_state),
            target=target_name(y, "y"),
            weights=self._weights(sample_weight, table.n_rows),
            functions=self.functions,
            max_size=self.max_size,
            max_seconds=self.max_seconds,
            max_generations=self.max_generations,
            learning=self.learning,
            threads=threads_from(self.n_jobs),
            started=started,
        )
        return self

    def predict(self, X: Any) -> FloatArray:
        """The formula's value in each row. Where it has none: NaN, and a `RuntimeWarning`."""
        self._check_fitted()
        formula, owner = self.front_.chosen, type(self).__name__
        columns = columns_from_data(self._checked_names(X), self.schema_, formula.columns, owner)
        values = formula.compute(*columns)
        if (undefined := np.isnan(values)).any():
            warnings.warn(
                f"The prediction is NaN in {counted(int(undefined.sum()), 'row')}, first in row "
                f"{undefined.argmax()}: a cell is missing or the formula has no value there.",
                RuntimeWarning,
                stacklevel=2,
            )
        return values

    @property
    def formula_(self) -> Any:
        """The chosen formula, with a plain SymPy `Symbol` named after each column."""
        self._check_fitted()
        return self.front_.chosen.sympy()

    @property
    def size_(self) -> int:
        """The number of functions, columns and constants in the chosen formula."""
        self._check_fitted()
        return self.front_.chosen.size

    def with_size(self, size: int) -> Self:
        """A copy that predicts by the front's most accurate formula of at most this size."""
        self._check_fitted()
        model = copy.copy(self)
        model.front_ = self.front_.within(size)
        return model

    def to_text(self) -> str:
        """The equation, and how it reads any text, dates and missing cells."""
        self._check_fitted()
        return self.front_.chosen.to_text()

    def latex(self) -> str:
        """The formula as LaTeX for maths mode."""
        self._check_fitted()
        return self.front_.chosen.latex()

    def plot(self, X: Any, y: Any, axes: Any = None) -> Any:
        """Draw how the formula fits these rows. Returns Matplotlib's axes."""
        self._check_fitted()
        table = self._prediction_table(X)
        return self.front_.chosen.plot(table, self._numeric_target(y, table.n_rows), axes)

    def _model_html(self) -> str:
        return self.front_._repr_html_()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the front as a JSON model file. Your own functions are saved by name only."""
        self._check_fitted()
        save_model(path, "formula", self.front_.to_payload())

    @classmethod
    def load(cls, path: str | os.PathLike[str], functions: Iterable[str | Function] = ()) -> Self:
        """The model that `save` or `speciate formula --save` wrote, given any own `functions`."""
        payload = cls._load_payload(path, "formula", "a formula")
        own = [f for f in choose_functions(functions or None) if isinstance(f, Function)]
        model = cls()
        model.front_ = Front.from_payload(payload, own)
        model._adopt_schema(model.front_.chosen.vocabulary.schema)
        return model
