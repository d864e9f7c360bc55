import numpy as np
import pandas as pd
import pytest

from speciate import InputError
from speciate.networks.encoding import MAX_LEVELS, Encoding
from speciate.networks.scaling import Scale
from speciate.tables.frames import table_from_data

VALUES = np.random.default_rng(0).normal(size=500).round(3)
STANDARD = (VALUES - VALUES.mean()) / VALUES.std()


def encoded(seen, new=None):
    table = table_from_data(pd.DataFrame({"a": seen}))
    encoding = Encoding.of(table)
    if new is not None:
        table = table_from_data(pd.DataFrame({"a": new}), table.schema)
    return encoding.names, encoding.encode(table)


@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 0), (1, 1e9), (1, -1e12), (1e-300, 0), (1e300, 0), (4e307, 0)]
)
def test_units_and_offsets_make_no_difference(unit, offset):
    values = VALUES * unit + offset
    assert encoded(values)[1][:, 0] == pytest.approx(STANDARD, abs=2e-4)
    scale = Scale.of(values)
    assert scale.restore(scale.apply(values)) == pytest.approx(values, abs=1e-9 * unit)


@pytest.mark.parametrize("cells", [[7.0] * 20, [0.3, 0.1 + 0.2] * 10, [np.nan] * 20, ["x"] * 20])
def test_a_constant_column_is_ignored_whatever_it_holds_later(cells):
    names, inputs = encoded(cells, ["y"] if cells[0] == "x" else [1e9])
    assert (names, inputs.tolist()) == (("0",), [[0]])


def test_outliers_stay_in_bounds_and_in_order():
    inputs = encoded(VALUES, [-1.7e308, -1e3, 0, 10, 1e3, 1.7e308])[1][:, 0]
    assert (np.diff(inputs) > 0).all()
    assert np.abs(inputs).max() < 25


def test_a_slip_in_training_does_not_flatten_the_other_rows():
    assert encoded([*VALUES, 1e30])[1][:-1].std() > 0.7


def test_a_long_tail_stays_straight():
    amounts = np.exp(2 * VALUES)
    assert np.corrcoef(amounts, encoded(amounts)[1][:, 0])[0, 1] == pytest.approx(1)


def test_columns_scaled_in_several_blocks_keep_their_places():
    cells = np.random.default_rng(0).normal(np.arange(9), np.arange(1, 10), (9000, 9))
    cells[0, 3], cells[:, 5] = np.nan, 1
    table = table_from_data(cells)
    varied = np.delete(cells, 5, axis=1)
    expected = np.nan_to_num((varied - np.nanmean(varied, axis=0)) / np.nanstd(varied, axis=0))
    expected = np.insert(expected, 4, np.isnan(cells[:, 3]), axis=1)
    assert np.abs(Encoding.of(table).encode(table) - expected).max() < 1e-6


def test_a_rare_flag_is_no_outlier():
    assert len(np.unique(encoded([0.0] * 999 + [1.0])[1])) == 2


def test_a_missing_number_is_the_mean_and_is_flagged_if_training_had_any():
    names, inputs = encoded([1, 3, np.nan])
    assert (names, inputs.tolist()) == (("a", "a is missing"), [[-1, 0], [1, 0], [0, 1]])
    assert encoded([1, 3], [np.nan])[1].tolist() == [[0]]


def test_an_unseen_category_is_missing_or_else_the_average_row():
    names, inputs = encoded(["x", "y", "z", "z"], ["y", "new", None])
    assert names == ("a = x", "a = y", "a = z")
    assert inputs.tolist() == [[0, 1, 0], [0.25, 0.25, 0.5], [0.25, 0.25, 0.5]]
    names, inputs = encoded(["x", "y", None], ["new", None])
    assert (names[2], inputs.tolist()) == ("a is missing", [[0, 0, 1]] * 2)
    names, inputs = encoded(["x", "y", "y", "y"], ["x", "y", "new"])
    assert (names, inputs.tolist()) == (("a = y",), [[-1], [1], [0.5]])


def test_a_category_that_only_other_folds_hold_is_unseen():
    table = table_from_data(pd.DataFrame({"a": ["x", "y", "z"]}))
    assert Encoding.of(table.take(slice(2))).encode(table).tolist() == [[-1], [1], [0]]


def test_width_is_bounded(monkeypatch):
    names, inputs = encoded([f"town {n % 1000}" for n in range(3000)] + ["town 999"])
    assert (len(names), names[-1]) == (MAX_LEVELS + 1, "a is rare")
    assert "a = town 999" in names
    assert (inputs.sum(axis=1) == 1).all()
    assert encoded([f"name {n}" for n in range(100)])[0] == ("0",)
    monkeypatch.setattr("speciate.networks.encoding.MAX_INPUTS", 20)
    with pytest.raises(InputError, match="21 inputs"):
        Encoding.of(table_from_data(np.eye(2, 1).repeat(21, axis=1)))


def test_dates_have_the_cycles_that_training_covers():
    names, inputs = encoded(pd.date_range("2020-01-01", periods=100))
    assert names == ("a", "sin(a in week)", "cos(a in week)")
    assert inputs[7:, 1:] == pytest.approx(inputs[:-7, 1:])
    assert len(encoded(pd.date_range("2020-01-01", periods=4000, freq="5h"))[0]) == 7
