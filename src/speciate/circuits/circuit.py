"""A circuit as users see it: named nodes and parts, in the fixture of a specification."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from speciate.compiled.arrays import FloatArray
from speciate.errors import InputError, check_number, settle

if TYPE_CHECKING:
    from speciate.circuits.specification import FilterSpecification

GROUND, INPUT = "0", "in"
_BATCH_ENTRIES = 2**18  # of the matrices that are solved in one call


@dataclass(frozen=True)
class Part:
    """A resistor, inductor or capacitor between two nodes, in ohms, henries or farads.

    `loss_ohms` is a resistance in series with it, such as that of an inductor's winding.
    """

    kind: Literal["R", "L", "C"]
    first: str
    second: str
    value: float
    loss_ohms: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in ("R", "L", "C"):
            raise InputError(f"A part's kind must be 'R', 'L' or 'C', not {self.kind!r}.")
        if not (isinstance(self.first, str) and isinstance(self.second, str)):
            raise InputError(f"Nodes are named by text, not {self.first!r} and {self.second!r}.")
        settle(self, value=check_number("A part's value", self.value, 1e-100, 1e100))
        settle(self, loss_ohms=check_number("loss_ohms", self.loss_ohms, 0, 1e100))

    def impedance(self, frequencies: FloatArray) -> NDArray[np.complex128]:
        """Its complex ohms at each frequency in hertz."""
        rates = 2j * math.pi * frequencies
        if self.kind == "R":
            return np.full(len(rates), self.value + self.loss_ohms, np.complex128)
        ideal = rates * self.value if self.kind == "L" else 1 / (rates * self.value)
        return np.asarray(ideal + self.loss_ohms, np.complex128)


@dataclass(frozen=True)
class Circuit:
    """Parts between a specification's source and its loads.

    Node "0" is ground, the source's resistor ends at "in", and each output's load joins the node
    of that name to ground. Any other name is an inner node; grown circuits use "n1", "n2" and on.

    Each of `wires` is a pair of these terminals that are one node. For instance, a filter of
    shunt parts alone has `wires=(("out", "in"),)`. In a grown circuit the first of a pair is the
    later in the order "0", "in", outputs; it is in no other pair, and no part names it.
    """

    parts: tuple[Part, ...]
    specification: FilterSpecification
    wires: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        settle(self, parts=tuple(self.parts), wires=tuple(map(tuple, self.wires)))
        for part in self.parts:
            if not isinstance(part, Part):
                raise InputError(f"Each of a circuit's parts must be a Part, not {part!r:.80}.")
        for wire in self.wires:
            if len(wire) != 2 or not set(wire) <= set(self.terminals):
                names = ", ".join(self.terminals)
                raise InputError(f"A wire must join two of the nodes {names}, not {wire!r}.")

    @property
    def terminals(self) -> tuple[str, ...]:
        """The nodes that every circuit has: ground, the input and the outputs."""
        return (GROUND, INPUT, *self.specification.outputs)

    def node_numbers(self) -> dict[str, int]:
        """Terminals are numbered in order from 0, then inner nodes. Wired ones share the lowest."""
        names = [
            *self.terminals,
            *(end for part in self.parts for end in (part.first, part.second)),
        ]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        for wire in self.wires:
            low, high = sorted(numbers[end] for end in wire)
            numbers = {name: low if number == high else number for name, number in numbers.items()}
        return numbers

    def response(self, frequencies: Sequence[float] | FloatArray) -> NDArray[np.complex128]:
        """The complex volts at each output (a row) and each frequency in hertz (a column).

        This is the careful solver. It pivots, and each part's current is an unknown, so that a
        near short does not swamp its neighbours. Where no one solution exists it gives NaN.
        """
        hertz = np.asarray(frequencies)
        is_list = hertz.ndim == 1 and hertz.dtype.kind in "iuf"
        if not is_list or not (np.isfinite(hertz) & (hertz > 0)).all():
            raise InputError("Frequencies must be a list of finite numbers above 0.")
        specification, numbers = self.specification, self.node_numbers()
        ohms, parts = specification.source_ohms, self._connected_parts(numbers)
        nodes = max(numbers.values()) + 1
        size = nodes + len(parts)

        # Impedances are in units of the source's. A row per node, then a row per part.
        fixed, drive = np.zeros((size, size), np.complex128), np.zeros((size, 1))
        outputs = [numbers[name] for name in specification.outputs]
        for node, load in zip(
            (numbers[INPUT], *outputs), (ohms, *specification.loads), strict=True
        ):
            fixed[node, node] += ohms / load
        drive[numbers[INPUT]] = specification.source_volts
        for row, part in enumerate(parts, nodes):
            ends = [numbers[part.first], numbers[part.second]]
            fixed[row, ends] = fixed[ends, row] = 1, -1
        fixed[0], fixed[:, 0], drive[0] = 0, 0, 0
        unused = np.flatnonzero(~fixed[:nodes].any(axis=1))
        fixed[unused, unused] = 1

        volts = np.empty((len(outputs), len(hertz)), np.complex128)
        step = max(1, _BATCH_ENTRIES // size**2)
        for start in range(0, len(hertz), step):
            batch = hertz[start : start + step]
            matrices = np.repeat(fixed[None], len(batch), axis=0)
            for row, part in enumerate(parts, nodes):
                matrices[:, row, row] = part.impedance(batch) / -ohms
            volts[:, start : start + step] = _solve(matrices, drive)[:, outputs, 0].T
        return volts

    def _connected_parts(self, numbers: dict[str, int]) -> list[Part]:
        """The parts without self-loops and islands, whose voltages nothing would fix."""
        pairs = [{numbers[part.first], numbers[part.second]} for part in self.parts]
        reached = {numbers[name] for name in self.terminals}
        while more := {node for pair in pairs if pair & reached for node in pair - reached}:
            reached |= more
        both = zip(self.parts, pairs, strict=True)
        return [part for part, pair in both if len(pair & reached) == 2]


def _solve(matrices: NDArray[np.complex128], drive: FloatArray) -> NDArray[np.complex128]:
    """The solution of each system, or NaN for one that is singular."""
    try:
        return np.asarray(np.linalg.solve(matrices, drive), np.complex128)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full((1, *drive.shape), np.nan, np.complex128)
        return np.concatenate([_solve(half, drive) for half in np.array_split(matrices, 2)])
