"""A circuit as the eye groups it: blocks of parts in series and in parallel, along rows."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from speciate.circuits.circuit import GROUND, INPUT, Circuit
from speciate.circuits.deck import named_parts
from speciate.circuits.quantities import spell

Node: TypeAlias = str | int
"""The circuit's own nodes have names. Those that only the drawing needs have numbers."""
SOURCE = 0

_SIGNS = {"R": "Ω", "L": "H", "C": "F", "V": "V"}
_MOST_PATHS = 2000


@dataclass(frozen=True)
class Block:
    """One symbol with its label, a bare wire, or other blocks in series or in parallel."""

    kind: Literal["R", "L", "C", "V", "wire", "series", "parallel"]
    label: str = ""
    members: tuple["Block", ...] = ()

    def turned(self) -> "Block":
        """The same block, seen from its other end."""
        members = tuple(member.turned() for member in self.members)
        return Block(self.kind, self.label, members[::-1] if self.kind == "series" else members)


class Branch(NamedTuple):
    """A block that runs from one node to another."""

    first: Node
    second: Node
    block: Block

    def leaving(self, node: Node) -> "Branch":
        """The same branch, starting at this end."""
        return self if self.first == node else Branch(self.second, self.first, self.block.turned())


def branches_of(circuit: Circuit) -> list[Branch]:
    """The whole circuit with its source and loads. No two nodes but ground share two branches."""
    specification = circuit.specification

    def symbol(kind: Literal["R", "L", "C", "V"], name: str, value: float) -> Block:
        return Block(kind, f"{name}\n{spell(value, _SIGNS[kind]).replace('u', 'µ')}")

    branches = [Branch(*wire, Block("wire")) for wire in circuit.wires if wire[0] != wire[1]]
    for spare, (name, part) in enumerate(named_parts(circuit).items(), SOURCE + 1):
        block = symbol(part.kind, name, part.value)
        if part.first == part.second:
            branches += [Branch(part.first, spare, block), Branch(part.first, spare, Block("wire"))]
        else:
            branches.append(Branch(part.first, part.second, block))
    while _join_two(branches, circuit.terminals):
        pass
    return [
        Branch(SOURCE, GROUND, symbol("V", "source", specification.source_volts)),
        Branch(SOURCE, INPUT, symbol("R", "Rsource", specification.source_ohms)),
        *branches,
        *(
            Branch(name, GROUND, symbol("R", "Rload", ohms))
            for name, ohms in zip(specification.outputs, specification.loads, strict=True)
        ),
    ]


def _join_two(branches: list[Branch], terminals: Collection[Node]) -> bool:
    """Make one branch of two that are in parallel or in series, if there are any."""
    for (at, one), (other_at, other) in itertools.combinations(enumerate(branches), 2):
        shared = set(one[:2]) & set(other[:2])
        if len(shared) == 2:
            block = _joined("parallel", one.block, other.leaving(one.first).block)
            branches[at] = one._replace(block=block)
        elif (
            shared
            and (node := shared.pop()) not in terminals
            and sum(node in branch[:2] for branch in branches) == 2
        ):
            one, other = one.leaving(node), other.leaving(node)
            block = _joined("series", one.block.turned(), other.block)
            branches[at] = Branch(one.second, other.second, block)
        else:
            continue
        del branches[other_at]
        return True
    return False


def _joined(kind: Literal["series", "parallel"], *blocks: Block) -> Block:
    members = (block.members if block.kind == kind else (block,) for block in blocks)
    return Block(kind, members=tuple(itertools.chain(*members)))


def rows_of(
    branches: list[Branch], outputs: Collection[Node]
) -> tuple[list[list[Node]], dict[Node, Node]]:
    """Rows of nodes from the top down, and the node that each is reached from.

    The first row is the longest way from the source to the first output, so a ladder is one row.
    """
    near: dict[Node, list[Node]] = {}
    for first, second, _ in branches:
        for node, other in ((first, second), (second, first)):
            if node != GROUND:
                near.setdefault(node, []).extend([] if other == GROUND else [other])
    rows: list[list[Node]] = [[SOURCE, INPUT]]
    parents: dict[Node, Node] = {INPUT: SOURCE}
    placed: list[Node] = [SOURCE, INPUT]

    def paths(path: list[Node]) -> Iterator[list[Node]]:
        for node in near[path[-1]]:
            if node not in placed and node not in path:
                yield [*path, node]
                yield from paths([*path, node])

    for goal in itertools.chain(outputs, itertools.repeat(None)):
        if len(placed) == len(near):
            break
        ways = [way for start in placed for way in itertools.islice(paths([start]), _MOST_PATHS)]
        ways = [way for way in ways if goal is None or way[-1] == goal]
        if not ways:
            if goal is None:  # what is left hangs on ground alone, or on nothing
                rows.append([next(node for node in near if node not in placed)])
                placed += rows[-1]
            continue
        start, *way = min(ways, key=lambda way: (sum(n in outputs for n in way[:-1]), -len(way)))
        parents |= zip(way, [start, *way], strict=False)
        at, row = next((at, row) for at, row in enumerate(rows) if start in row)
        if row[-1] == start:
            row += way
        else:
            # Rows that fork off further right stay nearer, so that the forks do not cross.
            later = row[row.index(start) :]
            at += 1
            while at < len(rows) and parents.get(rows[at][0]) in later:
                later, at = later + rows[at], at + 1
            rows.insert(at, way)
        placed += way
    return rows, parents
