"""Plain ways to score a tree: grow it, solve it at fixed frequencies, and compare with limits."""

import math
from typing import NamedTuple

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.netlist import Bench
from speciate.circuits.simulation.solver import solve
from speciate.circuits.specification import Band, FilterSpecification
from speciate.circuits.trees.growth import grow
from speciate.circuits.trees.pruning import TOO_LARGE
from speciate.circuits.trees.space import Circuits
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.compiled.threads import Scratch
from speciate.engine.fitness import Evaluate, KernelFitness
from speciate.engine.state import Problem
from speciate.errors import InputError, check_count, check_kind

UNSIMULATABLE = 1e8
"""The fitness of a circuit that is too large, or that the solver finds invalid."""
_MISS_WEIGHT = 10.0
_LOW, _HIGH, _TARGET, _HIT_WEIGHT, _WEIGHT = range(5)


class Targets(NamedTuple):
    """The frequencies at which circuits are scored, and what is asked there."""

    hertz: FloatArray
    table: FloatArray
    """For each output, five rows: the low and the high limit, the target, and the weights of the
    distance from it within the limits and outside them."""

    def judge(self, circuit: Circuit) -> tuple[float, int]:
        """A circuit's fitness and its number of hits, by the careful solver."""
        sizes = abs(circuit.response(self.hertz))
        if not np.isfinite(sizes).all():
            return UNSIMULATABLE, 0
        low, high, target, hit_weight, weight = self.table.reshape(len(sizes), 5, -1).swapaxes(0, 1)
        hits = (low <= sizes) & (sizes <= high)
        costs = np.where(hits, hit_weight, weight) * abs(sizes - target)
        return float(costs.sum()), int(hits.sum())


def _limits(specification: FilterSpecification, hertz: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The tightest low and high limit, for each output and frequency."""
    low = np.zeros((len(specification.outputs), len(hertz)))
    high = np.full_like(low, math.inf)
    for band in specification.bands:
        where = (
            specification.outputs.index(band.output),
            (band.from_hz <= hertz) & (hertz <= band.to_hz),
        )
        low[where] = np.maximum(low[where], band.min_volts or 0)
        high[where] = np.minimum(high[where], band.max_volts or math.inf)
    return low, high


def _targets(hertz: FloatArray, *rows: FloatArray) -> Targets:
    return Targets(hertz, np.stack(rows, axis=1).reshape(-1, len(hertz)))


def search_targets(specification: FilterSpecification, points: int = 101) -> Targets:
    """Every band's edges, and log-spaced frequencies over the whole span to make up `points`.

    A point within its limits costs nothing, so a fitness of 0 means that all are hit. One outside
    costs its distance from the middle of a pass band, or from 0 V, in units of the highest minimum.
    """
    edges = specification.edges_hz
    between = max(check_count("points", points, 1, 10**6) - len(edges), 0)
    hertz = np.sort([*edges, *np.geomspace(*specification.span_hz, between + 2)[1:-1]])
    low, high = _limits(specification, hertz)
    target = np.where(low > 0, (low + np.minimum(high, 1.06 * low)) / 2, 0)
    unit = low.max() or specification.source_volts
    return _targets(hertz, low, high, target, np.zeros_like(low), np.full_like(low, 1 / unit))


def koza_lowpass(kinds: str = "LC") -> FilterSpecification:
    """Koza's lowpass filter. Its stop band starts at the grid's point nearest to 2 kHz."""
    bands = [Band(1, 1000, min_volts=0.97), Band(1995, 100_000, max_volts=0.001)]
    return FilterSpecification(2.0, 1000, 1000, bands, kinds, max_parts=40)


def koza_targets() -> Targets:
    """Koza's 101 points from 1 Hz to 100 kHz, and his fitness for the lowpass filter.

    That is the sum of the distances from 1 V in the pass band and 0 V in the stop band, ten times
    as heavy where they exceed 30 mV and 1 mV. The five points between the bands are always hits.
    """
    hertz = 10 ** (np.arange(101) / 20)
    passes, stops = np.arange(101)[None] <= 60, np.arange(101)[None] >= 66
    high = np.select([passes, stops], [1.03, 0.001], math.inf)
    target, counts = passes.astype(np.float64), (passes | stops).astype(np.float64)
    return _targets(hertz, 0.97 * target, high, target, counts, _MISS_WEIGHT * counts)


@kernel(reorder=True)
def _score(
    genome: IntArray,
    rules: IntArray,
    bench: Bench,
    hertz: FloatArray,
    table: FloatArray,
    max_parts: int,
    volts: Array,
    netlist: Array,
    knobs: IntArray,
    work: IntArray,
) -> float:
    count = grow(genome, rules, bench, netlist, knobs, work)
    if count == TOO_LARGE or count - bench.first_part > max_parts:
        return UNSIMULATABLE
    if not solve(netlist, count, bench, hertz, volts, work):
        return UNSIMULATABLE
    total = 0.0
    for output in range(bench.outputs):
        own, row = at(volts, output), 5 * output
        low, high, target = at(table, row + _LOW), at(table, row + _HIGH), at(table, row + _TARGET)
        hit_weight, weight = at(table, row + _HIT_WEIGHT), at(table, row + _WEIGHT)
        for point in range(len(hertz)):
            size = math.sqrt(own[point].real * own[point].real + own[point].imag * own[point].imag)
            within, outside = hit_weight[point], weight[point]
            is_hit = (low[point] <= size) & (size <= high[point])
            total += (within if is_hit else outside) * abs(size - target[point])
    return total


class CircuitFitness(KernelFitness):
    """A cost for the trees of `space`, by `targets`; the default is `search_targets`.

    A circuit with more parts than the specification allows scores `UNSIMULATABLE`.
    """

    def __init__(self, space: Circuits, targets: Targets | None = None) -> None:
        check_kind("space", space, Circuits, "Circuits(specification)")
        targets = search_targets(space.specification) if targets is None else targets
        check_kind("targets", targets, Targets, "koza_targets()")
        hertz, table = (np.ascontiguousarray(each, np.float64) for each in targets)
        self.space, self.targets = space, Targets(hertz, table)
        if table.shape != (5 * space.bench.outputs, len(hertz)):
            raise InputError("The targets are for another number of outputs than the space has.")
        volts = Scratch((space.bench.outputs, len(hertz)), np.complex128)
        fixed = space.table, space.bench, hertz, table, space.specification.max_parts
        super().__init__(_score, *fixed, volts, *space.workspace)

    def bind(self, problem: Problem) -> Evaluate:
        if problem.space != self.space:
            raise InputError("A CircuitFitness scores only the space that it was made for.")
        return super().bind(problem)
