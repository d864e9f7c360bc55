"""The formula search: its kernels against obvious versions, and its promises end to end."""

import numpy as np
import pytest

from speciate.compiled.threads import Scratch
from speciate.errors import InputError
from speciate.formulas.expressions.tree import evaluate, inputs_of, size_of, subtrees
from speciate.formulas.functions import BUILT_IN, choose_functions, formula_space
from speciate.formulas.search import runs as search
from speciate.formulas.search.data import MOST_ROWS, prepare
from speciate.formulas.search.fitness import Fitter
from speciate.formulas.search.intervals import are_defined, is_defined_in_parts
from speciate.formulas.search.operators import SPARE, mark_new, vary
from speciate.formulas.search.runs import find_formulas
from speciate.spaces.operators import each_pair

X = np.random.default_rng(0).uniform(1, 5, (200, 3))
NOISE = np.random.default_rng(1).normal(size=200)


def judge_of(functions=None, inputs=X):
    return Fitter(prepare(inputs, inputs[:, 0], None), choose_functions(functions), 1)


def value(tree, inputs):
    with np.errstate(all="ignore"):
        return evaluate(tree, inputs.T, BUILT_IN) + np.zeros(len(inputs))


def unexplained(tree, inputs, y):
    return np.mean(((value(tree, inputs) - y) / np.ptp(y)) ** 2) / np.var(y / np.ptp(y))


def picked(inputs, y, **options):
    front, pick = find_formulas(inputs, y, **{"seed": 0, "max_generations": 60} | options)
    return front[pick]


@pytest.mark.parametrize("functions", [None, "mul", "sin", list(BUILT_IN)])
@pytest.mark.parametrize("most", [1, 3, 20])
def test_moves_make_whole_trees_within_the_limit(functions, most):
    fitter = judge_of(functions)
    space = formula_space(fitter.functions, 3, max_size=most, max_depth=most)
    cross = each_pair(vary, 1, fitter.grammar, most, Scratch(3 * space.width + 2 * SPARE))
    genes = space.sample(0, 60)
    for key in range(15):
        children = np.full_like(genes, -1)
        cross(30, key, 1.0, genes, np.arange(60), children)
        assert np.array_equal(fitter.encode(list(map(fitter.decode, children)), most + 1), children)
        assert (children != genes).any()
        genes = children


def test_a_form_is_tried_once_in_any_order():
    fitter = judge_of()
    trees = [
        ("mul", ("div", 0, 1), 2),
        ("div", ("mul", 2, 0), 1),
        ("div", ("mul", 2, 1), 0),
        ("sin", ("add", 0, 1)),
        ("sin", ("add", 1, 0)),
        ("cos", ("add", 1, 0)),
    ]
    genes, kept = fitter.encode(trees, 9), np.zeros(6, np.int64)
    count = mark_new(0, genes, fitter.grammar, np.zeros(1024, np.int64), np.empty(9), kept)
    assert kept[:count].tolist() == [0, 2, 3, 5]


def test_a_tree_that_is_called_defined_has_a_value_throughout():
    inputs = np.random.default_rng(2).uniform([-2, 0.5, 0], [3, 2, 1], (2000, 3))
    fitter = judge_of(list(BUILT_IN), inputs)
    genes = formula_space(fitter.functions, 3, max_size=15).sample(0, 1000)
    defined = genes[are_defined(genes, fitter.grammar.opcodes, fitter.data.box)]
    assert 300 < len(defined) < 1000
    assert all(np.isfinite(value(fitter.decode(row), inputs)).all() for row in defined)


@pytest.mark.parametrize(
    ("tree", "defined"),
    [
        (("div", 1.0, ("sub", 0, 3.0)), False),
        (("div", 1.0, ("cos", 0)), False),
        (("div", 1.0, ("sin", 0)), False),
        (("div", 1.0, ("sin", ("mul", 0.5, 0))), True),
        (("log", ("sub", 0, 1)), False),
        (("div", 1.0, ("add", ("sub", ("square", 0), ("mul", 4.0, 0)), 5.0)), True),
    ],
)
def test_poles_are_told_from_loose_bounds(tree, defined):
    fitter = judge_of()
    row = fitter.encode([tree], 20)[0]
    assert is_defined_in_parts(row, fitter.grammar.opcodes, fitter.data.box) == defined


@pytest.mark.parametrize("learning", ["lamarckian", "baldwinian"])
def test_finds_a_law_in_its_shortest_form(learning):
    y = X[:, 0] * np.sin(X[:, 1]) / X[:, 2]
    tree = picked(X, y, learning=learning, max_generations=500)
    assert unexplained(tree, X, y) < 1e-20
    assert size_of(tree) == 6


@pytest.mark.parametrize(
    ("scale", "origin", "target_scale", "target_origin"),
    [(1, 0, 1e20, 0), (1e-3, 0, 1e-3, 0), (1e20, 0, 1, 1e6), (1, 1e9, 1, 0), (1e-90, 0, 1e200, 0)],
)
def test_units_do_not_matter(scale, origin, target_scale, target_origin):
    inputs = X * scale + origin
    y = X[:, 0] * X[:, 1] / (X[:, 2] + 1) * target_scale + target_origin
    assert unexplained(picked(inputs, y, max_generations=500), inputs, y) < 1e-12


def test_a_seed_gives_the_same_front_on_any_number_of_threads():
    y = np.tanh(X[:, 0] - X[:, 1]) + 0.3 * NOISE
    one, three = (find_formulas(X, y, seed=4, max_generations=90, threads=n) for n in (1, 3))
    assert repr(one) == repr(three)
    sizes, errors = [size_of(t) for t in one[0]], [unexplained(t, X, y) for t in one[0]]
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(errors) < 0).all()


def test_it_ends_by_itself(monkeypatch):
    monkeypatch.setattr(search, "_EFFORT", 1e7)
    assert inputs_of(picked(X, X[:, 1] + NOISE, max_generations=None)) == [1]


def test_tables_with_nothing_to_learn_give_the_constant():
    assert find_formulas(X, np.full(200, 1e20), seed=0) == ([1e20], 0)
    assert find_formulas(X[:1], np.array([0.3]), seed=0) == ([0.3], 0)
    assert find_formulas(np.ones((4, 2)), np.arange(4.0), seed=0) == ([1.5], 0)


@pytest.mark.parametrize("rows", [8, 30, 200])
def test_the_pick_does_not_fit_noise(rows):
    assert size_of(picked(X[:rows], NOISE[:rows])) <= 5


def test_constant_columns_are_passed_over():
    inputs = np.column_stack([np.full(200, 7.0), X[:, 0]])
    assert picked(inputs, X[:, 0] ** 2) == ("square", 1)


def test_weights_count_as_repeats_and_zero_drops_a_row():
    y, counts = 2 * X[:, 0] + 0.5 * NOISE, np.arange(200) % 3
    weighted = picked(X, np.where(counts, y, 1e6), weights=counts / 1)
    repeated = picked(X.repeat(counts, 0), y.repeat(counts))
    np.testing.assert_allclose(value(weighted, X), value(repeated, X))


@pytest.mark.parametrize("most", [1, 3, 9])
def test_the_size_limit_holds_for_the_whole_front(most):
    front, _ = find_formulas(X + 1e9, X.prod(axis=1), seed=0, max_size=most, max_generations=20)
    assert max(map(size_of, front)) <= most


def test_only_the_chosen_functions_are_used():
    front, _ = find_formulas(X, np.sin(X[:, 0]), seed=0, functions="add sub", max_generations=20)
    names = {node[0] for tree in front for node in subtrees(tree) if isinstance(node, tuple)}
    assert names <= {"add", "sub", "mul"}


def test_the_pick_has_no_pole_in_a_gap_between_rows():
    inputs = X[np.abs(X[:, 0] - 3) > 0.5, :1]
    y = 1 / (inputs[:, 0] - 3) + 0.1 * NOISE[: len(inputs)]
    assert np.abs(value(picked(inputs, y), np.linspace(1.1, 4.9, 100_001)[:, None])).max() < 100


def test_a_big_table_is_sampled_but_its_whole_range_counts():
    inputs = np.arange(1.0, 3 * MOST_ROWS)[:, None]
    data = prepare(inputs, inputs[:, 0], None)
    assert len(data.sample) == pytest.approx(MOST_ROWS, abs=5)
    assert data.box * data.units[0].scale == pytest.approx([1, inputs.max()])
    assert np.ptp(data.sample.first(64).target) > 0.9 * np.ptp(data.sample.target)


def test_no_time_still_gives_a_linear_fit():
    y = X @ [1.0, 2.0, -3.0] + 0.1 * NOISE
    assert unexplained(picked(X, y, max_seconds=0), X, y) < 0.001


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learning": "darwinian"}, "lamarckian"),
        ({"weights": np.zeros(200)}, "not all zero"),
        ({"weights": np.ones(3)}, "each of the 200 rows"),
        ({"max_size": 0}, "max_size"),
        ({"y": np.full(200, np.nan)}, "finite"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(InputError, match=words):
        find_formulas(X, **{"y": NOISE, "seed": 0} | options)


def test_a_short_law_in_slight_noise_ends_the_search_sooner(monkeypatch):
    random, runs, engine = np.random.default_rng(0), [], search.minimize
    inputs = random.uniform(1, 4, (300, 3))
    target = np.sqrt(inputs[:, 0] / inputs[:, 1]) + random.normal(0, 0.003, 300)
    monkeypatch.setattr(search, "minimize", lambda *a, **k: runs.append(1) or engine(*a, **k))
    trees, pick = find_formulas(inputs, target, seed=0)
    assert len(runs) < search._IDLE_RUNS and set(inputs_of(trees[pick])) == {0, 1}
