"""The frequencies at which circuits are tuned and judged, and how far they miss there.

Limits apply to a level: half the log odds of the share of the source's available power that
reaches an output. It follows the log of the volts in a stop band and the log of the reflection in
a pass band, so that a miss in either weighs alike.
"""

import math
from typing import NamedTuple

import numpy as np

from speciate.circuits.specification import Band, FilterSpecification
from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import log_normal

FINE = 6
"""How many times as dense the points for judging are as those for tuning."""
_BAND_POINTS, _LEAST_POINTS, _ALL_POINTS = 24, 3, 144
_FAR = 1e6  # a point this far beyond an open end stands for 0 Hz or infinity
_WINDOW = 0.7  # a narrower gap between two limits is stretched to this
_MOST_WEIGHT = 30.0
_NO_LIMIT, _LEAST_SHARE, _LEAST_REST = 1e9, 1e-100, 1e-12


class Points(NamedTuple):
    """Frequencies, in order within each band, with that band's number, output and limits."""

    hertz: FloatArray
    bands: IntArray
    outputs: IntArray
    gains: FloatArray
    """The share of the available power that 1 V at the output is."""
    lows: FloatArray
    highs: FloatArray
    weights: FloatArray

    def including(self, bands: IntArray, hertz: FloatArray) -> "Points":
        """These points and some more, each in the band given."""
        rows = np.concatenate([np.arange(len(self.hertz)), self.bands.searchsorted(bands)])
        hertz = np.concatenate([self.hertz, hertz])
        order = np.lexsort((hertz, self.bands[rows]))
        rows = rows[order]
        return Points(hertz[order], *(column[rows] for column in self[1:]))


@kernel(inline=True)
def level(share: float) -> tuple[float, float]:
    """The level of a share of the available power, and its slope against the log of the volts."""
    rest = max(1 - share, _LEAST_REST)
    return 0.5 * log_normal(max(share, _LEAST_SHARE) / rest), 1 / rest


def band_hertz(specification: FilterSpecification, band: Band, count: int) -> FloatArray:
    """Frequencies from edge to edge, which crowd as a filter's ripples do: towards other bands."""
    if band.from_hz == band.to_hz:
        return np.array([band.from_hz])
    first, last = math.log(band.from_hz), math.log(band.to_hz)
    edges = np.log([(each.from_hz, each.to_hz) for each in specification.bands]).ravel()
    places = first + (last - first) * np.sin(np.linspace(0, math.pi / 2, 2000)) ** 2
    middles = (places[1:] + places[:-1]) / 2
    density = np.full(len(middles), 0.05)
    for edge, gaps in ((first, first - edges), (last, edges - last)):
        if (gaps > 1e-9).any():
            gap = min(gaps[gaps > 1e-9].min(), last - first, 1)
            away = np.abs(middles - edge) + 1e-15
            density += 1 / (np.sqrt(away * (away + gap / 2)) * (1 + away))
    sums = np.append(0, np.cumsum(density * np.diff(places)))
    hertz: FloatArray = np.exp(np.interp(np.linspace(0, sums[-1], count), sums, places))
    hertz[[0, -1]] = band.from_hz, band.to_hz
    return hertz.clip(band.from_hz, band.to_hz)


def make_points(specification: FilterSpecification, density: int = 1) -> Points:
    """The points of every band. A greater `density` adds others between them."""
    count = min(max(_ALL_POINTS // len(specification.bands), _LEAST_POINTS), _BAND_POINTS)
    grids, rows = [], []
    for number, band in enumerate(specification.bands):
        output = specification.outputs.index(band.output)
        gain = 4 * specification.source_ohms / specification.loads[output]
        gain /= specification.source_volts**2
        low, high = -_NO_LIMIT, _NO_LIMIT
        if band.min_volts:
            low = level(gain * band.min_volts**2)[0]
        if band.max_volts and gain * band.max_volts**2 < 1:
            high = level(gain * band.max_volts**2)[0]
        steps = max(count - 1 - len(band.stand_ins), 1) * density
        grids.append(np.union1d(band_hertz(specification, band, steps + 1), band.reach(_FAR)))
        # Between unlike ends, a pass band has little room below what a plain wire gives.
        ratio = specification.source_ohms / specification.loads[output]
        wire = level(4 * ratio / (1 + ratio) ** 2)[0]
        weight = min(_WINDOW / (wire - low), _MOST_WEIGHT) if wire > low else 1.0
        weight = max(1.0, weight, _WINDOW / max(high - low, 1e-9))
        rows.append((number, output, gain, low, high, weight))
    counts = [len(grid) for grid in grids]
    return Points(
        np.concatenate(grids), *(np.repeat(each, counts) for each in zip(*rows, strict=True))
    )
