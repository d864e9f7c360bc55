import io
from pathlib import Path

import pandas as pd
import pytest

from speciate import SymbolicRegressor
from speciate.cli.app import run

QUICK = ["--max-generations", "10", "--workers", "1"]


@pytest.fixture
def speciate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [(n % 7 + 1, n % 11 + 1, n // 6) for n in range(77)]
    rows = [f"{a},{b},site {site},{a / b}" for a, b, site in cells]
    Path("t.csv").write_text("\n".join(["mass,volume l,site,density", *rows]))
    return lambda *arguments: (run(list(arguments)), *capsys.readouterr())


def test_the_example_fits_80_columns_and_beats_a_line(speciate):
    status, out, _ = speciate("formula", "--example", "--save", "m.json", *QUICK)
    assert status == 0
    assert max(map(len, out.split("\n"))) <= 80
    assert "is generated" in out
    assert "[timer = stopwatch]" in out
    ours, line = (float(text.split()[0]) for text in out.split("validation):\n")[1].split("\n")[:2])
    assert ours > 0.99 > line > 0.85
    table = pd.read_csv(io.StringIO(speciate("predict", "m.json", "--example")[1]))
    loaded = SymbolicRegressor.load("m.json").predict(table)
    assert table["predicted_period"].to_numpy() == pytest.approx(loaded, rel=1e-14)


def test_a_saved_formula_predicts_and_exports(speciate):
    out = speciate("formula", "t.csv", "--group", "site", "--save", "m.json", *QUICK)[1]
    assert "density = mass/`volume l`" in out
    assert "by 'site'" in out
    assert speciate("export", "m.json")[1] == "density = mass/`volume l`\n"
    latex = speciate("export", "m.json", "--as", "latex")[1]
    assert latex == "\\frac{\\text{mass}}{\\text{volume l}}\n"
    Path("new.csv").write_text("Volume l;Mass\n2;3\n0;1\n4;\n")
    status, out, err = speciate("predict", "m.json", "new.csv")
    assert (status, out.splitlines()[1:]) == (0, ["2,3,1.5", "0,1,", "4,,"])
    assert "empty in 2 rows, first in row 2" in err
    for wrong in (("export", "m.json", "--as", "sql"), ("predict", "m.json", "t.csv", "--rule")):
        status, out, err = speciate(*wrong)
        assert (status, out, err.count("\n")) == (1, "", 1)


def test_shorten_takes_another_formula(speciate):
    speciate("formula", "t.csv", "--shorten", "1", "--save", "m.json", *QUICK)
    model = SymbolicRegressor.load("m.json")
    assert model.size_ == 1 < model.with_size(9).size_


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "site"], "holds text, not numbers"),
        (["--functions", "sine"], "'sine'"),
        (["--max-size", "0"], "--max-size"),
        (["--save", "t.csv"], "overwrite the table"),
    ],
)
def test_bad_input_gets_one_sentence(speciate, arguments, cause):
    status, out, err = speciate("formula", "t.csv", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_a_sample_is_not_called_all_rows(speciate, monkeypatch):
    monkeypatch.setattr("speciate.formulas.search.data.MOST_ROWS", 50)
    assert "an even sample of all 77 rows" in speciate("formula", "t.csv", *QUICK)[1]
