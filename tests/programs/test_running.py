"""Users' primitives give the same results in plain Python and in compiled code."""

import math
import operator
import pickle

import numba
import numpy as np
import pytest

import speciate as sp
from speciate.programs.builtin import _table


def bump(state, amount):
    state[0] += amount
    return state[0]


def read(state):
    return state[0]


def repeat_while(condition, body):
    last = 0.0
    while condition():
        last = body()
    return last


def below(first, second):
    return first < second


def outcome(program):
    state = np.zeros(1)
    value, finished = program.attempt(state, 3.0)
    return value, finished, state[0], program(state, 1.0)


def counting(wrap, **options):
    primitives = [
        sp.Primitive("bump", wrap(bump), 1),
        sp.Primitive("read", wrap(read)),
        sp.Primitive("while", wrap(repeat_while), (bool, float), lazy=True),
        sp.Primitive("below", wrap(below), (float, float), bool),
        sp.Primitive("add", operator.add, 2),
        *sp.built_in("if", "seq2"),
        "x",
        sp.Constants(-2, 2),
    ]
    return sp.Programs(primitives, returns=float, max_steps=50, **options)


def unchanged(function):
    return function


PLAIN = counting(unchanged, max_size=4000, max_depth=1000)
COMPILED = counting(numba.njit, max_size=4000, max_depth=1000)
compiled_outcome = numba.njit(outcome)


def everywhere(text):
    found = outcome(PLAIN.parse(text))
    np.testing.assert_equal(outcome(COMPILED.parse(text)), found)
    np.testing.assert_equal(compiled_outcome(COMPILED.parse(text)), found)
    return found


def test_loops_and_side_effects():
    assert everywhere("(while (below read x) (bump 1))") == (3, True, 3, 0)
    assert everywhere("(if (below x 2) (bump 5) (seq2 (bump 1) (bump 1)))") == (2, True, 2, 7)


def test_a_runaway_ends_at_the_step_limit_and_keeps_its_effects():
    value, finished, state, again = everywhere("(add 1 (while (below 0 1) (bump 1)))")
    assert (math.isnan(value), finished, state, math.isnan(again)) == (True, False, 25, True)
    assert everywhere("(while (below read 24) (bump 1))")[1]  # 25 tests and 24 turns
    assert not everywhere("(while (below read 25) (bump 1))")[1]


def test_random_programs_agree():
    finished = [everywhere(str(program))[1] for program in PLAIN.decode(PLAIN.sample(1, 200))]
    assert 0 < sum(finished) < 200


def test_the_deepest_programs_run_and_deeper_spaces_are_refused():
    assert everywhere("(bump " * 999 + "(add 0 0)" + ")" * 999)[:2] == (0, True)
    options = {"returns": bool, "max_size": 4000, "max_depth": 1000}
    lazy = sp.Programs([*sp.built_in("if", over=bool), sp.Primitive("x", returns=bool)], **options)
    program = lazy.parse("(if x " * 1000 + "x" + " x)" * 1000)
    assert program(True) is numba.njit(lambda program: program(True))(program) is True
    pure = sp.Programs([*sp.built_in("add"), "x"], max_size=4000, max_depth=1000)
    program = pure.parse("(add x " * 1000 + "x" + ")" * 1000)
    assert program.each([np.arange(99)]).tolist() == list(range(0, 99 * 1001, 1001))
    with pytest.raises(sp.InputError, match="at most 1000"):
        counting(unchanged, max_size=4000, max_depth=1001)


def test_a_whole_run_is_the_same_in_python_and_compiled_on_any_threads():
    def error(program):
        state = np.zeros(1)
        program(state, 3.0)
        return abs(state[0] - 17.5)

    options = {"method": sp.GA(population=40), "max_generations": 5, "seed": 1}
    space, compiled = counting(numba.njit), numba.njit(error)
    results = [sp.minimize(error, counting(unchanged), **options)]
    results += [sp.minimize(compiled, space, workers=count, **options) for count in (1, 2)]
    assert len({(str(result.best), result.fitness) for result in results}) == 1
    assert compiled(results[1].best) == error(results[1].best) == results[1].fitness


@pytest.mark.parametrize("kind", [float, int, bool, np.uint64])
def test_built_ins_agree_on_one_case_and_many(kind):
    primitives = [each for each in _table(kind).values() if not each.lazy]
    if kind is np.uint64:
        primitives = [each for each in primitives if each.name != "where"]
    primitives += [sp.Primitive(name, returns=kind) for name in "xy"]
    primitives += [sp.Constants(-2, 2, kind)] * (kind in (float, int))
    space = sp.Programs(primitives, returns=kind, initial_depth=(0, 3))
    columns = np.random.default_rng(0).integers(-3, 4, (2, 300)).astype(kind)
    cases = columns.T if kind is np.uint64 else columns.T.tolist()
    for program in space.decode(space.sample(1, 60)):
        assert program.each(columns).tolist() == [program(*case) for case in cases]


def test_built_ins_have_their_meanings():
    def value(name, *inputs, over=float):
        return sp.built_in(name, over=over)[0].function.function(*inputs)

    names = ["add", "sub", "mul", "div", "min", "max", "less", "equal", "seq2"]
    assert [value(name, 6, 4) for name in names] == [10, 2, 24, 1.5, 4, 6, False, False, 4]
    assert (value("div", 6, 0), value("div", 7, 2, over=int)) == (1, 3)
    assert (value("if_less", 1, 2, 3, 4), value("where", False, 1, 2)) == (3, 2)
    gates = {"and": 0b1000, "or": 0b1110, "xor": 0b0110, "nand": 0b0111, "nor": 0b0001}
    for name, truth in gates.items():
        assert value(name, 0b1100, 0b1010, over=np.uint64) & 15 == truth
        for case in range(4):
            assert value(name, case > 1, case % 2 == 1, over=bool) == truth >> case & 1


def test_primitives_of_the_same_name_are_not_mixed_up():
    def scaling(factor):
        return sp.Programs([sp.Primitive("f", numba.njit(lambda x: factor * x), 1), "x"])

    assert [scaling(factor).parse("(f x)").each([[1]])[0] for factor in (2, 3)] == [2, 3]


def test_an_exception_in_a_primitive_names_the_program():
    space = sp.Programs([sp.Primitive("over", numba.njit(lambda a, b: a / b), 2), "x"])
    with pytest.raises(sp.FitnessError, match=r"ZeroDivisionError.*\(over "):
        sp.minimize(numba.njit(lambda program: program(0.0)), space, seed=1)
    with pytest.raises(ZeroDivisionError):
        space.parse("(over x x)").each([[0.0]])


def test_programs_pickle_after_running():
    program = sp.Programs([*sp.built_in("add"), "x"]).parse("(add x x)")
    assert program(2) == program.each([[2]])[0] == 4
    copy = pickle.loads(pickle.dumps(program))
    assert copy == program
    assert copy(2) == copy.each([[2]])[0] == 4


def test_mistakes_are_named():
    halving = sp.Programs(
        [sp.Primitive("half", numba.njit(lambda n: n / 2), 1, int), sp.Primitive("n", returns=int)]
    )
    comparing = sp.Programs([*sp.built_in("less", "where"), "x"], returns=float)
    for mistake, message in [
        (lambda: PLAIN.parse("x")(1.0), r"take \(state, x\)"),
        (lambda: PLAIN.parse("x").each([[1.0]]), "'bump' takes the state"),
        (lambda: sp.minimize(compiled_outcome, PLAIN), "'bump' is plain Python"),
        (lambda: sp.Programs([sp.Primitive("f", lambda world: 0)]), "called state"),
        (lambda: sp.Programs([sp.Primitive("f", None, 1), "x"]), "needs a function"),
        (lambda: sp.built_in("and"), "no built-in 'and' over float"),
        (lambda: halving.parse("n").each([[1], [2]]), "one row for each"),
        (lambda: halving.parse("n").each([[1.5]]), "given float64"),
        (lambda: halving.parse("n").each([[1]]), "half returns float64"),
        (lambda: comparing.parse("(less x x)").each([[1.0]]), "returns bool"),
    ]:
        with pytest.raises(sp.InputError, match=message):
            mistake()


def test_actions_and_numpy_truths_count_as_numbers_in_python_too():
    def act(state):
        state[0] += 1

    def sense(state):
        return state[0] > 0

    def run(program):
        return program(np.zeros(1))

    for wrap in (unchanged, numba.njit):
        actions = [sp.Primitive("act", wrap(act)), sp.Primitive("sense", wrap(sense))]
        space = sp.Programs([*sp.built_in("add"), *actions])
        assert wrap(run)(space.parse("(add act (add sense sense))")) == 2


def test_a_run_resumes_from_a_checkpoint(tmp_path):
    def evolve(generations, **options):
        space = sp.Programs([*sp.built_in("add", "mul"), "x"], max_size=20)
        options |= {"method": sp.GA(population=20), "max_generations": generations, "seed": 1}
        return sp.minimize(lambda program: abs(program(1.5) - 77), space, **options)

    evolve(2, checkpoint=tmp_path / "run")
    assert evolve(5, checkpoint=tmp_path / "run").best == evolve(5).best


def test_programs_that_take_turns_are_not_built_again_and_again(monkeypatch):
    from speciate.programs.plain import Machine

    built, build = [], Machine.__init__
    monkeypatch.setattr(Machine, "__init__", lambda *given: built.append(1) or build(*given))
    space = sp.Programs([*sp.built_in("add", "mul"), "x"])
    twice, square = space.parse("(add x x)"), space.parse("(mul x x)")
    assert [(twice(x), square(x)) for x in range(9)] == [(2 * x, x * x) for x in range(9)]
    assert len(built) == 3
