"""Limits that no passive circuit can meet, or that need no circuit. They need no search."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from speciate.circuits.quantities import spell
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.circuits.specification import Band, FilterSpecification

_ROUNDING = 1 + 1e-12


def refuse_contradictions(specification: FilterSpecification) -> None:
    """Raise `InputError` for the first such limit. Bands may still have open ends."""
    _refuse_clashes(specification)
    _refuse_gain(specification)
    _refuse_attenuation_without_resistors(specification)
    _refuse_shared_power(specification)
    _refuse_needless(specification)


def _refuse_clashes(specification: FilterSpecification) -> None:
    for passing, low in enumerate(specification.bands, 1):
        for stopping, high in enumerate(specification.bands, 1):
            if low.output != high.output or low.min_volts is None or high.max_volts is None:
                continue
            if low.min_volts < high.max_volts:
                continue
            clash = (
                f"Band {passing} needs at least {spell(low.min_volts, 'V')} and band {stopping} "
                f"at most {spell(high.max_volts, 'V')}"
            )
            first, last = max(low.from_hz, high.from_hz), min(low.to_hz, high.to_hz)
            if first == last:
                raise InputError(
                    f"{clash} at {spell(first, 'Hz')}; leave a gap between them for the slope."
                )
            if first < last:
                end = "up" if last == math.inf else f"to {spell(last, 'Hz')}"
                raise InputError(f"{clash}, and they overlap from {spell(first, 'Hz')} {end}.")
            if specification.kinds == "R":
                raise InputError(f"{clash}, but resistors alone treat all frequencies alike.")


def _refuse_gain(specification: FilterSpecification) -> None:
    volts, ohms = specification.source_volts, specification.source_ohms
    loads = dict(zip(specification.outputs, specification.loads, strict=True))
    for number, band in enumerate(specification.bands, 1):
        load = loads[band.output]
        most, where = volts / 2 * math.sqrt(load / ohms), ""
        # At either extreme every inductor and capacitor is a wire or a gap, so none can match.
        if (band.min_volts or 0) <= most and (band.from_hz == 0 or band.to_hz == math.inf):
            most = volts * load / (ohms + load)
            where = " at 0 Hz" if band.from_hz == 0 else " at the highest frequencies"
        if band.min_volts is not None and band.min_volts > most * _ROUNDING:
            raise InputError(
                f"Band {number} needs {spell(band.min_volts, 'V')}, but no passive circuit gets "
                f"more than {spell(most, 'V')} into {spell(load, 'ohm')} from "
                f"{spell(volts, 'V')} behind {spell(ohms, 'ohm')}{where}."
            )


def _refuse_attenuation_without_resistors(specification: FilterSpecification) -> None:
    if "R" in specification.kinds or len(specification.loads) > 1:
        return
    wired = specification.source_volts / (1 + specification.source_ohms / specification.loads[0])
    for number, band in enumerate(specification.bands, 1):
        is_dc = band.from_hz == 0 and not specification.inductor_q
        is_between = band.min_volts and (band.max_volts or math.inf) < wired
        if is_between and (is_dc or band.to_hz == math.inf):
            raise InputError(
                f"At {'0 Hz' if is_dc else 'the highest frequencies'} inductors and capacitors "
                f"give {spell(wired, 'V')} or nothing, and band {number} allows neither; add R "
                "to kinds."
            )


def _refuse_shared_power(specification: FilterSpecification) -> None:
    available = specification.source_volts**2 / (4 * specification.source_ohms)
    # The demand rises only where a band starts.
    for hertz in sorted({band.from_hz for band in specification.bands}):
        here = [band for band in specification.bands if band.from_hz <= hertz <= band.to_hz]
        needed = sum(
            _least_volts(here, output) ** 2 / load
            for output, load in zip(specification.outputs, specification.loads, strict=True)
        )
        if needed > available * _ROUNDING**3:
            raise InputError(
                f"At {spell(hertz, 'Hz')} the outputs together need {spell(needed, 'W', 4)}, but "
                f"the source can deliver only {spell(available, 'W', 4)}."
            )


def _least_volts(bands: list[Band], output: str) -> float:
    return max((band.min_volts or 0.0 for band in bands if band.output == output), default=0.0)


def _refuse_needless(specification: FilterSpecification) -> None:
    bands = list(specification.bands)
    for output in specification.outputs:
        if not _least_volts(bands, output):
            raise InputError(
                f"No band gives {output!r} a min_volts, so leaving it unconnected would do; add "
                "the band that must pass."
            )
    conductance = sum(1 / load for load in specification.loads)
    wired = specification.source_volts / (1 + specification.source_ohms * conductance)
    if all((band.min_volts or 0) <= wired <= (band.max_volts or math.inf) for band in bands):
        raise InputError(
            f"A bare wire gives {spell(wired, 'V')} and meets every limit, so there is nothing to "
            "design; add a band with a lower max_volts."
        )
