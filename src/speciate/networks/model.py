"""A network that was fitted to a table, and its model file. Predicting needs NumPy alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.errors import InputError
from speciate.networks.dense.layers import ACTIVATIONS, Layers
from speciate.networks.encoding import Encoding
from speciate.networks.scaling import Scale
from speciate.tables.model_files import Fields, schema_to_json
from speciate.tables.table import Table
from speciate.tables.words import counted

if TYPE_CHECKING:
    from speciate.networks.network import Network

MAX_COST = 1e12
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """Predicts one of `classes` or, if there are none, a number in the units of `scale`."""

    encoding: Encoding
    layers: Layers
    target: str
    classes: tuple[str, ...] = ()
    costs: FloatArray | None = None
    scale: Scale = Scale(0.0, 1.0)

    @property
    def sizes(self) -> list[int]:
        """The number of units in each layer, from the inputs to the outputs."""
        return [len(self.encoding.names), *map(len, self.layers.biases)]

    def outputs(self, table: Table) -> FloatArray:
        """For each row, the classes' probabilities or the number."""
        step = _BLOCK_CELLS // max(self.sizes) + 1
        cuts = range(0, table.n_rows, step)
        blocks = (
            table.take(slice(at, at + step)) if len(cuts) > 1 else table for at in cuts or [0]
        )
        with np.errstate(all="ignore"):
            outputs = np.concatenate([self.layers.forward(self.encoding.encode(b)) for b in blocks])
        if not np.isfinite(outputs).all():
            raise InputError("The network's outputs overflow, since its weights are far too large.")
        return outputs if self.classes else self.scale.restore(outputs)

    def predict(self, table: Table) -> Array:
        """For each row, the position of the class of least expected cost, or the number."""
        outputs = self.outputs(table)
        if not self.classes:
            return outputs
        chosen = outputs.argmax(1) if self.costs is None else (outputs @ self.costs).argmin(1)
        return np.asarray(chosen)

    def network(self) -> Network:
        """The same layers as a `Network`, which stops short of the softmax or the `scale`."""
        from speciate.networks.network import Network

        layers = self.layers
        wiring = Network.layered(self.sizes, hidden=layers.activation, output="linear")
        pairs = zip(layers.weights, layers.biases, strict=True)
        return wiring.with_weights(np.concatenate([np.vstack(pair).T.ravel() for pair in pairs]))

    def to_text(self) -> str:
        """One sentence on the network's shape."""
        inputs, *hidden, outputs = self.sizes
        sizes = " then ".join(f"{size:,}" for size in hidden)
        units = f"{sizes} hidden {self.layers.activation} unit{'s' * (hidden != [1])}"
        units = units if hidden else "no hidden units"
        weights = sum(array.size for array in (*self.layers.weights, *self.layers.biases))
        return (
            f"A network of {counted(inputs, 'input')}, {units} and {counted(outputs, 'output')}, "
            f"with {weights:,} weights."
        )

    def to_payload(self) -> dict[str, Any]:
        """Plain JSON data. A matrix is one list, row after row."""
        pairs = zip(self.layers.weights, self.layers.biases, strict=True)
        costs = {} if self.costs is None else {"costs": self.costs.ravel().tolist()}
        return {
            "target": self.target,
            **({"classes": self.classes, **costs} if self.classes else vars(self.scale)),
            "columns": schema_to_json(self.encoding.schema),
            "inputs": self.encoding.to_payload(),
            "activation": self.layers.activation,
            "layers": [{"biases": b.tolist(), "weights": w.ravel().tolist()} for w, b in pairs],
        }

    @classmethod
    def from_payload(cls, payload: dict[str, Any]) -> NetworkModel:
        """What `to_payload` wrote. Anything else raises `InputError`."""
        fields = Fields(payload)
        schema, target = fields.schema("columns"), fields.text("target")
        encoding = Encoding.read(fields.records("inputs", len(schema)), schema)
        if not fields.has("classes"):
            layers = _read_layers(fields, len(encoding.names), 0)
            return cls(encoding, layers, target, scale=Scale.read(fields))
        classes, costs = tuple(fields.texts("classes")), None
        if not classes or len(set(classes)) < len(classes):
            fields.refuse("classes", "one or more different names")
        if fields.has("costs"):
            costs = np.reshape(fields.numbers("costs", len(classes) ** 2), (len(classes), -1))
            if not 0 <= costs.min() <= costs.max() <= MAX_COST:
                fields.refuse("costs", f"from 0 to {MAX_COST:g}")
        layers = _read_layers(fields, len(encoding.names), len(classes))
        return cls(encoding, layers, target, classes, costs)


def confident_classes(outputs: FloatArray, low: float = 0.1, high: float = 0.9) -> IntArray:
    """Each row's class where its output is above `high` and the rest are below `low`, else -1."""
    from speciate.networks.network import read_outputs

    readings = read_outputs(outputs, low, high)
    sure = (readings >= 0).all(axis=1) & (readings.sum(axis=1) == 1)
    return np.where(sure, readings.argmax(axis=1), -1)


def _read_layers(fields: Fields, width: int, classes: int) -> Layers:
    weights, biases = [], []
    for layer in fields.records("layers"):
        biases.append(np.array(layer.numbers("biases")))
        if not (units := len(biases[-1])):
            layer.refuse("biases", "one or more numbers")
        weights.append(np.reshape(layer.numbers("weights", width * units), (width, units)))
        width = units
    if not weights or width != (classes or 1):
        fields.refuse("layers", f"a list that ends in {counted(classes or 1, 'output')}")
    return Layers(tuple(weights), tuple(biases), fields.text("activation", *ACTIVATIONS), classes)
