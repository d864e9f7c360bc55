"""Growth and pruning, against a slow and obvious way to run a tree."""

import itertools
import math
import pickle
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from circuit_support import CROSSOVER, KNOWN, LOWPASS, SPECIFICATIONS

import speciate as sp
from speciate.circuits.circuit import Part
from speciate.circuits.trees.growth import grow, growth_room
from speciate.spaces.trees.nodes import constant_cell, constant_value

HERTZ = np.geomspace(30, 30_000, 5)
NAMES = {"RESISTOR": "R", "INDUCTOR": "L", "CAPACITOR": "C"}


@dataclass
class Element:
    kind: str
    a: str
    b: str
    decades: float = 0.0


def value_of(tree):
    if isinstance(tree.root, float):
        return tree.root
    left, right = map(value_of, tree.children)
    return left + right if tree.root.name == "+" else left - right


def slow_elements(program):
    """Every element that a tree makes, wires included, with each function spelled out."""
    outputs = program.space.specification.outputs
    ends = ("in", *outputs)
    elements, fresh = [], (f"x{number}" for number in itertools.count())

    def add(*fields):
        elements.append(Element(*fields))
        return elements[-1]

    def degree(node):
        return (
            (node in ends)
            + (node == "0") * len(ends)
            + sum(node in (each.a, each.b) for each in elements if each.kind != "gap")
        )

    def run(tree, old):
        name, below, a, b = tree.root.name, list(tree.children), old.a, old.b
        m, n, heads = next(fresh), next(fresh), [old]
        net = below.pop(0).root.name if name.endswith("_VIA") else None
        match name:
            case "R" | "L" | "C" | "RESISTOR" | "INDUCTOR" | "CAPACITOR":
                old.kind, old.decades = NAMES.get(name, name), value_of(below.pop(0))
            case "SERIES_LC" | "PARALLEL_LC":
                henries, farads = value_of(below.pop(0)), value_of(below.pop(0))
                old.kind, old.decades, old.b = "L", henries, m if name == "SERIES_LC" else b
                add("C", m if name == "SERIES_LC" else a, b, farads)
            case "SERIES":
                old.b, heads = m, [old, add("-", m, n), add(old.kind, n, b, old.decades)]
            case "PARALLEL":
                heads += add("-", a, m), add(old.kind, m, n, old.decades), add("-", n, b)
            case "FLIP":
                old.a, old.b = b, a
            case "TWO_GROUND" | "TWO_VIA":
                old.kind, old.b = "-", net or "0"
                heads.append(add("-", old.b, b))
            case "SAFE_CUT" if degree(a) > 2 and degree(b) > 2:
                old.kind = "gap"
            case "SECTION":
                old.a, heads = m, [add("-", a, m), add("-", m, "0"), old]
            case "ADD_SERIES":
                old.a, heads = m, [add("-", a, m), old]
            case "ADD_SHUNT" | "ADD_PARALLEL" | "ADD_VIA":
                heads = [add("-", a, net or ("0" if name == "ADD_SHUNT" else b)), old]
            case "CHAIN" | "IN_SERIES":
                old.b, heads = m, [old, add("-", m, b)]
            case "IN_PARALLEL":
                heads.append(add("-", a, b))
            case _:
                assert name in ("END", "NOOP", "SAFE_CUT")
        for child, head in zip(below, heads, strict=False):
            run(child, head)

    for output in outputs:
        add("-", "in", output)
        if program.root.name == "EMBRYO":
            add("-", output, "0")
    for child, head in zip(program.children, list(elements), strict=True):
        run(child, head)
    return elements


def slow_circuit(program):
    """The tree's circuit with wired nodes renamed, and nothing pruned."""
    specification, elements = program.space.specification, slow_elements(program)
    terminals = sp.Circuit((), specification).terminals
    names = [*terminals, *(end for each in elements for end in (each.a, each.b))]
    same = {name: name for name in names}
    for each in elements:
        if each.kind == "-":
            stays, gone = sorted((same[each.a], same[each.b]), key=names.index)
            same = {name: stays if now == gone else now for name, now in same.items()}
    parts, units = [], dict(zip("RLC", program.space.bench.units, strict=True))
    for each in elements:
        if each.kind in units:
            value = units[each.kind] * 10 ** np.clip(each.decades, -8, 8)
            loss = specification.ohms_per_henry * value * (each.kind == "L")
            parts.append(Part(each.kind, same[each.a], same[each.b], value, loss))
    wires = [(name, same[name]) for name in terminals if same[name] != name]
    return sp.Circuit(parts, specification, wires)


def assert_pruned(circuit):
    """No part is a self-loop, out of the current's way, or one of a pair that could merge."""
    pairs = [{part.first, part.second} for part in circuit.parts]
    assert all(len(pair) == 2 for pair in pairs)
    assert len({(p.kind, *sorted((p.first, p.second))) for p in circuit.parts}) == len(pairs)
    degrees = Counter(node for pair in pairs for node in pair)
    for node in set(degrees) - set(circuit.terminals):
        kinds = [part.kind for part in circuit.parts if node in (part.first, part.second)]
        assert len(kinds) > 2 or len(set(kinds)) == 2
    wired = dict(circuit.wires)
    pairs += [{wired.get(name, name), "0"} for name in circuit.terminals]
    for cut in degrees:
        reached = {"0", "in"} - {cut}
        while more := {n for pair in pairs if pair & reached for n in pair} - reached - {cut}:
            reached |= more
        assert set(degrees) <= reached | {cut}


def random_programs(specification, functions, count):
    if functions == "growing":  # Koza's own set shorts nearly every random circuit
        functions = {"EMBRYO": 1, "L": 9, "C": 9, "R": 3, "SERIES": 5, "PARALLEL": 3, "FLIP": 1}
        functions |= {"TWO_GROUND": 1, "TWO_VIA": 2, "END": 1, "SAFE_CUT": 1, "+": 1, "-": 1}
    space = sp.Circuits(specification, functions=functions, max_size=120)
    return space.decode(space.sample(5, count))


@pytest.mark.parametrize("name", SPECIFICATIONS)
@pytest.mark.parametrize("functions", ["all", "koza", "helpful", "growing"])
def test_a_grown_and_pruned_circuit_responds_as_the_slow_one(name, functions):
    working = 0
    for program in random_programs(SPECIFICATIONS[name], functions, 100):
        slow, circuit = slow_circuit(program), program.circuit
        expected = slow.response(HERTZ)
        np.testing.assert_allclose(circuit.response(HERTZ), expected, 1e-7, 1e-10, str(program))
        assert len(circuit.parts) <= len(slow.parts) and circuit.wires == slow.wires
        assert_pruned(circuit)
        working += bool(circuit.parts)
    assert working >= 5


@pytest.mark.parametrize(
    ("value", "expected"),
    [("(- 0.963 (- (- -0.875 -0.113) 0.880))", 403), ("-0.657", 0.22), ("-0.123", 0.753)],
)
def test_kozas_value_subtrees(value, expected):
    space = sp.Circuits(LOWPASS, functions="koza")
    (part,) = space.parse(f"(EMBRYO (C {value} END) SAFE_CUT)").circuit.parts
    assert part.value / space.bench.units[2] == pytest.approx(expected, rel=2e-3)


def test_sections_grow_a_ladder_in_order():
    space, known = sp.Circuits(LOWPASS), KNOWN["chebyshev"]
    units = dict(zip("RLC", space.bench.units, strict=True))
    values = [math.log10(part.value / units[part.kind]) for part in known.parts]
    section = "(SECTION (INDUCTOR {}) (CAPACITOR {}) "
    text = f"(THROUGH (ADD_SHUNT (CAPACITOR {{}}) {section * 3} END)))))".format(*values)
    parts = space.parse(text).circuit.parts
    assert [f"{part.kind} {part.first} {part.second}" for part in parts] == [
        *("C in 0", "L in n1", "C n1 0", "L n1 n2", "C n2 0", "L n2 out", "C out 0")
    ]
    assert [part.value for part in parts] == pytest.approx([p.value for p in known.parts], 1e-12, 0)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("(L 0 (SERIES END END END))", [("L", 2)]),
        ("(L 0 (PARALLEL END END END END))", [("L", 0.5)]),
        ("(C 0 (SERIES END (L 1 END) END))", [("C", 0.5), ("L", 10)]),
        ("(C 0 (PARALLEL END END END END))", [("C", 2)]),
        ("(L 0 (ADD_VIA NET3 (CAPACITOR 0) END))", [("L", 1)]),
        ("(L 0 (ADD_PARALLEL (CAPACITOR 0) (TWO_GROUND END END)))", []),
        ("(L 0 (PARALLEL END END (C 0 SAFE_CUT) END))", [("C", 1), ("L", 1)]),
        ("(L 0 (PARALLEL SAFE_CUT END (C 0 END) END))", [("C", 1)]),
        ("(L 1e300 END)", [("L", 1e8)]),
    ],
)
def test_what_is_left_after_pruning(head, expected):
    space = sp.Circuits(LOWPASS)
    units = dict(zip("RLC", space.bench.units, strict=True))
    parts = space.parse(f"(THROUGH {head})").circuit.parts
    found = sorted((part.kind, part.value / units[part.kind]) for part in parts)
    assert found == [(kind, pytest.approx(value)) for kind, value in expected]


@pytest.mark.parametrize("functions", ["all", "growing"])
def test_retuning_scales_exactly_the_parts_of_each_knob(functions):
    chance = np.random.default_rng(1)
    for program in random_programs(CROSSOVER, functions, 100):
        space, before = program.space, program.netlist
        netlist, knobs, work = (np.empty(each.shape, each.dtype) for each in space.workspace)
        genes = space.encode([program])
        grow(genes[0], space.table, space.bench, netlist, knobs, work)
        shifts = chance.uniform(-0.5, 0.5, knobs[0])
        for node in 1 + np.flatnonzero(knobs[1 : genes[0, 0] + 1] >= 0):
            genes[0, node] = constant_cell(constant_value(genes[0, node]) + shifts[knobs[node]])
        before, after = before[3:], space.decode(genes)[0].netlist[3:]
        assert set(before["knob"]) == set(range(knobs[0]))
        np.testing.assert_allclose(after["value"], before["value"] * 10 ** shifts[before["knob"]])


@pytest.mark.parametrize("functions", ["SERIES", "PARALLEL", "CHAIN", "TWO_VIA"])
def test_the_largest_trees_stay_within_their_memory(functions):
    names = ["EMBRYO", "L", "END", functions]
    space = sp.Circuits(CROSSOVER, functions=names, max_size=600, initial_depth=(12, 12))
    rows, cells = growth_room(space.max_size, 2)
    netlist, work = np.zeros(rows + 999, space.workspace.netlist.dtype), np.full(cells + 999, -7)
    for genome in space.sample(1, 50):
        grow(genome, space.table, space.bench, netlist, np.empty_like(genome), work)
    assert not netlist[rows:].view(np.int64).any() and (work[cells:] == -7).all()


def test_a_circuit_of_too_many_nodes_is_refused():
    space = sp.Circuits(LOWPASS, max_size=400)

    def ladder(sections):
        return space.parse(
            "(THROUGH "
            + "(SECTION (INDUCTOR 0) (CAPACITOR 0) " * sections
            + "END"
            + ")" * (sections + 1)
        )

    assert len(ladder(61).circuit.parts) == 122
    with pytest.raises(sp.InputError, match="more than 63 nodes"):
        _ = ladder(62).circuit


def test_only_the_allowed_kinds_grow():
    programs = random_programs(replace(SPECIFICATIONS["lossy"], kinds="RL"), "all", 100)
    assert {part.kind for program in programs for part in program.circuit.parts} == {"R", "L"}


def test_a_program_survives_text_and_pickling():
    program = max(random_programs(LOWPASS, "all", 20), key=lambda each: len(each.circuit.parts))
    assert program.space.parse(str(program)).circuit == program.circuit
    assert pickle.loads(pickle.dumps(program)).circuit == program.circuit


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ("kosa", "koza"),
        (["THROUGH", "SECTON"], "SECTION"),
        (["L", "END"], "EMBRYO or THROUGH"),
        (["THROUGH", "END", "+"], "makes a part"),
        (["THROUGH", "END", "L", "SECTION", "IN_SERIES"], "makes a part"),
        ({"THROUGH": 1, "END": 1, "L": 0}, "weight"),
        (3, "a name or a list"),
    ],
)
def test_unusable_functions_are_named(functions, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Circuits(LOWPASS, functions=functions)
