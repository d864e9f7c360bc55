import ast
import random

import numpy as np
import pytest

from speciate.formulas.expressions.text import Text
from speciate.formulas.expressions.tree import evaluate
from speciate.formulas.functions import BUILT_IN, DEFAULT_FUNCTIONS
from speciate.formulas.simplify.tidying import Tidier
from speciate.formulas.simplify.trials import Sample, Trial

NAMES = ["x", "y", "z", "t"]
VALUES = np.random.default_rng(0).uniform([1, 1, -2, 1e9], [5, 5, 2, 1e9 + 6], (500, 4)).T
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}


def parse(text):
    def read(node):
        match node:
            case ast.BinOp(left, operator, right):
                return OPERATORS[type(operator)], read(left), read(right)
            case ast.UnaryOp(_, operand):
                return "neg", read(operand)
            case ast.Call(function, arguments):
                return function.id, *map(read, arguments)
            case ast.Name(name):
                return np.pi if name == "pi" else NAMES.index(name)
        return float(node.value)

    return read(ast.parse(text, mode="eval").body)


def tidied(found, truth, noise=0, seed=0, allowed=DEFAULT_FUNCTIONS, **options):
    y = evaluate(parse(truth), VALUES, BUILT_IN)
    y = y + noise * y.std() * np.random.default_rng(seed).normal(size=len(y))
    tidier = Tidier(Sample(VALUES, y, None, BUILT_IN), allowed, **options)
    return Text(NAMES).write(tidier.tidy(parse(found)))


CASES = [
    ("2.07*0.66*0.73*x*y - 1e-6", "x*y"),
    ("0.3*x/(3.77*y + 1e-5)", "x/(4*pi*y)"),
    ("sin(z + 1.5707)*x", "x*cos(z)"),
    ("cos(4.7124 - z)", "-sin(z)"),
    ("exp(0.5001*log(x) - 0.4999*log(y) + 1.8379)", "2*pi*sqrt(x/y)"),
    ("1.4142*x + 1e-4*sin(3*y)", "sqrt(2)*x"),
    ("x/(2.1*y + 2.1)*1.05", "x/(2*(y + 1))"),
    ("x*(y + z) - z*x", "x*y"),
    ("0.3334*x*y + 0.3333*x*z", "x*(y + z)/3"),
    ("exp(0.08 - 0.5*z*z)*0.368", "exp(-z**2/2)/sqrt(2*pi)"),
    ("1000*sin(0.001*x)*y", "x*y"),
    ("sqrt(z*z)*sqrt(x*x)", "x*sqrt(z**2)"),
    ("3*t - 2999999999.9999", "3*(t - 1000000000)"),
    ("sin(2.0001*(t + -1e9) + 1e-4)", "sin(2*(t - 1000000000))"),
]


@pytest.mark.parametrize(("found", "truth"), CASES)
def test_exact_data_gives_the_true_text(found, truth):
    assert tidied(found, truth) == truth


@pytest.mark.parametrize(("found", "truth"), CASES)
def test_noisy_data_nearly_always_does(found, truth):
    assert sum(tidied(found, truth, 0.005, seed) == truth for seed in range(5)) >= 4


@pytest.mark.parametrize(
    "truth", ["3.1416*x", "x + 1e-09*y", "2.0734561*x", "6.674e-11*x/y**2", "x/(0.37*y**2 + 1)"]
)
def test_what_the_data_can_tell_apart_is_kept(truth):
    assert tidied(f"1.000001*({truth})", truth) == truth


def test_very_noisy_constants_are_rounded_and_not_taken_for_exact_ones():
    texts = [tidied("3*x", "3.13*x", 1.5, seed) for seed in range(20)]
    assert all(len(text) <= len("3.13*x") for text in texts)
    assert not any("pi" in text or "sqrt" in text for text in texts)


def test_only_chosen_functions_come_in():
    assert tidied("sin(z + pi/2)", "cos(z)", allowed=["sin"]) == "sin(z + pi/2)"


def test_out_of_time_constants_are_still_merged():
    assert tidied("2*x*0.25*y*4", "2*x*y", in_time=lambda: False) == "2*x*y"


def test_tidying_never_spoils_a_random_formula():
    chance, compared = random.Random(0), 0

    def tree(depth):
        if not depth or chance.random() < 0.1:
            return chance.uniform(-3, 3) if chance.random() < 0.3 else chance.randrange(3)
        function = BUILT_IN[chance.choice([*BUILT_IN, *["add", "mul", "div", "sub"] * 3])]
        return (function.name, *[tree(depth - 1) for _ in range(function.arity)])

    for _ in range(300):
        with np.errstate(all="ignore"):
            y = evaluate(raw := tree(4), VALUES[:, :60], BUILT_IN) + np.zeros(60)
            if not (np.abs(y) < 1e100).all():
                continue
            sample = Sample(VALUES[:, :60], y, None, BUILT_IN)
            tidy = Tidier(sample, BUILT_IN).tidy(raw)
            assert Trial(tidy, sample).error <= 100 * sample.floor, raw
        compared += 1
    assert compared > 150
