import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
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
        "check_sample_weight_equivalence_on_dense_data": "only the ratios of weights matter, "
        "whereas repeated rows are more evidence and so pay for longer rules"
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
