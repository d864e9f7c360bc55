"""Where each symbol and wire of a schematic goes.

The sheet is a stack of horizontal tracks. Each row of nodes has one, with another below it for what
goes to ground and lanes above it for bridges. Everything is placed from left to right, beyond all
that is already on the tracks that it covers. So nothing overlaps, whatever the circuit, and a
vertical wire crosses nothing but horizontal wires.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from speciate.circuits.circuit import GROUND, Circuit
from speciate.circuits.drawing.blocks import Block, Branch, Node, branches_of, rows_of

Point: TypeAlias = tuple[int, int]
"""Rightward and downward, in tenths of a symbol's length. Whole numbers meet exactly."""

# The length and breadth of a symbol with its label, when it lies and when it hangs.
_CELL = {False: (22, 16), True: (20, 28)}
_GAP, _LETTER, _EARTH = 6, 3, 10


class Symbol(NamedTuple):
    """A part between two points."""

    kind: str
    label: str
    start: Point
    end: Point


@dataclass
class Sheet:
    """A schematic as geometry. Wires join only at their ends."""

    symbols: list[Symbol] = field(default_factory=list)
    wires: list[tuple[Point, Point]] = field(default_factory=list)
    grounds: list[Point] = field(default_factory=list)
    names: dict[str, Point] = field(default_factory=dict)

    def junctions(self) -> list[Point]:
        """Where three or more ends meet."""
        leads = [(symbol.start, symbol.end) for symbol in self.symbols]
        ends = Counter(end for pair in (*self.wires, *leads) for end in pair)
        return [point for point, count in ends.items() if count > 2]

    def join(self, *points: Point) -> None:
        """Run a wire through the points, which go rightward or downward."""
        self.wires += [(start, end) for start, end in pairwise(points) if start != end]

    def add(self, block: Block, start: Point, hanging: bool) -> Point:
        """Draw a block rightward or downward, and return its other end."""

        def at(along: int, across: int = 0) -> Point:
            x, y = start
            return (x + across, y + along) if hanging else (x + along, y - across)

        length = _size(block, hanging)[0]
        if block.kind == "series":
            point = start
            for member in block.members:
                point = self.add(member, point, hanging)
        elif block.kind == "parallel":
            rails, across = (_GAP // 2, length - _GAP // 2), 0
            levels = []
            for member in block.members:
                its_length, breadth = _size(member, hanging)
                begin = at((length - its_length) // 2, across)
                self.join(at(rails[0], across), begin)
                self.join(self.add(member, begin, hanging), at(rails[1], across))
                levels.append(across)
                across += breadth
            for rail in rails:
                self.join(*sorted(at(rail, level) for level in levels))
            self.join(start, at(rails[0]))
            self.join(at(rails[1]), at(length))
        elif block.kind == "wire":
            self.join(start, at(length))
        else:
            self.symbols.append(Symbol(block.kind, block.label, start, at(length)))
        return at(length)


def _size(block: Block, hanging: bool) -> tuple[int, int]:
    if not block.members:
        return _CELL[hanging]
    lengths, breadths = zip(*(_size(member, hanging) for member in block.members), strict=True)
    if block.kind == "series":
        return sum(lengths), max(breadths)
    return max(lengths) + _GAP, sum(breadths)


@dataclass(eq=False)
class _Track:
    height: int = 0
    """The room that it needs above its line."""
    y: int = 0
    free: int = 0
    """Where the next thing may start."""
    marks: list[int] = field(default_factory=list)
    """Where vertical wires and names begin to take it up."""


@dataclass
class _Run:
    """A branch along a track, with its block at `room` or to the right of it."""

    branch: Branch
    track: _Track
    start: int = 0
    room: int = 0


def lay_out(circuit: Circuit) -> Sheet:
    """The schematic of a circuit, with its source and its loads."""
    return _Planner(branches_of(circuit), circuit.specification.outputs).draw()


class _Planner:
    def __init__(self, branches: list[Branch], outputs: tuple[str, ...]) -> None:
        rows, parents = rows_of(branches, outputs)
        self.sheet = Sheet()

        def depth(node: Node) -> int:
            return 1 + depth(parents[node]) if node in parents else 0

        def rank(node: Node) -> tuple[bool, int]:
            return node in outputs and node not in parents.values(), depth(node)

        self.order = sorted((node for row in rows for node in row), key=rank)
        lines = [_Track(_GAP) for _ in rows]
        self.line = {node: line for row, line in zip(rows, lines, strict=True) for node in row}
        self.shunts: dict[Node, list[Block]] = {node: [] for node in self.order}
        self.runs: list[_Run] = []
        lanes: dict[_Track, list[_Track]] = {line: [] for line in lines}
        row_ends = {row[-1] for row in rows} - set(outputs)
        for branch in sorted(map(self._forward, branches), key=self._reach):
            first, second, block = branch
            if second == GROUND:
                self.shunts[first] += block.members if block.kind == "parallel" else [block]
                continue
            if parents.get(second) == first:
                track = self.line[second]
            elif first in row_ends:
                row_ends.remove(first)
                track = self.line[first]
            else:
                lower = max(self.line[first], self.line[second], key=lines.index)
                track = self._lane(branch, lanes[lower])
            track.height = max(track.height, _size(block, False)[1])
            self.runs.append(_Run(branch, track))
        self.tracks: list[_Track] = []
        for row, line in zip(rows, lines, strict=True):
            drops = [_size(block, True)[0] for node in row for block in self.shunts[node]]
            self.tracks += [*lanes[line][::-1], line, _Track(max(drops, default=0) + _GAP)]
        y = 0
        for track in self.tracks:
            track.y = y + track.height
            y = track.y + (0 if track in lines else _EARTH // 2)

    def _forward(self, branch: Branch) -> Branch:
        return branch.leaving(min(set(branch[:2]) - {GROUND}, key=self.order.index))

    def _reach(self, branch: Branch) -> int:
        first, second, _ = branch
        return 0 if second == GROUND else self.order.index(second) - self.order.index(first)

    def _lane(self, branch: Branch, lanes: list[_Track]) -> _Track:
        """The lowest lane that is free between the branch's ends."""
        place = self.order.index
        busy = [
            run.track
            for run in self.runs
            if place(run.branch.first) < place(branch.second)
            and place(branch.first) < place(run.branch.second)
        ]
        if all(lane in busy for lane in lanes):
            lanes.append(_Track())
        return next(lane for lane in lanes if lane not in busy)

    def draw(self) -> Sheet:
        for node in self.order:
            self._visit(node)
        return self.sheet

    def _visit(self, node: Node) -> None:
        """Place what ends at a node, then its name and its shunts, then what starts there."""
        line = self.line[node]
        arriving = [run for run in self.runs if run.branch.second == node]
        leaving = [run for run in self.runs if run.branch.first == node]
        taps = []
        # Inner lanes close first and open last, so that bridges nest.
        for run in sorted(arriving, key=lambda run: abs(run.track.y - line.y)):
            if run.track is not line:
                taps.append(self._riser(line, run.track))
                self._finish(run, taps[-1])
        taps += self._hang(node)
        for run in arriving:
            if run.track is line:
                self._finish(run, taps[0])
        for run in sorted(leaving, key=lambda run: -abs(run.track.y - line.y)):
            if run.track is not line:
                taps.append(self._riser(line, run.track))
            run.start, run.room = taps[-1], run.track.free
            run.track.free += _size(run.branch.block, False)[0]
        self.sheet.join(*((x, line.y) for x in taps))

    def _riser(self, one: _Track, other: _Track) -> int:
        """A vertical wire between two tracks."""
        top, bottom = sorted((one.y, other.y))
        covered = [track for track in self.tracks if top <= track.y <= bottom]
        x = max(track.free for track in covered) + _GAP // 2
        for track in covered:
            track.marks.append(x - _GAP // 2)
            track.free = x + _GAP // 2
        self.sheet.join((x, top), (x, bottom))
        return x

    def _hang(self, node: Node) -> list[int]:
        """Place a node's name and its blocks to ground. Return where they meet its line."""
        line = self.line[node]
        below = self.tracks[self.tracks.index(line) + 1]
        blocks, taps = self.shunts[node], []
        half = (len(node) * _LETTER + 1) // 2 if isinstance(node, str) else 1
        for block in blocks:
            # Room for the name to the left, or for a symbol's own width.
            x = max(line.free + half, below.free + _GAP)
            length, breadth = _size(block, True)
            start = (x, line.y + (below.y - line.y - length) // 2)
            self.sheet.join((x, line.y), start)
            self.sheet.join(self.sheet.add(block, start, True), (x, below.y))
            self.sheet.grounds.append((x, below.y))
            below.free = x + breadth - _GAP
            taps.append(x)
        taps = taps or [line.free + half]
        line.marks.append(taps[0] - half)
        line.free = taps[-1] + half
        if isinstance(node, str):
            self.sheet.names[node] = taps[0], line.y
        return taps

    def _finish(self, run: _Run, end: int) -> None:
        """Draw a branch, with its block in the middle of the room that it has."""
        block, y = run.branch.block, run.track.y
        room_end = min(mark for mark in run.track.marks if mark > run.room)
        start = ((run.room + room_end - _size(block, False)[0]) // 2, y)
        self.sheet.join((run.start, y), start)
        self.sheet.join(self.sheet.add(block, start, False), (end, y))
