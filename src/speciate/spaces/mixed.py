"""Genomes made of named blocks, each from a space of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.errors import InputError, check_count, check_kind, settle
from speciate.spaces.choice import Choice
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import MAX_GENES, Genes, Space

MAX_DEPTH = 50


def block_key(key: int, block: int) -> int:
    """The key of one block's streams, which no other block or stage shares."""
    return (key * 0x2545F4914F6CDD1D + block + 1) % 2**62


class Block(NamedTuple):
    """A part of a stored row."""

    name: str
    space: Space
    cells: slice

    def of(self, genes: Genes) -> Genes:
        """A copy of this part of each row, as its own space stores it."""
        return genes[:, self.cells].copy().view(self.space.dtype)

    @property
    def size(self) -> int:
        """The number of genes."""
        space = self.space
        if isinstance(space, Mixed):
            return sum(block.size for block in space.layout)
        return max(space.width, getattr(space, "length", None) or 1)


@dataclass(frozen=True, init=False, repr=False)
class Mixed(Space):
    """Named blocks, each of any space: `Mixed(rate=Reals(1, 0, 1), kind=Choice(["a", "b"]))`.

    A fitness function gets a dict of the blocks' genomes, and a vectorised one a dict of their
    batches. The blocks may also be given as a dict.
    """

    family = "mixed"

    blocks: tuple[tuple[str, Space], ...]

    def __init__(self, named: Mapping[str, Space] | None = None, /, **blocks: Space) -> None:
        settle(self, blocks=by_name("Mixed", named, blocks, Space, "Reals(3, 0, 1)"))
        check_count("The number of blocks", len(self.blocks))
        check_count("The number of genes", self.width, 1, MAX_GENES)
        check_count("The depth of nested blocks", self._depth, 1, MAX_DEPTH)

    def __repr__(self) -> str:
        return f"Mixed({dict(self.blocks)})"

    @cached_property
    def _depth(self) -> int:
        return 1 + max(getattr(space, "_depth", 0) for _, space in self.blocks)

    @cached_property
    def layout(self) -> list[Block]:
        """The blocks, with their places in a stored row."""
        layout, start = [], 0
        for name, space in self.blocks:
            layout.append(Block(name, space, slice(start, start := start + space.width)))
        return layout

    def leaves(self, start: int = 0) -> Iterator[Block]:
        """The blocks that are not themselves `Mixed`, at any depth."""
        for name, space, cells in self.layout:
            if isinstance(space, Mixed):
                yield from space.leaves(start + cells.start)
            else:
                yield Block(name, space, slice(start + cells.start, start + cells.stop))

    def shares(self) -> list[float]:
        """Each block's share of the variation: halfway between equal, and in step with its size."""
        sizes = np.array([block.size for block in self.layout])
        return list((1 / len(sizes) + sizes / sizes.sum()) / 2)

    @property
    def holds_code(self) -> bool:
        return any(space.holds_code for _, space in self.blocks)

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint64

    @property
    def width(self) -> int:
        return int(self.layout[-1].cells.stop)

    def sample(self, key: int, count: int) -> Genes:
        parts = [b.space.sample(block_key(key, at), count) for at, b in enumerate(self.layout)]
        return np.concatenate([part.view(np.uint64) for part in parts], axis=1)

    def decode(self, genes: Genes) -> dict[str, Any]:
        return {block.name: block.space.decode(block.of(genes)) for block in self.layout}

    def decode_each(self, genes: Genes) -> list[dict[str, Any]]:
        names = [block.name for block in self.layout]
        columns = [block.space.decode_each(block.of(genes)) for block in self.layout]
        return [dict(zip(names, genome, strict=True)) for genome in zip(*columns, strict=True)]

    def admits(self, genes: Genes) -> bool:
        return all(block.space.admits(block.of(genes)) for block in self.layout)

    def encode(self, genomes: Sequence[Any] | Array | Mapping[str, Any]) -> Genes:
        """Store a list of dicts, or a dict of batches."""
        is_batch, names = isinstance(genomes, Mapping), dict(self.blocks).keys()
        rows: Any = [genomes] if is_batch else genomes
        for row in rows if isinstance(rows, Sequence | np.ndarray) else [rows]:
            if not isinstance(row, Mapping) or row.keys() != names:
                given = f"the keys {list(row)}" if isinstance(row, Mapping) else f"{row!r:.80}"
                raise InputError(
                    f"A genome must be a dict with the keys {list(names)}, not {given}."
                )
        parts = []
        for name, space in self.blocks:
            column = rows[0][name] if is_batch else [row[name] for row in rows]
            if not is_batch and not isinstance(space, Choice):  # a lone number needs no list
                column = [[value] if np.isscalar(value) else value for value in column]
            try:
                parts.append(space.encode(column).view(np.uint64))
            except InputError as error:
                raise InputError(f"In block {name!r}: {error}") from None
        if len({len(part) for part in parts}) > 1:
            raise InputError("Every block's batch must hold the same number of genomes.")
        return np.concatenate(parts, axis=1)

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        parts = (
            share * space.distances(*(row[..., cells].view(space.dtype) for row in (first, second)))
            for (_, space, cells), share in zip(self.layout, self.shares(), strict=True)
        )
        return np.asarray(np.minimum(sum(parts), 1.0))

    def default_crossover(self) -> Crossover:
        from speciate.spaces.mixed_operators import BlockCrossover

        return BlockCrossover()

    def default_mutation(self) -> Mutation:
        from speciate.spaces.mixed_operators import BlockMutation

        return BlockMutation()


def by_name(
    owner: str, named: object, more: Mapping[str, Any], kind: type, example: str
) -> tuple[tuple[str, Any], ...]:
    """Checked pairs of a block's name and a `kind`, given as a dict, as keywords or both."""
    if named is not None and not isinstance(named, Mapping):
        raise InputError(f"{owner} takes its blocks by name, as in {owner}(size={example}).")
    items = (*(named or {}).items(), *more.items())
    for name, value in items:
        if not isinstance(name, str):
            raise InputError(f"A block's name must be a string, not {name!r}.")
        check_kind(f"Block {name!r}", value, kind, example)
    if len(dict(items)) < len(items):
        raise InputError(f"{owner} was given a block's name twice.")
    return items
