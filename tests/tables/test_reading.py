import io

import pytest

from speciate.errors import InputError
from speciate.tables.reading import Overrides, read_for_model, read_training
from speciate.tables.table import ColumnSpec
from speciate.tables.writing import write_csv

SCHEMA = (ColumnSpec("doors", "category", ("1", "2", "x")), ColumnSpec("Rate", "number"))


def test_target_side_columns_and_notes(write, plain):
    path = write("Class,shop,size,memo\n1,a,3,p\n,b,oops,q\n2.0,b,,r\n1,a,5,s\n")
    overrides = Overrides(kinds={"memo": "ignore"})
    table = read_training(path, "CLASS", target_kind="category", group="Shop", overrides=overrides)
    assert plain(table) == {"size": [3, None, 5], "Class": ["1", "2", "1"]}
    assert table.group.codes.tolist() == [0, 1, 0]
    assert table.notes == ("Dropped 1 row with no 'Class', the first on line 3.",)
    assert table.readings == {
        "Class": "target, 2 categories",
        "shop": "groups for the test, 2 categories",
        "size": "numbers, 1 missing",
        "memo": "left out",
    }
    with pytest.raises(InputError, match="no column 'klass'; it has 'Class', 'shop'"):
        read_training(path, "klass")


def test_identifiers_are_left_out_but_measurements_stay(write):
    rows = [
        f"{n},{1000 + n * 37 % 101},{n + 1},K{n},{n * n + 900},{n / 8},{1990 + n},{n % 3},{n % 2}\n"
        for n in range(30)
    ]
    path = write(",CustomerID,entry,code,income,mass,year,shop_id,class\n" + "".join(rows))
    table = read_training(path)
    assert table.features.names == ("income", "mass", "year", "shop_id")
    assert sum("identifies rows" in note for note in table.notes) == 4
    kept = read_training(path, overrides=Overrides(kinds={"entry": "number"}))
    assert "entry" in kept.features.names


def test_new_data_is_matched_by_name_and_read_by_the_schema(write, plain):
    path = write("Report\nrate;extra;DOORS;extra\n0,5;=1+1;2,0;\n;;X;\n;p;;\n3;;9;\n")
    data = read_for_model(path, SCHEMA)
    assert plain(data) == {"doors": ["2", "x", None, None], "Rate": [0.5, None, None, 3]}
    assert data.header == ("rate", "extra", "DOORS", "extra")
    assert next(data.rows()) == ("0.5", "=1+1", "2,0", "")
    assert "never saw, which counts as missing: '9'" in data.notes[-1]


def test_sparse_last_rows_are_predicted(write, plain):
    data = read_for_model(write("doors,rate\n1,5\n2,6\nx,\n"), SCHEMA)
    assert plain(data) == {"doors": ["1", "2", "x"], "Rate": [5, 6, None]}


def test_one_row_is_read_as_the_training_file_was(write, plain):
    schema = read_training(write("day;rate;class\n25/12/2026;0,5;a\n")).features.schema
    data = read_for_model(write("day;rate\n03/04/2026;1,234\n"), schema)
    assert plain(data) == {"day": ["2026-04-03"], "rate": [1.234]}
    data = read_for_model(write("day,rate\n04/13/2026,1.234\n"), schema)
    assert plain(data) == {"day": ["2026-04-13"], "rate": [1.234]}


@pytest.mark.parametrize(
    ("content", "rates"),
    [
        ("rate,b\n,\n1,x\n\n,\n2,y\n,\n\n", [None, 1, None, 2, None]),
        (",\nrate,b\n1,x\n2,y\n,\nTotal,3\n", [1, 2]),
        ("rate,b\n,\n", [None]),
        ("rate\n\n1\n\n2\n\n", [None, 1, None, 2]),
        ('rate\n1\n""\n', [1, None]),
    ],
)
def test_rows_of_empty_cells_keep_their_place(write, plain, content, rates):
    data = read_for_model(write(content.replace("Total,3", "Source: us,")), SCHEMA[1:])
    assert plain(data) == {"Rate": rates}
    assert len(list(data.rows())) == len(rates)


def test_columns_that_the_model_does_not_use_are_not_read(write, plain):
    for content in ("doors\nx\n", "rate,doors\nhigh,x\n"):
        data = read_for_model(write(content), SCHEMA, used={"doors"})
        assert plain(data) == {"doors": ["x"], "Rate": [None]}


def test_a_model_of_one_column(write, plain):
    assert plain(read_for_model(write("rate\n1,5\n2\n"), SCHEMA[1:])) == {"Rate": [1.5, 2]}
    assert plain(read_for_model(write("rate\n1.234\n"), SCHEMA[1:])) == {"Rate": [1.234]}
    assert plain(read_for_model(write("rate,b\n1,5\n"), SCHEMA[1:])) == {"Rate": [1]}


def test_new_data_that_does_not_fit(write):
    with pytest.raises(InputError, match="lacks 1 column that the model needs: 'Rate'"):
        read_for_model(write("doors,speed\n1,2\n"), SCHEMA)
    with pytest.raises(InputError, match=r"line 2 .*'high' in column 'Rate' is not a number"):
        read_for_model(write("doors,rate\n1,high\n"), SCHEMA)


def test_output_holds_no_formulas():
    file = io.BytesIO()
    rows = [["-5", "+1.5e3"], ["-", "+"], ["-1+2", " @x"], ["a;=1", "Zoë"], ["a,b", "\t=1"]]
    write_csv(file, ["=A1", "b"], rows)
    assert file.getvalue().decode().split("\n") == [
        "'=A1,b",
        "-5,+1.5e3",
        "-,+",
        "'-1+2,' @x",
        '"a;=1","Zoë"',
        '"a,b","\'\t=1"',
        "",
    ]
