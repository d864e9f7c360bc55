"""A formula as plain data, and its value in float64."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from speciate.compiled.arrays import FloatArray
from speciate.formulas.functions import AnyFunction

Tree: TypeAlias = int | float | tuple[Any, ...]
"""An input's position (an `int`), a constant (a `float`), or `(function's name, *arguments)`."""

Functions: TypeAlias = Mapping[str, AnyFunction]
Values: TypeAlias = Sequence[Any] | Mapping[int, Any] | FloatArray
"""For each input's position, its value in every row."""


def subtrees(tree: Tree) -> Iterator[Tree]:
    """The tree and every tree within it, in prefix order."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, tuple):
            waiting += node[:0:-1]


def size_of(tree: Tree) -> int:
    """The number of functions, inputs and constants."""
    return 1 + sum(map(size_of, tree[1:])) if isinstance(tree, tuple) else 1


def inputs_of(tree: Tree) -> list[int]:
    """The positions of the inputs that the tree reads, in order."""
    return sorted({node for node in subtrees(tree) if isinstance(node, int)})


def evaluate(tree: Tree, values: Values, functions: Functions) -> Any:
    """The tree's value in each row, or one number if it reads no input. Nothing is protected."""
    if isinstance(tree, tuple):
        return functions[tree[0]].numpy(*[evaluate(part, values, functions) for part in tree[1:]])
    return values[tree] if isinstance(tree, int) else tree
