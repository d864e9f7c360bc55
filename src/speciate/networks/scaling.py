"""Bringing numbers to about the size of 1, whatever their units and outliers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.tables.model_files import Fields

FARTHEST = 1e6
"""In spreads. An outlier that lies farther counts as lying here."""
_SAMPLE = 2000  # values, from which the usual range is judged


@dataclass(frozen=True)
class Scale:
    """A centre and a spread. A spread of 0 stands for a constant."""

    centre: float
    spread: float

    @classmethod
    def of(cls, values: FloatArray) -> Scale:
        """The mean and the standard deviation, in any units that a float can hold."""
        low, high = float(values.min()), float(values.max())
        unit = max(-low, high)
        if high - low <= 4 * np.finfo(float).eps * unit:  # rounding, as of 0.1 + 0.2 and 0.3
            return cls(low, 0.0)
        middle = low / 2 + high / 2
        shifted = (values - middle) / unit
        centre = min(max(middle + float(shifted.mean()) * unit, low), high)
        return cls(centre, float(shifted.std()) * unit)

    @classmethod
    def read(cls, fields: Fields) -> Scale:
        """A scale from a model file's fields `centre` and `spread`."""
        return cls(fields.number("centre"), fields.number("spread", 0))

    def apply(self, values: FloatArray) -> FloatArray:
        """How many spreads each value lies from the centre."""
        return _scaled(values, self.centre, self.spread) if self.spread else np.zeros(len(values))

    def restore(self, scaled: Array) -> FloatArray:
        """Scaled values in their own units again, and finite."""
        with np.errstate(over="ignore"):
            values = (np.asarray(scaled, np.float64) * 0.5 * self.spread + self.centre * 0.5) * 2
        return np.nan_to_num(values)


def _scaled(values: FloatArray, centre: Any, spread: Any) -> FloatArray:
    with np.errstate(over="ignore"):  # in halves, whose difference is always finite
        return np.asarray((values * 0.5 - centre * 0.5) / spread * 2)


def bounded(values: FloatArray, centres: Array, spreads: Array, reaches: Array) -> FloatArray:
    """Columns scaled, with outliers drawn in and 0 for a missing cell."""
    scaled = _scaled(values, centres, spreads)
    if not (np.abs(scaled) <= reaches).all():
        scaled[np.isnan(scaled)] = 0
        near = scaled.clip(-reaches, reaches)
        scaled = near + np.copysign(np.log1p(np.abs(scaled - near).clip(0, FARTHEST)), scaled)
    return scaled


def fenced(values: FloatArray) -> FloatArray:
    """The values with far outliers drawn in, so that a typing slip cannot flatten the rest."""
    sample = np.sort(values[:: len(values) // _SAMPLE + 1])
    if len(sample) < 10:
        return values
    tail = max(1, len(sample) // 100)
    low, high = float(sample[tail]), float(sample[-1 - tail])
    margin = 3 * (high - low)
    return (
        np.clip(values, low - margin, high + margin)
        if Scale.of(sample[tail:-tail]).spread
        else values
    )
