"""Peaks outside the bands. They break no limit, but would surprise whoever builds the filter."""

from collections.abc import Iterator

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.netlist import make_bench, to_netlist
from speciate.circuits.resonances import poles

_POINTS, _BEYOND = 2000, 10
_NOTABLE = 10 ** (1 / 20)


def stray_peaks(circuit: Circuit) -> Iterator[tuple[str, float, float]]:
    """Each output, hertz and volts where a peak stands 1 dB above all that is within the bands."""
    specification = circuit.specification
    first, last = specification.span_hz
    grid = np.geomspace(first / _BEYOND, last * _BEYOND, _POINTS)
    ringing = poles(to_netlist(circuit), make_bench(specification)).imag
    edges = [edge for band in specification.bands for edge in (band.from_hz, band.to_hz)]
    hertz = np.union1d(grid, [*edges, *ringing[(grid[0] < ringing) & (ringing < grid[-1])]])
    sizes = np.nan_to_num(abs(circuit.response(hertz)))
    for output, volts in zip(specification.outputs, sizes, strict=True):
        bands = [band for band in specification.bands if band.output == output]
        within = max(volts[(it.from_hz <= hertz) & (hertz <= it.to_hz)].max() for it in bands)
        top = volts.argmax()
        # A response that just levels off, as a lowpass does below its first band, has no peak.
        if volts[top] > _NOTABLE * max(within, volts[0], volts[-1]):
            yield output, float(hertz[top]), float(volts[top])
