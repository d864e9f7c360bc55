"""Where a circuit does worst against each limit, by the careful solver, between points too."""

import math
from typing import Literal

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.margins import Margin
from speciate.circuits.netlist import make_bench, to_netlist
from speciate.circuits.simulation.resonances import hidden_points
from speciate.circuits.specification import Band
from speciate.circuits.tuning.points import band_hertz
from speciate.compiled.arrays import FloatArray

_CROWDED_POINTS, _POINTS_A_DECADE = 200, 100
_EXTREMES, _ZOOMS, _ZOOM_POINTS = 12, 5, 9
_FAR, _FAR_POINTS = 1e12, 10  # how far an open end is followed, and at how many points a decade
SOLVES_A_MARGIN = 1 + _ZOOMS


def find_margins(circuit: Circuit) -> tuple[Margin, ...]:
    """A margin for each limit of each band.

    The grid is dense, has more points across every narrow resonance, and closes in on its extremes.
    """
    specification, margins = circuit.specification, list[Margin]()
    for band in specification.bands:
        hertz = np.union1d(
            band_hertz(specification, band, _CROWDED_POINTS),
            _even(band.from_hz, band.to_hz, _POINTS_A_DECADE),
        )
        found = _margins(circuit, band, hertz)
        if band.stand_ins:  # out there the response is mostly flat, so only a miss is of interest
            far = _margins(circuit, band, _even(*band.reach(_FAR), _FAR_POINTS))
            pairs = zip(found, far, strict=True)
            found = [beyond if near.met and not beyond.met else near for near, beyond in pairs]
        margins += found
    return tuple(margins)


def _even(first: float, last: float, a_decade: int) -> FloatArray:
    return np.geomspace(first, last, 2 + int(a_decade * math.log10(last / first))).clip(first, last)


def _margins(circuit: Circuit, band: Band, hertz: FloatArray) -> list[Margin]:
    netlist, bench = to_netlist(circuit), make_bench(circuit.specification)
    more = hidden_points(netlist, bench, hertz, np.zeros(len(hertz), np.int64))[1]
    hertz = np.union1d(hertz, more)
    volts = _volts(circuit, band, hertz)
    limits: dict[Literal["min", "max"], float | None] = {
        "min": band.min_volts,
        "max": band.max_volts,
    }
    return [_worst(circuit, band, kind, it, hertz, volts) for kind, it in limits.items() if it]


def _volts(circuit: Circuit, band: Band, hertz: FloatArray) -> FloatArray:
    output = circuit.specification.outputs.index(band.output)
    volts: FloatArray = abs(circuit.response(hertz.ravel())[output]).reshape(hertz.shape)
    return volts


def _worst(
    circuit: Circuit,
    band: Band,
    kind: Literal["min", "max"],
    limit: float,
    hertz: FloatArray,
    volts: FloatArray,
) -> Margin:
    sign = 1 if kind == "min" else -1
    heights = np.pad(sign * volts, 1, constant_values=math.inf)
    dips = np.flatnonzero(~(heights[1:-1] > np.minimum(heights[:-2], heights[2:])))
    dips = dips[heights[dips + 1].argsort()[:_EXTREMES]]
    grids, rows = np.tile(hertz, (len(dips), 1)), np.arange(len(dips))
    for _ in range(_ZOOMS):
        ends = [grids[rows, (dips + step).clip(0, grids.shape[1] - 1)] for step in (-1, 0, 1)]
        halves = np.linspace(ends[:2], ends[1:], _ZOOM_POINTS // 2 + 1, axis=-1)
        grids = np.hstack([halves[0, :, :-1], halves[1]])
        volts = _volts(circuit, band, grids)
        # A point with no one solution counts only if there is no other, and is then a miss.
        heights = np.where(np.isnan(volts), math.inf, sign * volts)
        dips = heights.argmin(axis=1)
    place = heights.argmin()
    return Margin(band, kind, limit, float(grids.flat[place]), float(volts.flat[place]))
