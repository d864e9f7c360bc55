"""Making children by the grammar's moves, and passing over those that were tried before."""

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.maths import bits_of
from speciate.compiled.pointers import at, by_reference
from speciate.compiled.stream import Stream
from speciate.formulas.functions import ADD, CUBE, DIV, MUL, NEG, SQUARE, SUB
from speciate.formulas.search.moves import (
    ANY,
    AT_BINARY,
    AT_COLUMN,
    AT_CONSTANT,
    AT_ROOT,
    AT_UNARY,
    COLUMN,
    DRAWS,
    END,
    IT,
    MATE,
    ONE,
    OWN,
    PART,
    SECOND,
    SMALL,
    Grammar,
)
from speciate.spaces.space import Genes
from speciate.spaces.trees.nodes import (
    BOX,
    constant_cell,
    is_constant,
    node_cell,
    subtree_size,
    symbol,
)

_ROOT_SHARE = 0.15
_ATTEMPTS = 8
_RETRY_SHARE = 0.1  # constants that start elsewhere may reach a better fit
SPARE = 64
"""Cells of working memory beyond those of the trees."""


@kernel
def _copy(source: IntArray, start: int, stop: int, target: IntArray, length: int) -> int:
    for cell in range(start, stop):
        target[length] = source[cell]
        length += 1
    return length


@kernel
def _move(
    stream: Stream,
    parent: IntArray,
    mate: IntArray,
    grammar: Grammar,
    most: int,
    nodes: IntArray,
    waiting: IntArray,
) -> int:
    """Write the parent with one move made, sizes aside. Returns the length, or 0 if too long."""
    place, part = 1, AT_ROOT
    if not stream.chance(_ROOT_SHARE):
        place += stream.below(parent[0])
        if is_constant(parent[place]):
            part = AT_CONSTANT
        elif symbol(parent[place]) >= grammar.functions:
            part = AT_COLUMN
        else:
            part = AT_UNARY if grammar.opcodes[symbol(parent[place])] >= NEG else AT_BINARY
    length = _copy(parent, 1, place, nodes, 0)
    waiting[0], depth = part, 1
    while depth:
        depth -= 1
        word = waiting[depth]
        if PART <= word < BOX:
            entry = grammar.entries[(word - PART) * DRAWS + stream.below(DRAWS)]
            while grammar.words[entry] != END:
                waiting[depth] = grammar.words[entry]
                depth, entry = depth + 1, entry - 1
        elif word < COLUMN:
            source = mate if word == MATE else parent
            start = place if word == IT else place + 1
            if word == SECOND:
                start += subtree_size(parent[start])
            elif word >= OWN:
                start = 1 + stream.below(source[0])
            length = _copy(source, start, start + subtree_size(source[start]), nodes, length)
        else:
            if word == COLUMN:
                word = node_cell(grammar.functions + stream.below(grammar.columns), 1)
            elif word <= ANY:
                value = 2 * stream.random() - 1
                value *= 1e-4 if word == SMALL else 1 + 3 * stream.random()
                word = constant_cell(1.0 if word == ONE else value)
            nodes[length] = word
            length += 1
        if length > most or depth > SPARE // 2:
            return 0
    return _copy(parent, place + subtree_size(parent[place]), parent[0] + 1, nodes, length)


@kernel
def _tidy(nodes: IntArray, length: int, grammar: Grammar) -> int:
    """Set the sizes and drop what does nothing, from the right. Returns where the root is."""
    top = length
    for place in range(length - 1, -1, -1):
        cell = nodes[place]
        if not is_constant(cell) and symbol(cell) < grammar.functions:
            opcode, size = grammar.opcodes[symbol(cell)], subtree_size(nodes[top])
            second = nodes[top + size] if opcode < NEG else nodes[top]
            if is_constant(nodes[top]) and is_constant(second):
                top += opcode < NEG  # fitting will find the one constant that stands for it all
                continue
            cell = node_cell(symbol(cell), 1 + size + (subtree_size(second) if opcode < NEG else 0))
            if opcode == SUB or opcode == DIV:  # noqa: SIM109 (a tuple compiles slowly)
                same = 0
                while same < size and nodes[top + same] == nodes[top + size + same]:
                    same += 1
                if same == size:
                    top, cell = top + 2 * size, constant_cell(1.0 if opcode == DIV else 0.0)
        top -= 1
        nodes[top] = cell
    # Linear scaling does the work of constants at the root.
    while subtree_size(nodes[top]) > 2 and grammar.opcodes[symbol(nodes[top])] <= DIV:
        if is_constant(nodes[top + 1 + subtree_size(nodes[top + 1])]):
            top += 1
        elif is_constant(nodes[top + 1]) and grammar.opcodes[symbol(nodes[top])] != DIV:
            top += 2
        else:
            break
    return top


@kernel
def vary(
    stream: Stream,
    mother: IntArray,
    father: IntArray,
    daughter: IntArray,
    son: IntArray,
    whole_grammar: Grammar,
    most: int,
    scratch: IntArray,
) -> None:
    """Make each child from a parent by one move, with at most `most` nodes."""
    grammar, nodes, waiting = by_reference(whole_grammar), at(scratch, SPARE), at(scratch, 0)
    parent, mate, child = at(mother, 0), at(father, 0), at(daughter, 0)
    for _ in range(2):
        length = _copy(parent, 0, parent[0] + 1, child, 0)
        for _ in range(_ATTEMPTS):
            made = _move(stream, parent, mate, grammar, most + 4, nodes, waiting)
            root = _tidy(nodes, made, grammar) if made else 0
            if made and subtree_size(nodes[root]) <= most:
                child[0] = subtree_size(nodes[root])
                length = _copy(nodes, root, root + child[0], child, 1)
                break
        for cell in range(length, len(daughter)):
            child[cell] = 0
        parent, mate, child = mate, parent, at(son, 0)


@kernel
def mark_new(
    key: int, children: Genes, grammar: Grammar, seen: IntArray, stack: FloatArray, kept: IntArray
) -> int:
    """List the children whose form is not in `seen`, and add it. Returns how many there are.

    A form is known by its size and its value at one arbitrary point, with every constant alike,
    so the order of a sum or a product does not matter.
    """
    count = 0
    for row in range(len(children)):
        tree, top, constants = at(children, row), 0, 0
        for place in range(tree[0], 0, -1):
            number = symbol(tree[place])
            if is_constant(tree[place]):
                value, constants = 0.7390851332151607, constants + 1
            elif number >= grammar.functions:
                value = 1 + Stream(0, number).random()
            else:
                opcode = grammar.opcodes[number]
                top -= 1 if opcode >= NEG else 2
                second = stack[top]
                first = second if opcode >= NEG else stack[top + 1]
                if opcode <= SUB:
                    value = first + second if opcode == ADD else first - second
                elif opcode <= DIV:
                    value = first * second if opcode == MUL else first / second
                elif SQUARE <= opcode <= CUBE:
                    value = first * first * (first if opcode == CUBE else 1.0)
                else:
                    mixed = (bits_of(first) >> 16) * 31 + (bits_of(second) >> 16)
                    value = 1 + Stream(mixed, number).random()
            stack[top] = value
            top += 1
        code = Stream(bits_of(stack[0]) >> 16, tree[0]).below(2**62)
        slot = code & (len(seen) - 1)
        if seen[slot] != code or (constants > 0 and Stream(key, row).chance(_RETRY_SHARE)):
            seen[slot], kept[count] = code, row
            count += 1
    return count
