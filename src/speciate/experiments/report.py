"""What an experiment gives back, for the command line to print and draw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True)
class Table:
    """Rows of text, headings first. The first `left` columns are words, and the rest numbers."""

    rows: list[list[str]]
    left: int = 1


@dataclass(frozen=True)
class Report:
    """Paragraphs and tables in reading order, and a function that draws a Matplotlib figure."""

    parts: Sequence[str | Table]
    draw: Callable[[], Any]


def run_seeds(seed: int, runs: int) -> range:
    """The seeds of an experiment's runs. Experiments with different seeds share none."""
    return range(seed * runs, (seed + 1) * runs)


def completed(outcome: _Outcome) -> _Outcome:
    """A search's result or design. One cut short by Ctrl-C would falsify the figures."""
    if getattr(outcome, "reason", "") == "interrupted":
        raise KeyboardInterrupt
    return outcome


def bit_string(bits: Iterable[Any]) -> str:
    """A genome of `Bits` as 0s and 1s."""
    return "".join("01"[bool(bit)] for bit in bits)


def bits_of(strings: Iterable[str]) -> list[list[bool]]:
    """Genomes of `Bits` from 0s and 1s."""
    return [[digit == "1" for digit in string] for string in strings]
