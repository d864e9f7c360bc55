"""Users' own operators. They work on decoded genomes, and what they leave is checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.stream import Stream
from speciate.errors import InputError, check_function
from speciate.spaces.operators import Cross, Crossover, Mutate, Mutation, run_loop
from speciate.spaces.space import Genes, Space

_IN_PLACE = (
    "An operator of your own must change its genomes in place and return nothing "
    "(for Trees, use ProgramMutation or ProgramCrossover)."
)


def _mutation_loop(change: Callable[..., Any]) -> Callable[..., None]:
    def mutate_each(start: int, stop: int, key: int, genomes: Any) -> None:
        for slot in range(start, stop):
            if change(Stream(key, slot), genomes[slot]) is not None:
                raise InputError(_IN_PLACE)

    return mutate_each


def _crossover_loop(cross: Callable[..., Any]) -> Callable[..., None]:
    def cross_each(start: int, stop: int, key: int, rate: float, genomes: Any) -> None:
        for pair in range(start, stop):
            stream, first, second = Stream(key, pair), genomes[2 * pair], genomes[2 * pair + 1]
            if stream.chance(rate) and cross(stream, first, second) is not None:
                raise InputError(_IN_PLACE)

    return cross_each


def encode_checked(space: Space, genomes: Any, function: object) -> Genes:
    """Store genomes that a user's function made, and blame it for any outside the space."""
    try:
        return space.encode(genomes)
    except InputError as error:
        name = getattr(function, "__name__", "Your function")
        raise InputError(f"{name} left the space: {error}") from None


@dataclass(frozen=True)
class CustomMutation(Mutation):
    """Your own mutation: `function(stream, genome)` changes the genome in place.

    It may be plain Python or `numba.njit`. Draw from `stream` so that the seed fixes the run.
    """

    function: Callable[[Stream, Any], None]

    def __post_init__(self) -> None:
        check_function("CustomMutation's function", self.function)

    def bind(self, space: Space, threads: int) -> Mutate:
        run = run_loop(_mutation_loop, self.function, threads)

        def mutate(count: int, key: int, genes: Genes) -> None:
            genomes = space.decode_each(genes[:count])
            run(count, key, genomes)
            genes[:count] = encode_checked(space, genomes, self.function)

        return mutate


@dataclass(frozen=True)
class CustomCrossover(Crossover):
    """Your own crossover: `function(stream, first, second)` turns two parents into two children.

    It gets copies and changes them in place. It may be plain Python or `numba.njit`.
    """

    function: Callable[[Stream, Any, Any], None]

    def __post_init__(self) -> None:
        check_function("CustomCrossover's function", self.function)

    def bind(self, space: Space, threads: int) -> Cross:
        run = run_loop(_crossover_loop, self.function, threads)

        def cross(
            pairs: int, key: int, rate: float, genes: Genes, parents: IntArray, children: Genes
        ) -> None:
            genomes = space.decode_each(np.take(genes, parents[: 2 * pairs], axis=0))
            run(pairs, key, rate, genomes)
            children[: 2 * pairs] = encode_checked(space, genomes, self.function)

        return cross
