"""A classifier's `costs`, in the user's own labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.errors import InputError, check_number
from speciate.networks.model import MAX_COST


def cost_matrix(given: Any, labels: list[Any]) -> FloatArray:
    """`costs[true, predicted]`, from a mapping or a matrix."""
    size = len(labels)
    costs = 1 - np.eye(size)
    if isinstance(given, Mapping):
        place = {label: at for at, label in enumerate(labels)}
        for key in sorted(given, key=lambda key: isinstance(key, tuple)):  # pairs override classes
            named = key if isinstance(key, tuple) and len(key) == 2 else (key,)
            if strays := [label for label in named if label not in place]:
                raise InputError(f"costs names {strays[0]!r}, which is not a class in y.")
            true, *predicted = (place[label] for label in named)
            cost = check_number("A cost", given[key], 0, MAX_COST)
            costs[true, predicted or np.arange(size) != true] = cost
    elif np.shape(cells := np.array(given, object)) == costs.shape:
        costs.flat[:] = [check_number("A cost", cell, 0, MAX_COST) for cell in cells.flat]
    else:
        raise InputError(
            f"costs must be a dict, as in {{('bad', 'good'): 5}}, or a {size} by {size} matrix."
        )
    if size > 1 and not costs.any():
        raise InputError("With costs, at least one error must cost more than 0.")
    return costs
