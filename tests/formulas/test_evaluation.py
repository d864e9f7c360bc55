import math
import pickle

import numba
import numpy as np
import pytest

from speciate.errors import InputError
from speciate.formulas.evaluation.evaluator import Evaluator
from speciate.formulas.functions import BUILT_IN, Function, choose_functions, formula_space
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS

ALL = tuple(BUILT_IN.values())
SPACE = formula_space(ALL, 2, max_size=30)
WIDTHS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0.5, 2.5, (700, 2))
A, B = X.T
WEIGHTS = RANDOM.uniform(0, 3, 700) * (np.arange(700) >= 40)


def trees(*texts, space=SPACE):
    return space.encode([text.replace("A", "$0").replace("B", "$1") for text in texts])


def constants(tree):
    nodes = tree[1 : tree[0] + 1]
    return nodes[nodes < BOX].view(np.float64)


@np.errstate(all="ignore")
def slow_values(tree, inputs, numbers=None, functions=ALL):
    stack, numbers = [], list(constants(tree) if numbers is None else numbers)
    for cell in tree[tree[0] : 0 : -1]:
        symbol = (cell >> SIZE_BITS) & FIELD
        if cell < BOX:
            values = np.full(len(inputs), numbers.pop(), inputs.dtype)
        elif symbol >= len(functions):
            values = inputs[:, symbol - len(functions)]
        else:
            arguments = [stack.pop() for _ in range(functions[symbol].arity)]
            values = functions[symbol].numpy(*arguments)
            values = np.where(np.isfinite(arguments).all(axis=0), values, np.nan)
        stack.append(np.where(np.isfinite(values), values, np.nan))
    return stack.pop()


def slow_score(values, target, weights):
    means = [np.average(each, weights=weights) for each in (values, target)]
    values, target = values - means[0], target - means[1]
    slope = (weights * values) @ target / (weights @ values**2)
    error = weights @ (target - slope * values) ** 2 / (weights @ target**2)
    return error, means[1] - slope * means[0], slope


@WIDTHS
@pytest.mark.parametrize("name", BUILT_IN)
def test_functions_match_numpy_on_any_float(name, dtype):
    limits, function, random = np.finfo(dtype), BUILT_IN[name], np.random.default_rng(1)
    edges = [0, 1, 2, np.inf, np.nan, limits.max, limits.smallest_normal, limits.smallest_subnormal]
    edges = np.array(edges + [-edge for edge in np.array(edges, float)], dtype)
    any_bits = random.integers(0, 256, 20_000 * limits.bits // 8, np.uint8).view(dtype)
    turns = np.pi / 2 * np.round(2 ** random.uniform(0, limits.nmant, 5000))
    usual = [random.uniform(-reach, reach, 5000) for reach in (2, 110, 760)]
    with np.errstate(all="ignore"):
        others = np.concatenate([any_bits, turns, *usual, 1 + usual[0] * 1e-5]).astype(dtype)
        pairs = [(edges.repeat(len(edges)), np.tile(edges, len(edges)))]
        inputs = np.hstack([*pairs, (others, random.permutation(others))]).T
        tree = trees(f"({name} {' '.join('AB'[: function.arity])})")
        expected = slow_values(tree[0], inputs.astype(np.float64)).astype(dtype)
        found = Evaluator(ALL, inputs, np.zeros(len(inputs)), dtype=dtype).values(tree)[0]
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(found), finite)
    np.testing.assert_allclose(
        found[finite], expected[finite], rtol=4 * limits.eps, atol=limits.smallest_subnormal
    )


@pytest.mark.parametrize("rows", [1, 5, 128, 129, 700])
def test_random_trees_match_numpy(rows):
    genes = SPACE.sample(rows, 300)
    found = Evaluator(ALL, X[:rows], A[:rows], dtype=np.float64).values(genes)
    expected = np.array([slow_values(tree, X[:rows]) for tree in genes])
    found = np.where(np.isfinite(found), found, np.nan)
    # The sine of a huge number magnifies the last digit, so a few values may differ.
    assert np.isclose(found, expected, rtol=1e-9, equal_nan=True).mean() > 0.999


@WIDTHS
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("order", [np.arange(700), A.argsort()])
def test_scores_match_least_squares(dtype, weights, order):
    inputs, target = X[order], (A**2 + np.sin(B))[order]
    evaluator, genes = Evaluator(ALL, inputs, target, weights, dtype=dtype), SPACE.sample(3, 600)
    weights, compared = np.ones(700) if weights is None else weights, 0
    for values, result in zip(evaluator.values(genes), evaluator.score(genes), strict=True):
        assert np.isfinite(result[0]) == np.isfinite(values).all()
        values = values.astype(np.float64)
        if np.isfinite(result[0]) and 1e100 > np.ptp(values[40:]) / 2 > 1e-3 * abs(values).max():
            error, offset, slope = slow_score(values, target, weights)
            tolerance = 2000 * float(np.finfo(dtype).eps)
            assert result[0] == pytest.approx(error, rel=tolerance)
            values = values[40:]
            line = result[1] + result[2] * values
            np.testing.assert_allclose(line, offset + slope * values, atol=10 * tolerance)
            compared += 1
    assert compared > 150


@WIDTHS
def test_a_hidden_infinity_or_one_bad_row_makes_a_tree_unfit(dtype):
    inputs = X.copy()
    inputs[-1, 0] = 0
    hiding = ["(div 1 {})", "(exp (neg {}))", "(tanh {})", "(atan {})", "(min {} 1)", "(pow {} 0)"]
    genes = trees(*(text.format(bad) for text in hiding for bad in ("(div 1 A)", "(exp 1000)")))
    evaluator, born = Evaluator(ALL, inputs, B, dtype=dtype), genes.copy()
    assert (evaluator.score(genes)[:, 0] == np.inf).all()
    assert (evaluator.fit(genes, 3)[:, 0] == np.inf).all()
    np.testing.assert_array_equal(genes, born)


@pytest.mark.parametrize(
    ("dtype", "error"), [(np.float32, 1e-6), (np.float32, 1e-12), (np.float64, 1e-26)]
)
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_tiny_errors_are_resolved_in_any_units(dtype, error, scale):
    noise = np.random.default_rng(2).normal(0, (A * B).std() * error**0.5, 700)
    target = (A * B + noise + (1e6 if dtype is np.float32 else 0)) * scale
    result = Evaluator(ALL, X * [scale, 1], target, dtype=dtype).score(trees("(mul A B)"))
    assert result[0, 0] == pytest.approx(error, rel=0.15, abs=0)
    assert result[0, 2] == pytest.approx(1, rel=1e-3)


@WIDTHS
def test_constants_explain_nothing_and_steep_trees_are_fit(dtype):
    flat = trees("3", "0", "(sin 2)", "(div A A)", "(div (mul 0.1 A) A)")
    results = Evaluator(ALL, X, B, dtype=dtype).fit(flat, 2)
    np.testing.assert_allclose(results, [[1, B.mean(), 0]] * 5, atol=1e-5)
    assert list(Evaluator(ALL, X, np.full(700, 0.1), dtype=dtype).score(trees("A"))[0]) == [
        0,
        0.1,
        0,
    ]
    rising = np.linspace(-80, 80, 1400).reshape(700, 2)
    steep = Evaluator(ALL, rising, np.exp(rising[:, 0]), dtype=dtype).score(trees("(exp A)"))
    assert steep[0, 0] < 1e-10


def softly(a, b):
    return math.log(math.exp(a) + math.exp(b))


OWN = (*ALL, Function("erf", numba.njit(lambda a: math.erf(a))), Function("soft", softly, 2))


@pytest.mark.parametrize("function", OWN, ids=lambda function: function.name)
def test_a_step_is_the_one_that_finite_differences_give(function):
    first = "(log (mul 0.8 A))" if function.name == "abs" else "(mul (sqrt 0.8) (sub 3 A))"
    arguments = " ".join([first, "(div B 1.2)"][: function.arity])
    space = formula_space(OWN, 2)
    text = f"(add B (mul (add A 0.5) ({function.name} {arguments})))"
    genes = trees(text, space=space)
    start, roots = constants(genes[0]), np.sqrt(WEIGHTS)
    values = slow_values(genes[0], X, start, OWN)
    target = 3 - 2 * slow_values(genes[0], X, start * 1.01, OWN)
    slopes = [
        (slow_values(genes[0], X, start + h, OWN) - slow_values(genes[0], X, start - h, OWN)) / 2e-7
        for h in 1e-7 * np.eye(len(start))
    ]
    line, slopes = (np.transpose(each * roots) for each in ([values**0, values], slopes))
    rest = slopes - line @ np.linalg.lstsq(line, slopes)[0]
    normal = rest.T @ rest
    step = np.linalg.solve(normal + 1e-5 * np.diag(np.diag(normal)), rest.T @ (target * roots))
    scale = np.linalg.lstsq(line, target * roots - slopes @ step)[0][1]
    Evaluator(OWN, X, target, WEIGHTS, dtype=np.float64).fit(genes, 1)
    np.testing.assert_allclose(constants(genes[0]) - start, step / scale, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-12), (np.float64, 1e-27)])
@pytest.mark.parametrize("rows", [None, 100])
def test_fitting_finds_the_constants(dtype, error, rows):
    inputs = X.copy()
    inputs[3, 1] = 0  # where the root has no derivative
    target = 7 + 3 * np.sin(1.7 * A) / (0.4 + np.sqrt(2 * inputs[:, 1]))
    genes = trees("(mul 5 (div (sin (mul 1.4 A)) (add 1 (sqrt (mul 3 B)))))")
    result = Evaluator(ALL, inputs, target, dtype=dtype).fit(genes, 30, rows)[0]
    assert result[0] < error
    np.testing.assert_allclose(result[1] + result[2] * slow_values(genes[0], inputs), target, 1e-5)


@WIDTHS
@pytest.mark.parametrize("rows", [None, 32])
def test_fitting_never_harms_and_reports_the_tree_it_leaves(dtype, rows, eager_threads):
    genes, evaluator = SPACE.sample(5, 500), Evaluator(ALL, X, np.exp(A) / B, dtype=dtype)
    before, twins = evaluator.score(genes)[:, 0], genes.copy()
    results = evaluator.fit(genes, 3, rows, before)
    assert (results[:, 0] <= before).all()
    assert (results[:, 0] < 0.99 * before).sum() > 30
    np.testing.assert_array_equal(results, evaluator.score(genes))
    threaded = Evaluator(ALL, X, np.exp(A) / B, dtype=dtype, threads=3)
    copy = pickle.loads(pickle.dumps(threaded))
    np.testing.assert_array_equal(copy.fit(twins, 3, rows, before), results)
    np.testing.assert_array_equal(twins, genes)


def test_the_largest_trees_fit_in_the_working_memory():
    for text in ("(add (sin (mul 0.5 A)) {})", "(div 1.5 {})", "(sin {})", "(pow {} 1.01)"):
        tree = "(mul 1.1 A)"
        for _ in range(40):
            tree = text.format(tree)
        size = tree.count(" ") + 1
        genes = trees(tree, space=formula_space(ALL, 2, max_size=size, max_depth=size))
        error = Evaluator(ALL, X, A**3, dtype=np.float64).fit(genes, 2)[0, 0]
        assert error == pytest.approx(slow_score(slow_values(genes[0], X), A**3, A**0)[0], 1e-3)


def test_choosing_functions():
    assert [each.name for each in choose_functions("Add, mul add")] == ["add", "mul"]
    for wrong, message in ((["tan"], "'tan' is not"), ([], "empty"), (3, "must be a list")):
        with pytest.raises(InputError, match=message):
            choose_functions(wrong)
    with pytest.raises(InputError, match="cannot compile 'text'"):
        Evaluator((Function("text", lambda a: open(a)),), X, A)  # noqa: SIM115


def test_an_own_function_that_raises_makes_the_tree_unfit():
    functions = (Function("inverse", numba.njit(lambda a: 1 / a)),)
    genes = trees("(inverse A)", "(inverse 0)", space=formula_space(functions, 2))
    errors = Evaluator(functions, X, 1 / A).score(genes)[:, 0]
    assert errors[0] < 1e-12
    assert errors[1] == np.inf
