"""Both exports are run, and must give what `predict` gives."""

import datetime
import io
import math
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speciate import GABILClassifier, InputError, RuleClassifier
from speciate.rules.conditions import CategorySet, Interval
from speciate.rules.model import Rule, RuleList
from speciate.tables.frames import table_from_data
from speciate.tables.table import ColumnSpec

AWKWARD = ["it's", '"q"', "`b`", "a\nb", "a  b", "\\", "\\u0000", "%s", "{x}", "--", "select", "é"]
AWKWARD += ["'); DROP TABLE t; --", '"""', "row", "true", "\x1b[2J", "日本", "a\r\nb", "x ", "?"]
NAMES = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1))
WORDS = [*AWKWARD, "a\0b", "Red", "red", "RED", "É", "1", "01", "1.0", "2.5", "5more", "NA", ""]
DAY = datetime.datetime(2026, 3, 4)
CELLS = {
    "number": st.floats(allow_infinity=False) | st.integers(-3, 3),
    "date": st.sampled_from([-1e12, -1, 0, 1, 400, 999_999, 86_400e6]).map(
        lambda step: DAY + datetime.timedelta(microseconds=step)
    ),
    "word": st.sampled_from(WORDS),
    "flag": st.booleans(),
    "code": st.sampled_from([0, 1, 2, 2.5, -3, 0.1 + 0.2]),
}


def run_sql(sql, names, rows, declared=""):
    columns = ", ".join('"' + name.replace('"', '""') + f'" {declared}' for name in names)
    rows = [[str(c) if isinstance(c, datetime.date) else c for c in row] for row in rows]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({columns})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
        return [label for (label,) in database.execute(f"SELECT {sql} FROM t")]


def run_python(source, names, rows):
    module = {}
    exec(source, module)
    return [module["predict"](dict(zip(names, row, strict=True))) for row in rows]


def conditions_of(at, column):
    if column.spec.kind == "category":
        codes = st.lists(st.integers(-1, len(column.categories) - 1), unique=True, max_size=3)
        return st.builds(CategorySet, st.just(at), codes.map(tuple), st.booleans())
    bounds = column.values[~column.missing].tolist()
    low, high = (st.sampled_from([end, *bounds]) for end in (-math.inf, math.inf))
    return st.builds(Interval, st.just(at), low, high, st.booleans())


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_rules_on_any_cells(data):
    names = data.draw(st.lists(NAMES, min_size=1, max_size=3, unique_by=str.lower))
    kinds = [data.draw(st.sampled_from(sorted(CELLS))) for _ in names]
    rows = data.draw(st.lists(st.tuples(*(CELLS[k] for k in kinds)), min_size=2, max_size=8))
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    categorical = {n: "category" for n, k in zip(names, kinds, strict=True) if k in "word code"}
    table = table_from_data(frame.astype(categorical))
    condition = st.one_of([conditions_of(*pair) for pair in enumerate(table.columns)])
    tests = data.draw(st.lists(st.lists(condition, min_size=1, max_size=2), max_size=4))
    rules = tuple(Rule(tuple(each), label) for label, each in enumerate([*tests, []]))
    classes = data.draw(st.permutations(WORDS))[:5]
    model = RuleList(table.schema, tuple(classes), rules)
    rows += data.draw(st.lists(st.tuples(*(CELLS[k] | st.none() for k in kinds)), max_size=12))
    new = table_from_data(pd.DataFrame(rows, columns=names, dtype=object), table.schema)
    expected = [classes[label] for label in model.predict(new)]
    assert run_python(model.to_python(), names, rows) == expected
    assert run_sql(model.to_sql(), names, rows) == expected


@pytest.mark.parametrize("kind", [RuleClassifier, GABILClassifier])
@pytest.mark.parametrize("classes", [(False, True), (-2, 10), (1.0, 2.0), ("it's", "a\0\n")])
def test_estimators_export_their_labels_for_frames_and_imported_files(kind, classes):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.choice([2, 9.5, 10, 100, np.nan], 300),
            "paid": random.random(300) < 0.5,
            "doors": pd.Categorical(random.choice([2, 4, 5], 300)),
            "since": pd.Timestamp(DAY, tz="Asia/Tokyo") + pd.to_timedelta(np.arange(300), "h"),
        }
    )
    frame.loc[::9, ["doors", "since"]] = None
    hits = (frame["size"] > 9.7) & frame.paid | (frame.doors == 4) ^ (frame.index > 200)
    model = kind(random_state=0, n_jobs=1).fit(frame, np.array(classes, object)[hits * 1].tolist())
    expected = model.predict(frame).tolist()
    assert len(set(expected)) == 2
    found = run_python(model.to_python(), frame.columns, frame.itertuples(index=False))
    assert (found, type(found[0])) == (expected, type(classes[0]))
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        assert [r for (r,) in database.execute(f"SELECT {model.to_sql()} FROM t")] == expected
    texts = pd.read_csv(io.StringIO(frame.to_csv(index=False)), dtype=str, na_filter=False).values
    for declared in ("TEXT", "NUMERIC", "REAL"):
        assert run_sql(model.to_sql(), frame.columns, texts, declared) == expected
    assert run_python(model.to_python(), frame.columns, texts) == expected
    assert model.to_text() == str(model.rules_)


def above(bound, *specs):
    return RuleList(specs, ("no", "yes"), (Rule((Interval(0, low=bound),), 1), Rule((), 0)))


def test_long_lists_rules_and_labels_stay_within_the_parsers_limits():
    long_rule = Rule(tuple(Interval(0, high=-bound) for bound in range(1, 1200)), 1)
    rules = [long_rule, *(Rule((Interval(0, high=at),), at % 2) for at in range(1000)), Rule((), 0)]
    model = RuleList(
        (ColumnSpec("x", "number"),), ("even", "odd", "\n" * 1500), (*rules[:-1], Rule((), 2))
    )
    rows, expected = [[-5000], [-1], [999], [None]], ["odd", "even", "odd", "\n" * 1500]
    assert run_sql(model.to_sql(), ["x"], rows) == expected
    assert run_python(model.to_python(), ["x"], rows) == expected


def test_bounds_are_exact_to_the_last_bit():
    for bound in np.random.default_rng(0).normal(size=100) * np.logspace(-310, 300, 100):
        sql = above(bound, ColumnSpec("x", "number")).to_sql()
        assert run_sql(sql, ["x"], [[bound], [math.nextafter(bound, math.inf)]]) == ["no", "yes"]


@pytest.mark.parametrize(
    ("spec", "cell"),
    [
        (ColumnSpec("x", "number"), "$1,500"),
        (ColumnSpec("x", "number", decimal=","), "1.500"),
        (ColumnSpec("x", "date"), "4/3/2026"),
    ],
)
def test_a_spelling_that_an_export_cannot_read_gets_no_label(spec, cell):
    model = above(0, spec)
    assert run_sql(model.to_sql(), ["x"], [[cell], [""], ["#DIV/0!"]]) == [None, "no", "no"]
    with pytest.raises(ValueError, match=r"500|2026"):
        run_python(model.to_python(), ["x"], [[cell]])


def test_a_column_that_sql_lacks_or_cannot_name_is_an_error():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sql(above(0, ColumnSpec("age", "number")).to_sql(), ["other"], [[1]])
    for names in (["a\0b"], ["age", "Age"]):
        model = above(0, *(ColumnSpec(name, "number") for name in names))
        with pytest.raises(InputError, match="rename"):
            model.to_sql()
        assert run_python(model.to_python(), names, [[1] * len(names)]) == ["yes"]
