"""Saved models: a versioned JSON envelope around each kind's own payload.

A kind of model reads its payload through `Fields`, which refuses anything of the wrong type:

    kind, payload = load_model(path)
    fields = Fields(payload)
    schema = fields.schema("columns")
    outcomes = [rule.integer("outcome", 0, 9) for rule in fields.records("rules")]
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from speciate.errors import InputError
from speciate.files import write_atomically
from speciate.tables.sources import read_bytes
from speciate.tables.table import ColumnSpec, Kind, Schema

FORMAT = "speciate model"
VERSION = 1
MAX_BYTES = 64 * 2**20
MAX_DEPTH = 64
MAX_GROUPS, MAX_VALUES = 500_000, 5_000_000  # parsed, each takes many times its size in the file

_Item = TypeVar("_Item")


def save_model(path: str | os.PathLike[str], kind: str, payload: Mapping[str, Any]) -> None:
    """Write a model atomically. The payload is plain JSON data, without NaN or infinity."""
    envelope = {"format": FORMAT, "version": VERSION, "kind": kind, "payload": dict(payload)}
    text = json.dumps(envelope, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    content = text.encode(errors="backslashreplace")
    if len(content) > MAX_BYTES or _too_many(content) or _too_deep(envelope):
        raise InputError(f"The model cannot be saved, since it is {_past_limits()}.")
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None


def load_model(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """Read a model's kind and payload. Nothing in the file is ever run."""
    name = Path(path).name
    content = read_bytes(path, MAX_BYTES)
    if _too_many(content):
        raise InputError(f"{name} is {_past_limits()}.")
    try:
        envelope = json.loads(content, parse_constant=_refuse_constant)
    except RecursionError:
        raise InputError(f"{name} is {_past_limits()}.") from None
    except ValueError:
        raise InputError(f"{name} is damaged or not a model file: it is not valid JSON.") from None
    if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
        raise InputError(f"{name} is not a speciate model file.")
    fields = Fields(envelope)
    version = fields.integer("version", 1)
    if version > VERSION:
        raise InputError(
            f"{name} has format version {version}, but this speciate reads up to {VERSION}; "
            "upgrade speciate."
        )
    if _too_deep(envelope):
        raise InputError(f"{name} is {_past_limits()}.")
    return fields.text("kind"), fields.record("payload").data


def schema_to_json(schema: Schema) -> list[dict[str, Any]]:
    """A schema as JSON data. `Fields.schema` reads it back."""
    return [
        {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(spec).items()
            if value not in (None, ())
        }
        for spec in schema
    ]


class Fields:
    """Typed access to one JSON object. A field that is absent or wrong raises `InputError`."""

    def __init__(self, data: dict[str, Any], place: str = "") -> None:
        self.data = data
        self._place = place

    def refuse(self, key: str, expected: str) -> NoReturn:
        """Report a field as damaged; `expected` completes "... must be"."""
        raise InputError(f"The model file is damaged: {self._place}{key} must be {expected}.")

    def has(self, key: str) -> bool:
        """Whether the field is present and not null."""
        return self.data.get(key) is not None

    def text(self, key: str, *choices: str) -> str:
        """A string, one of `choices` if any are given."""
        value = self.data.get(key)
        if not isinstance(value, str) or (choices and value not in choices):
            self.refuse(key, " or ".join(map(repr, choices)) or "text")
        return value

    def flag(self, key: str) -> bool:
        """True or false."""
        value = self.data.get(key)
        if not isinstance(value, bool):
            self.refuse(key, "true or false")
        return value

    def integer(self, key: str, low: int = 0, high: int = 2**62) -> int:
        """A whole number from `low` to `high`."""
        value = self.data.get(key)
        if type(value) is not int or not low <= value <= high:
            self.refuse(key, f"a whole number from {low} to {high}")
        return value

    def number(
        self, key: str, low: float = -sys.float_info.max, high: float = sys.float_info.max
    ) -> float:
        """A finite number from `low` to `high`."""
        value: Any = self.data.get(key)
        if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
            self.refuse(key, "a finite number")
        if not low <= value <= high:
            self.refuse(key, f"from {low:g} to {high:g}")
        return float(value)

    def record(self, key: str) -> Fields:
        """A nested object."""
        value = self.data.get(key)
        if not isinstance(value, dict):
            self.refuse(key, "an object")
        return Fields(value, f"{self._place}{key}.")

    def texts(self, key: str, length: int | None = None) -> list[str]:
        """A list of strings."""
        return self._items(key, length, Fields.text)

    def integers(
        self, key: str, low: int = 0, high: int = 2**62, length: int | None = None
    ) -> list[int]:
        """A list of whole numbers, each from `low` to `high`."""
        return self._items(key, length, lambda item, at: item.integer(at, low, high))

    def numbers(self, key: str, length: int | None = None) -> list[float]:
        """A list of finite numbers."""
        return self._items(key, length, Fields.number)

    def records(self, key: str, length: int | None = None) -> list[Fields]:
        """A list of nested objects."""
        return self._items(key, length, Fields.record)

    def schema(self, key: str) -> Schema:
        """A schema written by `schema_to_json`."""
        schema = tuple(column._spec() for column in self.records(key))
        if not schema or len({spec.name for spec in schema}) < len(schema):
            self.refuse(key, "one or more columns with different names")
        return schema

    def _spec(self) -> ColumnSpec:
        categories = self.texts("categories") if self.has("categories") else []
        if categories != sorted(set(categories)):
            self.refuse("categories", "sorted, with no repeats")
        return ColumnSpec(
            self.text("name"),
            cast(Kind, self.text("kind", "number", "date", "category")),
            tuple(categories),
            self.text("decimal", ".", ",") if self.has("decimal") else None,
            self.flag("day_first") if self.has("day_first") else None,
        )

    def _items(
        self, key: str, length: int | None, read: Callable[[Fields, str], _Item]
    ) -> list[_Item]:
        value = self.data.get(key)
        if not isinstance(value, list) or length not in (None, len(value)):
            self.refuse(key, "a list" if length is None else f"a list of {length}")
        place, keyed = self._place + key, ((f"[{at}]", item) for at, item in enumerate(value))
        return [read(Fields({at: item}, place), at) for at, item in keyed]


def _past_limits() -> str:
    return (
        f"past the limits of {MAX_BYTES // 2**20} MiB, {MAX_VALUES:,} values, {MAX_GROUPS:,} lists "
        f"and objects, and {MAX_DEPTH} levels of nesting"
    )


def _too_many(content: bytes) -> bool:
    groups = content.count(b"[") + content.count(b"{")
    return groups > MAX_GROUPS or content.count(b",") > MAX_VALUES


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _too_deep(envelope: object) -> bool:
    level: list[Any] = [envelope]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list | tuple)
        ]
    return bool(level)
