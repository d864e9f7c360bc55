"""A genome that holds a network's wiring and weights, and the kernels that read and edit it.

Cell 0 counts the hidden units. Then comes a table of weights, where 0 is no link. It has a row for
each hidden unit there is room for, then one for each output; and a column for each input, the bias
and each hidden unit. A hidden unit reads only earlier ones, so no genome can hold a cycle.
"""

import math
from typing import NamedTuple

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream

MAX_WEIGHT = 1e9
_NEW_SPREAD = 2.0  # of a new unit's incoming weights: enough to bend it
_NEW_LINKS = 4  # a new unit reads about so many others, and the bias


class Shape(NamedTuple):
    """What kernels need to know of the space."""

    inputs: int
    outputs: int
    room: int
    """The most hidden units."""
    hidden: int
    output: int
    """This and `hidden` are positions in `ACTIVATIONS`."""


@kernel(inline=True)
def row_start(shape: Shape, row: int) -> int:
    """The first cell of a row of the table."""
    return 1 + row * (shape.inputs + 1 + shape.room)


@kernel(inline=True)
def span(shape: Shape, hidden: int, step: int) -> tuple[int, int]:
    """The cells of the links that may lead into a unit, counted from the first hidden one."""
    first = row_start(shape, step if step < hidden else shape.room + step - hidden)
    return first, first + shape.inputs + 1 + min(step, hidden)


@kernel(inline=True)
def unpack(
    genome: FloatArray,
    shape: Shape,
    units: IntArray,
    starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    activations: IntArray,
) -> int:
    """Fill arrays as large as `Wirings.blank()` for `forward`, and return the number of steps.

    Pass on `units[:steps]`. The outputs end at unit `inputs + steps`.
    """
    hidden, links = int(genome[0]), 0
    starts[0] = 0
    for step in range(hidden + shape.outputs):
        first, stop = span(shape, hidden, step)
        for cell in range(first, stop):
            if genome[cell] != 0.0:
                sources[links], weights[links] = cell - first, genome[cell]
                links += 1
        units[step], starts[step + 1] = shape.inputs + 1 + step, links
        activations[step] = shape.hidden if step < hidden else shape.output
    return hidden + shape.outputs


@kernel(inline=True)
def bounded(weight: float) -> float:
    """A weight kept within bounds, and away from the 0 that would cut its link."""
    return math.copysign(min(max(abs(weight), 1e-300), MAX_WEIGHT), weight)


@kernel
def start_genome(stream: Stream, genome: FloatArray, shape: Shape) -> None:
    """In a row of zeros, link every input and the bias to every output."""
    for step in range(shape.outputs):
        first, stop = span(shape, 0, step)
        for cell in range(first, stop):
            genome[cell] = bounded(stream.normal() * min(1.0, 3.0 / math.sqrt(stop - first)))


@kernel
def pick_cell(stream: Stream, genome: FloatArray, shape: Shape, linked: bool) -> int:
    """The cell of a uniformly chosen link, or of a missing one; 0 if there is none."""
    hidden, seen, chosen = int(genome[0]), 0, 0
    for step in range(hidden + shape.outputs):
        first, stop = span(shape, hidden, step)
        for cell in range(first, stop):
            if (genome[cell] != 0.0) == linked:
                seen += 1
                if stream.below(seen) == 0:
                    chosen = cell
    return chosen


@kernel
def add_unit(stream: Stream, genome: FloatArray, shape: Shape) -> None:
    """Add a last hidden unit, which reads some earlier units and feeds an output."""
    hidden = int(genome[0])
    if hidden == shape.room:
        return
    genome[0] = hidden + 1
    first, stop = span(shape, hidden + 1, hidden)
    sure = stream.below(stop - first - 1)
    sure += sure >= shape.inputs
    for source in range(stop - first):
        share = _NEW_LINKS / shape.inputs if source < shape.inputs else 1 / (hidden + 1)
        if source == sure or source == shape.inputs or stream.chance(share):
            genome[first + source] = bounded(_NEW_SPREAD * stream.normal())
    reader = row_start(shape, shape.room + stream.below(shape.outputs))
    genome[reader + stop - first] = bounded(stream.normal())


@kernel
def remove_unit(genome: FloatArray, shape: Shape, unit: int) -> None:
    """Remove a hidden unit and its links, and close the gap."""
    hidden, columns = int(genome[0]), shape.inputs + 1 + shape.room
    for cell in range(row_start(shape, unit), row_start(shape, hidden)):
        genome[cell] = genome[cell + columns] if cell < row_start(shape, hidden - 1) else 0.0
    for row in range(shape.room + shape.outputs):
        first = row_start(shape, row) + shape.inputs + 1
        for cell in range(first + unit, first + hidden - 1):
            genome[cell] = genome[cell + 1]
        genome[first + hidden - 1] = 0.0
    genome[0] = hidden - 1


@kernel
def rewire(stream: Stream, genome: FloatArray, shape: Shape) -> None:
    """Add or remove one unit or link. Units that nothing reads any more go too."""
    move, hidden = stream.random(), int(genome[0])
    if move < 0.4:
        add_unit(stream, genome, shape)
    elif move < 0.55 and hidden:
        remove_unit(genome, shape, stream.below(hidden))
    else:
        cell = pick_cell(stream, genome, shape, move < 0.75)
        if cell:
            genome[cell] = 0.0 if move < 0.75 else bounded(stream.normal())
    for unit in range(int(genome[0]) - 1, -1, -1):
        read = False
        for row in range(shape.room + shape.outputs):
            read |= genome[row_start(shape, row) + shape.inputs + 1 + unit] != 0.0
        if not read:
            remove_unit(genome, shape, unit)


@kernel
def mutate(stream: Stream, genome: FloatArray, shape: Shape, rewiring: float) -> None:
    """Rewire with the given probability. Otherwise shift the weights into one unit, or into all."""
    if stream.chance(rewiring):
        rewire(stream, genome, shape)
        return
    hidden = int(genome[0])
    steps = hidden + shape.outputs
    only = stream.below(2 * steps)
    size = 2.0 * 0.01 ** (stream.random() ** 2)  # most steps are bold, and some are fine
    for step in range(steps):
        if step == only or only >= steps:
            first, stop = span(shape, hidden, step)
            for cell in range(first, stop):
                if genome[cell] != 0.0:
                    genome[cell] = bounded(genome[cell] + size * stream.normal())


@kernel
def cross(
    stream: Stream, mother: FloatArray, father: FloatArray, daughter: FloatArray, son: FloatArray
) -> None:
    """Each child has one parent's wiring. Shared links move along the line through the parents."""
    share = 1.5 * stream.random() - 1.0
    for cell in range(len(mother)):
        hers, his = mother[cell], father[cell]
        if cell and hers != 0.0 and his != 0.0:
            hers, his = bounded(hers + share * (his - hers)), bounded(his + share * (hers - his))
        daughter[cell], son[cell] = hers, his
