"""How a tree is stored: cell 0 counts the nodes, which follow in prefix order, and then zeros.

A constant is its own float64 bits, and is finite. Any other node is a NaN pattern that holds its
primitive's number and the size of its subtree. So a node's first argument is in the next cell,
and each later argument is one subtree further on.
"""

import numpy as np

from speciate.compiled.kernel import kernel

BOX = 0x7FF8 << 48
"""As signed words, all finite floats are below this and all other nodes are not."""
SIZE_BITS = 24
FIELD = (1 << SIZE_BITS) - 1
"""The mask of a size, and of a primitive's number once it is shifted down."""


@kernel(inline=True)
def is_constant(cell: int) -> bool:
    """Whether the node is a number, and not a primitive."""
    return cell < BOX


@kernel(inline=True)
def constant_value(cell: int) -> float:
    """The number in a constant's cell."""
    return np.int64(cell).view(np.float64)


@kernel(inline=True)
def constant_cell(value: float) -> int:
    """The cell of a finite number."""
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@kernel(inline=True)
def symbol(cell: int) -> int:
    """The number of the primitive in a cell that is not a constant."""
    return (cell >> SIZE_BITS) & FIELD


@kernel(inline=True)
def subtree_size(cell: int) -> int:
    """How many nodes the subtree has, its root included."""
    return 1 if cell < BOX else cell & FIELD


@kernel(inline=True)
def node_cell(symbol: int, size: int) -> int:
    """The cell of a primitive at the root of `size` nodes. Adding to the cell adds to the size."""
    return BOX | (symbol << SIZE_BITS) | size
