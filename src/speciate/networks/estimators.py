"""Networks as scikit-learn estimators."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from speciate.compiled.arrays import Array, FloatArray
from speciate.display import html_table
from speciate.errors import InputError, check_function
from speciate.networks.costs import cost_matrix
from speciate.networks.model import NetworkModel, confident_classes
from speciate.tables.estimators import TableEstimator, seed_from, target_name, threads_from
from speciate.tables.model_files import save_model
from speciate.tables.table import Table

if TYPE_CHECKING:
    from speciate.networks.network import Network

Loss = Callable[[Array, Array], float]


class NeuralEstimator(TableEstimator):
    """What the classifier and the regressor share."""

    model_: NetworkModel
    _model_name = "model_"

    def __init__(
        self,
        *,
        hidden: int | Sequence[int] | None = None,
        activation: str = "relu",
        training: str = "backpropagation",
        loss: Loss | None = None,
        learning_rate: float | None = None,
        max_epochs: int | None = None,
        max_seconds: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.training = training
        self.loss = loss
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.max_seconds = max_seconds
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def network_(self) -> Network:
        """The fitted network. It reads `encode(X)`, and gives logits or a scaled number."""
        self._check_fitted()
        return self.model_.network()

    @property
    def input_names_(self) -> tuple[str, ...]:
        """What each of the network's inputs is."""
        self._check_fitted()
        return self.model_.encoding.names

    def encode(self, X: Any) -> Array:
        """The network's inputs for each row."""
        table = self._prediction_table(X)
        return self.model_.encoding.encode(table)

    def _model_html(self) -> str:
        return html_table(self.model_.to_text(), (), ())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a JSON file, which `load` and `speciate predict` read."""
        self._check_fitted()
        save_model(path, "network", self._payload())

    def _payload(self) -> dict[str, Any]:
        return self.model_.to_payload()

    def _adopt(self, path: str | os.PathLike[str], classifies: bool) -> dict[str, Any]:
        """Take on a file's model, and return its payload."""
        payload = self._load_payload(path, "network", "a network")
        self.model_ = NetworkModel.from_payload(payload)
        if bool(self.model_.classes) != classifies:
            other = "NeuralRegressor" if classifies else "NeuralClassifier"
            raise InputError(f"{os.fspath(path)} holds a {other}; use {other}.load.")
        self._adopt_schema(self.model_.encoding.schema)
        return payload

    def _learn(self, table: Table, y: Array, classes: tuple[str, ...], **own: Any) -> Self:
        from speciate.networks.fitting import learn_network

        if self.loss is not None:
            check_function("loss", self.loss)
        self.model_ = learn_network(
            table,
            y,
            classes,
            seed=seed_from(self.random_state),
            hidden=self.hidden,
            activation=self.activation,
            training=self.training,
            learning_rate=self.learning_rate,
            max_epochs=self.max_epochs,
            max_seconds=self.max_seconds,
            threads=threads_from(self.n_jobs),
            **own,
        )
        return self


class NeuralClassifier(ClassifierMixin, NeuralEstimator):  # type: ignore[misc]
    """Trains a network to predict a class from numbers, text, dates and missing cells.

    Args:
        hidden: The size of the hidden layer, or of each of several. By default it suits the table.
        activation: "relu", "tanh" or "sigmoid".
        training: "backpropagation", "online", "evolution", "baldwinian" or "lamarckian".
        costs: `{label: cost}` for missing a class and `{(true, predicted): cost}` for one error,
            or a matrix `[true, predicted]` in the order of `classes_`. Other errors cost 1.
        loss: For evolution to minimise: `loss(y, outputs)`, given some rows' labels and a row of
            outputs for each, as from `predict_proba`. It needs no gradient.
        class_weight: A weight for each label, or "balanced" to give every class the same total.
        learning_rate: The size of a gradient step.
        max_epochs: The most passes over the rows, or generations. Training also stops by itself.
        max_seconds: A limit on training. With it, a seed no longer fixes the result.
        n_jobs: The number of threads. None and -1 mean every core.
        random_state: Fixes the result, whatever `n_jobs` is.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        network_: The fitted `Network`, and `input_names_` the names of its inputs.
    """

    def __init__(
        self,
        *,
        hidden: int | Sequence[int] | None = None,
        activation: str = "relu",
        training: str = "backpropagation",
        costs: Any = None,
        loss: Loss | None = None,
        class_weight: Any = None,
        learning_rate: float | None = None,
        max_epochs: int | None = None,
        max_seconds: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            hidden=hidden,
            activation=activation,
            training=training,
            loss=loss,
            learning_rate=learning_rate,
            max_epochs=max_epochs,
            max_seconds=max_seconds,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.costs = costs
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a list of rows, or a pandas or Polars frame."""
        table = self._training_table(X)
        codes = self._class_codes(y, table.n_rows)
        labels, loss = self.classes_, self.loss
        return self._learn(
            table,
            codes,
            self._class_names(),
            target=target_name(y, "class"),
            weights=self._class_weighted(self.class_weight, codes, sample_weight),
            costs=None if self.costs is None else cost_matrix(self.costs, labels.tolist()),
            loss=loss and (lambda truth, outputs: loss(labels.take(truth), outputs)),
        )

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class or, with `costs`, the one that is expected to cost least."""
        table = self._prediction_table(X)
        return self.classes_.take(self.model_.predict(table))

    def predict_proba(self, X: Any) -> FloatArray:
        """For each row, each class's probability. After a `loss`, these only rank the classes."""
        table = self._prediction_table(X)
        return self.model_.outputs(table)

    def decide(
        self, X: Any, low: float = 0.1, high: float = 0.9, inconclusive: Any = None
    ) -> Array:
        """A row's class if its probability is above `high` and all others are below `low`.

        Any other row gets `inconclusive`. The result is an array of objects.
        """
        positions = confident_classes(self.predict_proba(X), low, high)
        labels = self.classes_  # as a list, NumPy's finest dates would become integers
        answers = labels if labels.dtype.kind in "Mm" else labels.tolist()
        return np.fromiter([*answers, inconclusive], object).take(positions)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The classifier that `save` or `speciate network --save` wrote."""
        model = cls()
        payload = model._adopt(path, classifies=True)
        model._adopt_labels(payload, model.model_.classes)
        return model

    def _payload(self) -> dict[str, Any]:
        return {**super()._payload(), **self._label_fields()}


class NeuralRegressor(RegressorMixin, NeuralEstimator):  # type: ignore[misc]
    """Trains a network to predict a number from numbers, text, dates and missing cells.

    It takes `NeuralClassifier`'s arguments except `costs` and `class_weight`. A `loss(y,
    predicted)` is given both in the target's own units.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a list of rows, or a pandas or Polars frame."""
        table = self._training_table(X)
        return self._learn(
            table,
            self._numeric_target(y, table.n_rows),
            (),
            target=target_name(y, "y"),
            weights=self._weights(sample_weight, table.n_rows),
            loss=self.loss,
        )

    def predict(self, X: Any) -> FloatArray:
        """A finite number for each row."""
        table = self._prediction_table(X)
        return self.model_.predict(table)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The regressor that `save` or `speciate network --save` wrote."""
        model = cls()
        model._adopt(path, classifies=False)
        return model
