"""A circuit as a SPICE deck, and the names that its parts have wherever they are shown."""

import itertools
import math
import re
from collections import Counter

from speciate.circuits.circuit import GROUND, INPUT, Circuit, Part
from speciate.circuits.quantities import scaled

_SOURCE = "source"
_POINTS_A_STRETCH, _MOST_POINTS = 10, 10_000
# SPICE ignores letter case, so its M is milli.
_SUFFIXES = {-15: "f", -12: "p", -9: "n", -6: "u", -3: "m", 0: "", 3: "k", 6: "meg", 9: "g"}
# Words that ngspice takes for something other than a node, in a part's line or in `.print`.
_RESERVED = re.compile(
    r"gnd|ac|dc|all[a-z]?|and|or|not|eq|ne|[gl][et]|frequency|time|temper|hertz|vs|[rlc]"
    r"|a?gauss|a?unif|limit|table|value|poly|noise|params"
)


def named_parts(circuit: Circuit) -> dict[str, Part]:
    """The parts by names such as L1 and C2, in the order that a signal meets them."""
    links = [*map(_ends, circuit.parts), *circuit.wires]
    reached: list[str] = []

    def visit(node: str) -> None:
        if node != GROUND and node not in reached:
            reached.append(node)
            for end in (end for link in links if node in link for end in link):
                visit(end)

    for node in (INPUT, *itertools.chain(*links)):
        visit(node)

    def place(part: Part) -> tuple[int, bool]:
        last = max((reached.index(end) for end in _ends(part) if end != GROUND), default=0)
        return last, GROUND in _ends(part)

    counts: Counter[str] = Counter()
    named = {}
    for part in sorted(circuit.parts, key=place):
        counts[part.kind] += 1
        named[f"{part.kind}{counts[part.kind]}"] = part
    return named


def _ends(part: Part) -> tuple[str, str]:
    return part.first, part.second


def node_names(circuit: Circuit) -> dict[str, str]:
    """Each node's name in the deck: its own, in lower case, if SPICE reads that as a mere name."""
    outputs = circuit.specification.outputs
    names = {GROUND: GROUND, INPUT: INPUT} | ({outputs[0]: "out"} if len(outputs) == 1 else {})
    taken = {_SOURCE, *names.values()}
    inner = [end for part in circuit.parts for end in _ends(part) if end not in outputs]
    for node in (*inner, *outputs):
        plain = node.lower()
        safe = re.fullmatch("[a-z][a-z0-9_]*", plain) and not _RESERVED.fullmatch(plain)
        if node not in names and safe and plain not in taken and not plain.startswith("loss_"):
            names[node] = plain
            taken.add(plain)
    for node in (*inner, *outputs):
        if node not in names:
            stem, first = ("out", outputs.index(node) + 1) if node in outputs else ("n", 1)
            spare = (f"{stem}{number}" for number in itertools.count(first))
            names[node] = next(name for name in spare if name not in taken)
            taken.add(names[node])
    return names


def spice_deck(circuit: Circuit, *notes: str) -> str:
    """A deck for `ngspice -b`, which prints each output's amplitude. `notes` become comments."""
    specification, nodes = circuit.specification, node_names(circuit)
    outputs = specification.outputs
    lines = [
        f"* Filter: {_comment(specification.title)}" if specification.title else "* Filter",
        *(f"* {_comment(note)}" for note in notes),
        *(
            f"* Node {nodes[name]} is the output {_comment(name)}"
            for name in outputs
            if nodes[name] != name.lower()
        ),
        f"Vsource {_SOURCE} 0 dc 0 ac {_number(specification.source_volts)}",
        f"Rsource {_SOURCE} {INPUT} {_number(specification.source_ohms)}",
    ]
    for name, part in named_parts(circuit).items():
        first, second = nodes[part.first], nodes[part.second]
        middle = f"loss_{name.lower()}" if part.loss_ohms else second
        lines.append(f"{name} {first} {middle} {_number(part.value)}")
        if part.loss_ohms:
            lines.append(f"Rloss_{name} {middle} {second} {_number(part.loss_ohms)}")
    # SPICE has no wire, but a source of 0 V is one. These never form a loop.
    numbers = circuit.node_numbers()
    for name in circuit.terminals:
        if (same := circuit.terminals[numbers[name]]) != name:
            lines.append(f"Vwire_{nodes[name]} {nodes[name]} {nodes[same]} 0")
    for name, ohms in zip(outputs, specification.loads, strict=True):
        suffix = f"_{nodes[name]}" if len(outputs) > 1 else ""
        lines.append(f"Rload{suffix} {nodes[name]} 0 {_number(ohms)}")
    lines += [
        # The operating point is singular with a capacitor-only node or a loop of inductors.
        ".options noopac",
        f".ac {_sweep(specification.edges_hz)}",
        f".print ac {' '.join(f'vm({nodes[name]})' for name in outputs)}",
        ".end",
    ]
    return "".join(f"{line}\n" for line in lines)


def _comment(text: str) -> str:
    """Even in a comment ngspice acts on some marks, such as backslashes that end a line."""
    return re.sub(r"[^\w .,:'()%+/-]", "_", text)


def _number(value: float) -> str:
    digits, power = scaled(value)
    return digits + _SUFFIXES.get(power, f"e{power}")


def _sweep(edges: list[float]) -> str:
    """Over all bands, with several points in the narrowest band or gap."""
    if math.isclose(edges[0], edges[-1]):
        edges = [edges[0] / 2, edges[0], edges[0] * 1.5]
    decades = math.log10(edges[-1] / edges[0])
    narrowest = min(math.log10(high / low) for low, high in itertools.pairwise(edges))
    a_decade = _POINTS_A_STRETCH / max(narrowest, decades * _POINTS_A_STRETCH / _MOST_POINTS)
    if decades < 1:
        steps = f"lin {100 * math.ceil(a_decade * decades / 100) + 1}"
    else:
        steps = f"dec {100 * math.ceil(a_decade / 100)}"
    return f"{steps} {_number(edges[0])} {_number(edges[-1])}"
