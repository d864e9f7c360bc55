"""How a circuit stands against its limits, throughout each band."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from speciate.circuits.specification import Band


@dataclass(frozen=True)
class Margin:
    """Where a circuit does worst against one limit of a band: `volts` at `hertz`."""

    band: Band
    kind: Literal["min", "max"]
    limit: float
    hertz: float
    volts: float

    @property
    def met(self) -> bool:
        """Whether the limit holds throughout the band."""
        return self.volts >= self.limit if self.kind == "min" else self.volts <= self.limit

    @property
    def decibels(self) -> float:
        """The room to spare, which is negative if the limit is broken."""
        above = 20 * math.log10(self.volts / self.limit) if self.volts else -math.inf
        return above if self.kind == "min" else -above
