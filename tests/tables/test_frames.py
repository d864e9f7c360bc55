import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from speciate.errors import InputError
from speciate.tables.frames import table_from_data
from speciate.tables.reading import read_for_model, read_training

NOON = datetime.datetime(2026, 3, 4, 12, tzinfo=datetime.UTC)
DATA = {
    "count": [1, None, 3],
    "price": [Decimal("1.5"), None, Decimal("2.0")],
    "word": ["b", None, "B"],
    "grade": ["2", None, "1"],
    "flag": [True, None, False],
    "day": [NOON.date(), None, NOON.date()],
    "moment": [NOON, None, NOON],
    "wait": [datetime.timedelta(minutes=1), None, datetime.timedelta(0)],
}
EXPECTED = {
    "count": [1, None, 3],
    "price": [1.5, None, 2],
    "word": ["b", None, "B"],
    "grade": ["2", None, "1"],
    "flag": ["True", None, "False"],
    "day": ["2026-03-04", None, "2026-03-04"],
    "moment": ["2026-03-04 12:00:00", None, "2026-03-04 12:00:00"],
    "wait": [60, None, 0],
}


def frames():
    typed = pd.DataFrame(DATA).astype({"count": "Int64", "grade": "category", "flag": "boolean"})
    typed["moment"] = typed["moment"].dt.tz_convert(datetime.timezone(datetime.timedelta(hours=9)))
    yield typed
    yield typed.astype(object).astype({"grade": "category"})
    yield pl.DataFrame(DATA).with_columns(
        pl.col("grade").cast(pl.Categorical), pl.col("moment").dt.convert_time_zone("Asia/Tokyo")
    )


@pytest.mark.parametrize("frame", list(frames()), ids=["pandas", "objects", "polars"])
def test_every_type_with_missing_cells(frame, plain):
    table = table_from_data(frame)
    assert plain(table) == EXPECTED
    assert plain(table_from_data(frame[list(DATA)[::-1]], table.schema)) == EXPECTED
    assert plain(table_from_data(frame[1:2], table.schema)) == {name: [None] for name in DATA}
    assert plain(table.take(np.array([2, 1]))) == {n: v[:0:-1] for n, v in EXPECTED.items()}


def test_any_layout_gives_the_same_values(plain):
    X = np.arange(6.0).reshape(3, 2)
    forms = [X, np.asfortranarray(X), X.tolist(), np.repeat(X, 2, 1)[:, ::2], pd.DataFrame(X)]
    forms += [X.astype(kind) for kind in ("f4", ">f8", "u1", object, str, bytes, "T")]
    for form in forms:
        table = table_from_data(form)
        assert plain(table) == {"x0": [0, 2, 4], "x1": [1, 3, 5]}
        assert all(column.values.flags.c_contiguous for column in table.columns)
    assert np.shares_memory(table_from_data(forms[1]).columns[0].values, forms[1])
    assert plain(table_from_data(np.ma.masked_equal(X, 2)))["x0"] == [0, None, 4]


def test_lists_keep_each_cell_s_type(plain):
    table = table_from_data([[1.5, "a", True], [None, float("nan"), False], ["?", 1, True]])
    assert plain(table) == {
        "x0": [1.5, None, None],
        "x1": ["a", None, "1"],
        "x2": ["True", "False", "True"],
    }


def test_files_and_frames_agree(write, plain):
    schema = read_training(write("n,flag,y\n1,TRUE,a\n02,FALSE,b\nx,TRUE,a\n")).features.schema
    frame = pd.DataFrame({"n": [2.0, 1.0, np.nan], "flag": [True, False, True]})
    expected = {"n": ["02", "1", None], "flag": ["TRUE", "FALSE", "TRUE"]}
    assert plain(table_from_data(frame, schema)) == expected
    assert plain(table_from_data(frame.to_numpy(float), schema)) == expected
    schema = table_from_data(frame.astype({"n": "category"})).schema
    data = read_for_model(write("n,flag\n2.0,false\n"), schema)
    assert plain(data) == {"n": ["2"], "flag": ["False"]}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "Reshape your data"),
        ([[1, 2], [3]], "different lengths"),
        (np.ones((0, 2)), "0 sample"),
        ([[1, np.inf]], "'b' is infinite .* row 0"),
        ([[1, 2], [1, "high"]], "row 1, 'high' in column 'b' is not a number"),
        ([[1, 2, 3]], "X has 3 features, but the model is expecting 2"),
        (pd.DataFrame({"a": [1], "c": [2]}), "lacks columns .* 'b'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns called 'a'"),
        (pd.DataFrame({"a": [1], "b": [NOON]}), "'b' is not a number"),
    ],
)
def test_data_that_does_not_fit(X, message):
    schema = table_from_data(pd.DataFrame({"a": [1], "b": [2]})).schema
    with pytest.raises(InputError, match=message):
        table_from_data(X, schema)
