"""Tuning and judging batches of netlists against one specification."""

import math
from typing import NamedTuple

import numpy as np

from speciate.circuits.netlist import make_bench
from speciate.circuits.simulation.resonances import hidden_points
from speciate.circuits.specification import FilterSpecification
from speciate.circuits.tuning.misfit import desk_scratch
from speciate.circuits.tuning.points import FINE, Points, make_points
from speciate.circuits.tuning.scales import impedance_range
from speciate.circuits.tuning.standard import is_standard, standard_values
from speciate.circuits.tuning.values import MISFIT, ROOM, SIMULATIONS, Task, tune_each
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.threads import spread

_AIM, _STANDARD_AIM, _FINE_AIM = 0.03, 0.15, 0.005  # standard values need room to round into
_STEPS, _LEAST_GAIN, _DIVES = 80, 0.01, 2
_NEAR = 0.03  # a misfit below this may mean that the limits can be met
_DEVIATIONS = 3.0  # of the response over the tolerance, which must stay within the limits
_EXTRA_POINTS = 1000  # at most, across narrow resonances


class Terms(NamedTuple):
    """What a search asks for, beyond the specification."""

    robust: bool = False
    """Limits must hold over most of the tolerance."""
    wide: bool = False
    """Values may be extreme."""


class Batch(NamedTuple):
    """Netlists in the rows of one array, and their counts."""

    netlists: Array
    counts: IntArray


class Tuner:
    """Tunes on `coarse` points and judges on `fine` ones, and counts its `simulations`."""

    def __init__(self, specification: FilterSpecification, terms: Terms, threads: int) -> None:
        self.specification, self.bench = specification, make_bench(specification)
        self.coarse, self.fine = make_points(specification), make_points(specification, FINE)
        self.standards = standard_values(specification.values, self.bench)
        self.simulations = 0
        self.aim = _STANDARD_AIM if specification.values else _AIM
        deviation = specification.tolerance / math.sqrt(3) / math.log(10)
        limits = impedance_range(specification, self.bench, terms.wide)
        self.task = Task(self.aim, *limits, _DEVIATIONS * deviation * terms.robust)
        scratch = desk_scratch(self.bench.outputs, len(self.fine.hertz) + _EXTRA_POINTS)
        self._run = spread(tune_each, threads, self.bench, self.standards, *scratch)

    def work(
        self,
        batch: Batch,
        points: Points,
        rows: IntArray | None = None,
        key: int = 0,
        bars: FloatArray | None = None,
        **changes: float,
    ) -> FloatArray:
        """Do the task, with these changes, on some rows in place. Returns their results."""
        netlists, counts = batch if rows is None else (each[rows] for each in batch)
        results = np.empty((len(counts), 3))
        if len(counts):
            bars = np.full(len(counts), math.inf) if bars is None else bars
            task = self.task._replace(**changes)  # type: ignore[arg-type]
            self._run(len(counts), key, netlists, counts, bars, results, task, points)
            self.simulations += int(results[:, SIMULATIONS].sum())
        if rows is not None:
            batch.netlists[rows] = netlists
        return results

    def tune(self, key: int, batch: Batch, bars: FloatArray) -> FloatArray:
        """Tune on few points, and go on with those that come near. Returns the first misfits.

        Values become standard ones only where those meet the limits.
        """
        results = self.work(batch, self.coarse, bars=bars, steps=_STEPS, least_gain=_LEAST_GAIN)
        misfits = results[:, MISFIT]
        near = np.flatnonzero(misfits < _NEAR + self.aim**2 * len(self.coarse.hertz) / 4)
        if not self.specification.values:
            steps, gain = _STEPS // 2, 2 * _LEAST_GAIN
            self.work(batch, self.fine, near, aim=_FINE_AIM, steps=steps, least_gain=gain)
            return misfits
        near = near[self.work(batch, self.coarse, near, aim=0.0)[:, MISFIT] == 0]
        trial = Batch(batch.netlists[near], batch.counts[near])
        self.work(trial, self.coarse, key=key, steps=4, dives=_DIVES)
        met = self.work(trial, self.fine)[:, ROOM] >= 0
        batch.netlists[near[met]] = trial.netlists[met]
        return misfits

    def points_for(self, netlist: Array, points: Points) -> Points:
        """The points, and more across each resonance of a netlist that they could miss."""
        bands, hertz = hidden_points(netlist, self.bench, points.hertz, points.bands)
        room = len(self.fine.hertz) + _EXTRA_POINTS - len(points.hertz)
        return points.including(bands[:room], hertz[:room]) if len(hertz) else points

    def judge(self, batch: Batch) -> tuple[FloatArray, Array]:
        """Each netlist's misfit, as on the coarse points, and whether it meets the limits."""
        results = self.work(batch, self.fine)
        for row in np.flatnonzero(results[:, ROOM] >= 0):
            netlist = batch.netlists[row, : batch.counts[row]]
            if not is_standard(self.standards, netlist[self.bench.first_part :]):
                results[row, ROOM] = -math.inf
            elif (points := self.points_for(netlist, self.fine)) is not self.fine:
                results[row] = self.work(batch, points, np.array([row]))
        return results[:, MISFIT] / FINE, results[:, ROOM] >= 0
