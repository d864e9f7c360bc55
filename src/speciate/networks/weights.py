"""The space of networks with one fixed wiring."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numba
import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.method import Method
from speciate.engine.state import Problem
from speciate.errors import InputError, check_count, check_kind, check_number, settle
from speciate.networks.flat import Flat, forward_row
from speciate.networks.network import MAX_UNITS, Network
from speciate.spaces.reals import Reals
from speciate.spaces.space import Genes

_BIAS_SHARE = 0.2  # most tasks are nearly symmetric, so a large bias mostly misleads
_STARTING_SHARE = 0.1  # large random weights saturate the units, which hides every gradient


def check_fit(subject: Any, inputs: int, outputs: int, kind: type = Network) -> None:
    """Refuse a network, or a space of another `kind`, that has other inputs or outputs."""
    check_kind("The policy", subject, kind, "the best of a result")
    if (subject.inputs, subject.outputs) != (inputs, outputs):
        raise InputError(
            f"The networks must have {inputs} inputs and {outputs} outputs, "
            f"not {subject.inputs} and {subject.outputs}."
        )


def _wiring(network: Network) -> tuple[Any, ...]:
    ends = tuple(link[:2] for link in network.links)
    return network.inputs, network.outputs, ends, network.activations


@dataclass(frozen=True, init=False, repr=False)
class Weights(Reals):
    """Networks that differ only in their weights. A fitness function gets a `Network`.

    `Weights(inputs, outputs)` has one layer of `hidden` units, and links straight from the inputs
    to the outputs. Every unit is tanh, so outputs run from -1 to 1; inputs should be about that
    size. `Weights.like(network)` takes any wiring. No weight is larger than `limit`.
    """

    wiring: tuple[Any, ...] = field(init=False)
    """What tells this space from another with as many links."""
    template: Network = field(init=False, compare=False)

    def __init__(self, inputs: int, outputs: int, *, hidden: int = 4, limit: float = 10.0) -> None:
        inputs = check_count("inputs", inputs, 1, MAX_UNITS)
        outputs = check_count("outputs", outputs, 1, MAX_UNITS)
        hidden = check_count("hidden", hidden, 0, MAX_UNITS)
        sizes = [inputs, hidden, outputs] if hidden else [inputs, outputs]
        network = Network.layered(sizes, hidden="tanh", output="tanh", shortcuts=True)
        self._adopt(network, limit, np.where(network.flat.sources == inputs, _BIAS_SHARE, 1.0))

    @classmethod
    def like(cls, network: Network, *, limit: float = 10.0) -> Weights:
        """Networks wired as `network` is, with every weight from -`limit` to `limit`."""
        check_kind("network", network, Network, "Network.layered([2, 3, 1])")
        space = object.__new__(cls)
        space._adopt(network, limit, np.ones(check_count("The link count", len(network.weights))))
        return space

    def _adopt(self, network: Network, limit: float, shares: FloatArray) -> None:
        bounds = check_number("limit", limit, 1e-100, 1e100) * shares
        Reals.__init__(self, len(bounds), -bounds, bounds)
        settle(self, wiring=_wiring(network), template=network)

    @property
    def inputs(self) -> int:
        """The number of inputs."""
        return self.template.inputs

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self.template.outputs

    @functools.cached_property
    def forward(self) -> Callable[[FloatArray, FloatArray], FloatArray]:
        """`forward(genome, inputs)` gives the outputs, inside a `numba.njit` fitness function."""
        units, starts, sources, _, activations = self.template.flat
        links, width, size, outputs = self.length, self.inputs, self.template.units, self.outputs
        fault = f"forward takes a genome of {links} weights and {width} inputs."

        def forward(genome: FloatArray, inputs: FloatArray) -> FloatArray:
            if len(genome) != links or len(inputs) != width:
                raise InputError(fault)
            values = np.empty(size)
            forward_row(Flat(units, starts, sources, genome, activations), inputs, values)
            return values[size - outputs :]

        # Not a kernel: the wiring is compiled into it, so it must stay out of the disk cache.
        return cast(Callable[[FloatArray, FloatArray], FloatArray], numba.njit(forward))

    def sample(self, key: int, count: int) -> Genes:
        return super().sample(key, count) * _STARTING_SHARE

    def decode(self, genes: Genes) -> Any:
        return [self.template.with_flat_weights(genome.copy()) for genome in genes]

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        if isinstance(genomes, Network):
            raise InputError("Genomes must be given as a list of networks, even if there is one.")
        for network in genomes:
            check_kind("A genome", network, Network, "space.template")
            if _wiring(network) != self.wiring:
                raise InputError("A network in this space must be wired as space.template is.")
        return super().encode(np.reshape([n.flat.weights for n in genomes], (-1, self.length)))

    def default_method(self, problem: Problem) -> Method:
        """The method for a user who names none."""
        from speciate.engine.methods.reals.cmaes import CMAES

        return CMAES(step=0.05)

    def __repr__(self) -> str:
        shape = f"{self.inputs} inputs, {self.template.hidden} hidden, {self.outputs} outputs"
        return f"<Weights of {self.length} links: {shape}>"
