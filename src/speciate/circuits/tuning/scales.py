"""The frequencies and the sizes of parts that a specification calls for."""

import itertools
import math

import numpy as np

from speciate.circuits.netlist import DECADES, Bench
from speciate.circuits.specification import FilterSpecification

_SHARPEST = 4.0
_SPARE_DECADES, _WIDE_DECADES = 1.2, 3.0
_USUAL_OHMS = 1.0, 1e6  # an end beyond these stands for an ideal source or an open circuit


def sharpness(specification: FilterSpecification) -> float:
    """About the log10 of the Q that resonators need, from the narrowest gap to fall or rise in."""
    gaps = [
        math.log(max(high.from_hz / low.to_hz, low.from_hz / high.to_hz))
        for high, low in itertools.permutations(specification.bands, 2)
        if high.output == low.output and (high.min_volts or 0) > (low.max_volts or math.inf)
    ]
    return -math.log10(max(min([1, *gaps]), 10**-_SHARPEST))


def impedance_range(
    specification: FilterSpecification, bench: Bench, wide: bool
) -> tuple[float, float]:
    """The least and the greatest impedance of a sensible part at the centre, in the bench's units.

    Without it a crossover would filter against its amplifier's milliohms, by all but shorting it.
    """
    ohms = bench.resistors * bench.ohms
    is_real = wide | (_USUAL_OHMS[0] <= ohms) & (ohms <= _USUAL_OHMS[1])
    ends = np.append(1, bench.resistors[is_real])
    # A pass band that must be far below the source needs parts far from the ends.
    caps = [band.max_volts or bench.volts for band in specification.bands if band.min_volts]
    loudest = max(caps or [min(band.max_volts or math.inf for band in specification.bands)])
    decades = _WIDE_DECADES if wide else _SPARE_DECADES
    corners = np.array(specification.corners_hz) / bench.hertz
    decades += abs(np.log10(corners)).max() + sharpness(specification)
    decades += max(math.log10(bench.volts / loudest), 0)
    least, most = ends.min() / 10**decades, ends.max() * 10**decades
    return float(max(least, 10 ** (2 - DECADES))), float(min(most, 10 ** (DECADES - 2)))
