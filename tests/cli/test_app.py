import csv
import io
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

from speciate import RuleClassifier, __version__
from speciate.cli.app import run

COMMAND = [sys.executable, "-m", "speciate"]


@pytest.fixture
def speciate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n % 7},{'red' if n % 3 else 'blue'},{'yes' if n % 3 else 'no'}" for n in range(90)]
    (tmp_path / "t.csv").write_text("\n".join(["size,colour,sold", *rows]))

    def call(*arguments):
        return run(list(arguments)), *capsys.readouterr()

    return call


def test_the_example_is_learned_repeatably_and_fits_80_columns(speciate):
    status, out, err = speciate("rules", "--example")
    assert (status, out) == speciate("rules", "--example", "--workers", "1")[:2]
    assert status == 0
    assert "Took" in err
    for words in (
        "is generated",
        "missing",
        "credit history",
        "OTHERWISE",
        "refitted on all 1,000",
    ):
        assert words in out
    assert max(map(len, out.splitlines())) <= 80
    scores = out.split("Accuracy:\n")[1].splitlines()[:2]
    ours, baseline = (float(line.split("%")[0]) for line in scores)
    assert ours > 93 > 75 > baseline


def test_a_saved_model_predicts_each_row_in_the_command_and_in_python(speciate):
    assert speciate("rules", "t.csv", "--save", "m.json")[0] == 0
    assert speciate("rules", "t.csv", "--save", "m.json", "--ignore", "SIZE")[0] == 0
    status, out, _ = speciate("predict", "m.json", "t.csv")
    header, *rows = csv.reader(io.StringIO(out))
    assert (status, header, len(rows)) == (0, ["size", "colour", "sold", "predicted_sold"], 90)
    assert all(row[-1] == row[-2] for row in rows)
    frame = pd.read_csv("t.csv")
    assert RuleClassifier.load("m.json").score(frame[["colour"]], frame["sold"]) == 1


def test_accuracy_is_not_measured_on_training_rows(speciate, monkeypatch):
    from speciate.rules.search import learning as search

    sizes, learn = [], search.learn_rules

    def spy(table, *arguments, **keywords):
        sizes.append(table.n_rows)
        return learn(table, *arguments, **keywords)

    monkeypatch.setattr(search, "learn_rules", spy)
    out = speciate("rules", "t.csv")[1]
    assert sizes == [72] * 5 + [90]
    assert "(90 of 90 right)" in out
    assert "66.6%  always the commonest class" in out


def test_costs_change_the_rules_and_are_reported(speciate, tmp_path):
    rows = [f"{'xy'[n % 2]},{'a=1:b' if n % 2 and n % 3 == 0 else 'c, d'}" for n in range(300)]
    (tmp_path / "c.csv").write_text("\n".join(["v;class", *(r.replace(",", ";", 1) for r in rows)]))
    assert "IF" not in speciate("rules", "c.csv")[1]
    out = speciate("rules", "c.csv", "--cost", "A=1:b=10", "--save", "m.json")[1]
    assert "0.3333  rules learned this way" in out
    assert "0.8333  always the cheapest class, a=1:b" in out
    rows = list(
        csv.reader(io.StringIO(speciate("predict", "m.json", "c.csv", "--probabilities")[1]))
    )
    assert (rows[2][-1], float(rows[2][2])) == ("a=1:b", pytest.approx(1 / 3, abs=0.01))


def test_a_shorter_version_scores_as_its_row_said(speciate):
    out = speciate("rules", "--example", "--sizes")[1]
    table = [line.split() for line in out.split("takes one.\n")[1].split("\n\n")[0].splitlines()]
    conditions, _, accuracy = table[2]
    out = speciate("rules", "--example", "--shorten", conditions)[1]
    assert f", {conditions} condition" in out
    assert f"{accuracy}  rules learned this way" in out


def test_predict_adds_columns_and_export_writes_the_same_model(speciate, tmp_path):
    speciate("rules", "t.csv", "--save", "m.json")
    (tmp_path / "new.csv").write_text("=note,COLOUR\n@x,red\n,\n1,blue\n")
    out = speciate("predict", "m.json", "new.csv", "--rule", "--probabilities")[1]
    header, *rows = csv.reader(io.StringIO(out))
    assert header[0] == "'=note"
    assert header[2:] == ["probability_no", "probability_yes", "rule", "predicted_sold"]
    assert (len(rows), rows[0][0], rows[0][-1], rows[2][-1]) == (3, "'@x", "yes", "no")
    assert float(rows[0][3]) > 0.9 > 0.1 > float(rows[2][3])
    assert {rows[0][4], rows[2][4]} == {"1", "2"}
    model = RuleClassifier.load("m.json").rules_
    for form, text in (
        ("text", str(model)),
        ("SQL", model.to_sql()),
        ("python", model.to_python()),
    ):
        assert speciate("export", "m.json", "--as", form)[1].strip() == text.strip()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name a command"),
        ("rulez", "rulez"),
        ("rules", "TABLE"),
        ("rules t.csv --example", "either"),
        ("rules t.csv --sede 1", "--sede"),
        ("rules t.csv --seed x", "--seed"),
        ("rules t.csv --seed -1", "--seed"),
        ("rules t.csv --max-seconds nan", "--max-seconds"),
        ("rules t.csv --target price", "no column 'price'"),
        ("rules t.csv --number size --ignore Size", "both"),
        ("rules --example --target income", "speciate formula"),
        ("rules t.csv --cost maybe=2", "'no', 'yes'"),
        ("rules t.csv --time colour", "dates or numbers"),
        ("rules t.csv --time size --group SIZE", "different columns"),
        ("rules t.csv --target sold --group sold", "cannot also"),
        ("rules nowhere.csv", "nowhere.csv"),
        ("rules .", "Cannot read"),
        ("rules t.csv --save ./t.csv", "overwrite the table"),
        ("rules --example --save t.csv", "not a model"),
        ("rules t.csv --save .", "folder"),
        ("rules t.csv --save nowhere/m.json", "Cannot write"),
        ("predict", "MODEL.json"),
        ("predict t.csv t.csv", "not a model"),
    ],
)
def test_an_error_is_one_line_before_any_result(speciate, tmp_path, arguments, cause):
    before = (tmp_path / "t.csv").read_bytes()
    status, out, err = speciate(*arguments.split())
    assert (status != 0, out, len(err.splitlines())) == (True, "", 1)
    assert cause in err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_cells_stay_text(speciate, tmp_path):
    rows = ["[bold]x[/],\x1b[2Jyes", "\x1b]0;y\x07,[red]no"] * 20
    (tmp_path / "odd.csv").write_text("\n".join(["[/a]\x1b[31m,b", *rows]))
    status, out, _ = speciate("rules", "odd.csv")
    assert status == 0
    assert "[/a]" in out
    assert "[red]no" in out
    assert out.replace("\n", "").isprintable()


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_commands_import_only_what_they_need(speciate):
    for arguments, text in [
        ("--version", __version__),
        ("--help", "rules"),
        ("rules -h", "--save"),
    ]:
        out, modules = imported(*arguments.split())
        assert text in out
        assert "typer" in modules
        assert not modules & {"numpy", "numba"}
    assert not imported("rules", "t.csv", "--save", "m.json")[1] & {"sklearn", "pandas", "polars"}
    assert not imported("predict", "m.json", "t.csv")[1] & {"sklearn", "pandas", "numba"}


def test_a_closed_pipe(speciate):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "rules", "t.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 1
    assert done.stderr == b"speciate: Cannot write the results: Broken pipe.\n"


def test_ctrl_c_saves_nothing(speciate, tmp_path):
    with subprocess.Popen(
        [*COMMAND, "rules", "--example", "--save", "m.json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        error = process.communicate()[1]
    assert (process.returncode, error) == (130, b"speciate: Stopped by Ctrl-C.\n")
    assert not (tmp_path / "m.json").exists()


def test_predict_writes_decimal_commas_as_points(speciate, tmp_path):
    rows = [f"{n},5;1.{n:03},25;a,{n % 2};{'yes' if n > 20 else 'no'}" for n in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["size;price;code;sold", *rows * 2]))
    assert speciate("rules", "t.csv", "--ignore", "price", "--save", "m.json")[0] == 0
    _, out, err = speciate("predict", "m.json", "t.csv")
    assert out.splitlines()[8] == '7.5,1007.25,"a,1",no,no'
    assert "'size', 'price' with a decimal point" in err
