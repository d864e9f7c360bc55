import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import python

from speciate import NeuralClassifier, NeuralRegressor
from speciate.cli.app import run


@pytest.fixture
def speciate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [(n % 7, n % 11, n // 12) for n in range(154)]
    rows = [f"{a},{b},site {site},{int(a > 3)},{(a - 3) * (b - 5) / 2}" for a, b, site in cells]
    Path("t.csv").write_text("\n".join(["a,b,site,flag,amount", *rows]))
    return lambda *arguments: (run(list(arguments)), *capsys.readouterr())


def test_the_example_is_tested_saved_and_used(speciate):
    status, out, _ = speciate("network", "--example", "--cost", "refused=5", "--save", "m.json")
    assert status == 0
    assert max(map(len, out.split("\n"))) <= 80
    assert all(text in out for text in ("is generated", "true \\ predicted", "Cost per row"))
    assert float(out.split("Accuracy:")[1].split("%")[0]) > 80
    out = speciate("predict", "m.json", "--example", "--probabilities", "--abstain")[1]
    table, model = pd.read_csv(io.StringIO(out)), NeuralClassifier.load("m.json")
    refused = table["probability_refused"].to_numpy()
    assert refused == pytest.approx(model.predict_proba(table)[:, 1])
    assert table.iloc[:, -1].tolist() == np.where(refused > 1 / 6, "refused", "approved").tolist()
    assert table["confident_loan"].fillna("").tolist() == list(model.decide(table, inconclusive=""))
    assert "hidden" in speciate("export", "m.json")[1]


def test_amounts_are_regressed(speciate):
    out = speciate("network", "t.csv", "--group", "site", "--hidden", "32,16", "--save", "m.json")[
        1
    ]
    ours, line = (float(text.split()[0]) for text in out.split("'site'):\n")[1].split("\n")[:2])
    assert ours > 0.9 > line
    table = pd.read_csv(io.StringIO(speciate("predict", "m.json", "t.csv")[1]))
    loaded = NeuralRegressor.load("m.json").predict(table)
    assert table["predicted_amount"].to_numpy() == pytest.approx(loaded)
    status, out, err = speciate("predict", "m.json", "t.csv", "--abstain")
    assert (status, out, err.count("\n")) == (1, "", 1)


def test_a_few_whole_numbers_are_classes_unless_said_otherwise(speciate):
    arguments = "network", "t.csv", "--target", "flag", "--time", "b"
    assert "Accuracy" in speciate(*arguments)[1]
    assert "R2" in speciate(*arguments, "--number", "flag")[1]


def test_the_command_needs_no_scikit_learn_and_predict_no_numba(speciate):
    start = "import sys; from speciate.cli.app import run; assert not run"
    python(
        f"{start}(['network', 't.csv', '--save', 'm.json']); assert 'sklearn' not in sys.modules"
    )
    python(f"{start}(['predict', 'm.json', 't.csv']); assert 'numba' not in sys.modules")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cost", "1=5"], "target of classes"),
        (["--hidden", "wide"], "--hidden"),
        (["--hidden", "8,0"], "--hidden"),
        (["--training", "magic"], "'magic'"),
        (["--save", "t.csv"], "overwrite the table"),
    ],
)
def test_bad_input_gets_one_sentence(speciate, arguments, cause):
    status, out, err = speciate("network", "t.csv", *arguments)
    assert (bool(status), out, err.count("\n")) == (True, "", 1)
    assert cause in err
