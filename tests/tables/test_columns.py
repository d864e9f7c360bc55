import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speciate.errors import InputError
from speciate.tables.dates import parse_date
from speciate.tables.numerals import parse_number
from speciate.tables.reading import Overrides, read_training
from speciate.tables.table import format_bound


@pytest.fixture
def read(write, plain):
    """Read cells, given as one text with | between them, as the first column of a file."""

    def read(cells, separator=",", beside="x", encoding="utf-8", **overrides):
        rows = [f'"{cell}"{separator}"{beside}"\n' for cell in cells.split("|")]
        path = write((f"a{separator}b\n" + "".join(rows)).encode(encoding))
        return plain(read_training(path, overrides=Overrides(**overrides)))["a"]

    return read


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        ("1.234|5", ",", [1.234, 5]),
        ("1,234|5,5", ";", [1.234, 5.5]),
        ("1,234|0,500", ";", [1.234, 0.5]),
        ("1.234|5,5", ";", [1234, 5.5]),
        ("1.234|1.234.567", ";", [1234, 1234567]),
        ("1,234|5.5", ",", [1234, 5.5]),
        ("1,234|1,234,567|12,34,567", ",", [1234, 1234567, 1234567]),
        ("1.234,5|1 234,5|1\u202f234", ",", [1234.5, 1234.5, 1234]),
        ("1'234.5|\u22122|+3|1e-3|.5|4.50-", ",", [1234.5, -2, 3, 0.001, 0.5, -4.5]),
        ("$1,234|-$5|($7)|$ 8", ",", [1234, -5, -7, 8]),
        ("1,50 €|2 €", ";", [1.5, 2]),
        ("7%|12.3 %|0", ",", [0.07, 0.123, 0]),
        ("1|NA|None|?|-|#N/A|null| |NaN", ",", [1] + [None] * 8),
        ("2|3|4|5more|2|3", ",", ["2", "3", "4", "5more", "2", "3"]),
        ("1|1.0|x|y", ",", ["1", "1", "x", "y"]),
        ("1_000|2_000", ",", ["1_000", "2_000"]),
        ("none|bank|None|none|N/A|?|NA", ",", ["none", "bank", "none", "none", None, None, None]),
        ("NA|EU|", ",", ["NA", "EU", None]),
        ("Na|K|NA", ",", ["Na", "K", None]),
        ("+|-", ",", ["+", "-"]),
        ("Yes|yes| YES |no|Yes", ",", ["Yes", "Yes", "Yes", "no", "Yes"]),
        ("10-14|0-2|1.2.10", ",", ["10-14", "0-2", "1.2.10"]),
        ("2009-10|2010-11|2014-15", ",", ["2009-10", "2010-11", "2014-15"]),
        ("2009-10|2009-11|2010-11", ",", ["2009-10-01", "2009-11-01", "2010-11-01"]),
        ("03/04/2026|13/04/2026|n/a", ",", ["2026-04-03", "2026-04-13", None]),
        ("3/4/26|4/13/26", ",", ["2026-03-04", "2026-04-13"]),
        ("03.04.2026", ";", ["2026-04-03"]),
        ("4 March 2026|Mar 4, 2026|04-Mar-26|2026/3/4", ",", ["2026-03-04"] * 4),
        ("2026-03-04T14:30:00+02:00|Wed, 4 Mar 2026 12:30 PM", ",", ["2026-03-04 12:30:00"] * 2),
    ],
)
def test_spellings(cells, separator, expected, read):
    assert read(cells, separator) == expected


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        ("5|1,234", ",", r"line 3 .*'1,234' in column 'a'.*--decimal"),
        ("5|1,234", ";", "--decimal"),
        ("5|1.234", ";", "--decimal"),
        ("1.234|2.345|1,5", ",", "'1,5'.*another decimal mark"),
        ("1.5|2.5|3,5", ",", "line 4 .*'3,5'.*another decimal mark"),
        ("1|2|3|4|" * 30 + "oops", ",", "line 122 .*'oops'.*not a number.*--category 'a'"),
        ("31|45|abc|52", ",", "line 4 .*'abc'"),
        ("1.5|2.5|3.5|inf", ",", "'inf'.*not a number"),
        ("5%|12", ",", "'12'.*same unit as '5%'"),
        ("$5|€5", ",", "same unit"),
        ("01/01/2026|03/04/2026", ",", "line 3 .*'03/04/2026'.*--day-first or --month-first"),
        ("13/04/2026|04/14/2026", ",", "line 3 .*day first"),
        ("2026-01-01|2026-01-02|2026-01-03|2026-02-30", ",", "'2026-02-30'.*not a date"),
    ],
    ids=range(13),
)
def test_doubt_is_reported_with_line_value_and_fix(cells, separator, message, read):
    with pytest.raises(InputError, match=message):
        read(cells, separator)


def test_other_columns_settle_a_doubt(read):
    assert read("1,234", ";", beside="0,5") == [1.234]
    assert read("1.234", ";", beside="0,5") == [1234]
    assert read("1,234", ",", beside="0.5") == [1234]
    assert read("03/04/2026", beside="25/12/2026") == ["2026-04-03"]


def test_overrides(read):
    assert read("1,234", decimal=",") == [1.234]
    assert read("1,234", decimal=".") == [1234]
    assert read("03/04/2026", day_first=False) == ["2026-03-04"]
    assert read("1|02", kinds={"A": "category"}) == ["1", "02"]
    assert read("20260304", kinds={"a": "date"}) == ["2026-03-04"]
    assert read("Aa|AA|aa", keep_case=True) == ["Aa", "AA", "aa"]
    with pytest.raises(InputError, match=r"line 3 .*'x'.*not a number"):
        read("1|x", kinds={"a": "number"})


def test_text_full_of_signs(read):
    assert read("µg/m³|°C|€5|±3") == ["µg/m³", "°C", "€5", "±3"]
    assert read("£3|" * 60 + "£4", encoding="cp1252") == [3] * 60 + [4]


def test_a_long_column_of_distinct_values(read):
    values = [n * 1.25 for n in range(3000)]
    cells = "|".join(f"{value:_.2f}".replace(".", ",").replace("_", ".") for value in values)
    assert read(cells + "|n/a", ";") == [*values, None]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(-(10**14), 10**14), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_grouped_numbers_read_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(".,", marks))
    assert parse_number(text, marks[0]) == (cents / 100, "")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(-(4 * 10**12), 4 * 10**12))
def test_a_shown_date_reads_back(milliseconds):
    assert parse_date(format_bound(milliseconds / 1000, True), True) == milliseconds / 1000
