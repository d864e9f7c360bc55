import copy
import json
import math
import pickle

import numpy as np
import pytest

from speciate.errors import InputError
from speciate.rules.conditions import CategorySet, Interval, quote
from speciate.rules.model import Rule, RuleList
from speciate.tables.table import CategoryColumn, NumberColumn, Table

TABLE = Table(
    (
        NumberColumn("age", np.array([20, 30, 30.5, 45, 50, np.nan])),
        CategoryColumn("job", np.array([0, 1, 2, -1, 0, 2], np.int32), ("cook", "missing", "vet")),
        NumberColumn("since", np.arange(6) * 86_400.0, is_date=True),
    )
)
RULES = (
    Rule((Interval(0, 30, 45), CategorySet(1, (0, 1), negated=True)), 1),
    Rule((Interval(0, low=45, missing=True),), 0),
    Rule((), 1),
)
MODEL = RuleList(TABLE.schema, ("no", "yes"), RULES).measured(TABLE, np.array([1, 0, 1, 1, 0, 0]))


@pytest.mark.parametrize(
    ("condition", "text", "rows"),
    [
        (Interval(0, high=30), "age <= 30", [0, 1]),
        (Interval(0, 30, 45), "30 < age <= 45", [2, 3]),
        (Interval(0, low=45, missing=True), "(age > 45 or missing)", [4, 5]),
        (Interval(0, 0, 0, missing=True), "age is missing", [5]),
        (Interval(0), "age is not missing", [0, 1, 2, 3, 4]),
        (Interval(2, high=86_400), "since <= 1970-01-02", [0, 1]),
        (CategorySet(1, (0,)), "job is cook", [0, 4]),
        (CategorySet(1, (1,)), "job is 'missing'", [1]),
        (CategorySet(1, (-1,)), "job in {missing, unseen}", [3]),
        (CategorySet(1, (0, 2), negated=True), "job not in {cook, vet}", [1, 3]),
        (CategorySet(1, (2, -1), negated=True), "job not in {vet, missing, unseen}", [0, 1, 4]),
    ],
)
def test_a_condition_matches_what_it_says_and_is_saved(condition, text, rows):
    assert condition.describe(TABLE.schema) == text
    assert np.flatnonzero(condition.matches(TABLE)).tolist() == rows
    model = RuleList(TABLE.schema, ("a", "b"), (Rule((condition,), 1), Rule((), 0)))
    model = model.measured(TABLE, np.zeros(6, int))
    assert RuleList.from_payload(json.loads(json.dumps(model.to_payload()))) == model


def test_text_that_could_be_misread_is_quoted():
    assert quote("% of Größe") == "% of Größe"
    for text in ("a, b", "", "not a", "x\x1b[2J", "a\nb", "a AND b"):
        assert quote(text) == repr(text)


def test_the_text_shows_rows_and_the_default():
    assert str(MODEL).splitlines() == [
        "1. IF 30 < age <= 45 AND job not in {cook, 'missing'}",
        "   THEN class = yes   (2 rows, 100% right)",
        "2. IF (age > 45 or missing)",
        "   THEN class = no   (2 rows, 100% right)",
        "3. OTHERWISE class = yes   (2 rows, 50% right)",
    ]
    assert MODEL.n_conditions == 3
    assert pickle.loads(pickle.dumps(MODEL)) == MODEL


def test_the_first_matching_rule_decides_in_a_long_list_on_many_rows():
    values = np.random.default_rng(0).uniform(0, 301, 70_001)
    table = Table((NumberColumn("x", values),))
    rules = [Rule((Interval(0, high=limit + 1),), limit % 2) for limit in range(300)]
    model = RuleList(table.schema, ("even", "odd"), (*rules, Rule((), 0)))
    assert (model.deciding_rules(table) == np.floor(values)).all()
    assert (model.predict(table) == np.floor(values) % 2).all()
    assert model.predict(table.take(slice(0))).shape == (0,)


def test_probabilities_are_smoothed_shares_that_agree_with_predictions():
    shares = MODEL.probabilities(TABLE)
    assert shares[2] == pytest.approx([0.5 / 3, 2.5 / 3])
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares.argmax(axis=1).tolist() == MODEL.predict(TABLE).tolist() == [1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda p: p["rules"].pop(),
        lambda p: p["rules"].clear(),
        lambda p: p.update(classes=["no", "no"]),
        lambda p: p["rules"][0].update(then=2),
        lambda p: p["rules"][0].update(counts=[1]),
        lambda p: p["rules"][0].update(weights=[-1, 2]),
        lambda p: p["rules"][0]["if"][0].update(column="job"),
        lambda p: p["rules"][0]["if"][0].update(column="height"),
        lambda p: p["rules"][0]["if"][0].update(above=math.nan),
        lambda p: p["rules"][0]["if"][1].update(not_in=["zoo keeper"]),
        lambda p: p["rules"][0]["if"][1].update({"in": ["cook"]}),
    ],
)
def test_a_damaged_payload_is_refused(damage):
    payload = copy.deepcopy(MODEL.to_payload())
    damage(payload)
    with pytest.raises(InputError, match="damaged"):
        RuleList.from_payload(payload)
