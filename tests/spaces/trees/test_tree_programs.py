"""Sets of primitives, and programs as text, as objects and as pictures."""

import copy
import itertools
import pickle
import random
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import speciate as sp
from speciate import Constants, Primitive, Trees

SPACE = Trees(
    [
        Primitive("add", None, 2),
        Primitive("if", None, (bool, float, float)),
        Primitive("<", None, (float, float), bool),
        Primitive("at", None, (int,)),
        Constants(),
        "x",
        "top speed",
        Constants(0, 3, int),
    ],
    returns=float,
    max_size=12,
    max_depth=3,
)
TEXT = '(if (< x 0.5) (add x "top speed") -1.0)'


def test_a_program_can_be_inspected():
    program = SPACE.parse(TEXT)
    assert (str(program), repr(program)) == (TEXT, f"Program({TEXT!r})")
    assert (program.size, program.depth, program.root.name) == (8, 2, "if")
    assert [str(child) for child in program.children] == [
        "(< x 0.5)",
        '(add x "top speed")',
        "-1.0",
    ]
    assert program.depths.tolist() == [0, 1, 2, 2, 1, 2, 2, 1]
    assert (program.nodes[3], program.subtree(7).root, program.subtree(7).depth) == (0.5, -1, 0)
    assert not program.cells.flags.writeable
    assert {pickle.loads(pickle.dumps(program)), copy.deepcopy(program)} == {program}


def test_a_program_can_be_built():
    test, total = SPACE.build("<", "x", 0.5), SPACE.build("add", "x", SPACE.build("top speed"))
    program = SPACE.build("if", test, total, -1)
    assert program == SPACE.parse(TEXT) == SPACE.parse(TEXT.replace(" (", "\n\t( "))
    assert str(program.replace(4, "(at 2)")) == "(if (< x 0.5) (at 2.0) -1.0)"


def test_programs_move_between_spaces_by_name():
    other = Trees(["x", "y", Primitive("add", None, 2)])
    (program,) = SPACE.decode(SPACE.encode([other.parse("(add x x)")]))
    assert program == SPACE.parse("(add x x)") != other.parse("(add x x)")


names = st.text(min_size=1) | st.text("()\"' \\\n1.e-;", min_size=1, max_size=4)


@given(
    st.lists(names, min_size=2, max_size=2, unique=True),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_any_name_and_number_round_trips(pair, value):
    space = Trees([Primitive(pair[0], None, 2), pair[1], Constants()])
    program = space.build(pair[0], space.build(pair[1]), value)
    assert space.parse(str(program)) == program
    assert program.nodes[2].hex() == value.hex()
    assert str(program).isprintable()


def test_a_name_that_looks_like_a_number_needs_no_quotes_without_constants():
    assert Trees(["0", "1"]).parse("1").root.name == "1"


def test_depth_needs_no_recursion():
    depth = 5 * sys.getrecursionlimit()
    space = Trees(
        [Primitive("f", None, 1), "x"],
        max_size=depth + 1,
        max_depth=depth,
        initial_depth=(depth, depth),
    )
    text = "(f " * depth + "x" + ")" * depth
    program = pickle.loads(pickle.dumps(space.parse(text)))
    assert (str(program), program.depth) == (text, depth)
    assert program in space.decode(space.sample(1, 20))


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("", 1, "empty"),
        ("(add x", 7, "')' is missing"),
        ("(add x x))", 10, "closes nothing"),
        ("(add x)", 7, "'add' takes 2 arguments, not 1"),
        ("(add x x x)", 10, "'add' takes 2 arguments, not more"),
        ("x x", 3, "Text follows"),
        ("(ADD x x)", 2, "no primitive 'ADD' (did you mean 'add'?)"),
        ("(add add x)", 6, "'(' must precede"),
        ("()", 2, "name must follow"),
        ("(1 x)", 2, "name must follow"),
        ('(add "x x)', 6, "not closed"),
        ("(if x x x)", 5, "'x' returns float, where bool is needed"),
        ("(< x x)", 2, "'<' returns bool, where float is needed"),
        ("(if 1 x x)", 5, "no Constants of type bool"),
        ("(at 1.5)", 5, "whole number"),
        ("1e999", 1, "finite"),
        ("nan", 1, "no primitive 'nan'"),
        pytest.param("(add " * 10**5, 22, "deeper than max_depth=3", id="deep"),
        ("(if (< x x) (if (< x x) x x) (add x x))", 37, "more nodes than max_size=12"),
    ],
)
def test_bad_text_is_placed(text, column, message):
    with pytest.raises(sp.InputError, match=f"At column {column} .*{re.escape(message)}"):
        SPACE.encode([text])


def test_errors_name_the_genome_and_the_line():
    with pytest.raises(sp.InputError, match="In genome 1: At line 2, column 3"):
        SPACE.encode(["x", "(add x\n  y)"])


def test_garbage_gives_a_program_or_a_clear_error():
    draw, parsed = random.Random(1), 0
    pieces = [*'()"\\ \n\0\ud800x.-e', "add", "(add x 1)", "9" * 400, '"\\u12"', "٣", "1_0", "inf"]
    for _ in range(3000):
        text = list(draw.choice([TEXT, "x", ""]))
        for _ in range(draw.randint(1, 3)):
            start = draw.randint(0, len(text))
            text[start : start + draw.randint(0, 3)] = draw.choices(pieces, k=draw.randint(0, 2))
        try:
            program = SPACE.parse("".join(text))
        except sp.InputError as error:
            assert str(error).startswith("At ") and str(error).isprintable()
            assert len(str(error)) < 250
        else:
            parsed += 1
            assert SPACE.parse(str(program)) == program
    assert 100 < parsed < 2000


WRAP = Primitive("wrap", None, ("inner",), "outer")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Trees([]), "number of primitives"),
        (lambda: Trees("xy"), "a list of primitives"),
        (lambda: Trees([abs]), "must be a Primitive"),
        (lambda: Trees(["x", "x"]), "Two primitives are called 'x'"),
        (lambda: Trees([Constants(), Constants()]), "two Constants of type float"),
        (lambda: Trees([Primitive("f", None, 2)]), "No tree of type float can ever end"),
        (lambda: Trees([WRAP]), "'wrap' takes 'inner', but no primitive returns that"),
        (lambda: Trees(["x"], returns=bool), "must return bool, but no primitive does"),
        (lambda: Trees(["x", WRAP]), "Say with returns="),
        (lambda: Trees(["x", Constants(0, 1, int)], returns=float), "nothing there takes int"),
        (
            lambda: Trees([WRAP, Constants(0, 1, "inner")], returns="outer", max_depth=0),
            "the smallest has 2 nodes",
        ),
        (lambda: Trees(["x"], max_size=10**6), "at most 100,000"),
        (lambda: Trees(["x"], initial_depth=3), "must be a pair"),
        (lambda: Primitive("f", 2), "must be a function"),
        (lambda: Primitive("f", None, float), "a count or a tuple of types"),
        (lambda: Primitive("f", None, [[]]), "a class or a string"),
        (lambda: Constants(1, 0), "high must be"),
        (lambda: Constants(0, 1.5, int), "whole limits"),
        (lambda: SPACE.encode("x"), "in a list"),
        (lambda: SPACE.encode([[1, 2]]), "must be a Program or its text"),
        (lambda: SPACE.encode([SPACE.parse("(< x x)")]), "where float is needed"),
        (lambda: SPACE.build("add", "x"), "takes 2 arguments, not 1"),
        (lambda: SPACE.build("add", "x", float("nan")), "finite"),
        (lambda: SPACE.build("add", "x", 10**400), "finite"),
        (lambda: SPACE.assemble([Primitive("add")]), "not a primitive of this space"),
        (lambda: SPACE.parse(TEXT).replace(1, "x"), "where bool is needed"),
        (lambda: SPACE.parse(TEXT).subtree(8), "at most 7"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()


def test_drawing_as_text():
    assert SPACE.parse(TEXT).draw().splitlines() == [
        "if",
        "├─ <",
        "│  ├─ x",
        "│  └─ 0.5",
        "├─ add",
        "│  ├─ x",
        '│  └─ "top speed"',
        "└─ -1.0",
    ]


def test_plotted_labels_stay_text_and_apart():
    figure = pytest.importorskip("matplotlib.figure").Figure(figsize=(3, 2))
    space = Trees([Primitive("f", None, 2), r"$\bad{$", "a much longer name"])
    program = space.parse(r'(f (f $\bad{$ "a much longer name") (f $\bad{$ (f $\bad{$ $\bad{$)))')
    axes = program.plot(figure.add_subplot())
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in axes.texts]
    assert (len(boxes), len(axes.lines)) == (program.size, program.size - 1)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_plotting_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"speciate\[plot\]"):
        SPACE.parse("x").plot()
