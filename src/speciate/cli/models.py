"""What the commands need of a saved model, whatever its kind."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from speciate.errors import InputError
from speciate.tables.model_files import load_model
from speciate.tables.table import Schema, Table
from speciate.tables.words import quoted

Outputs = Callable[[Table], Mapping[str, Iterable[str]]]
"""New columns for a table: by name, a cell for each row."""


class SavedModel(NamedTuple):
    """A model's columns, those that it reads, and what it can write."""

    schema: Schema
    used: frozenset[str]
    prediction: Outputs
    extras: Mapping[str, Outputs]
    """By the option of `predict` that asks for them."""
    exports: Mapping[str, Callable[[], str]]


def _rules(payload: dict[str, Any]) -> SavedModel:
    from speciate.rules.model import RuleList

    model = RuleList.from_payload(payload)

    def prediction(table: Table) -> dict[str, Iterable[str]]:
        labels = model.predict(table).tolist()
        return {f"predicted_{model.target}": map(model.classes.__getitem__, labels)}

    def probabilities(table: Table) -> dict[str, Iterable[str]]:
        shares = model.shares.T.tolist()
        deciding = model.deciding_rules(table).tolist()
        return {
            f"probability_{name}": map([f"{share:.9g}" for share in column].__getitem__, deciding)
            for name, column in zip(model.classes, shares, strict=True)
        }

    def rule(table: Table) -> dict[str, Iterable[str]]:
        return {"rule": map(str, (model.deciding_rules(table) + 1).tolist())}

    return SavedModel(
        model.schema,
        frozenset(model.schema[c.column].name for r in model.rules for c in r.conditions),
        prediction,
        {"--probabilities": probabilities, "--rule": rule},
        {"text": model.__str__, "sql": model.to_sql, "python": model.to_python},
    )


_KINDS = {"rules": _rules}


def load(path: Path) -> SavedModel:
    """Read a model file."""
    kind, payload = load_model(path)
    if kind not in _KINDS:
        raise InputError(f"{path.name} holds an unknown kind of model, {quoted(kind)}.")
    return _KINDS[kind](payload)
