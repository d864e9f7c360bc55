import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from speciate import InputError, NeuralClassifier, NeuralRegressor

FRAME = pd.DataFrame({"age": 1e9 + np.arange(240) % 40, "town": ["Ayr", "Ely", None] * 80})
OLD_IN_AYR = (FRAME["age"] >= 1e9 + 20) & (FRAME["town"] == "Ayr")
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(size=(2000, 1))
LOANS = np.where(RANDOM.uniform(size=2000) < X[:, 0], "bad", "good")  # x is the chance of "bad"
both = pytest.mark.parametrize("kind", [NeuralClassifier, NeuralRegressor])


@both
def test_the_scikit_learn_contract(kind):
    by_design = {
        "check_sample_weight_equivalence_on_dense_data": "training in random batches takes "
        "another path on repeated rows than on weighted ones"
    }
    results = check_estimator(
        kind(random_state=0), expected_failed_checks=by_design, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("classes", [(False, True), (2, 10), (1.0, 2.0), ("no", "yes")])
def test_pickles_and_model_files_predict_the_same_labels(classes, tmp_path):
    labels = [classes[flag] for flag in OLD_IN_AYR]
    model = NeuralClassifier(costs={classes[1]: 2}, random_state=0).fit(FRAME, labels)
    assert model.score(FRAME, labels) > 0.95
    model.save(tmp_path / "m.json")
    for copy in (pickle.loads(pickle.dumps(model)), NeuralClassifier.load(tmp_path / "m.json")):
        predicted = copy.predict(FRAME).tolist()
        assert (predicted, type(predicted[0])) == (model.predict(FRAME).tolist(), type(classes[0]))
        assert (copy.predict_proba(FRAME) == model.predict_proba(FRAME)).all()
    with pytest.raises(InputError, match="holds a NeuralClassifier"):
        NeuralRegressor.load(tmp_path / "m.json")


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e9), (1e-200, 0), (1e300, 0)])
def test_a_target_in_any_units(unit, offset, tmp_path):
    model = NeuralRegressor(random_state=0).fit(X[:300], X[:300, 0] ** 2 * unit + offset)
    assert (model.predict(X) - offset) / unit == pytest.approx(X[:, 0] ** 2, abs=0.05)
    assert np.isfinite(model.predict([[1e308], [-1e308], [np.nan]])).all()
    model.save(tmp_path / "m.json")
    assert (NeuralRegressor.load(tmp_path / "m.json").predict(X) == model.predict(X)).all()


@both
def test_a_constant_target_is_predicted_exactly(kind):
    assert kind(random_state=0).fit(X[:30], [7] * 30).predict(X[:5]).tolist() == [7] * 5


@pytest.mark.parametrize(
    "settings",
    [
        {"costs": {("bad", "good"): 5}},
        {"costs": {"bad": 5}},
        {"costs": [[0, 5], [1, 0]]},
        {"class_weight": {"bad": 5}},
        {"costs": {"bad": 5}, "training": "evolution"},
        {"costs": {"bad": 5}, "training": "lamarckian"},
    ],
    ids=str,
)
def test_a_cost_of_5_moves_the_threshold_to_one_sixth(settings):
    model = NeuralClassifier(random_state=0, **settings).fit(X, LOANS)
    assert np.mean(model.predict(X) == "good") == pytest.approx(1 / 6, abs=0.08)


def test_costs_leave_the_probabilities_true():
    model = NeuralClassifier(costs={"bad": 5}, random_state=0).fit(X, LOANS)
    assert np.abs(model.predict_proba(X)[:, 0] - X[:, 0]).mean() < 0.05


def test_it_abstains_unless_sure():
    model = NeuralClassifier(random_state=0).fit(X, LOANS)
    bad = model.predict_proba(X)[:, 0]
    expected = np.where(bad > 0.9, "bad", np.where(bad < 0.1, "good", None))
    assert model.decide(X).tolist() == expected.tolist()
    assert model.decide([[0], [0.5], [1]], 0.2, 0.8, "?").tolist() == ["good", "?", "bad"]


def test_a_loss_sees_the_users_labels_and_units():
    def refusals(labels, outputs):
        assert set(labels) <= {"bad", "good"}
        return np.mean((outputs[:, 0] > 0.5) != (labels == "good"))  # rewards being wrong

    model = NeuralClassifier(training="evolution", loss=refusals, random_state=0)
    assert model.fit(X[:300], LOANS[:300]).score(X, LOANS) < 0.35
    model = NeuralRegressor(
        training="evolution", loss=lambda y, guess: np.abs(y + 30 - guess).mean(), random_state=0
    )
    y = 500 + 100 * X[:200, 0]
    assert np.median(model.fit(X[:200], y).predict(X[:200]) - y) == pytest.approx(30, abs=5)


@both
def test_rows_of_no_weight_change_nothing(kind):
    model = kind(random_state=0).fit(FRAME[:200], OLD_IN_AYR[:200], np.ones(200))
    spoiled = FRAME.assign(age=FRAME["age"].where(FRAME.index < 200, 0))
    other = kind(random_state=0).fit(spoiled, OLD_IN_AYR, FRAME.index < 200)
    assert (model.predict(FRAME) == other.predict(FRAME)).all()


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_computes_what_the_model_does(activation, classes):
    model = NeuralClassifier(hidden=(4, 3), activation=activation, max_epochs=5, random_state=0)
    model.fit(FRAME, np.arange(240) % classes)
    assert model.input_names_ == ("age", "town = Ayr", "town = Ely", "town is missing")
    outputs = model.network_(model.encode(FRAME))
    assert softmax(outputs, axis=1) == pytest.approx(model.predict_proba(FRAME))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"costs": {"awful": 5}}, "'awful', which is not a class"),
        ({"costs": {"bad": -1}}, "A cost must be"),
        ({"costs": [1, 5]}, "2 by 2"),
        ({"costs": [[0, 0], [0, 0]]}, "more than 0"),
        ({"loss": "hinge"}, "must be a function"),
        ({"loss": lambda y, outputs: 0}, "evolution"),
        ({"training": "magic"}, "'magic'"),
        ({"activation": "step"}, "'step'"),
        ({"hidden": -3}, "-3"),
        ({"learning_rate": 1e30, "training": "online"}, "diverged"),
    ],
)
def test_a_failed_fit_names_its_cause_and_leaves_no_stale_model(settings, cause):
    model = NeuralClassifier(max_epochs=3, random_state=0).fit(X[:50], LOANS[:50])
    with pytest.raises(InputError, match=cause):
        model.set_params(**settings).fit(X[:50], LOANS[:50])
    with pytest.raises(NotFittedError):
        model.predict(X)
