"""From a table to a fitted network, for the estimators and the command."""

from collections.abc import Callable
from typing import Any

from speciate.compiled.arrays import Array, FloatArray
from speciate.networks.dense.training import train
from speciate.networks.encoding import Encoding
from speciate.networks.model import NetworkModel
from speciate.networks.scaling import Scale
from speciate.tables.table import Table


def learn_network(
    table: Table,
    y: Array,
    classes: tuple[str, ...],
    *,
    target: str,
    weights: FloatArray | None = None,
    costs: FloatArray | None = None,
    loss: Callable[[Array, Array], float] | None = None,
    **settings: Any,
) -> NetworkModel:
    """`y` holds positions in `classes` or, if there are none, numbers. `settings` go to `train`."""
    if weights is not None and not (counts := weights > 0).all():  # they must not set the scales
        table, y, weights = table.take(counts), y[counts], weights[counts]
    encoding = Encoding.of(table)
    scale = Scale(0.0, 1.0) if classes else Scale.of(y)

    def in_own_units(truth: Array, outputs: Array) -> float:
        assert loss is not None
        return loss(scale.restore(truth), scale.restore(outputs))

    layers = train(
        encoding.encode(table),
        y if classes else scale.apply(y),
        classes=len(classes),
        weights=weights,
        costs=costs,
        score=loss if classes or loss is None else in_own_units,
        **settings,
    )
    return NetworkModel(encoding, layers, target, classes, costs, scale)
