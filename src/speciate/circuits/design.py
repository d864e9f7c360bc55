"""Designing a filter: the search, and what it found."""

from dataclasses import dataclass

from speciate.circuits.circuit import Circuit
from speciate.circuits.margins import Margin


@dataclass(frozen=True)
class Design:
    """The best circuit of a search, and how it stands against the limits.

    Attributes:
        circuit: Its values are exactly those to write out.
        margins: One for each limit of each band, in the bands' order.
        simulations: How many times a circuit was solved over frequency, tuning included.
        seed: The seed, also when it was drawn at random. Pass it to repeat the search.
        reason: Why the search ended: "max_stall" when it stopped finding better circuits,
            "max_evaluations", "max_seconds" or "interrupted".
        yield_: The share of copies, with parts anywhere within the tolerance, that meet the
            limits. None without a tolerance.
    """

    circuit: Circuit
    margins: tuple[Margin, ...]
    simulations: int
    seed: int
    reason: str
    yield_: float | None = None

    @property
    def misses(self) -> tuple[Margin, ...]:
        """The limits that are broken."""
        return tuple(margin for margin in self.margins if not margin.met)

    @property
    def met(self) -> bool:
        """Whether every limit holds throughout its band."""
        return not self.misses
