import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from speciate import GABILClassifier, InputError, RuleClassifier

FRAME = pd.DataFrame({"age %": np.arange(120) % 40, "town": ["Ayr", "Ely", None] * 40})
OLD_IN_AYR = (FRAME["age %"] >= 20) & (FRAME["town"] == "Ayr")
both = pytest.mark.parametrize("kind", [RuleClassifier, GABILClassifier])


@pytest.mark.parametrize(
    "estimator",
    [
        RuleClassifier(random_state=0),
        GABILClassifier(population=100, max_generations=40, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_scikit_learn_contract(estimator):
    by_design = {
        "check_sample_weight_equivalence_on_dense_data": "a randomised search takes another "
        "path on repeated rows than on weighted ones, and only the ratios of weights matter"
    }
    results = check_estimator(
        estimator, expected_failed_checks=by_design, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@both
@pytest.mark.parametrize("classes", [(False, True), (2, 10), (1.0, 2.0), ("no", "yes")])
def test_pickles_and_model_files_predict_the_same_labels(kind, classes, tmp_path):
    labels = pd.Series([classes[flag] for flag in OLD_IN_AYR], name="buys")
    model = kind(random_state=0).fit(FRAME, labels)
    assert "age %" in str(model.rules_)
    assert "THEN buys = " in str(model.rules_)
    model.save(tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(model)), kind.load(tmp_path / "model.json")):
        predicted = copy.predict(FRAME).tolist()
        assert (predicted, type(predicted[0])) == (labels.tolist(), type(classes[0]))
        assert (copy.predict_proba(FRAME) == model.predict_proba(FRAME)).all()
        assert (copy.rules_, copy.n_conditions_) == (model.rules_, model.n_conditions_)


@both
def test_a_failed_fit_leaves_no_stale_rules(kind):
    model = kind(random_state=0).fit(FRAME, OLD_IN_AYR)
    with pytest.raises(InputError):
        model.fit([[1], [2]], [1])
    with pytest.raises(NotFittedError):
        model.predict([[1]])


@both
def test_weights_of_rows_and_classes_decide_a_mixed_group(kind):
    X, y = [[0]] * 100 + [[1]] * 100, ["a"] * 170 + ["b"] * 30
    heavy = [1] * 170 + [9] * 30
    assert kind(random_state=0).fit(X, y).predict([[1]]) == ["a"]
    for options, weights in [
        ({}, heavy),
        ({}, [1] * 100 + [0] * 70 + [1] * 30),
        ({"class_weight": "balanced"}, None),
        ({"class_weight": {"b": 9}}, None),
    ]:
        model = kind(random_state=0, **options).fit(X, y, sample_weight=weights)
        assert model.predict([[0], [1]]).tolist() == ["a", "b"]
        assert model.predict_proba([[0], [1]]).argmax(axis=1).tolist() == [0, 1]
    for wrong in ({"B": 2}, {"b": -1}, {"a": 0, "b": 0}, "equal"):
        with pytest.raises(InputError, match="weight"):
            kind(class_weight=wrong).fit(X, y)


def test_partial_fit_adds_weighted_rows_to_the_shares():
    model = GABILClassifier(random_state=0).partial_fit([[0], [1]], [0, 1])
    model.partial_fit([[1], [0]], [1, 1], sample_weight=[4, 0])
    assert model.n_runs_ == 1
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.5 / 1.5, 3 / 3.5])


@both
@pytest.mark.parametrize("caps", [(1, None), (16, 0), (16, 3), (2, 2)])
def test_caps_hold_for_the_final_model(kind, caps):
    X = np.random.default_rng(0).integers(2, size=(200, 3))
    model = kind(max_rules=caps[0], max_conditions=caps[1], random_state=0, max_seconds=0.1)
    model.fit(X, X.sum(axis=1) % 2)
    assert len(model.rules_.rules) - 1 <= caps[0]
    assert caps[1] is None or model.n_conditions_ <= caps[1]


@both
def test_grid_search_over_a_pipeline_and_any_number_of_threads(kind):
    pipeline = make_pipeline(FunctionTransformer(), kind(random_state=0, n_jobs=1))
    grid = {f"{kind.__name__.lower()}__max_conditions": [0, 9]}
    best = GridSearchCV(pipeline, grid, cv=2).fit(FRAME, OLD_IN_AYR).best_estimator_[-1]
    assert best.max_conditions == 9
    assert clone(best).set_params(n_jobs=2).fit(FRAME, OLD_IN_AYR).rules_ == best.rules_


@both
def test_every_container_gives_the_same_rules(kind):
    cells = {
        "x0": ["a", "b", None] * 40,
        "x1": [True, False, None, True] * 30,
        "x2": [pd.Timestamp(2026, 1, 1 + at % 5).date() if at % 7 else None for at in range(120)],
    }
    y = [(a == "a" and bool(b)) or c is None for a, b, c in zip(*cells.values(), strict=True)]
    frame = pd.DataFrame(cells)
    typed = frame.astype({"x0": "category", "x1": "boolean", "x2": "M8[s]"})
    containers = [frame, typed, pl.DataFrame(cells), frame.to_numpy(), frame.to_numpy().tolist()]
    models = [kind(random_state=0).fit(X, y) for X in containers]
    for model, X in zip(models, containers, strict=True):
        assert model.rules_ == models[0].rules_
        assert model.predict(X).tolist() == y


@both
@pytest.mark.parametrize("place", [lambda x: x * 1e-300, lambda x: x * 1e20, lambda x: x + 1e9])
def test_one_column_of_any_scale_and_name_with_a_rule_for_every_number(kind, place):
    steps, y = np.arange(80) % 8, np.arange(80) % 8 > 3
    for name in ("E", "pi", "100% (net), %s"):
        model = kind(random_state=0).fit(pd.DataFrame({name: place(steps)}), y)
        assert name in model.to_text()
        assert "OTHERWISE" in model.to_text()
    beyond = pd.DataFrame({name: place(np.array([-1e6, 3, 4, 1e6]))})
    assert model.predict(beyond).tolist() == [False, False, True, True]


@both
def test_empty_rows_a_class_of_two_rows_and_a_constant_target_all_fit(kind):
    X = [[None, None]] * 20 + [[1, "a"]] * 20 + [[2, "b"]] * 2
    model = kind(random_state=0).fit(X, [0] * 20 + [1] * 20 + [2] * 2)
    assert model.predict(X[:40]).tolist() == [0] * 20 + [1] * 20
    assert model.predict_proba(X).shape == (42, 3)
    constant = kind(random_state=0).fit(X, ["k"] * 42)
    assert constant.to_text().startswith("1. ALWAYS class = k")
    assert constant.predict(np.zeros((2, 2))).tolist() == ["k", "k"]


@both
def test_any_layout_or_number_of_rows_gives_the_same_and_a_wrong_shape_is_refused(kind):
    X = np.random.default_rng(0).integers(8, size=(40_000, 5)).astype(float)
    X[::11, 3] = np.nan
    y = (X[:, 1] > 3) & ~(X[:, 3] > 3)
    model = kind(random_state=0).fit(X[:500], y[:500])
    for rows in (X, X.astype("f4"), np.asfortranarray(X), X.astype(">f8"), pd.DataFrame(X)):
        for size in (1, 900, len(X)):
            assert (model.predict(rows[:size]) == y[:size]).all()
    for wrong in (X[:, :4], np.hstack([X, X]), X[0], X[:0], np.full((1, 5), np.inf)):
        with pytest.raises(InputError, match=r"features|Reshape|0 sample|infinite"):
            model.predict(wrong)


def test_an_unseen_category_goes_where_the_text_says():
    towns = pd.DataFrame({"town": ["Ayr", "Ely", "Rye", None] * 30})
    model = RuleClassifier(random_state=0).fit(towns, towns.town.isna())
    assert "in {missing, unseen}" in model.to_text()
    assert model.predict(pd.DataFrame({"town": ["Bath", "Ayr"]})).tolist() == [True, False]


def test_loading_and_predicting_needs_no_compiler(tmp_path):
    RuleClassifier(random_state=0).fit([[0], [1]] * 20, [0, 1] * 20).save(tmp_path / "m.json")
    code = (
        "import sys, speciate; model = speciate.RuleClassifier.load(sys.argv[1]);"
        "print(model.predict([[1]])[0], 'numba' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path / "m.json"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1 False\n"


def test_a_loaded_model_picks_its_columns_from_a_frame(tmp_path):
    frame = pd.DataFrame({"id": range(40), "size": np.arange(40) % 8, "kind": ["a", "b"] * 20})
    labels = frame["size"] > 3
    RuleClassifier(random_state=0).fit(frame[["kind", "size"]], labels).save(tmp_path / "m")
    assert (RuleClassifier.load(tmp_path / "m").predict(frame) == labels).all()
