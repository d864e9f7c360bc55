"""From the search's best trees to one circuit: centred, rounded, verified, and with its yield."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.finishing.verifying import SOLVES_A_MARGIN, find_margins
from speciate.circuits.margins import Margin
from speciate.circuits.netlist import to_circuit, to_netlist
from speciate.circuits.tuning.values import ROOM
from speciate.circuits.tuning.workshop import Batch, Workshop
from speciate.compiled.arrays import Array
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key

YIELD_COPIES = 2000
_MOST_ROOM, _HALVINGS, _DIVES = 0.5, 8, 24
_DIGITS = range(3, 16)
_KEPT_ROOM = 0.7  # the share of a margin that rounding must leave


class Finished(NamedTuple):
    """A circuit as it is written out, and how it stands."""

    circuit: Circuit
    margins: tuple[Margin, ...]
    yield_: float | None

    @property
    def met(self) -> bool:
        """Whether every limit holds."""
        return all(margin.met for margin in self.margins)


def _copies(netlist: Array, count: int = 1) -> Batch:
    return Batch(np.tile(netlist, (count, 1)), np.full(count, len(netlist)))


def _room(workshop: Workshop, netlist: Array) -> float:
    points = workshop.points_for(netlist, workshop.fine)
    return float(workshop.work(_copies(netlist), points)[0, ROOM])


def _centre(workshop: Workshop, netlist: Array) -> Array:
    """Values that leave about the most room at the tightest limit, by bisection on the aim."""
    room, too_much = _room(workshop, netlist), _MOST_ROOM
    for _ in range(_HALVINGS if -math.inf < room < too_much else 0):
        aim, trial = (room + too_much) / 2, _copies(netlist)
        points = workshop.points_for(netlist, workshop.fine)
        workshop.work(trial, points, aim=aim, steps=40, least_gain=0.01)
        new = _room(workshop, trial.netlists[0])
        if new < (room + aim) / 2:
            too_much = aim
        if new > room:
            netlist, room = trial.netlists[0], new
    return netlist


def _standardise(workshop: Workshop, key: int, netlist: Array, is_standard: bool) -> Array:
    """The standard values with the most room that many dives find."""
    trials = _copies(_centre(workshop, netlist), _DIVES)
    workshop.work(trials, workshop.fine, key=key, steps=4, dives=2)
    options = [*trials.netlists, *[netlist] * is_standard]
    return max(options, key=lambda option: _room(workshop, option))


def _rounded(circuit: Circuit, digits: int) -> Circuit:
    ohms_per_henry, parts = circuit.specification.ohms_per_henry, []
    for part in circuit.parts:
        value = float(f"{part.value:.{digits}g}")
        loss = float(f"{ohms_per_henry * value:.{digits + 2}g}") if part.loss_ohms else 0.0
        parts.append(replace(part, value=value, loss_ohms=loss))
    return replace(circuit, parts=tuple(parts))


def _written(workshop: Workshop, netlist: Array) -> Circuit:
    """The circuit with the fewest digits that keep most of its room."""
    circuit, room = to_circuit(netlist, workshop.specification), _room(workshop, netlist)
    for digits in _DIGITS[:1] if workshop.specification.values else _DIGITS:
        rounded = _rounded(circuit, digits)
        if _room(workshop, to_netlist(rounded)) >= room - (1 - _KEPT_ROOM) * abs(room):
            break
    return rounded


@kernel
def scatter_values(key: int, netlists: Array, first_part: int, tolerance: float) -> None:
    """Move each part's value to anywhere within its tolerance."""
    for slot in range(len(netlists)):
        stream = Stream(key, slot)
        for row in range(first_part, netlists.shape[1]):
            netlists[slot, row].value *= 1 + tolerance * (2 * stream.random() - 1)


def measure_yield(workshop: Workshop, key: int, circuit: Circuit) -> float:
    """The share of random copies that meet the limits."""
    copies = _copies(to_netlist(circuit), YIELD_COPIES)
    scatter_values(key, copies.netlists, workshop.bench.first_part, circuit.specification.tolerance)
    passed = np.flatnonzero(workshop.work(copies, workshop.fine, spread=0.0)[:, ROOM] >= 0)
    met = 0
    for row in passed:
        points = workshop.points_for(copies.netlists[row], workshop.fine)
        met += int(workshop.work(copies, points, np.array([row]), spread=0.0)[0, ROOM] >= 0)
    return met / YIELD_COPIES


def finish(workshop: Workshop, seed: int, netlists: list[Array], are_met: bool) -> Finished:
    """The best of some netlists that the search thought equally good."""
    key, specification = derive_key(seed, "finish"), workshop.specification
    if specification.values:
        netlists = [_standardise(workshop, key, netlist, are_met) for netlist in netlists]
    else:
        netlists = [_centre(workshop, netlist) for netlist in netlists]

    def merit(netlist: Array) -> tuple[bool, float]:
        """Room, less a little for each decade that the most extreme value lies out."""
        room, values = _room(workshop, netlist), netlist["value"][workshop.bench.first_part :]
        return room >= 0, room - 0.2 * abs(np.log10(values)).max(initial=0)

    options = []
    for netlist in sorted(netlists, key=merit, reverse=True):
        circuit = _written(workshop, netlist)
        options.append(Finished(circuit, find_margins(circuit), None))
        workshop.simulations += SOLVES_A_MARGIN * len(options[-1].margins)
        if options[-1].met:
            break
    best = options[-1] if options[-1].met else options[0]
    if specification.tolerance:
        best = best._replace(yield_=measure_yield(workshop, derive_key(key), best.circuit))
    return best
