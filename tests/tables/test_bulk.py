"""Large files go through Polars, which must change nothing but the speed."""

import random

import pytest

from speciate.errors import InputError
from speciate.tables import bulk, columns, sources
from speciate.tables.dates import parse_date, split_clocks
from speciate.tables.reading import read_training

ODD_LINES = [
    *("", ",,,", " , , , ", '"","","",""', "x,when,word,y", "\xa0,,,", "\ufeff1,,a,b"),
    *('1,,"two\nlines",b', '1,,"a\n1,,a,b\n",b', '1,,5" nail,b', '1,, "a,b",b', '1,," a",b'),
    *(" 1 , ,  a, b", "1,,a", "1,,a,b,", "1,,a,b,c", '1,,"open,b', '1,,"a"b,b', "1,,a,", "#1,,a,b"),
    *(f"{x},,a,b" for x in ("1_0", "inf", "NaN", "?", "+.5", "5.", "1e400", "0x1", "1e", "(5)")),
]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("odd", ODD_LINES)
def test_both_ways_read_the_same(odd, quote, write, plain, monkeypatch):
    draw = random.Random(0)
    word = ['"a, ""b"""', '""', '"c"'] if quote else ["a", "", "b c "]
    lines = [
        f"{draw.gauss()!r},2026-03-04 10:{n % 60:02}:{n // 60:02},{draw.choice(word)},{n % 2}"
        for n in range(1800)
    ]
    lines[1500] = odd
    path = write("\r\n".join(["Title", "x,when,word,y", *lines, "", "Source: generated"]))

    def read():
        try:
            table = read_training(path)
        except InputError as error:
            return str(error)
        return plain(table), table.lines.tolist(), table.notes, table.readings

    expected, split, taken = read(), bulk.split_columns, []
    monkeypatch.setattr(bulk, "split_columns", lambda *a: taken.append(split(*a)) or taken[-1])
    for name, value in (("LARGE_BYTES", 0), ("_CHUNK_BYTES", 3000), ("_LAST_LINES", 210)):
        monkeypatch.setattr(sources, name, value)
    monkeypatch.setattr(columns, "_LONG", 1000)
    assert read() == expected
    assert any(taken)


def test_a_day_and_its_clock_add_up_to_the_whole_cell():
    days = ["2026-03-04", "4/3/2026", "04.03.26", "1.2.10", "2026-13-01", "4 March 2026", "", "x"]
    clocks = ["", " 9:05", "T23:59:59Z", " 12:30 AM", " 01:02:03+05:30", " 25:00", " 01:02:03.25"]
    cells = [day + clock for day in days for clock in clocks]
    texts, day_of, seconds = split_clocks("\0".join(["", *cells, ""]))
    for cell, at, clock in zip(cells, day_of, seconds, strict=True):
        day = parse_date(texts[at], True)
        assert parse_date(cell, True) == (None if day is None or clock != clock else day + clock)
