"""The functions that grow a circuit. Each replaces the element under a writing head.

Those of `KOZA` are from Koza, Bennett, Andre and Keane (1996). Here a tree runs depth first, so
NOOP has nothing to wait for, and PARALLEL leaves the neighbours where they are.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from speciate.circuits.netlist import CAPACITOR, GAP, INDUCTOR, RESISTOR, WIRE
from speciate.compiled.arrays import IntArray

CIRCUIT, HEAD, PART, VALUE, NET = "circuit", "head", "part", "value", "net"
"""The types. A head may stay a wire or reach other nodes, but a part is always a two-pole."""
NETS = 8

SAME, CUT = GAP + 1, GAP + 2
"""Besides the kinds: the old element or a copy of it, and a gap where that is safe."""
_MAKES = {"R": RESISTOR, "L": INDUCTOR, "C": CAPACITOR, "-": WIRE, "=": SAME, "/": CUT}
_PLACES = "abmnv0123456789"
FIRST_END, SECOND_END, NEW_NODE, OTHER_NEW_NODE, SHARED_NET, TERMINALS = range(6)

ELEMENTS, ARITY, NEW_NODES, NUMBER, BODY = range(5)
"""A row of the table: these numbers, three cells for each element, and one for each argument."""


class Rule(NamedTuple):
    """A function, as what it puts in place of the element from node a to node b."""

    returns: str
    elements: str
    """Each is a kind and two nodes. "-" is a wire, "=" the old element and "/" a safe cut. Nodes
    m and n are new, v is the net that the first argument names, and digits are terminals."""
    arguments: Sequence[tuple[str, int]] = ()
    """Each one's type, and which of the elements it goes on with."""
    number: int = 0
    """Which net it names or, in a sum, the sign of the second argument."""


def _each(kind: str, count: int) -> list[tuple[str, int]]:
    return [(kind, element) for element in range(count)]


def rules(outputs: int) -> dict[str, Rule]:
    """Every function by name. The embryos have arguments for each output."""
    nodes = range(2, 2 + outputs)
    both = " ".join(f"-1{node} -{node}0" for node in nodes)
    return {
        "EMBRYO": Rule(CIRCUIT, both, _each(HEAD, 2 * outputs)),
        "R": Rule(HEAD, "Rab", [(VALUE, 0), (HEAD, 0)]),
        "L": Rule(HEAD, "Lab", [(VALUE, 0), (HEAD, 0)]),
        "C": Rule(HEAD, "Cab", [(VALUE, 0), (HEAD, 0)]),
        "SERIES": Rule(HEAD, "=am -mn =nb", _each(HEAD, 3)),
        "PARALLEL": Rule(HEAD, "=ab -am =mn -nb", _each(HEAD, 4)),
        "FLIP": Rule(HEAD, "=ba", _each(HEAD, 1)),
        "NOOP": Rule(HEAD, "=ab", _each(HEAD, 1)),
        "TWO_GROUND": Rule(HEAD, "-a0 -0b", _each(HEAD, 2)),
        "TWO_VIA": Rule(HEAD, "-av -vb", [(NET, 0), *_each(HEAD, 2)]),
        "END": Rule(HEAD, "=ab"),
        "SAFE_CUT": Rule(HEAD, "/ab"),
        "+": Rule(VALUE, "", _each(VALUE, 2), 1),
        "-": Rule(VALUE, "", _each(VALUE, 2), -1),
        # These never short a signal, so that most random trees are working filters.
        "THROUGH": Rule(CIRCUIT, " ".join(f"-1{node}" for node in nodes), _each(HEAD, outputs)),
        "SECTION": Rule(HEAD, "=mb -am -m0", [(PART, 1), (PART, 2), (HEAD, 0)]),
        "ADD_SERIES": Rule(HEAD, "=mb -am", [(PART, 1), (HEAD, 0)]),
        "ADD_SHUNT": Rule(HEAD, "=ab -a0", [(PART, 1), (HEAD, 0)]),
        "ADD_PARALLEL": Rule(HEAD, "=ab -ab", [(PART, 1), (HEAD, 0)]),
        "ADD_VIA": Rule(HEAD, "=ab -av", [(NET, 0), (PART, 1), (HEAD, 0)]),
        "CHAIN": Rule(HEAD, "=am -mb", _each(HEAD, 2)),
        "RESISTOR": Rule(PART, "Rab", _each(VALUE, 1)),
        "INDUCTOR": Rule(PART, "Lab", _each(VALUE, 1)),
        "CAPACITOR": Rule(PART, "Cab", _each(VALUE, 1)),
        "SERIES_LC": Rule(PART, "Lam Cmb", _each(VALUE, 2)),
        "PARALLEL_LC": Rule(PART, "Lab Cab", _each(VALUE, 2)),
        "IN_SERIES": Rule(PART, "-am -mb", _each(PART, 2)),
        "IN_PARALLEL": Rule(PART, "-ab -ab", _each(PART, 2)),
    } | {f"NET{number}": Rule(NET, "=ab", (), number) for number in range(NETS)}


_KOZA_GROWTH = {
    **dict.fromkeys(("EMBRYO", "R", "L", "C", "SERIES", "PARALLEL", "FLIP", "NOOP"), 1),
    **dict.fromkeys(("TWO_GROUND", "TWO_VIA", "END", "SAFE_CUT"), 1),
}
KOZA: Mapping[str, int] = {**_KOZA_GROWTH, "+": 1, "-": 1}
"""Koza's functions, with their weights."""

HELPFUL: Mapping[str, int] = {
    "THROUGH": 1,
    "END": 4,
    "SECTION": 12,
    "ADD_SERIES": 6,
    "ADD_SHUNT": 6,
    "CHAIN": 2,
    "ADD_PARALLEL": 2,
    "ADD_VIA": 1,
    "RESISTOR": 6,
    "INDUCTOR": 6,
    "CAPACITOR": 6,
    "SERIES_LC": 3,
    "PARALLEL_LC": 3,
    "IN_SERIES": 1,
    "IN_PARALLEL": 1,
}
"""Functions that build with whole sections and resonators, with their weights."""

EVERY: Mapping[str, int] = {**_KOZA_GROWTH, **HELPFUL, "THROUGH": 9}
"""Both sets, but without sums, so that each value is one constant."""


def make_table(chosen: Mapping[str, Rule]) -> IntArray:
    """The rules as `grow` reads them, a row for each."""
    rows = []
    for rule in chosen.values():
        elements = rule.elements.split()
        new_nodes = ("m" in rule.elements) + ("n" in rule.elements)
        row = [len(elements), len(rule.arguments), new_nodes, rule.number]
        for kind, first, second in map(list, elements):
            row += _MAKES[kind], _PLACES.index(first), _PLACES.index(second)
        rows.append(row + [element for _, element in reversed(rule.arguments)])
    width = max(map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int64)
