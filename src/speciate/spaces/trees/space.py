"""Trees of typed primitives, within limits of size and depth."""

import struct
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, cast

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.errors import InputError, check_count, check_kind, settle
from speciate.spaces.operators import Crossover, Mutation
from speciate.spaces.space import Genes, Space
from speciate.spaces.trees.grammar import Grammar, make_grammar
from speciate.spaces.trees.nodes import BOX, SIZE_BITS
from speciate.spaces.trees.operators import SubtreeCrossover, TreeMutation
from speciate.spaces.trees.primitives import Constants, Primitive, check_type, type_name
from speciate.spaces.trees.program import Program
from speciate.spaces.trees.text import Reader, find, wrong_count
from speciate.spaces.trees.variation import measure_distances, sample_trees, working_memory

MAX_SIZE = 100_000
MAX_PRIMITIVES = 100_000
_ANY = object()


@dataclass(frozen=True, init=False, repr=False)
class Trees(Space):
    """Programs made of `primitives`: each a `Primitive`, a variable's name, or `Constants`.

    A fitness function gets a `Program` of at most `max_size` nodes, none more than `max_depth`
    steps from the root. `returns` is the root's type, which is needed if there are several.
    Random programs are ramped half-and-half over the depths in `initial_depth`.
    """

    family = "trees"

    primitives: tuple[Primitive, ...]
    """In the order given, without the constants. A stored node holds a position in this."""
    constants: tuple[Constants, ...]
    returns: Hashable
    max_size: int
    max_depth: int
    initial_depth: tuple[int, int]
    signature: str
    """The root's type by name, which is how a checkpoint tells classes apart."""
    grammar: Grammar = field(compare=False)

    def __init__(
        self,
        primitives: Iterable[Primitive | Constants | str],
        *,
        returns: Hashable = _ANY,
        max_size: int = 200,
        max_depth: int = 17,
        initial_depth: tuple[int, int] = (2, 6),
    ) -> None:
        named, constants = _sort_out(primitives)
        if returns is _ANY:
            symbols: list[Primitive | Constants] = [*named, *constants]
            types = dict.fromkeys(each.returns for each in symbols)
            if len(types) > 1:
                names = ", ".join(map(type_name, types))
                raise InputError(f"Say with returns= which type a program has: one of {names}.")
            (returns,) = types
        check_type("the programs", returns)
        max_size = check_count("max_size", max_size, 1, MAX_SIZE)
        max_depth = check_count("max_depth", max_depth, 0, MAX_SIZE)
        if not isinstance(initial_depth, tuple | list) or len(initial_depth) != 2:
            raise InputError(f"initial_depth must be a pair such as (2, 6), not {initial_depth!r}.")
        low = check_count("The least initial depth", initial_depth[0], 0, MAX_SIZE)
        high = check_count("The greatest initial depth", initial_depth[1], low, MAX_SIZE)
        settle(self, primitives=named, constants=constants, returns=returns)
        settle(self, max_size=max_size, max_depth=max_depth, signature=type_name(returns))
        settle(self, initial_depth=(min(low, max_depth), min(high, max_depth)))
        settle(self, grammar=make_grammar(named, constants, returns, max_size, max_depth))

    def __repr__(self) -> str:
        parts = [*(primitive.name for primitive in self.primitives), *self.constants]
        return f"Trees({parts}, max_size={self.max_size}, max_depth={self.max_depth})"

    @property
    def holds_code(self) -> bool:
        return True

    @property
    def dtype(self) -> type[np.generic]:
        return np.int64

    @property
    def width(self) -> int:
        return self.max_size + 1

    def sample(self, key: int, count: int) -> Genes:
        genes, work = self.empty(count), np.empty(working_memory(self.grammar).shape, np.int64)
        sample_trees(key, genes, self.grammar, *self.initial_depth, work)
        return genes

    def decode(self, genes: Genes) -> list[Program]:
        sizes = zip(genes, genes[:, 0].tolist(), strict=True)
        return [Program(self, row[1 : size + 1].tobytes()) for row, size in sizes]

    def admits(self, genes: Genes) -> bool:
        if not ((genes[:, 0] >= 1) & (genes[:, 0] <= self.max_size)).all():
            return False
        try:
            return all(
                self.assemble(it.nodes, self.returns) == it for it in set(self.decode(genes))
            )
        except (InputError, IndexError):
            return False

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        """Store programs, or their text."""
        if isinstance(genomes, str) or not isinstance(genomes, Sequence | np.ndarray):
            raise InputError("Programs must be given in a list, even if there is only one.")
        genes = np.zeros((len(genomes), self.width), np.int64)
        for index, (row, genome) in enumerate(zip(genes, genomes, strict=True)):
            try:
                cells = self._whole(genome).cells
            except InputError as error:
                raise InputError(f"In genome {index}: {error}") from None
            row[0], row[1 : len(cells) + 1] = len(cells), cells
        return genes

    def sizes(self, genes: Genes) -> IntArray:
        """The number of nodes in each tree."""
        return genes[:, 0].copy()

    def distances(self, first: Genes, second: Genes) -> FloatArray:
        """The share of nodes that do not match when two trees are laid over each other."""
        distances = np.empty(np.broadcast_shapes(first.shape[:-1], second.shape[:-1]))
        first, second = (np.ascontiguousarray(np.atleast_2d(rows)) for rows in (first, second))
        measure_distances(first, second, self.grammar.arities, distances.reshape(-1))
        return distances

    def default_crossover(self) -> Crossover:
        return SubtreeCrossover()

    def default_mutation(self) -> Mutation:
        return TreeMutation()

    def parse(self, text: str) -> Program:
        """The program, or the branch of any type, that an S-expression spells."""
        check_kind("A program's text", text, str, "'(add x 1)'")
        return self._read(text, _ANY)

    def build(self, name: str, *arguments: Program | str | float) -> Program:
        """A primitive applied to arguments, each a program, its text or a number."""
        check_kind("A primitive's name", name, str, "'add'")
        primitive = find(name, self._named)
        if len(arguments) != primitive.arity:
            raise wrong_count(primitive, len(arguments))
        below = (node for argument in arguments for node in self.nodes_of(argument))
        return self.assemble((primitive, *below))

    def nodes_of(self, branch: object) -> Sequence[Primitive | float]:
        """The nodes of a program, its text or a number. Primitives are matched by name."""
        if isinstance(branch, Real) and not isinstance(branch, bool):
            return (cast(float, branch),)
        if isinstance(branch, Program):
            return branch.nodes if branch.space is self else self.parse(str(branch)).nodes
        if isinstance(branch, str):
            return self.parse(branch).nodes
        raise InputError(f"A program must be a Program or its text, not {branch!r:.80}.")

    def assemble(self, nodes: Iterable[Primitive | float], returns: Hashable = _ANY) -> Program:
        """Check the types and limits of one tree's nodes, in prefix order, and store them."""
        cells: list[int] = []
        wanted, parents = [(returns, 0)], list[int]()
        for node in nodes:
            if not wanted:
                raise InputError("Nodes follow the end of the program.")
            kind, depth = wanted.pop()
            if len(cells) == self.max_size:
                raise InputError(f"The program has more nodes than max_size={self.max_size}.")
            if depth > self.max_depth:
                raise InputError(f"The program is deeper than max_depth={self.max_depth}.")
            while len(parents) > depth:
                parent = parents.pop()
                cells[parent] += len(cells) - parent - 1
            cells.append(self._cell(node, kind))
            if isinstance(node, Primitive) and node.arguments:
                parents.append(len(cells) - 1)
                wanted += [(each, depth + 1) for each in reversed(node.arguments)]
        if wanted:
            raise InputError("The program lacks an argument.")
        for parent in parents:
            cells[parent] += len(cells) - parent - 1
        return Program(self, struct.pack(f"{len(cells)}q", *cells))

    def _cell(self, node: Primitive | float, kind: Hashable) -> int:
        if isinstance(node, Primitive):
            own = self._named.get(node.name)
            if own is not node and own != node:
                raise InputError(f"{node.name!r} is not a primitive of this space.")
            if kind is not _ANY and node.returns != kind:
                raise InputError(
                    f"{node.name!r} returns {type_name(node.returns)}, where {type_name(kind)} "
                    "is needed."
                )
            return BOX | self._numbers[node.name] << SIZE_BITS | 1
        allowed = [each for each in self.constants if kind is _ANY or each.returns == kind]
        if not allowed:
            which = "" if kind is _ANY else f" of type {type_name(kind)}"
            raise InputError(f"{node!r} is a constant, but the space has no Constants{which}.")
        if not isinstance(node, Real) or not abs(node) <= sys.float_info.max:
            raise InputError(f"A constant must be a finite number, not {node!r:.40}.")
        if all(each.whole for each in allowed) and node % 1:
            raise InputError(f"A whole number is needed, not {node!r}.")
        return int(struct.unpack("q", struct.pack("d", node))[0])

    def _read(self, text: str, returns: Hashable) -> Program:
        reader = Reader(text, self._named, bool(self.constants))
        try:
            return self.assemble(reader, returns)
        except InputError as error:
            raise reader.placed(error) from None

    def _whole(self, genome: object) -> Program:
        """A program of the root's type."""
        if isinstance(genome, list) and len(genome) == 1:  # as `Mixed` passes a text
            (genome,) = genome
        if isinstance(genome, str):
            return self._read(genome, self.returns)
        if isinstance(genome, Program) and genome.space is self:
            self._cell(genome.root, self.returns)  # the rest was checked when it was made
            return genome
        return self.assemble(self.nodes_of(genome), self.returns)

    @cached_property
    def _named(self) -> dict[str, Primitive]:
        return {primitive.name: primitive for primitive in self.primitives}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._named)}


def _sort_out(given: object) -> tuple[tuple[Primitive, ...], tuple[Constants, ...]]:
    """The primitives and the constants in a user's list."""
    if isinstance(given, str | set | frozenset) or not isinstance(given, Iterable):
        raise InputError(f"Trees takes a list of primitives, not {given!r:.80}.")
    items = [Primitive(item) if isinstance(item, str) else item for item in given]
    check_count("The number of primitives", len(items), 1, MAX_PRIMITIVES)
    constants = tuple(item for item in items if isinstance(item, Constants))
    named = tuple(item for item in items if not isinstance(item, Constants))
    for item in named:
        check_kind("Each primitive", item, Primitive, "Primitive('add', operator.add, 2)")
    for name, count in Counter(item.name for item in named).most_common(1):
        if count > 1:
            raise InputError(f"Two primitives are called {name!r}.")
    for kind, count in Counter(item.returns for item in constants).most_common(1):
        if count > 1:
            raise InputError(f"There are two Constants of type {type_name(kind)}.")
    return named, constants
