"""`formula_version_1.json` holds a made-up model. Never change it: every release must open it."""

import json
import math
import random
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from speciate import InputError, SymbolicRegressor
from speciate.formulas.expressions.tree import evaluate
from speciate.formulas.functions import BUILT_IN
from speciate.formulas.inputs import Input, choose_inputs, symbol_names
from speciate.formulas.model import Formula, Front, Vocabulary
from speciate.tables.frames import table_from_data
from speciate.tables.table import ColumnSpec

STORED = Path(__file__).with_name("formula_version_1.json")
FRAME = pd.DataFrame(
    [[16, "owns", "2021-01-01"], [None, "rents", "11/01/2020"], [4, "boat", "2020-01-03"]],
    columns=["age", "home", "since"],
)
JUNK = [None, True, -1, 0, 1, 3, 2**62, 10**400, 1e308, -1e308, 0.5, "", "\0", "\ud800", "age"]
JUNK += ["date", "category", "number", "pow", "exp", "eval", [], {}, [[]], [{}], {"input": 0}]
CONSTANTS = [2.0, -1.0, 0.5, 1 / 3, -2.07, 1e-5, math.pi, 1 / (4 * math.pi), math.sqrt(2), 1.0]
CONSTANTS += [(2 * math.pi) ** -0.5, 0.1234567890123456]
NUMPY = {name: function.numpy for name, function in BUILT_IN.items()} | {"pi": np.pi}


def formula(tree, *names):
    schema = tuple(ColumnSpec(name, "number") for name in names)
    return Formula(tree, 1.0, Vocabulary(schema, tuple(map(Input, range(len(names))))))


def random_tree(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(CONSTANTS) if chance.random() < 0.35 else chance.randrange(2)
    function = BUILT_IN[chance.choice([*BUILT_IN, *["mul", "div", "sub"] * 4])]
    return (function.name, *[random_tree(chance, depth - 1) for _ in range(function.arity)])


def test_a_version_1_file_opens_and_predicts_the_same():
    model = SymbolicRegressor.load(STORED)
    assert model.predict(FRAME).tolist() == [2, 12, 1]
    assert model.with_size(9).predict(FRAME).tolist() == [2.5] * 3
    assert model.to_text().split("\n") == [
        "cost = sqrt(age)/2 - [age is missing] + [home = rents]*since",
        "A test in [brackets] is 1 where it holds and 0 elsewhere.",
        "age counts as 36 where it is missing.",
        "since is in days from 2020-01-01.",
    ]


def test_the_text_computes_what_the_tree_does():
    chance, values, compared = random.Random(0), np.random.default_rng(0).uniform(0.5, 2, (2, 5)), 0
    for _ in range(1500):
        tree = random_tree(chance, 3)
        with np.errstate(all="ignore"):
            expected = evaluate(tree, values, BUILT_IN)
            if not (np.abs(expected) < 1e4).all():
                continue
            try:
                found = eval(
                    str(formula(tree, "a", "b")), NUMPY | dict(zip("ab", values, strict=True))
                )
            except (ZeroDivisionError, OverflowError):  # Python's own numbers have no infinity
                continue
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-7), tree
        compared += 1
    assert compared > 1000


def test_the_sympy_form_computes_what_the_tree_does():
    chance, compared = random.Random(1), 0
    for _ in range(150):
        tree = random_tree(chance, 3)
        try:
            with np.errstate(all="raise"):
                expected = evaluate(tree, [0.7, 1.9], BUILT_IN)
        except FloatingPointError:
            continue
        found = formula(tree, "a", "b").sympy().subs({"a": 0.7, "b": 1.9})
        assert float(found) == pytest.approx(expected, rel=1e-7, abs=1e-7), tree
        compared += 1
    assert compared > 100


def test_sympy_keeps_the_digits_of_a_shifted_input():
    shifted = ("sub", 0, 1e9)
    expression = formula(("add", ("exp", shifted), ("mul", 0.3, shifted)), "t").sympy()
    value = sympy.lambdify(sympy.Symbol("t"), expression, "math")(1e9 + 0.5)
    assert value == pytest.approx(math.exp(0.5) + 0.15, rel=1e-14)


def test_any_name_is_shown_and_stays_a_symbol():
    names = ["E", "pi", "lambda", "a b%", "sin", "x_1", "\x1b}$\\"]
    tree = 0
    for at in range(1, len(names)):
        tree = ("mul", tree, at)
    shown = formula(("mul", math.pi, tree), *names)
    assert str(shown) == "pi*E*`pi`*`lambda`*`a b%`*`sin`*x_1*`\\x1b}$\\`"
    assert shown.sympy() == sympy.pi * sympy.Mul(*map(sympy.Symbol, names))
    assert shown.latex().split(r" \, ") == [
        *(r"\pi", "E", r"\text{pi}", r"\lambda", r"\text{a b\%}", r"\text{sin}", "x_{1}"),
        r"\text{\textbackslash{}x1b\}\$\textbackslash{}}",
    ]


def test_latex_has_fractions_roots_and_powers():
    tree = ("div", ("mul", 1 / (4 * math.pi), ("sqrt", 0)), ("square", ("add", 1, 2.5e-7)))
    assert formula(tree, "q", "r").latex() == (
        r"\frac{\sqrt{q}}{4 \, \pi \, \left(r + 2.5 \cdot 10^{-7}\right)^{2}}"
    )


@pytest.mark.parametrize(
    ("tree", "cell"), [(("log", 0), -1), (("div", 1.0, 0), 0), (("pow", 0, 0.0), np.nan)]
)
def test_a_row_without_a_value_is_nan(tree, cell):
    values = formula(tree, "x0").predict(table_from_data(np.array([[cell], [1.0]])))
    assert np.isnan(values).tolist() == [True, False]


def test_inputs_are_what_varies_and_have_different_names():
    cells = {"c": list("aabbccd"), "two": list("xxxxxyy"), "same": 1, "n": [1, 2, 9, 9, 1, 1, None]}
    table = table_from_data(pd.DataFrame(cells | {"[c = a]": range(7)}))
    inputs, values = choose_inputs(table)
    assert symbol_names(inputs, table.schema) == [
        *("[c = a]'", "[c = b]", "[c = c]", "[two = y]", "n", "[n is missing]", "[c = a]")
    ]
    assert values[:, -1].tolist() == [0, 0, 0, 1, 1, 1, 6]


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_a_damaged_file_is_refused_in_one_line_or_is_a_working_model(tmp_path):
    chance, path, refusals = random.Random(0), tmp_path / "model.json", []
    for _ in range(1000):
        document = json.loads(STORED.read_bytes())
        node, key = chance.choice(list(places(document)))
        if chance.random() < 0.2:
            del node[key]
        else:
            node[key] = chance.choice(JUNK)
        path.write_text(json.dumps(document)[: -20 if chance.random() < 0.02 else None])
        try:
            model = SymbolicRegressor.load(path)
            with warnings.catch_warnings(action="ignore"):
                values = model.predict(FRAME.set_axis(model.feature_names_in_, axis=1))
            assert not np.isinf(values).any()
            assert f"{model.to_text()}{model.latex()}{model.front_}".encode()
            assert isinstance(model.formula_, sympy.Expr)
        except InputError as error:
            refusals.append(str(error))
    assert 700 < len(refusals) < 1000
    assert all(message.isprintable() and len(message) < 300 for message in refusals)


@pytest.mark.parametrize("levels", [250, 5000])
def test_a_formula_past_the_limits_is_refused(levels):
    payload = json.loads(STORED.read_bytes())["payload"]
    payload["front"][1]["nodes"] = [{"function": "sin"}] * levels + [{"input": 0}]
    with pytest.raises(InputError, match="500 nodes and 250 levels"):
        Front.from_payload(payload)


def test_predicting_and_exporting_import_nothing_slow(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    code = (
        "import sys; from speciate.cli.app import run\n"
        "assert not run(['predict', *sys.argv[1:]]) + run(['export', sys.argv[1], '--as=latex'])\n"
        "assert not {'numba', 'sympy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, STORED, tmp_path / "t.csv"], check=True)


@pytest.mark.parametrize("name", ["add", "div", "pow", "sin"])
def test_a_formula_at_the_limits_loads_prints_and_predicts(name):
    tree = 0
    for _ in range(249):
        tree = (name, *[0] * (name != "sin"), tree)
    saved = Front((formula(tree, "x0"),), 0).to_payload()
    loaded = Front.from_payload(saved).chosen
    assert str(loaded).count("x0") == loaded.latex().count("x_{0}") == (1 if name == "sin" else 250)
    assert loaded.predict(table_from_data([[1.0]])) == evaluate(tree, [1.0], BUILT_IN)
