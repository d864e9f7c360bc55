"""Keeping the examples for batch-incremental learning, as later ones bring new categories."""

from dataclasses import replace

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.rules.features import CategoryFeature
from speciate.rules.gabil.examples import Outcome
from speciate.tables.categories import match
from speciate.tables.table import CategoryColumn, Column, NumberColumn, Schema, Table, format_bound


def widened(seen: Table, batch: Table) -> Schema:
    """The schema of `seen`, with the new categories of a `batch` that was read on its own."""
    schema = []
    for old, new in zip(seen.columns, batch.columns, strict=True):
        spec = old.spec
        if old.missing.all():  # nothing has shown its kind yet
            spec = replace(new.spec, name=old.name)
        elif isinstance(old, CategoryColumn):
            if isinstance(new, CategoryColumn):
                texts = list(new.categories)
            else:
                texts = [format_bound(v, new.is_date) for v in np.unique(new.values[~new.missing])]
            unknown = [texts[at] for at in np.flatnonzero(match(texts, old.categories) < 0)]
            spec = replace(spec, categories=tuple(sorted({*old.categories, *unknown})))
        schema.append(spec)
    return tuple(schema)


def joined(seen: Table, batch: Table) -> Table:
    """The rows of `seen`, then those of a `batch` that was read with the widened schema."""
    columns: list[Column] = []
    for old, new in zip(seen.columns, batch.columns, strict=True):
        if isinstance(new, NumberColumn):
            values = old.values if isinstance(old, NumberColumn) else np.full(len(old), np.nan)
            columns.append(replace(new, values=np.concatenate([values, new.values])))
        else:
            codes = np.full(len(old), -1)
            if isinstance(old, CategoryColumn):
                codes = _new_codes(old.categories, new.categories)[old.codes]
            columns.append(replace(new, codes=np.concatenate([codes, new.codes], dtype=np.int32)))
    return Table(tuple(columns))


def recoded(outcome: Outcome, schema: Schema) -> Outcome:
    """The outcome with attributes that read tables of the wider `schema`."""
    attributes = []
    for attribute in outcome.attributes:
        if isinstance(feature := attribute.feature, CategoryFeature):
            old, new = (s[feature.column].categories for s in (outcome.rules.schema, schema))
            feature = CategoryFeature(feature.column, _new_codes(old, new)[feature.codes], len(new))
        attributes.append(replace(attribute, feature=feature))
    return replace(outcome, attributes=tuple(attributes))


def _new_codes(old: tuple[str, ...], new: tuple[str, ...]) -> IntArray:
    """Each old category's position among the new, and last the -1 of a missing cell."""
    position = {category: at for at, category in enumerate(new)}
    return np.array([*(position.get(category, -1) for category in old), -1])
