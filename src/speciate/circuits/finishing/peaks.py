"""Peaks where no maximum applies. They break no limit, but would surprise the builder."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.netlist import make_bench, to_netlist
from speciate.circuits.simulation.resonances import poles
from speciate.circuits.specification import Band, FilterSpecification
from speciate.errors import InputError

_POINTS, _BEYOND = 2000, 10
_NOTABLE = 10 ** (1 / 20)
CEILINGS = _NOTABLE, 2**0.5, 2.0
"""The overshoots to try for, in order: 1, 3 and 6 dB."""


def stray_peaks(circuit: Circuit) -> Iterator[tuple[str, float, float]]:
    """Each output, hertz and volts where a peak stands 1 dB above the level that passes."""
    specification = circuit.specification
    first, last = specification.span_hz
    grid = np.geomspace(first / _BEYOND, last * _BEYOND, _POINTS)
    ringing = poles(to_netlist(circuit), make_bench(specification)).imag
    hertz = np.union1d(grid, ringing[(grid[0] < ringing) & (ringing < grid[-1])])
    sizes = np.nan_to_num(abs(circuit.response(hertz)))
    for output, volts in zip(specification.outputs, sizes, strict=True):
        for band in specification.bands:
            if band.output == output and band.max_volts:
                volts[(band.from_hz <= hertz) & (hertz <= band.to_hz)] = 0
        top = volts.argmax()
        # A response that just levels off, as a lowpass does below its first band, has no peak.
        if volts[top] > _NOTABLE * max(_pass_level(specification, output), volts[0], volts[-1]):
            yield output, float(hertz[top]), float(volts[top])


def overshoot(circuit: Circuit) -> float:
    """The highest of those peaks over the level that passes, or 1 if there is none."""
    given, peaks = circuit.specification, stray_peaks(circuit)
    return max((volts / _pass_level(given, output) for output, _, volts in peaks), default=1.0)


def with_ceiling(circuit: Circuit, ratio: float) -> FilterSpecification | None:
    """Asks for a circuit as small with no overshoot beyond `ratio`; None if this is one."""
    given = circuit.specification
    if overshoot(circuit) <= ratio:
        return None
    try:
        ceilings = [
            Band(*given.span_hz, max_volts=ratio * _pass_level(given, output), output=output)
            for output in given.outputs
        ]
        return replace(given, bands=[*given.bands, *ceilings], max_parts=len(circuit.parts))
    except InputError:  # it would have too many bands
        return None


def _pass_level(specification: FilterSpecification, output: str) -> float:
    load = specification.loads[specification.outputs.index(output)]
    wired = specification.source_volts * load / (specification.source_ohms + load)
    bands = (band for band in specification.bands if band.output == output)
    return max(band.max_volts or max(band.min_volts or 0, wired) for band in bands)
