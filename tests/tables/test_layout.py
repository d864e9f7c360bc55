import datetime
import subprocess
import sys
import zipfile
from xml.sax.saxutils import escape

import pytest

from speciate.errors import InputError
from speciate.tables import layout, sources
from speciate.tables.reading import Overrides, read_training

CLEAN = "city,rate,class\nZürich,1.5,yes\nBern,20,no\nZürich,,no\nBern,0.25,yes\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "city": ["Zürich", "Bern", "Zürich", "Bern"],
    "rate": [1.5, 20, None, 0.25],
    "class": ["yes", "no", "no", "yes"],
}
SAVED = {
    "clean": CLEAN,
    "semicolons": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "combining accent": CLEAN.replace("ü", "u\u0308", 1),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Loans\n\n" + CLEAN,
    "long title": "Loans\n" * 40 + CLEAN,
    "padded title": "Loans,,\nExported,2026-01-05,\n,,\n" + CLEAN,
    "title with commas": "Loans, north, 2026\n" + CLEAN,
    "title as wide as the table": "Loans, north, final\n\n" + CLEAN,
    "comma title over semicolons": "Loans, north, 2026\n" + GERMAN,
    "comments": "# made by hand, twice, with care\n# v2\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty edges": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("yes\n", "yes,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("Bern", '"Bern"'),
    "total": CLEAN + "Total,21.75,\n",
    "remarks": CLEAN + "\nSource: generated\nPage 1 of 1\n",
    "padded remark": CLEAN + ",,\nGenerated data,,\n",
    "repeated header": CLEAN.replace("Zürich,,", "city,rate,class\nZürich,,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form, write, plain):
    assert plain(read_training(write(SAVED[form]))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n\n", "is empty"),
        ("a,b\n", "a header but no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "neither a workbook nor text"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
        ("a b\n1 2\n", "at least one other column"),
        (CLEAN.replace("20,no", "20,5,no"), "Line 3 .* 4 cells but the header has 3"),
        (CLEAN.replace("20,no", "no"), "Line 3 .* 2 cells but the header has 3"),
        (CLEAN + "Zürich,3", "Line 6 .* 2 cells"),
        (CLEAN.replace("Bern,20", '"Bern,20'), "Line 3 .* quote"),
        (CLEAN.replace("Bern,20", '"Bern,20').replace("Bern,0", '"Bern",0'), "Line 3 .* quote"),
        (CLEAN.replace("rate", "class"), "Columns 2 and 3 .* both called 'class'"),
        (CLEAN.split("\n", 1)[1], "Line 1 .* looks like data.*--header-line 0"),
        ("x,o,win\no,o,loss\nx,x,win\n", "Line 1 .* looks like data"),
        ("a,,c\nrare,odd,once\n" + "p,q,r\n" * 5, "Line 1 or line 2 .* could be the header"),
        ("a,b\n1,\n2,\n", "'b' has no values"),
        ("a," * 20_001 + "\n", "more than 20,000 columns"),
    ],
    ids=range(18),
)
def test_a_bad_file_gets_a_sentence_with_its_cause(content, message, write):
    with pytest.raises(InputError, match=message):
        read_training(write(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv: No such file"):
        read_training(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("separator", "cells"), [(",", "a;b,c;d"), (";", "a|b;Doe, J"), (";", "1,5;x, y, z and w")]
)
def test_other_separators_inside_cells_do_not_mislead(write, separator, cells):
    grid = layout.read_grid(write(f"first{separator}second\n" + f"{cells}\n" * 60))
    assert (grid.header, next(grid.rows())) == (("first", "second"), tuple(cells.split(separator)))


def test_limits_of_size(write, monkeypatch):
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        sources.read_bytes(write(b"a" * (2**20 + 1)), 2**20)
    monkeypatch.setattr("speciate.tables.body.MAX_CELLS", 30_000)
    with pytest.raises(InputError, match="limit of 30,000 cells"):
        read_training(write("a,b\n" + "1,x\n" * 40_000))


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("land,2019,2020,2021,class\nA,5,3,9,x\nB,1,4,2,y\n", "land 2019 2020 2021 class"),
        ("0,1,2\n0.5,3,x\n0.7,9,y\n", "0 1 2"),
        ("a,,c\nx,p,u\nx,q,v\ny,p,u\n", "a column 2 c"),
        (",size\na,3\nb,4\n", "column 1 size"),
        ("tags,class\na;b,x\nc;d,y\n", "tags class"),
        ("size, cm;class\n1,5;x\n2,5;y\n", "size, cm class"),
        ("a,b,c\n1,,\n2,,\n3,,\n4,,\n5,x,y\n", "a b c"),
    ],
)
def test_unusual_headers(content, header, write):
    assert " ".join(layout.read_grid(write(content)).header) == header


def test_the_header_line_can_be_given(write, plain):
    table = read_training(write("5,a\n7,b\n"), overrides=Overrides(header_line=0))
    assert plain(table) == {"column 1": [5, 7], "column 2": ["a", "b"]}
    table = read_training(write("p,q\n9,4\n5,a\n"), overrides=Overrides(header_line=2))
    assert plain(table) == {"9": [5], "4": ["a"]}


def test_rows_that_only_resemble_a_footer_are_kept(write):
    for last in ("average,3,no", "total,3,no\ntotal,4,no", "Basel,,no", "sum,3,no"):
        table = read_training(write(CLEAN + last))
        assert table.features.n_rows == 5 + last.count("\n")


def test_lines_survive_blocks_line_breaks_and_dropped_rows(write):
    rows = [f"{n % 7},{'' if n % 1000 == 1 else 'xy'[n % 2]}\n" for n in range(30_000)]
    table = read_training(write('"a\nb",class\n' + "".join(rows) + "Total,\n"))
    kept = [n for n in range(30_000) if n % 1000 != 1]
    assert table.lines.tolist() == [n + 3 for n in kept]
    assert table.features.columns[0].values.tolist() == [n % 7 for n in kept]


def workbook(path, sheets, corner="A1", merged="B9:B9"):
    """The least that makes an xlsx file, with each table starting at B3."""
    base = "http://schemas.openxmlformats.org"
    relation = f"{base}/officeDocument/2006/relationships"

    def cell(place, value):
        if isinstance(value, datetime.date):
            return f'<c r="{place}" t="d"><v>{value}</v></c>'
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def links(*targets):
        entries = "".join(
            f'<Relationship Id="r{at}" Type="{relation}/{kind}" Target="{target}"/>'
            for at, (kind, target) in enumerate(targets)
        )
        return f"<Relationships>{entries}</Relationships>"

    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", links(("officeDocument", "xl/workbook.xml")))
        entries = "".join(f'<sheet name="{name}" r:id="r{at}"/>' for at, name in enumerate(sheets))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{relation}"><sheets>{entries}</sheets></workbook>',
        )
        parts = [("worksheet", f"worksheets/{name}.xml") for name in sheets]
        book.writestr("xl/_rels/workbook.xml.rels", links(*parts))
        for name, rows in sheets.items():
            data = "".join(
                f'<row r="{line}">'
                + "".join(cell(f"{'BCDE'[at]}{line}", value) for at, value in enumerate(row))
                + "</row>"
                for line, row in enumerate(rows, 3)
            )
            book.writestr(
                f"xl/worksheets/{name}.xml",
                f'<worksheet><dimension ref="A1:{corner}"/>'
                f"<sheetData>{data}</sheetData>"
                f'<mergeCells><mergeCell ref="{merged}"/></mergeCells></worksheet>',
            )
    return path


def test_a_workbook(tmp_path, plain):
    day = datetime.date(2026, 3, 4)
    rows = [["Loans"], ["rate", "day", "class"], [1.234, day, 1], [2, day, "x"]]
    path = workbook(tmp_path / "book.xlsx", {"About": [["Generated"]], "Data": rows})
    for decimal in (None, ","):
        table = read_training(path, overrides=Overrides(decimal=decimal))
        assert plain(table) == {"rate": [1.234, 2], "day": ["2026-03-04"] * 2, "class": ["1", "x"]}
        assert table.lines.tolist() == [5, 6]


def test_a_merged_cell_fills_its_rows(tmp_path, plain):
    rows = [["a", "b"], ["north", 1], ["", 2], ["", 3]]
    path = workbook(tmp_path / "book.xlsx", {"Data": rows}, merged="B4:B5")
    assert plain(read_training(path)) == {"a": ["north", "north", None], "b": [1, 2, 3]}


def test_a_workbook_with_two_tables_needs_a_choice(tmp_path, plain):
    sheets = {"Old": [["a", "b"], [1, "x"]], "New": [["a", "b"], [2, "y"]]}
    path = workbook(tmp_path / "book.xlsx", sheets)
    with pytest.raises(InputError, match="'Old', 'New'; choose one with --sheet"):
        read_training(path)
    assert plain(read_training(path, overrides=Overrides(sheet="new"))) == {"a": [2], "b": ["y"]}
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        read_training(workbook(path, sheets, corner="XFD1048576"))


def test_reading_imports_nothing_heavy(write):
    script = (
        "import sys, speciate.tables.frames, speciate.tables.model_files, speciate.tables.writing\n"
        "from speciate.tables.reading import read_training\n"
        "read_training(sys.argv[1])\n"
        "print({'numba', 'sklearn', 'pandas', 'polars'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, write(CLEAN)], text=True)
    assert output.strip() == "set()"
