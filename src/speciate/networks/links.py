"""Checking a user's links, and finding an order in which to follow them."""

import graphlib
import math
from collections.abc import Iterable

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.errors import InputError, check_count, check_number

MAX_LINKS = 2_000_000
Link = tuple[int, int, float]
"""A source unit, a target unit and a weight."""


def checked_links(links: Iterable[Link], bias: int, units: int) -> dict[tuple[int, int], float]:
    """Each link's weight, by its source and target. `bias` is the bias unit's number."""
    weights: dict[tuple[int, int], float] = {}
    for link in links:
        try:
            source, target, weight = link
        except (TypeError, ValueError):
            raise InputError(f"A link must be (source, target, weight), not {link!r}.") from None
        ends = check_count("A link's source", source, 0), check_count("A link's target", target, 0)
        name = f"The link from {source} to {target}"
        if max(ends) >= units:
            raise InputError(f"{name} names a unit beyond the last, {units - 1}.")
        if target <= bias:
            raise InputError(f"{name} leads into {'an input' if target < bias else 'the bias'}.")
        if ends in weights:
            raise InputError(f"{name} is given twice.")
        weights[ends] = check_number("A link's weight", weight)
        if math.isinf(weight):
            raise InputError(f"{name} has an infinite weight.")
        if len(weights) > MAX_LINKS:
            raise InputError(f"A network may have at most {MAX_LINKS:,} links.")
    return weights


def evaluation_order(ends: Iterable[tuple[int, int]], computed: range) -> IntArray:
    """The `computed` units, each after all that feed it."""
    feeding: dict[int, list[int]] = {unit: [] for unit in computed}
    for source, target in ends:
        if source in feeding:
            feeding[target].append(source)
    try:
        return np.array(list(graphlib.TopologicalSorter(feeding).static_order()), np.int64)
    except graphlib.CycleError as error:
        raise InputError(
            f"The links form a cycle: {' -> '.join(map(str, error.args[1]))}."
        ) from None
