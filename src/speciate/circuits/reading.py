"""Reading a specification from a TOML file."""

import re
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from speciate.circuits.specification import Band, FilterSpecification
from speciate.errors import InputError, require_known
from speciate.files import read_toml

MAX_BYTES = 2**20

_BAND_KEYS = tuple(field.name for field in fields(Band) if not field.kw_only)
_SETTINGS = tuple(field.name for field in fields(FilterSpecification) if field.name != "bands")
_NEEDED = ("source_volts", "source_ohms", "load_ohms")


def read_specification(path: Path, **changes: Any) -> FilterSpecification:
    """Read and check a specification, with `changes` in the place of its own settings."""
    table = read_toml(path, MAX_BYTES)
    try:
        return _specification(table, changes)
    except InputError as error:
        is_given = str(error).startswith(tuple(changes))  # then the file is not to blame
        raise InputError(str(error) if is_given else f"{path}: {error}") from None


def _folded(table: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The table with its keys as we spell them."""
    folded = {}
    for given, value in table.items():
        key = re.sub("[- ]", "_", given.strip().lower())
        key = "band" if key == "bands" else key
        if key not in known and key in _SETTINGS:
            raise InputError(f"{key} must come before the first [[band]], at the file's top.")
        if key not in known and key in _BAND_KEYS:
            raise InputError(f"{key} belongs to a band, so it must come after a [[band]] line.")
        require_known("key", key if key in known else given, known)
        if key in folded:
            # TOML files the two spellings apart, which loses the order of the bands.
            raise InputError(f"{key} is spelled in two ways; keep to one.")
        folded[key] = value
    return folded


def _band(number: int, table: object) -> Band:
    try:
        if not isinstance(table, dict):
            raise InputError("It must be a [[band]] line with its keys below it.")
        table = _folded(table, _BAND_KEYS)
        if "from_hz" not in table and "to_hz" not in table:
            raise InputError("It needs from_hz, to_hz or both.")
        return Band(**table)
    except InputError as error:
        raise InputError(f"Band {number}: {error}") from None


def _specification(table: dict[str, Any], changes: dict[str, Any]) -> FilterSpecification:
    settings = _folded(table, (*_SETTINGS, "band")) | changes
    tables = settings.pop("band", [])
    tables = tables if isinstance(tables, list) else [tables]
    bands = [_band(number, band) for number, band in enumerate(tables, 1)]
    if missing := [key for key in _NEEDED if key not in settings]:
        raise InputError(f"It needs a value for {', '.join(missing)}.")
    if not bands:
        raise InputError("It needs a [[band]] with from_hz, to_hz and min_volts or max_volts.")
    return FilterSpecification(bands=bands, **settings)
