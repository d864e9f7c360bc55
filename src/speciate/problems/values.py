"""Genomes as the user's fitness gets them. Worker processes import this, so it avoids Numba."""

import json
from collections.abc import Mapping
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
    """The names of the blocks, and of those that are single values and not arrays."""

    names: tuple[str, ...]
    singles: frozenset[str]

    def values(self, genome: Mapping[str, Any]) -> dict[str, Any]:
        """A genome of the space, with its single values taken out of their arrays."""
        return {
            name: value.item() if name in self.singles and isinstance(value, np.ndarray) else value
            for name, value in genome.items()
        }
