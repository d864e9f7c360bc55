"""What the commands need of a saved model, whatever its kind."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from speciate.cli.terminal import remark
from speciate.errors import InputError
from speciate.tables.model_files import load_model
from speciate.tables.table import Schema, Table
from speciate.tables.words import counted, quoted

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
    example: str = "loans"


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


def _formula(payload: dict[str, Any]) -> SavedModel:
    from speciate.formulas.model import Front

    model = Front.from_payload(payload).chosen
    schema = model.vocabulary.schema

    def prediction(table: Table) -> dict[str, Iterable[str]]:
        cells = ["" if value != value else repr(value) for value in model.predict(table).tolist()]
        if empty := cells.count(""):
            remark(
                f"Left the prediction empty in {counted(empty, 'row')}, first in row "
                f"{cells.index('') + 1:,}: a cell is missing or the formula has no value there."
            )
        return {f"predicted_{model.vocabulary.target}": cells}

    used = frozenset(schema[column].name for column in model.columns)
    exports = {"text": model.to_text, "latex": model.latex}
    return SavedModel(schema, used, prediction, {}, exports, "pendulums")


def _network(payload: dict[str, Any]) -> SavedModel:
    from speciate.networks.model import NetworkModel, confident_classes

    model = NetworkModel.from_payload(payload)
    names = (*model.classes, "")  # an abstention, -1, is an empty cell

    def prediction(table: Table) -> dict[str, Iterable[str]]:
        spell = names.__getitem__ if model.classes else repr
        return {f"predicted_{model.target}": map(spell, model.predict(table).tolist())}

    def probabilities(table: Table) -> dict[str, Iterable[str]]:
        return {
            f"probability_{name}": map("{:.9g}".format, column)
            for name, column in zip(model.classes, model.outputs(table).T.tolist(), strict=True)
        }

    def confident(table: Table) -> dict[str, Iterable[str]]:
        labels = confident_classes(model.outputs(table)).tolist()
        return {f"confident_{model.target}": map(names.__getitem__, labels)}

    extras = {"--probabilities": probabilities, "--abstain": confident} if model.classes else {}
    encoding = model.encoding
    return SavedModel(encoding.schema, encoding.used, prediction, extras, {"text": model.to_text})


_KINDS = {"rules": _rules, "formula": _formula, "network": _network}


def load(path: Path) -> SavedModel:
    """Read a model file."""
    kind, payload = load_model(path)
    if kind not in _KINDS:
        raise InputError(f"{path.name} holds an unknown kind of model, {quoted(kind)}.")
    return _KINDS[kind](payload)
