"""Trees on the engine's loop."""

import operator
import tracemalloc

import numpy as np
import pytest
from support import assert_same_run

import speciate as sp
from speciate import Primitive, Trees

POINTS = np.arange(-2.0, 4.0)
SPACE = Trees(
    [Primitive("add", operator.add, 2), Primitive("mul", lambda a, b: a * b, 2), "x"], max_size=60
)
SMALL = sp.GA(population=30)


def errors(program):
    stack = []
    for node in reversed(program.nodes):
        stack.append(node.function(stack.pop(), stack.pop()) if node.arity else POINTS)
    return abs(stack[0] - POINTS**4 - POINTS**3 - POINTS**2 - POINTS)


def error(program):
    return errors(program).sum()


@pytest.mark.parametrize(("fitness", "cases"), [(error, None), (errors, len(POINTS))])
def test_the_default_method_finds_the_quartic(fitness, cases):
    result = sp.minimize(fitness, SPACE, cases=cases, seed=1, target=0, max_generations=30)
    assert isinstance(result.best, sp.Program)
    assert error(result.best) == 0


def top_only(program):
    """Only the first nodes count, and they are easily spoiled, so longer trees shield them."""
    return -sum(node.name == "mul" for node in program.nodes[:5])


def test_the_default_method_does_not_bloat():
    space, options = Trees(SPACE.primitives), {"seed": 1, "max_generations": 25}

    def mean_size(method):
        result = sp.minimize(top_only, space, method=method, **options)
        return np.mean([each.size for each in result.population])

    unchecked = sp.GA(population=500, selection=sp.TournamentSelection(10))
    assert mean_size(None) < mean_size(unchecked) / 2


def test_memory_stays_flat():
    used = []

    def callback(_):
        used.append(tracemalloc.get_traced_memory()[0])

    def grow(programs):
        return [each.size for each in programs]

    options = {"method": SMALL, "vectorized": True, "noisy": True, "seed": 1}
    sp.maximize(grow, SPACE, max_generations=2, **options)
    tracemalloc.start()
    try:
        result = sp.maximize(grow, SPACE, max_generations=300, callback=callback, **options)
    finally:
        tracemalloc.stop()
    assert result.best.size == 59
    assert used[-1] < used[20] + 100_000  # the history; each brood is 15,000 bytes


def test_a_checkpoint_resumes_and_knows_its_space(tmp_path):
    options = {"method": SMALL, "seed": 1, "checkpoint": tmp_path / "run"}
    sp.minimize(error, SPACE, max_generations=3, **options)
    resumed = sp.minimize(error, Trees(SPACE.primitives, max_size=60), max_generations=6, **options)
    assert_same_run(resumed, sp.minimize(error, SPACE, method=SMALL, seed=1, max_generations=6))
    retyped = [Primitive(p.name, p.function, p.arity, int) for p in SPACE.primitives]
    for primitives in (SPACE.primitives[::-1], retyped):
        with pytest.raises(sp.InputError, match="another space"):
            sp.minimize(error, Trees(primitives, max_size=60), max_generations=9, **options)


def test_worker_processes_get_programs():
    options = {"method": SMALL, "seed": 1, "max_generations": 3}

    def fitness(program):
        return abs(len(str(program)) - 50)

    alone = sp.minimize(fitness, SPACE, **options)
    assert_same_run(sp.minimize(fitness, SPACE, workers=2, **options), alone)


def test_error_against_size():
    result = sp.minimize(
        lambda each: (error(each), each.size), SPACE, objectives=2, seed=1, max_generations=15
    )
    assert min(each.size for each in result.front) == 1
    assert len(result.front) >= 3


@pytest.mark.parametrize("method", [None, sp.GA()])
def test_a_tree_as_a_block(method):
    space = sp.Mixed(tree=SPACE, count=sp.Integers(1, 0, 30))

    def fitness(genome):
        return abs(genome["tree"].size - 11) + abs(genome["count"][0] - 7)

    start = {"tree": "(add x x)", "count": 3}
    options = {"seed": 1, "target": 0, "max_evaluations": 5000}
    best = sp.minimize(fitness, space, method=method, initial=[start], **options).best
    assert (best["tree"].size, best["count"][0]) == (11, 7)


def test_starting_programs_may_be_text():
    answer = "(add x (mul x (add x (mul x (add x (mul x x))))))"
    result = sp.minimize(error, SPACE, method=SMALL, initial=[answer], seed=1, max_generations=1)
    assert str(result.best) == answer


def test_operators_of_ones_own():
    def double(stream, program):
        return SPACE.build("add", program, "x")

    def join(stream, first, second):
        return SPACE.build("mul", first, second), "x"

    genes, children = SPACE.encode(["x", "(add x x)"]), SPACE.empty(2)
    sp.ProgramCrossover(join).bind(SPACE, 2)(1, 1, 1.0, genes, np.arange(2), children)
    sp.ProgramMutation(double).bind(SPACE, 2)(2, 1, children)
    assert list(map(str, SPACE.decode(children))) == ["(add (mul x (add x x)) x)", "(add x x)"]
    with pytest.raises(sp.InputError, match=r"<lambda> left the space.*not None"):
        sp.ProgramMutation(lambda *_: None).bind(SPACE, 1)(2, 1, children)
    with pytest.raises(sp.InputError, match="must return two programs"):
        sp.ProgramCrossover(lambda *_: "xx").bind(SPACE, 1)(
            1, 1, 1.0, genes, np.arange(2), children
        )
