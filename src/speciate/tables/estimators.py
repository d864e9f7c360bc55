"""The scikit-learn contract, kept once for every estimator that learns from a table."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from speciate.compiled.threads import available_cores
from speciate.errors import InputError, check_count, check_number
from speciate.tables.frames import column_names, is_missing, table_from_data
from speciate.tables.model_files import Fields, load_model
from speciate.tables.table import Schema, Table
from speciate.tables.words import quoted


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Base of the estimators: `class Mine(ClassifierMixin, TableEstimator)`.

    `fit` calls `_training_table`, then `_class_codes` or `_numeric_target`, then `_weights`.
    `predict` calls `_prediction_table`.
    """

    schema_: Schema
    classes_: NDArray[Any]
    n_features_in_: int
    _model_name = "schema_"
    """The attribute that `fit` sets last, so that a fit that failed leaves no model."""
    _picks_columns = False
    """A command may have left columns out, so a loaded model picks its own from a frame."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._model_name)

    def _check_fitted(self) -> None:
        """As `check_is_fitted`, which is too slow for predicting a few rows."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model stands above scikit-learn's diagram of the settings."""
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle and self.__sklearn_is_fitted__():
            bundle["text/html"] = self._model_html() + bundle["text/html"]
        return bundle

    def _model_html(self) -> str:
        return ""

    def _training_table(self, X: Any) -> Table:
        """Forget any model, read X, and set `schema_`, `n_features_in_` and `feature_names_in_`."""
        for name in (self._model_name, "feature_names_in_", "_picks_columns"):
            self.__dict__.pop(name, None)
        table = table_from_data(X)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        self.schema_, self.n_features_in_ = table.schema, len(table.columns)
        return table

    def _prediction_table(self, X: Any) -> Table:
        """Read X as the training data was read; also for later calls of `partial_fit`."""
        self._check_fitted()
        return table_from_data(self._checked_names(X), self.schema_, owner=type(self).__name__)

    def _adopt_schema(self, schema: Schema) -> None:
        """Take on the columns of a model that was loaded from a file."""
        names = [spec.name for spec in schema]
        self.schema_, self.n_features_in_ = schema, len(names)
        if names != [f"x{at}" for at in range(len(names))]:
            self.feature_names_in_, self._picks_columns = np.array(names, object), True

    @staticmethod
    def _load_payload(path: str | os.PathLike[str], kind: str, called: str) -> dict[str, Any]:
        """The payload of a model file, which must be of this kind."""
        found, payload = load_model(path)
        if found != kind:
            raise InputError(
                f"{os.fspath(path)} holds a model of the kind {quoted(found)}, not {called}."
            )
        return payload

    def _label_fields(self) -> dict[str, Any]:
        """What a payload needs, besides the classes' names, to give back labels of their type."""
        return {"labels": self.classes_.tolist()} if self.classes_.dtype.kind in "biuf" else {}

    def _adopt_labels(self, payload: dict[str, Any], names: tuple[str, ...]) -> None:
        """Set `classes_` from a payload that has any `_label_fields`."""
        self.classes_ = np.array(names, object)
        if (labels := payload.get("labels")) is not None:
            kinds = set(map(type, labels)) if isinstance(labels, list) else set()
            if kinds not in ({bool}, {int}, {float}) or tuple(map(str, labels)) != names:
                Fields(payload).refuse("labels", "the classes as numbers or as true and false")
            self.classes_ = np.array(labels)

    def _class_names(self) -> tuple[str, ...]:
        return tuple(map(str, self._labels_as_values()))

    def _labels_as_values(self) -> list[Any]:
        labels = self.classes_  # as a list, NumPy's finest dates would become integers
        return list((labels.astype(str) if labels.dtype.kind in "Mm" else labels).tolist())

    def _checked_names(self, X: Any) -> Any:
        """Leave other names than those of training to scikit-learn, whose check is slow."""
        expected = list(getattr(self, "feature_names_in_", ()))
        if len(getattr(X, "shape", ())) == 2 and (names := column_names(X)) != expected:
            if self._picks_columns and set(expected) <= set(names):
                return X[expected]
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _class_codes(self, y: Any, n_rows: int, classes: Any = None) -> NDArray[np.int32]:
        """Set `classes_`, in the user's own type, and return each row's position in it.

        `classes` fixes the classes, as `partial_fit` must; they otherwise come from y.
        """
        labels = self._target(y, n_rows)
        try:
            found, codes = _distinct(labels)
        except TypeError:
            raise InputError("y mixes text with other kinds of label; use one kind.") from None
        # Text always makes classes, and checking every row of it is slow.
        check_classification_targets(list(found[:1]) if found.dtype == object else found[codes])
        self.classes_ = found if classes is None else np.unique(np.asarray(classes))
        position = {label: at for at, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in found.tolist() if label not in position]:
            raise InputError(f"y holds {unknown[0]!r}, which is not one of the classes.")
        return np.array([position[label] for label in found.tolist()], np.int32)[codes]

    def _numeric_target(self, y: Any, n_rows: int) -> NDArray[np.float64]:
        """y as finite numbers."""
        target = self._target(y, n_rows)
        try:
            return np.ascontiguousarray(target, np.float64)
        except (TypeError, ValueError):
            raise InputError("y must hold numbers; a classifier learns other labels.") from None

    def _weights(self, sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
        """A fresh array of one weight a row, or None if none were given."""
        if sample_weight is None:
            return None
        try:
            weights = np.asarray(sample_weight).astype(np.float64)
        except (TypeError, ValueError):
            raise InputError("sample_weight must hold numbers.") from None
        if weights.ndim == 0:
            weights = np.full(n_rows, weights)
        if weights.shape != (n_rows,):
            raise InputError(f"sample_weight must have shape ({n_rows},), not {weights.shape}.")
        if not np.isfinite(weights).all() or (weights < 0).any():
            raise InputError("sample_weight must be finite and not negative.")
        if not weights.any():
            raise InputError("sample_weight must hold at least one weight that is not zero.")
        return weights

    def _class_weighted(
        self, class_weight: Any, codes: NDArray[Any], sample_weight: Any
    ) -> NDArray[np.float64] | None:
        """Each row's own weight times its class's, or None if neither was given."""
        weights = self._weights(sample_weight, len(codes))
        if class_weight is None:
            return weights
        labels = self.classes_.tolist()
        if isinstance(class_weight, dict):
            # A fold may lack a class, so an extra key is a slip only if a class also lacks a key.
            strays = [label for label in class_weight if label not in labels]
            if strays and any(label not in class_weight for label in labels):
                raise InputError(f"class_weight names {strays[0]!r}, which is not a class.")
            given = [class_weight.get(label, 1) for label in labels]
            by_class = np.array([check_number("A class's weight", w, 0) for w in given])
        elif isinstance(class_weight, str) and class_weight == "balanced":
            totals = np.bincount(codes, weights, len(labels))
            by_class = totals.max() / np.where(totals > 0, totals, np.inf)
        else:
            raise InputError(
                f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}."
            )
        weights = by_class[codes] * (1 if weights is None else weights)
        if not (weights.any() and np.isfinite(weights).all()):
            raise InputError("class_weight must leave finite weights that are not all zero.")
        return np.asarray(weights, np.float64)

    def _known_codes(self, y: Any, n_rows: int) -> NDArray[np.intp]:
        """Each label's position in `classes_`, or -1 if it is not there."""
        position = {label: at for at, label in enumerate(self.classes_.tolist())}
        return np.array([position.get(label, -1) for label in self._target(y, n_rows).tolist()])

    def _target(self, y: Any, n_rows: int) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        target: NDArray[Any] = np.asarray(y)
        if target.dtype.kind == "U" and isinstance(y, list | tuple):
            objects = np.asarray(y, object)  # NumPy would spell NaN and numbers as text
            target = target if all(isinstance(v, str) for v in objects.flat) else objects
        if target.dtype.kind == "T":
            target = target.astype(object)
        target = column_or_1d(target, warn=True)
        if len(target) != n_rows:
            raise InputError(f"X has {n_rows:,} rows but y has {len(target):,}.")
        if target.dtype == object and any(map(is_missing, set(target))):
            bad = np.array([is_missing(label) for label in target])
        else:
            bad = ~np.isfinite(target) if target.dtype.kind in "fM" else np.zeros(1, bool)
        if bad.any():
            raise InputError(f"y is missing (NaN) or infinite in row {bad.argmax()}; drop it.")
        return target


def target_name(y: Any, default: str = "class") -> str:
    """What a model calls its target: the name of a Series, or else the default."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else default


def seed_from(random_state: Any) -> int:
    """A seed from None, an int or a NumPy generator. None never touches global random state."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return check_count("random_state", random_state, low=0)


def threads_from(n_jobs: Any) -> int:
    """A number of threads: None and -1 mean every core, -2 all but one, and so on."""
    cores = available_cores()
    if n_jobs is None:
        return cores
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or int(n_jobs) == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, cores + 1 + int(n_jobs))


def _distinct(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    found = sorted(set(labels))  # far quicker than sorting every row's object
    position = {label: at for at, label in enumerate(found)}
    codes = np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
    return np.array(found, object if isinstance(found[0], str) else None), codes
