import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.estimator_checks import check_estimator

from speciate.errors import InputError
from speciate.tables.estimators import TableEstimator, seed_from, threads_from


class Majority(ClassifierMixin, TableEstimator):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X, y, sample_weight=None):
        n_rows = self._training_table(X).n_rows
        codes = self._class_codes(y, n_rows)
        self.best_ = np.bincount(codes, self._weights(sample_weight, n_rows)).argmax()
        return self

    def predict(self, X):
        n_rows = self._prediction_table(X).n_rows
        return self.classes_[np.full(n_rows, self.best_)]


class Mean(RegressorMixin, TableEstimator):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

    def fit(self, X, y, sample_weight=None):
        n_rows = self._training_table(X).n_rows
        target = self._numeric_target(y, n_rows)
        self.mean_ = np.average(target, weights=self._weights(sample_weight, n_rows))
        return self

    def predict(self, X):
        return np.full(self._prediction_table(X).n_rows, self.mean_)


@pytest.mark.parametrize("estimator", [Majority(), Mean()], ids=repr)
def test_subclasses_keep_the_scikit_learn_contract(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["b", "a", "b"], "b"),
        ([True, False, True], True),
        (pd.Series([7, 3, 7], dtype="Int64"), 7),
        (pd.Series([7, 3, 7], dtype=object), 7),
        (pd.Series(["b", "a", "b"], dtype="category"), "b"),
        (pd.Series([True, False, True], dtype="boolean"), True),
        (pl.Series(["b", "a", "b"]), "b"),
    ],
)
def test_labels_keep_their_type(y, expected):
    [label] = Majority().fit([[1], [2], [3]], y).predict([[1]]).tolist()
    assert (label, type(label)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", float("nan")], "missing .* row 1"),
        (pd.Series(["a", None], dtype="string"), "missing .* row 1"),
        (["a", 1], "mixes text"),
        (["a"], "2 rows but y has 1"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(InputError, match=message):
        Majority().fit([[1], [2]], y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_feature_names(frame):
    model = Majority().fit(frame({"a": [1], "b %": ["x"]}), ["y"])
    assert model.feature_names_in_.tolist() == ["a", "b %"]
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame({"a": [1], "c": ["x"]}))
    assert not hasattr(model.fit([[1]], ["y"]), "feature_names_in_")


def test_seeds_and_threads():
    before = np.random.get_state(legacy=False)["state"]["pos"]  # noqa: NPY002
    assert len({seed_from(None) for _ in range(3)}) > 1
    assert np.random.get_state(legacy=False)["state"]["pos"] == before  # noqa: NPY002
    assert seed_from(np.int64(5)) == 5
    assert seed_from(np.random.RandomState(1)) == seed_from(np.random.RandomState(1))
    assert (threads_from(3), threads_from(-10_000), threads_from(-1)) == (3, 1, threads_from(None))
    with pytest.raises(InputError, match="n_jobs"):
        threads_from(0)
