"""Trees that grow circuits."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.netlist import (
    DECADES,
    ELEMENT,
    MAX_NODES,
    Bench,
    make_bench,
    to_circuit,
)
from speciate.circuits.simulation.solver import SOLVER_CELLS
from speciate.circuits.specification import FilterSpecification
from speciate.circuits.trees import functions as catalogue
from speciate.circuits.trees.functions import CIRCUIT, NET, PART, VALUE, Rule, make_table, rules
from speciate.circuits.trees.growth import grow, growth_room
from speciate.circuits.trees.pruning import TOO_LARGE
from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.threads import Scratch
from speciate.errors import InputError, check_kind, require_known, settle
from speciate.spaces.space import Genes
from speciate.spaces.trees.primitives import Constants, Primitive
from speciate.spaces.trees.program import Program
from speciate.spaces.trees.space import Trees

_SETS = {"all": catalogue.EVERY, "koza": catalogue.KOZA, "helpful": catalogue.HELPFUL}
_REACH = 1.0  # decades of random values, beyond those that the bands' edges span


class Workspace(NamedTuple):
    """The working arrays of `grow`. `work` also serves `solve` and `differentiate`."""

    netlist: Scratch
    knobs: Scratch
    work: Scratch


class CircuitProgram(Program):
    """A `Program` that grows a circuit."""

    space: Circuits

    @property
    def netlist(self) -> Array:
        """Its pruned netlist."""
        space = self.space
        netlist, knobs, work = (np.empty(each.shape, each.dtype) for each in space.workspace)
        count = grow(space.encode([self])[0], space.table, space.bench, netlist, knobs, work)
        if count == TOO_LARGE:
            raise InputError(f"The tree grows a circuit of more than {MAX_NODES} nodes.")
        return netlist[:count]

    @cached_property
    def circuit(self) -> Circuit:
        """What it grows, pruned."""
        return to_circuit(self.netlist, self.space.specification)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.space, self.packed)


@dataclass(frozen=True, init=False, repr=False)
class Circuits(Trees):
    """`Trees` that grow an embryo into a circuit for `specification`. Each has a `.circuit`.

    `functions` is "koza" for his, "helpful" for sections and resonators, "all" for both without
    his sums of constants, or a list of names or a mapping from names to weights. Those that make
    a kind of part that the specification does not allow are left out. A constant c gives a part
    whose value is 10**c times that of one with the specification's own impedance at its centre
    frequency. A circuit may have up to 63 nodes, counted before parts are merged.
    """

    specification: FilterSpecification
    bench: Bench = field(compare=False)
    table: IntArray = field(compare=False)
    """What each primitive does, for `grow`."""

    def __init__(
        self,
        specification: FilterSpecification,
        *,
        functions: str | Iterable[str] | Mapping[str, int] = "all",
        max_size: int = 200,
        max_depth: int = 100,
        initial_depth: tuple[int, int] = (3, 6),
    ) -> None:
        example = "FilterSpecification.read('lowpass.toml')"
        check_kind("specification", specification, FilterSpecification, example)
        weights = _weights(functions)
        chosen = _usable(weights, specification)
        primitives = [
            Primitive(
                name,
                None,
                [kind for kind, _ in rule.arguments],
                rule.returns,
                weight=weights.get(name, 1),
            )
            for name, rule in chosen.items()
        ]
        reach = _reach(specification)
        super().__init__(
            [*primitives, Constants(-reach, reach, VALUE)],
            returns=CIRCUIT,
            max_size=max_size,
            max_depth=max_depth,
            initial_depth=initial_depth,
        )
        settle(self, specification=specification, bench=make_bench(specification))
        settle(self, table=make_table(chosen))

    def __repr__(self) -> str:
        names = [each.name for each in self.primitives if each.returns != NET]
        return f"Circuits({self.specification!r}, functions={names}, max_size={self.max_size})"

    @property
    def holds_code(self) -> bool:
        return False

    @property
    def workspace(self) -> Workspace:
        """Scratch arrays that suit any of its trees."""
        rows, cells = growth_room(self.max_size, self.bench.outputs)
        return Workspace(
            Scratch(rows, ELEMENT), Scratch(self.width), Scratch(max(cells, SOLVER_CELLS))
        )

    def decode(self, genes: Genes) -> list[Program]:
        return [CircuitProgram(self, each.packed) for each in super().decode(genes)]

    def assemble(self, nodes: Iterable[Primitive | float], *returns: Hashable) -> Program:
        return CircuitProgram(self, super().assemble(nodes, *returns).packed)


def _weights(functions: object) -> Mapping[str, int]:
    if isinstance(functions, str):
        require_known("set of functions", functions.lower(), _SETS)
        return _SETS[functions.lower()]
    if not isinstance(functions, Iterable):
        raise InputError(f"functions must be a name or a list of names, not {functions!r:.80}.")
    weights = functions if isinstance(functions, Mapping) else dict.fromkeys(functions, 1)
    for name in weights:
        require_known("circuit function", str(name), {**catalogue.EVERY, **catalogue.KOZA})
    return weights


def _usable(names: Iterable[str], specification: FilterSpecification) -> dict[str, Rule]:
    """The rules of these names that suit the specification, and the nets if one takes them."""
    barred, every = set("RLC") - set(specification.kinds), rules(len(specification.outputs))
    chosen = {
        name: rule
        for name, rule in every.items()
        if name in names and not barred & set(rule.elements)
    }
    if not any(rule.returns == CIRCUIT for rule in chosen.values()):
        raise InputError("The functions need EMBRYO or THROUGH, for the root of a tree.")
    taken = {kind for rule in chosen.values() for kind, _ in rule.arguments}
    makers = {rule.returns for rule in chosen.values() if set(rule.elements) & set("RLC")}
    if not makers or (PART in taken and PART not in makers):
        raise InputError(f"The functions need one that makes a part of {specification.kinds}.")
    nets = {name: rule for name, rule in every.items() if rule.returns == NET and NET in taken}
    return chosen | nets


def _reach(specification: FilterSpecification) -> float:
    """How many decades a random value may lie from the centre."""
    centre = specification.centre_hz
    span = max(abs(math.log10(corner / centre)) for corner in specification.corners_hz)
    return round(min(_REACH + span, DECADES), 3)
