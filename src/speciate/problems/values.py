"""Genomes as the user's fitness gets them. Worker processes import this, so it avoids Numba."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

NAME = r"[^\W\d][\w-]*"


class EvaluationError(RuntimeError):
    """The user's function or program failed. The message says how, with no full stop."""


def as_json(value: Any) -> str:
    """A genome, or a part of one, as one line of JSON."""
    return json.dumps(value, default=lambda array: array.tolist(), allow_nan=False)


@dataclass(frozen=True)
class Variables:
    """Turns a genome of the problem's space into a dictionary of the variables."""

    places: dict[str, int | slice]
    """Where each is in a genome that is one array. A single value's place is a position."""

    def values(self, genome: Any) -> dict[str, Any]:
        """The variables, with single values as Python's own numbers."""
        values = {}
        for name, place in self.places.items():
            value = genome[name if isinstance(genome, dict) else place]
            is_single = isinstance(place, int) and isinstance(value, np.ndarray | np.generic)
            values[name] = value.item() if is_single else value
        return values
