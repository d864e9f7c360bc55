"""From the search's best trees to one circuit: centred, rounded, verified, and with its yield."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.finishing.verifying import SOLVES_A_MARGIN, find_margins
from speciate.circuits.margins import Margin
from speciate.circuits.netlist import to_circuit, to_netlist
from speciate.circuits.specification import FilterSpecification
from speciate.circuits.tuning.tuner import Batch, Terms, Tuner
from speciate.circuits.tuning.values import ROOM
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


def _room(tuner: Tuner, netlist: Array) -> float:
    points = tuner.points_for(netlist, tuner.fine)
    return float(tuner.work(_copies(netlist), points)[0, ROOM])


def _centre(tuner: Tuner, netlist: Array) -> Array:
    """Values that leave about the most room at the tightest limit, by bisection on the aim."""
    room, too_much = _room(tuner, netlist), _MOST_ROOM
    for _ in range(_HALVINGS if -math.inf < room < too_much else 0):
        aim, trial = (room + too_much) / 2, _copies(netlist)
        points = tuner.points_for(netlist, tuner.fine)
        tuner.work(trial, points, aim=aim, steps=40, least_gain=0.01)
        new = _room(tuner, trial.netlists[0])
        if new < (room + aim) / 2:
            too_much = aim
        if new > room:
            netlist, room = trial.netlists[0], new
    return netlist


def _standardise(tuner: Tuner, key: int, netlist: Array, is_standard: bool) -> Array:
    """The standard values with the most room that many dives find."""
    trials = _copies(_centre(tuner, netlist), _DIVES)
    tuner.work(trials, tuner.fine, key=key, steps=4, dives=2)
    options = [*trials.netlists, *[netlist] * is_standard]
    return max(options, key=lambda option: _room(tuner, option))


def _rounded(circuit: Circuit, digits: int) -> Circuit:
    ohms_per_henry, parts = circuit.specification.ohms_per_henry, []
    for part in circuit.parts:
        value = float(f"{part.value:.{digits}g}")
        loss = float(f"{ohms_per_henry * value:.{digits + 2}g}") if part.loss_ohms else 0.0
        parts.append(replace(part, value=value, loss_ohms=loss))
    return replace(circuit, parts=tuple(parts))


def _written(tuner: Tuner, netlist: Array) -> Circuit:
    """The circuit with the fewest digits that keep most of its room."""
    circuit, room = to_circuit(netlist, tuner.specification), _room(tuner, netlist)
    for digits in _DIGITS[:1] if tuner.specification.values else _DIGITS:
        rounded = _rounded(circuit, digits)
        if _room(tuner, to_netlist(rounded)) >= room - (1 - _KEPT_ROOM) * abs(room):
            break
    return rounded


@kernel
def scatter_values(key: int, netlists: Array, first_part: int, tolerance: float) -> None:
    """Move each part's value to anywhere within its tolerance."""
    for slot in range(len(netlists)):
        stream = Stream(key, slot)
        for row in range(first_part, netlists.shape[1]):
            netlists[slot, row].value *= 1 + tolerance * (2 * stream.random() - 1)


def measure_yield(tuner: Tuner, key: int, circuit: Circuit) -> float:
    """The share of random copies that meet the limits."""
    copies = _copies(to_netlist(circuit), YIELD_COPIES)
    scatter_values(key, copies.netlists, tuner.bench.first_part, circuit.specification.tolerance)
    passed = np.flatnonzero(tuner.work(copies, tuner.fine, spread=0.0)[:, ROOM] >= 0)
    met = 0
    for row in passed:
        points = tuner.points_for(copies.netlists[row], tuner.fine)
        met += int(tuner.work(copies, points, np.array([row]), spread=0.0)[0, ROOM] >= 0)
    return met / YIELD_COPIES


def judged(circuit: Circuit, specification: FilterSpecification, seed: int) -> tuple[Finished, int]:
    """How a circuit stands against another specification, and the simulations that this took."""
    circuit, tuner = replace(circuit, specification=specification), Tuner(specification, Terms(), 1)
    key, margins = derive_key(seed, "judge"), find_margins(circuit)
    share = measure_yield(tuner, key, circuit) if specification.tolerance else None
    return Finished(circuit, margins, share), tuner.simulations + SOLVES_A_MARGIN * len(margins)


def finish(tuner: Tuner, seed: int, netlists: list[Array], are_met: bool) -> Finished:
    """The best of some netlists that the search thought equally good."""
    key, specification = derive_key(seed, "finish"), tuner.specification
    if specification.values:
        netlists = [_standardise(tuner, key, netlist, are_met) for netlist in netlists]
    else:
        netlists = [_centre(tuner, netlist) for netlist in netlists]

    def merit(netlist: Array) -> tuple[bool, float]:
        """Room, less a little for each decade that the most extreme value lies out."""
        room, values = _room(tuner, netlist), netlist["value"][tuner.bench.first_part :]
        return room >= 0, room - 0.2 * abs(np.log10(values)).max(initial=0)

    options = []
    for netlist in sorted(netlists, key=merit, reverse=True):
        circuit = _written(tuner, netlist)
        options.append(Finished(circuit, find_margins(circuit), None))
        tuner.simulations += SOLVES_A_MARGIN * len(options[-1].margins)
        if options[-1].met:
            break
    best = options[-1] if options[-1].met else options[0]
    if specification.tolerance:
        best = best._replace(yield_=measure_yield(tuner, derive_key(key), best.circuit))
    return best
