import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speciate.rules.bitsets import class_weight, index_rows, keep_matching
from speciate.rules.features import NumberFeature, discretise, round_between
from speciate.tables.table import CategoryColumn, NumberColumn, Table


@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [(3, 4, 3), (97, 104, 100), (0.5213, 0.5377, 0.53), (1.1e-300, 2.9e-300, 2e-300), (-1, 1, 0)],
)
def test_thresholds_are_round(below, above, expected):
    assert round_between(below, above) == expected


def test_date_thresholds_are_whole_days():
    assert round_between(80_000.0, 100_000.0, is_date=True) == 86_400


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True), st.booleans())
def test_a_threshold_separates_its_neighbours(pair, is_date):
    below, above = sorted(pair)
    assert below <= round_between(below, above, is_date) < above


def test_a_very_common_value_uses_up_one_range():
    values = np.concatenate([np.zeros(10_000), np.arange(1.0, 91)])
    (feature,) = discretise(Table((NumberColumn("x", values),)), 10)
    assert feature.below.tolist() == list(range(0, 90, 10))


@pytest.mark.parametrize("weighted", [False, True])
def test_bitsets_agree_with_the_conditions_that_users_see(weighted):
    random = np.random.default_rng(0)
    numbers = np.where(random.random(900) < 0.1, np.nan, random.normal(size=900))
    names = tuple(f"{code:03}" for code in range(150))
    table = Table(
        (
            NumberColumn("x", numbers),
            NumberColumn("constant", np.ones(900)),
            CategoryColumn("few", random.integers(-1, 4, 900, np.int32), names[:4]),
            CategoryColumn("many", random.integers(-1, 150, 900, np.int32), names),
        )
    )
    labels = random.choice([0, 1, 3], 900)
    weights = random.choice([0.5, 1.0, 7.0], 900) if weighted else None
    features = discretise(table)
    assert [feature.column for feature in features] == [0, 2, 3, 3, 3]
    index, _ = index_rows(table, features, labels, 4, weights)
    for number, feature in enumerate(features):
        masks = [0, 1, 2**feature.n_bins - 1, *random.integers(2**feature.n_bins, size=30).tolist()]
        if isinstance(feature, NumberFeature):
            ends = np.sort(random.integers(1, feature.n_bins + 1, (30, 2))).tolist()
            masks[3:] = [2**high - 2**low + high % 2 for low, high in ends]
        for mask in masks:
            rows = index.from_bin[0].copy()
            assert keep_matching(index, number, mask, rows) == rows.any()
            expected = np.bincount(
                labels, feature.condition(mask).matches(table) * (weights if weighted else 1), 4
            )
            assert [class_weight(index, rows, c) for c in range(4)] == pytest.approx(expected)
