"""What an operator is, and the loops that apply a one-genome kernel to a whole brood."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from speciate.compiled.arrays import Array, IntArray
from speciate.compiled.kernel import is_compiled, kernel, specialise
from speciate.compiled.stream import Stream
from speciate.compiled.threads import spread
from speciate.errors import InputError
from speciate.spaces.space import Genes, Space

Mutate: TypeAlias = Callable[[int, int, Genes], None]
"""`mutate(count, key, genes)` changes the first `count` rows in place."""

Cross: TypeAlias = Callable[[int, int, float, Genes, IntArray, Genes], None]
"""`cross(pairs, key, rate, genes, parents, children)` fills two children for each two parents.

A pair is crossed with probability `rate`, and otherwise copied.
"""

SomeSpace = TypeVar("SomeSpace", bound=Space)


class Mutation(ABC):
    """A recipe for changing one genome."""

    @abstractmethod
    def bind(self, space: Space, threads: int) -> Mutate:
        """Prepare for a run, usually with `each_genome`."""


class Crossover(ABC):
    """A recipe for making two children from two parents."""

    @abstractmethod
    def bind(self, space: Space, threads: int) -> Cross:
        """Prepare for a run, usually with `each_pair`."""


def require_space(operator: object, space: Space, *kinds: type[SomeSpace]) -> SomeSpace:
    """Return `space` if it is one of the kinds that `operator` works on."""
    if not isinstance(space, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{type(operator).__name__} works on {names}, not {type(space).__name__}.")
    return space


@kernel(inline=True)
def copy_row(source: Array, target: Array) -> None:
    """Copy `source` to the start of `target`. Slice assignment would need reference counts."""
    for cell in range(len(source)):
        target[cell] = source[cell]


def _genome_loop(change: Callable[..., None]) -> Callable[..., None]:
    def change_each(start: int, stop: int, key: int, genes: Genes, *settings: Any) -> None:
        for slot in range(start, stop):
            change(Stream(key, slot), genes[slot], *settings)

    return change_each


def _pair_loop(cross: Callable[..., None]) -> Callable[..., None]:
    def cross_each(
        start: int,
        stop: int,
        key: int,
        rate: float,
        genes: Genes,
        parents: IntArray,
        children: Genes,
        *settings: Any,
    ) -> None:
        for pair in range(start, stop):
            stream = Stream(key, pair)
            mother, father = genes[parents[2 * pair]], genes[parents[2 * pair + 1]]
            daughter, son = children[2 * pair], children[2 * pair + 1]
            if stream.chance(rate):
                cross(stream, mother, father, daughter, son, *settings)
            else:
                copy_row(mother, daughter)
                copy_row(father, son)

    return cross_each


def run_loop(
    template: Callable[..., Callable[..., None]],
    function: Callable[..., Any],
    threads: int,
    *settings: Any,
) -> Callable[..., None]:
    """Spread a loop around `function`. Around plain Python it stays in the caller's thread."""
    if is_compiled(function):
        return spread(specialise(template, function), threads, *settings)
    return spread(template(function), 1, *settings)


def each_genome(change: Callable[..., None], threads: int, *settings: Any) -> Mutate:
    """Apply `change(stream, genome, *settings)` to each stored row, in place."""
    return run_loop(_genome_loop, change, threads, *settings)


def each_pair(cross: Callable[..., None], threads: int, *settings: Any) -> Cross:
    """Apply `cross(stream, mother, father, daughter, son, *settings)`, which fills the children."""
    return run_loop(_pair_loop, cross, threads, *settings)
