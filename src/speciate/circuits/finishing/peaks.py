"""Peaks where no maximum applies. They break no limit, but would surprise the builder."""

from collections.abc import Iterator

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.netlist import make_bench, to_netlist
from speciate.circuits.simulation.resonances import poles

_POINTS, _BEYOND = 2000, 10
_NOTABLE = 10 ** (1 / 20)


def stray_peaks(circuit: Circuit) -> Iterator[tuple[str, float, float]]:
    """Each output, hertz and volts where a peak stands 1 dB above the level that passes."""
    specification = circuit.specification
    first, last = specification.span_hz
    grid = np.geomspace(first / _BEYOND, last * _BEYOND, _POINTS)
    ringing = poles(to_netlist(circuit), make_bench(specification)).imag
    hertz = np.union1d(grid, ringing[(grid[0] < ringing) & (ringing < grid[-1])])
    sizes = np.nan_to_num(abs(circuit.response(hertz)))
    for output, load, volts in zip(specification.outputs, specification.loads, sizes, strict=True):
        bands = [band for band in specification.bands if band.output == output]
        wired = specification.source_volts * load / (specification.source_ohms + load)
        expected = max(band.max_volts or max(band.min_volts or 0, wired) for band in bands)
        for band in bands:
            if band.max_volts:
                volts[(band.from_hz <= hertz) & (hertz <= band.to_hz)] = 0
        top = volts.argmax()
        # A response that just levels off, as a lowpass does below its first band, has no peak.
        if volts[top] > _NOTABLE * max(expected, volts[0], volts[-1]):
            yield output, float(hertz[top]), float(volts[top])
