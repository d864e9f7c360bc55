import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from speciate import Function, InputError, SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 5, (120, 2))
PRODUCT = X[:, 0] * X[:, 1]
NOISE = np.random.default_rng(1).normal(size=120)


def fit(X, y, sample_weight=None, **settings):
    settings = {"max_generations": 15, "random_state": 0, "n_jobs": 1} | settings
    return SymbolicRegressor(**settings).fit(X, y, sample_weight)


def test_the_scikit_learn_contract():
    by_design = {
        "check_sample_weight_equivalence_on_dense_data": "a randomised search takes another "
        "path on repeated rows than on weighted ones, and only the ratios of weights matter"
    }
    estimator = SymbolicRegressor(max_generations=2, max_size=15, n_jobs=1, random_state=0)
    results = check_estimator(
        estimator, expected_failed_checks=by_design, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("names", [("E", "I"), ("N", "pi"), ("lambda", "a b%")])
def test_the_formula_is_tidy_and_in_the_users_names(names):
    model = fit(pd.DataFrame(X, columns=names), PRODUCT)
    assert model.formula_ == sympy.Symbol(names[0]) * sympy.Symbol(names[1])
    assert model.size_ == 3


def test_every_formula_of_the_front_predicts_what_it_shows():
    y = np.sin(X[:, 0]) * 2.3 + np.log(X[:, 1]) + 0.05 * NOISE
    model = fit(X, y)
    assert len(model.front_) > 2
    assert (np.diff([formula.r2 for formula in model.front_]) > 0).all()
    for formula in model.front_:
        other = model.with_size(formula.size)
        names = vars(np) | {"x0": X[:, 0], "x1": X[:, 1]}
        for text in (str(formula), str(other.formula_)):
            assert other.predict(X) == pytest.approx(eval(text, names), rel=1e-11)
        assert other.score(X, y) == pytest.approx(formula.r2, abs=1e-12)


@pytest.mark.parametrize("size", [1, 2, 5, 8])
def test_the_size_cap_holds_for_the_final_formulas(size):
    model = fit(X, 3.3 * X[:, 0] ** 4 + X[:, 1] + NOISE, max_size=size)
    assert max(formula.size for formula in model.front_) <= size


@pytest.mark.parametrize("value", [0.0, 7.25, -1e20, 0.1234567890123])
def test_a_constant_target_gives_the_constant(value):
    assert fit(X, np.full(120, value)).predict(X[:1]).tolist() == [value]


@pytest.mark.parametrize(
    ("scale", "offset", "shift"), [(1e20, 0, 0), (1e-3, 0, 0), (1, 1e9, 0), (1, 0, 1e9)]
)
def test_scale_and_offset_do_not_change_the_quality(scale, offset, shift):
    y = scale * PRODUCT + offset
    model = fit(X + shift, y)
    assert model.score(X + shift, y) > 1 - 1e-10
    assert model.size_ <= 7


def test_one_column_one_row_and_empty_rows_all_fit():
    assert fit(X[:, :1], X[:, 0] ** 2).to_text() == "y = x0**2"
    assert fit(X[:1], [4.5]).to_text() == "y = 4.5"
    assert fit(np.full((4, 2), np.nan), [1, 2, 2, 3]).to_text() == "y = 2"
    gappy = np.vstack([X, [np.nan, np.nan]])
    assert np.isfinite(fit(gappy, [*PRODUCT, 9]).predict(gappy)).all()


def test_text_dates_and_missing_cells_are_in_the_users_words():
    days, ayr = np.arange(120), np.arange(120) % 3 == 0
    frame = pd.DataFrame(
        {
            "town": np.where(ayr, "Ayr", "Ely"),
            "day": np.datetime64("2026-03-01") + days,
            "size": np.where(days % 7 == 0, np.nan, X[:, 0]),
        }
    )
    model = fit(frame, pd.Series(5 * ayr + 2 * days - 3 * (days % 7 == 0), name="price"))
    town, day, gap = map(sympy.Symbol, ["[town = Ayr]", "day", "[size is missing]"])
    assert model.formula_ == 5 * town + 2 * day - 3 * gap
    assert model.to_text().startswith("price = ")
    assert "day is in days from 2026-03-01." in model.to_text()


def test_rows_without_a_value_are_nan_with_a_warning():
    model = fit(X, np.log(X[:, 0]))
    with pytest.warns(RuntimeWarning, match="NaN in 2 rows, first in row 1"):
        values = model.predict([[1, np.nan], [-1, 1], [np.nan, 1]])
    np.testing.assert_equal(values, [0, np.nan, np.nan])


def test_any_layout_gives_the_same_values_and_a_wrong_width_is_refused():
    model, narrow = fit(X, PRODUCT), X.astype(np.float32)
    expected = narrow.astype(float).prod(axis=1)
    for data in (narrow, np.asfortranarray(narrow), narrow.tolist(), narrow.repeat(2, 1)[:, ::2]):
        assert (model.predict(data) == expected).all()
    for width in (1, 3):
        with pytest.raises(InputError, match=f"X has {width} features"):
            model.predict(np.ones((2, width)))


def test_weights_decide_which_rows_count():
    wrong = np.arange(120) % 4 == 0
    y = np.where(wrong, 100, PRODUCT)
    assert fit(X, y, ~wrong).to_text() == "y = x0*x1"
    mean = fit(np.ones((120, 1)), wrong * 1.0, np.where(wrong, 9, 1)).predict([[1]])
    assert mean == pytest.approx(0.75, abs=0.05)


def test_it_pickles_clones_and_saves_and_a_seed_fixes_it(tmp_path):
    y = PRODUCT + np.sin(X[:, 0]) + 0.1 * NOISE
    model = fit(X, y)
    model.save(tmp_path / "model.json")
    for copy in (
        pickle.loads(pickle.dumps(model)),
        SymbolicRegressor.load(tmp_path / "model.json"),
        clone(model).set_params(n_jobs=2).fit(X, y),
    ):
        assert str(copy.front_) == str(model.front_)
        assert (copy.predict(X) == model.predict(X)).all()


def test_own_functions_are_saved_by_name(tmp_path):
    erf = Function("erf", math.erf, sympy=sympy.erf)
    y = 3 * np.vectorize(math.erf)(X[:, 0] / X[:, 1])
    model = fit(X, y, functions=["mul", "div", erf])
    assert model.formula_ == sympy.sympify("3*erf(x0/x1)")
    model.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="'erf' that is not built in"):
        SymbolicRegressor.load(tmp_path / "model.json")
    for copy in (
        SymbolicRegressor.load(tmp_path / "model.json", [erf]),
        pickle.loads(pickle.dumps(model)),
    ):
        assert copy.predict(X) == pytest.approx(y)


def test_no_time_at_all_still_gives_a_formula():
    assert fit(X, PRODUCT, max_seconds=0).score(X, PRODUCT) > -1e-3


@pytest.mark.parametrize(
    "setting",
    [
        *({"max_size": size} for size in (0, 501)),
        *({"max_seconds": seconds} for seconds in (-1, "2")),
        {"max_generations": -1},
        {"learning": "darwinian"},
        {"functions": []},
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_stale_formula(setting):
    model = fit(X, X[:, 0])
    with pytest.raises(InputError, match=next(iter(setting))):
        model.set_params(**setting).fit(X, PRODUCT)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_rows_with_a_gap_do_not_blur_the_formula():
    gappy, y = X.copy(), 3 * X[:, 0] + 2 * X[:, 1] + 0.01 * NOISE
    gappy[::12, 0] = np.nan
    model = fit(gappy, y)
    assert model.score(X, y) > 0.9999
    assert model.front_.chosen.r2 == pytest.approx(model.score(gappy, y))
