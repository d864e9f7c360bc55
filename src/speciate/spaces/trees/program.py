"""A tree as users see it."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.errors import check_count
from speciate.spaces.trees.drawing import draw_text, plot_tree
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS
from speciate.spaces.trees.primitives import Primitive
from speciate.spaces.trees.text import label, write

if TYPE_CHECKING:
    from speciate.spaces.trees.space import Trees


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Program:
    """An immutable tree that prints as an S-expression. Make one with `Trees.parse` or `build`.

    Its nodes are numbered in the order in which they print, from 0 for the root.
    """

    space: Trees
    packed: bytes
    """The nodes' cells, which `cells` shows as an array."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Program) or self.packed != other.packed:
            return False
        return self.space is other.space or self.space == other.space

    def __call__(self, *inputs: Any) -> Any:
        raise TypeError("To call its programs, make the space with Programs in place of Trees.")

    def __hash__(self) -> int:
        return hash(self.packed)

    def __str__(self) -> str:
        return write(self.nodes)

    def __repr__(self) -> str:
        return f"Program({str(self)!r})"

    @property
    def cells(self) -> IntArray:
        """The stored nodes, without the count before them or the zeros after. Read-only."""
        return np.frombuffer(self.packed, np.int64)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.packed) // 8

    @property
    def depth(self) -> int:
        """The number of steps from the root to the furthest leaf: 0 for a single node."""
        return int(self.depths.max())

    @property
    def depths(self) -> IntArray:
        """Each node's distance from the root."""
        cells, places = self.cells, np.arange(self.size)
        ends = places + np.where(cells < BOX, 1, cells & FIELD)
        return places - np.cumsum(np.bincount(ends))[:-1]

    @property
    def nodes(self) -> tuple[Primitive | float, ...]:
        """Each node's primitive, or its number if it is a constant."""
        primitives, cells = self.space.primitives, memoryview(self.packed)
        return tuple(
            [
                value if cell < BOX else primitives[(cell >> SIZE_BITS) & FIELD]
                for cell, value in zip(cells.cast("q"), cells.cast("d"), strict=True)
            ]
        )

    @property
    def root(self) -> Primitive | float:
        """The first node."""
        (cell,) = struct.unpack_from("q", self.packed)
        if cell < BOX:
            return float(struct.unpack_from("d", self.packed)[0])
        return self.space.primitives[int(cell) >> SIZE_BITS & FIELD]

    @property
    def children(self) -> tuple[Program, ...]:
        """The root's arguments."""
        children, position = [], 1
        while position < self.size:
            children.append(self._branch(position))
            position += children[-1].size
        return tuple(children)

    def _branch(self, position: int) -> Program:
        (cell,) = struct.unpack_from("q", self.packed, 8 * position)
        end = position + (1 if cell < BOX else cell & FIELD)
        return Program(self.space, self.packed[8 * position : 8 * end])

    def subtree(self, position: int) -> Program:
        """The tree below and including a node."""
        return self._branch(check_count("position", position, 0, self.size - 1))

    def replace(self, position: int, branch: Program | str | float) -> Program:
        """A copy with `branch` in place of a subtree. It must have the right type, and fit."""
        nodes, end = self.nodes, self.subtree(position).size + int(position)
        position = int(position)
        return self.space.assemble((*nodes[:position], *self.space.nodes_of(branch), *nodes[end:]))

    def draw(self) -> str:
        """The tree as lines of text."""
        return draw_text([label(node) for node in self.nodes], self.depths.tolist())

    def plot(self, axes: Any = None) -> Any:
        """Draw the tree on Matplotlib axes, by default those of a new figure, and return them."""
        labels = [
            label(node) if isinstance(node, Primitive) else f"{node:.4g}" for node in self.nodes
        ]
        return plot_tree(labels, self.depths.tolist(), axes)
