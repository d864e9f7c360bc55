"""Conditions as they stand in a model file."""

from __future__ import annotations

import bisect
import math
import sys
from typing import Any

from speciate.rules.conditions import CategorySet, Condition, Interval
from speciate.tables.model_files import Fields
from speciate.tables.table import Schema
from speciate.tables.words import quoted


def write_condition(condition: Condition, schema: Schema) -> dict[str, Any]:
    """As JSON values, with names in place of positions."""
    spec = schema[condition.column]
    entry: dict[str, Any] = {"column": spec.name}
    if isinstance(condition, CategorySet):
        names = [spec.categories[code] for code in condition.listed if code >= 0]
        entry["not_in" if condition.negated else "in"] = names
    else:
        bounds = {"above": condition.low, "at_most": condition.high}
        entry |= {side: bound for side, bound in bounds.items() if math.isfinite(bound)}
    return entry | {"missing": condition.missing}


def read_condition(entry: Fields, columns: dict[str, int], schema: Schema) -> Condition:
    """What `write_condition` wrote. `columns` has the schema's positions by name."""
    column, missing = columns.get(entry.text("column")), entry.flag("missing")
    if column is None:
        entry.refuse("column", "one of the model's columns")
    spec, negated = schema[column], entry.has("not_in")
    tests = {"not_in" if negated else "in"} if spec.kind == "category" else {"above", "at_most"}
    for key in entry.data.keys() - {"column", "missing", *tests}:
        entry.refuse(quoted(key), f"absent from this test of a {spec.kind}")
    if spec.kind == "category":
        key = tests.pop()
        names = entry.texts(key)
        codes = [bisect.bisect_left(spec.categories, name) for name in names]
        if any(spec.categories[c : c + 1] != (n,) for c, n in zip(codes, names, strict=True)):
            entry.refuse(key, "categories of its column")
        return CategorySet(column, (*codes, -1) if missing != negated else tuple(codes), negated)
    limit = 2.0**62 if spec.kind == "date" else sys.float_info.max  # later dates do not print
    low = entry.number("above", -limit, limit) if entry.has("above") else -math.inf
    high = entry.number("at_most", -limit, limit) if entry.has("at_most") else math.inf
    return Interval(column, low, high, missing)
