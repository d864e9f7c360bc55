"""The variables of a problem file, and the space that they make."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from speciate.compiled.arrays import Array
from speciate.errors import InputError, check_count, require_known
from speciate.problems.values import NAME, Variables
from speciate.spaces.bits import Bits
from speciate.spaces.choice import Choice
from speciate.spaces.integers import Integers
from speciate.spaces.mixed import Mixed
from speciate.spaces.permutation import Permutation
from speciate.spaces.reals import Reals
from speciate.spaces.space import Space
from speciate.spaces.subset import Subset

# The keys that each type needs, and those that it may have.
_TYPES = {
    "real": (("low", "high"), ("log", "length")),
    "integer": (("low", "high"), ("length",)),
    "boolean": ((), ("length",)),
    "choice": (("values",), ("length",)),
    "permutation": (("length",), ()),
    "subset": (("length", "out_of"), ()),
}


def _choice(values: Any, length: int | None) -> Choice:
    if not isinstance(values, list):
        raise InputError(f"values must be a list, not {values!r:.80}.")
    try:
        json.dumps(values, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError("Put dates, times, inf and nan in quotes.") from None
    return Choice(values, length)


def _block(table: Mapping[str, Any]) -> Space:
    if "type" not in table:
        raise InputError(f"It needs a type: {', '.join(_TYPES)}.")
    require_known("type", kind := table["type"], _TYPES)
    needed, optional = _TYPES[kind]
    for key in table:
        require_known(f"{kind} variable's key", key, ("type", *needed, *optional))
    if missing := [key for key in needed if key not in table]:
        raise InputError(f"It needs {' and '.join(missing)}.")
    length = check_count("length", table.get("length", 1))
    match kind:
        case "real":
            return Reals(length, table["low"], table["high"], table.get("log", False))
        case "integer":
            return Integers(length, table["low"], table["high"])
        case "boolean":
            return Bits(length)
        case "choice":
            return _choice(table["values"], length if "length" in table else None)
        case "permutation":
            return Permutation(length)
    return Subset(check_count("out_of", table["out_of"], length), length)


def _joined(blocks: dict[str, Any]) -> Space:
    """One space of their own kind if the blocks are all alike, since its method suits it best."""
    parts = list(blocks.values())
    kinds = {type(part) for part in parts}
    if len(kinds) > 1 or kinds == {Choice}:
        return Mixed(blocks)

    def per_gene(field: str) -> Array:
        return np.concatenate([np.broadcast_to(getattr(it, field), it.length) for it in parts])

    if len(parts) == 1:
        return cast(Space, parts[0])
    if kinds == {Bits}:
        return Bits(sum(part.length for part in parts))
    if kinds == {Integers}:
        return Integers(len(low := per_gene("low")), low, per_gene("high"))
    if kinds == {Reals}:
        return Reals(len(low := per_gene("low")), low, per_gene("high"), per_gene("log"))
    return Mixed(blocks)


def read_variables(tables: object, settings: Collection[str]) -> tuple[Space, Variables]:
    """Read the `[variables]` table. `settings` are the keys that belong above it."""
    if not isinstance(tables, dict) or not tables:
        raise InputError(
            'It needs a [variables] table with lines like x = {type = "real", low = 0, high = 1}.'
        )
    blocks = {}
    for name, table in tables.items():
        entries = table.items() if isinstance(table, dict) else [(name, table)]
        for key, _ in entries:
            if key in settings:
                raise InputError(f"{key} must come before the variables, at the file's top.")
        try:
            if not re.fullmatch(NAME, name):
                raise InputError("A name is a letter and then letters, digits, _ or -.")
            if not isinstance(table, dict):
                raise InputError('It must be a table, such as {type = "boolean"}.')
            blocks[name] = _block(table)
        except InputError as error:
            raise InputError(f"Variable {name!r}: {error}") from None
    places: dict[str, int | slice] = {}
    start = 0
    for name, table in tables.items():
        stop = start + int(table.get("length", 1))
        places[name], start = slice(start, stop) if "length" in table else start, stop
    return _joined(blocks), Variables(places)
