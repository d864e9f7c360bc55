"""A circuit as kernels share it: an array of `ELEMENT` records, and a count of those in use.

Row 0 is the source's resistor and the next `bench.outputs` rows are the loads, each from its
terminal's node to ground. The parts follow, from row `bench.first_part`. Node 0 is ground, 1 the
input and 2 on the outputs, unless a wire has joined one to a lower. Values are in the bench's
units, in which a part of value 1 has an impedance of 1 at the centre frequency.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from speciate.circuits.circuit import Circuit, Part
from speciate.compiled.arrays import Array, FloatArray
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.circuits.specification import FilterSpecification

KINDS: tuple[Literal["R", "L", "C"], ...] = ("R", "L", "C")
RESISTOR, INDUCTOR, CAPACITOR, WIRE, GAP = range(5)
"""An element's kind. Wires and gaps exist only until a netlist is pruned."""

ELEMENT = np.dtype(
    [("kind", "i8"), ("first", "i8"), ("second", "i8"), ("knob", "i8"), ("value", "f8")]
)
"""Parts with one `knob` are tuned together, because a tree copied them from one constant."""

MAX_NODES = 63
"""Ground included. A set of nodes is the bits of one word."""
DECADES = 8.0
"""How far a tree's value may lie from the bench's unit, either way."""
_USUAL_OHMS = 100.0


class Bench(NamedTuple):
    """What kernels know of a specification: its fixture, and the units of a netlist."""

    outputs: int
    first_part: int
    volts: float
    ohms: float
    """The unit of impedance."""
    hertz: float
    """The centre frequency."""
    loss: float
    """The series resistance of an inductor of value 1."""
    resistors: FloatArray
    """The source's and then the loads', in units of `ohms`."""

    @property
    def units(self) -> FloatArray:
        """For each kind, the ohms, henries or farads of a value of 1."""
        rate = 2 * math.pi * self.hertz
        return np.array([self.ohms, self.ohms / rate, 1 / (self.ohms * rate)])


def make_bench(specification: FilterSpecification) -> Bench:
    """Centre the units on the specification, so that one search serves every scale."""
    source, loads = specification.source_ohms, specification.loads
    ohms = math.exp(np.log(loads).mean())
    if len(loads) == 1:
        # Between unlike ends a filter is matched to one or the other, and never to their mean.
        ohms = min(loads[0], source, key=lambda end: abs(math.log(end / _USUAL_OHMS)))
    hertz = specification.centre_hz
    return Bench(
        outputs=len(loads),
        first_part=1 + len(loads),
        volts=float(specification.source_volts),
        ohms=float(ohms),
        hertz=hertz,
        loss=specification.ohms_per_henry / (2 * math.pi * hertz),
        resistors=np.array([source, *loads], np.float64) / ohms,
    )


def to_circuit(netlist: Array, specification: FilterSpecification) -> Circuit:
    """The circuit of a pruned netlist, which must be cut to its count.

    Parts and inner nodes are put in the order of their distance from the input.
    """
    bench, terminals = make_bench(specification), Circuit((), specification).terminals
    ends = netlist["first"][: bench.first_part].tolist()
    wires = [(name, terminals[node]) for name, node in zip(terminals[1:], ends, strict=True)]
    rows = netlist[bench.first_part :].tolist()

    order = [ends[0]]
    for node in order:
        near = [end for row in rows if node in row[1:3] for end in row[1:3]]
        order += [end for end in dict.fromkeys(near) if end and end not in order]
    inner = [node for node in order if node >= len(terminals)]
    names = dict(enumerate(terminals)) | {node: f"n{at}" for at, node in enumerate(inner, 1)}
    places = {node: place for place, node in enumerate([*order, 0])}

    parts, units = [], bench.units.tolist()
    for kind, first, second, _, value in rows:
        first, second = sorted((first, second), key=places.__getitem__)
        size = value * units[kind]
        loss = specification.ohms_per_henry * size if kind == INDUCTOR else 0.0
        part = Part(KINDS[kind], names[first], names[second], size, loss)
        parts.append(((places[first], second and places[second], kind), part))
    parts.sort(key=lambda each: each[0])
    joined = tuple(wire for wire in wires if wire[0] != wire[1])
    return Circuit(tuple(part for _, part in parts), specification, joined)


def to_netlist(circuit: Circuit) -> Array:
    """A circuit's netlist, unpruned and in the same order, with a knob for each part.

    Its losses are those of the specification, whatever the parts say.
    """
    bench, numbers = make_bench(circuit.specification), circuit.node_numbers()
    if max(numbers.values()) >= MAX_NODES:
        raise InputError(f"The fast solver takes circuits of at most {MAX_NODES} nodes.")
    fixture = zip(circuit.terminals[1:], bench.resistors, strict=True)
    rows = [(RESISTOR, numbers[name], 0, -1, ohms) for name, ohms in fixture]
    for knob, part in enumerate(circuit.parts):
        kind = KINDS.index(part.kind)
        value = part.value / bench.units[kind]
        rows.append((kind, numbers[part.first], numbers[part.second], knob, value))
    return np.array(rows, ELEMENT)
