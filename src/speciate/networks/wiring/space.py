"""The space of networks whose wiring evolves as well as their weights."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.engine.method import Method
from speciate.engine.state import Problem
from speciate.errors import InputError, check_count, check_kind, check_probability, settle
from speciate.networks.flat import ACTIVATIONS, Flat
from speciate.networks.links import MAX_LINKS
from speciate.networks.network import Network, activation_code
from speciate.networks.wiring.genome import MAX_WEIGHT, Shape, cross, mutate, start_genome, unpack
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Genes, Space


@dataclass(frozen=True)
class Wirings(Space):
    """Feed-forward networks of any wiring. A fitness function gets a `Network`.

    A search starts with no hidden unit, and may add up to `max_hidden`. `hidden` and `output` name
    the activations. Outputs feed no other unit, and a link of weight 0 is no link.
    """

    inputs: int
    outputs: int
    _: KW_ONLY
    hidden: str = "tanh"
    output: str = "sigmoid"
    max_hidden: int = 16

    def __post_init__(self) -> None:
        settle(
            self,
            inputs=check_count("inputs", self.inputs, 1, 10_000),
            outputs=check_count("outputs", self.outputs, 1, 10_000),
            hidden=ACTIVATIONS[activation_code(self.hidden)],
            output=ACTIVATIONS[activation_code(self.output)],
            max_hidden=check_count("max_hidden", self.max_hidden, 0, 1000),
        )
        check_count("The number of possible links", self.width - 1, 1, MAX_LINKS)

    @functools.cached_property
    def shape(self) -> Shape:
        """The space as kernels take it."""
        codes = activation_code(self.hidden), activation_code(self.output)
        return Shape(self.inputs, self.outputs, self.max_hidden, *codes)

    @property
    def dtype(self) -> type[np.generic]:
        return np.float64

    @property
    def width(self) -> int:
        return 1 + (self.max_hidden + self.outputs) * (self.inputs + 1 + self.max_hidden)

    def blank(self) -> Flat:
        """Arrays into which `unpack` can put any genome."""
        steps, links = self.max_hidden + self.outputs, self.width
        units, starts, sources, activations = (
            np.zeros(size, np.int64) for size in (steps, steps + 1, links, steps)
        )
        return Flat(units, starts, sources, np.zeros(links), activations)

    def sample(self, key: int, count: int) -> Genes:
        genes = np.zeros((count, self.width))
        each_genome(start_genome, 1, self.shape)(count, key, genes)
        return genes

    def decode(self, genes: Genes) -> list[Network]:
        units, starts, sources, weights, activations = blank = self.blank()
        networks = []
        for genome in genes:
            steps = unpack(genome, self.shape, *blank)
            links = starts[steps]
            flat = Flat(
                units[:steps].copy(),
                starts[: steps + 1].copy(),
                sources[:links].copy(),
                weights[:links].copy(),
                activations[:steps].copy(),
            )
            networks.append(Network.from_flat(self.inputs, self.outputs, flat))
        return networks

    def admits(self, genes: Genes) -> bool:
        is_counted = np.isin(genes[:, 0], np.arange(self.max_hidden + 1)).all()
        return bool(is_counted and np.isfinite(genes).all())

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        if isinstance(genomes, Network):
            raise InputError("Genomes must be given as a list of networks, even if there is one.")
        genes = np.zeros((len(genomes), self.width))
        for genome, network in zip(genes, genomes, strict=True):
            self._check(network)
            first, outputs = self.inputs + 1, network.units - self.outputs
            order = hidden = list(range(first, outputs))
            if any(source > target for source, target, _ in network.links):
                order = [unit for unit in network.flat.units.tolist() if unit < outputs]
            places = dict(zip(order, hidden, strict=True))
            table = genome[1:].reshape(self.max_hidden + self.outputs, -1)
            genome[0] = network.hidden
            for source, target, weight in network.links:
                row = places[target] - first if target in places else target - network.units
                table[row, places.get(source, source)] = weight + 0.0  # never -0.0
        return genes

    def _check(self, network: Network) -> None:
        check_kind("A genome", network, Network, "Network.layered([2, 1])")
        if (network.inputs, network.outputs) != (self.inputs, self.outputs):
            fault = f"{self.inputs} inputs and {self.outputs} outputs"
        elif network.hidden > self.max_hidden:
            fault = f"at most {self.max_hidden} hidden units"
        elif network.activations != (self.hidden,) * network.hidden + (self.output,) * self.outputs:
            fault = f"{self.hidden} hidden units and {self.output} outputs"
        elif (network.flat.sources >= network.units - self.outputs).any():
            fault = "no link out of an output"
        elif (abs(network.weights) > MAX_WEIGHT).any():
            fault = f"no weight larger than {MAX_WEIGHT:g}"
        else:
            return
        raise InputError(f"A network in this space must have {fault}.")

    def default_crossover(self) -> Crossover:
        return WiringCrossover()

    def default_mutation(self) -> Mutation:
        return WiringMutation()

    def default_method(self, problem: Problem) -> Method:
        """The method for a user who names none."""
        from speciate.networks.wiring.search import WiringSearch

        return WiringSearch()

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        first, second = first[..., 1:], second[..., 1:]
        total = (abs(first) + abs(second)).sum(axis=-1)
        return np.asarray(abs(first - second).sum(axis=-1) / np.where(total, total, 1))

    def sizes(self, genes: Genes) -> IntArray:
        return np.asarray(np.count_nonzero(genes[:, 1:], axis=1))


@dataclass(frozen=True)
class WiringMutation(Mutation):
    """With probability `rewiring`, add or remove a unit or a link; otherwise shift weights."""

    rewiring: float = 0.3

    def __post_init__(self) -> None:
        settle(self, rewiring=check_probability("rewiring", self.rewiring))

    def bind(self, space: Space, threads: int) -> Mutate:
        shape = require_space(self, space, Wirings).shape
        return each_genome(mutate, threads, shape, self.rewiring)


@dataclass(frozen=True)
class WiringCrossover(Crossover):
    """Each child has one parent's wiring, and blends the weights of the links that both have."""

    def bind(self, space: Space, threads: int) -> Cross:
        require_space(self, space, Wirings)
        return each_pair(cross, threads)
