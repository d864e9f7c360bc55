"""A small feed-forward network with any acyclic wiring."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.errors import InputError, check_count, check_kind, check_number
from speciate.networks.drawing import plot_network
from speciate.networks.flat import ACTIVATIONS, Flat, forward_rows
from speciate.networks.links import MAX_LINKS, Link, checked_links, evaluation_order

MAX_UNITS = 100_000
_MOST_SHOWN = 50


def activation_code(name: object) -> int:
    """The position of an activation in `ACTIVATIONS`."""
    if not isinstance(name, str) or name.lower() not in ACTIVATIONS:
        raise InputError(f"An activation must be one of {', '.join(ACTIVATIONS)}, not {name!r}.")
    return ACTIVATIONS.index(name.lower())


def as_numbers(name: str, given: ArrayLike) -> FloatArray:
    """`given` as a new array of floats."""
    try:
        return np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, in rows of equal length.") from None


def read_outputs(outputs: ArrayLike, low: float = 0.1, high: float = 0.9) -> IntArray:
    """1 for an output above `high`, 0 for one below `low`, and -1 for an inconclusive one."""
    check_number("high", high, check_number("low", low))
    values = as_numbers("The outputs", outputs)
    return np.where(values > high, 1, np.where(values < low, 0, -1))


class Network:
    """A feed-forward network, which never changes. Call it on one row of inputs, or on many.

    Units are numbered from 0: the `inputs`, then the bias unit, which always sends 1, then any
    hidden units, and last the `outputs`.

    Args:
        inputs: How many inputs there are.
        outputs: How many outputs there are.
        links: Each is (source, target, weight). They may skip layers but not form a cycle.
        activations: "sigmoid", "tanh", "relu" or "linear", or one for each unit after the bias.
    """

    __slots__ = ("_flat", "_inputs", "_outputs", "_places")

    def __init__(
        self,
        inputs: int,
        outputs: int,
        links: Iterable[Link],
        activations: str | Sequence[str] = "sigmoid",
    ) -> None:
        inputs = check_count("inputs", inputs, 1, MAX_UNITS)
        outputs = check_count("outputs", outputs, 1, MAX_UNITS)
        check_kind("links", links, Iterable, "[(0, 3, -7.4), (1, 3, 2.8)]")
        check_kind("activations", activations, Collection, "'sigmoid' or ['relu', 'linear']")
        if isinstance(activations, str):
            weights = checked_links(links, inputs, MAX_UNITS)
            last = max(itertools.chain([inputs + outputs], *weights))
            activations = [activations] * (last - inputs)
        elif not outputs <= len(activations) < MAX_UNITS - inputs:
            raise InputError(
                f"Each hidden and output unit needs an activation, so there must be from {outputs} "
                f"to {MAX_UNITS - inputs - 1:,}, not {len(activations):,}."
            )
        else:
            weights = checked_links(links, inputs, inputs + 1 + len(activations))
        codes = np.array([activation_code(name) for name in activations], np.int64)
        units = evaluation_order(weights, range(inputs + 1, inputs + 1 + len(codes)))
        sources, targets = np.array(list(weights), np.int64).reshape(-1, 2).T
        steps = units.argsort()[targets - inputs - 1]
        order = steps.argsort(kind="stable")
        self._inputs, self._outputs = inputs, outputs
        self._places: IntArray | slice = order.argsort()  # of the user's links, in the flat arrays
        self._flat = Flat(
            units,
            steps[order].searchsorted(np.arange(len(units) + 1)),
            sources[order],
            np.array(list(weights.values()), np.float64)[order],
            codes[units - inputs - 1],
        )

    @classmethod
    def from_flat(cls, inputs: int, outputs: int, flat: Flat) -> Network:
        """A network that takes over arrays known to be sound. Nothing is checked or copied."""
        network = object.__new__(cls)
        network._inputs, network._outputs = inputs, outputs
        network._flat, network._places = flat, slice(None)
        return network

    @classmethod
    def layered(
        cls,
        sizes: Sequence[int],
        *,
        hidden: str = "sigmoid",
        output: str = "sigmoid",
        bias: bool = True,
        shortcuts: bool = False,
    ) -> Network:
        """Layers of the given sizes, from the inputs to the outputs, with every weight 0.

        A unit reads the layer before it, or with `shortcuts` all the layers before it.
        """
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise InputError(f"sizes must run from inputs to outputs, as [2, 3, 1], not {sizes!r}.")
        sizes = [check_count("A layer's size", size, 1, MAX_UNITS) for size in sizes]
        check_count("The number of units", sum(sizes) + 1, 1, MAX_UNITS)
        edges = itertools.accumulate(sizes[1:], initial=sizes[0] + 1)
        layers = [range(sizes[0]), *itertools.starmap(range, itertools.pairwise(edges))]
        fed = itertools.accumulate(sizes) if shortcuts else sizes
        count = sum((before + bias) * size for before, size in zip(fed, sizes[1:], strict=False))
        check_count("The number of links", count, 1, MAX_LINKS)
        links = (
            (source, target, 0.0)
            for depth in range(1, len(layers))
            for target in layers[depth]
            for source in itertools.chain(
                *layers[0 if shortcuts else depth - 1 : depth], [sizes[0]] * bias
            )
        )
        return cls(sizes[0], sizes[-1], links, [hidden] * sum(sizes[1:-1]) + [output] * sizes[-1])

    @property
    def inputs(self) -> int:
        """The number of inputs, which is also the bias unit's number."""
        return self._inputs

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self._outputs

    @property
    def hidden(self) -> int:
        """The number of hidden units."""
        return len(self._flat.units) - self._outputs

    @property
    def units(self) -> int:
        """The number of units of all kinds."""
        return self._inputs + 1 + len(self._flat.units)

    @property
    def activations(self) -> tuple[str, ...]:
        """The activation of each unit after the bias."""
        flat = self._flat
        return tuple(ACTIVATIONS[code] for code in flat.activations[flat.units.argsort()])

    @property
    def links(self) -> tuple[Link, ...]:
        """Each link's source, target and weight, in the order given."""
        flat = self._flat
        columns = flat.sources, flat.units.repeat(np.diff(flat.starts)), flat.weights
        return tuple(zip(*(column[self._places].tolist() for column in columns), strict=True))

    @property
    def weights(self) -> FloatArray:
        """A copy of the weights, in the order of `links`."""
        return self._flat.weights[self._places].copy()

    @property
    def flat(self) -> Flat:
        """A copy of the arrays that compiled code reads. Their links are sorted by step."""
        return Flat._make(array.copy() for array in self._flat)

    def with_weights(self, weights: ArrayLike) -> Network:
        """The same wiring with other weights, in the order of `links`."""
        given, ordered = as_numbers("The weights", weights), np.empty(len(self._flat.weights))
        if given.shape != ordered.shape or not np.isfinite(given).all():
            raise InputError(f"The weights must be {len(ordered)} finite numbers, one a link.")
        ordered[self._places] = given
        return self.with_flat_weights(ordered)

    def with_flat_weights(self, weights: FloatArray) -> Network:
        """Take over sound weights in the order of `flat`. Nothing is checked or copied."""
        network = self.from_flat(self._inputs, self._outputs, self._flat._replace(weights=weights))
        network._places = self._places
        return network

    def __call__(self, inputs: ArrayLike) -> FloatArray:
        """The outputs for one row of inputs, or a row of outputs for each row."""
        rows = as_numbers("The inputs", inputs)
        if not 0 < rows.ndim < 3 or rows.shape[-1] != self._inputs:
            raise InputError(
                f"The network takes rows of {self._inputs} inputs, not the shape {rows.shape}."
            )
        table = rows.reshape(-1, self._inputs)
        results = np.empty((len(table), self._outputs))
        if not forward_rows(*self._flat, table, np.empty(self.units), results):
            if np.isfinite(table).all():
                raise InputError("The outputs overflow: the inputs or the weights are too large.")
            raise InputError("The inputs must be finite numbers, with none missing.")
        return results[0] if rows.ndim == 1 else results

    def decide(self, inputs: ArrayLike, low: float = 0.1, high: float = 0.9) -> IntArray:
        """The outputs, read as 1 above `high`, 0 below `low`, and otherwise -1: inconclusive."""
        return read_outputs(self(inputs), low, high)

    def plot(self, axes: Any = None) -> Any:
        """Draw the network with Matplotlib, on `axes` or in a new figure, and return the axes."""
        order = self._flat.units.tolist()
        return plot_network(self._inputs, self._outputs, order, self.links, self.activations, axes)

    def _contents(self) -> tuple[Any, ...]:
        return self._inputs, self._outputs, self.links, self.activations

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._contents() == other._contents()

    def __hash__(self) -> int:
        return hash(self._contents())

    def __repr__(self) -> str:
        if max(links := len(self._flat.weights), self.units) <= _MOST_SHOWN:
            return f"Network{self._contents()!r}"
        shape = f"{self._inputs} inputs, {self.hidden} hidden, {self._outputs} outputs"
        return f"<Network of {links:,} links: {shape}>"
