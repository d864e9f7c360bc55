"""Block stacking (Koza 1992): nine blocks, some stacked and the rest on a table, must spell a word.

The blocks are numbered 1 to 9 in the goal's order, from the bottom. A stack is one whole number,
with four bits a block and the bottom block lowest.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream, derive_key
from speciate.compiled.threads import Scratch
from speciate.programs.space import Programs
from speciate.programs.task import Task, tournament_ga
from speciate.spaces.trees.primitives import Primitive
from speciate.spaces.trees.program import Program

BLOCKS = 9
FALSE, TRUE = 0, BLOCKS + 1
LOOP_LIMIT, CASE_LIMIT = 25, 100
"""The most turns of one loop, and of all the loops in a case."""
STACK, HEIGHT, CORRECT, STACKED, MOVES, TURNS = range(_CELLS := 6)
"""The state. CORRECT is the length of the right run at the bottom; STACKED has a bit a block."""


@kernel(inline=True)
def current_stack(state: IntArray) -> Any:
    """CS: the top block."""
    return state[STACK] >> 4 * (state[HEIGHT] - 1) if state[HEIGHT] else FALSE


@kernel(inline=True)
def top_correct_block(state: IntArray) -> Any:
    """TB: the highest block that, with all below it, is in its place."""
    return state[CORRECT]


@kernel(inline=True)
def next_needed(state: IntArray) -> Any:
    """NN: the block that belongs on that one."""
    return state[CORRECT] + 1 if state[CORRECT] < BLOCKS else FALSE


@kernel(inline=True)
def move_to_stack(state: IntArray, block: int) -> int:
    """MS: stack the block, if it is on the table."""
    if not FALSE < block < TRUE or state[STACKED] >> block & 1:
        return FALSE
    height = state[HEIGHT]
    state[STACK] |= block << 4 * height
    state[STACKED] |= 1 << block
    state[HEIGHT] = height + 1
    state[CORRECT] += state[CORRECT] == height and block == height + 1
    state[MOVES] += 1
    return TRUE


@kernel(inline=True)
def move_to_table(state: IntArray, block: int) -> int:
    """MT: if the block is anywhere in the stack, take the top one off."""
    if not state[STACKED] >> block & 1:
        return FALSE
    height = state[HEIGHT] - 1
    top = state[STACK] >> 4 * height
    state[STACK] ^= top << 4 * height
    state[STACKED] ^= 1 << top
    state[HEIGHT] = height
    state[CORRECT] -= state[CORRECT] > height
    state[MOVES] += 1
    return TRUE


@kernel(inline=True)
def equal(first: int, second: int) -> int:
    """EQ."""
    return TRUE if first == second else FALSE


@kernel(inline=True)
def negate(value: int) -> int:
    """NOT."""
    return TRUE if value == FALSE else FALSE


@kernel(inline=True)
def do_until(state: IntArray, work: Callable[[], int], is_done: Callable[[], int]) -> int:
    """DU: test, and work, until the test is met or the turns are used up."""
    turns = 0
    while is_done() == FALSE:
        if turns == LOOP_LIMIT or state[TURNS] >= CASE_LIMIT:
            return FALSE
        turns += 1
        state[TURNS] += 1
        work()
    return TRUE


SPACE = Programs(
    [
        Primitive("CS", current_stack, 0, int),
        Primitive("TB", top_correct_block, 0, int),
        Primitive("NN", next_needed, 0, int),
        Primitive("MS", move_to_stack, 1, int),
        Primitive("MT", move_to_table, 1, int),
        Primitive("EQ", equal, 2, int),
        Primitive("NOT", negate, 1, int),
        Primitive("DU", do_until, 2, int, lazy=True),
    ],
    max_steps=100_000,  # the limits on turns come first
)


@kernel
def _play(program: Any, starts: IntArray, state: IntArray, counts_moves: bool) -> int:
    total = 0
    for case in range(len(starts)):
        for cell in range(_CELLS):
            state[cell] = starts[case, cell]
        program(state)
        total += state[MOVES] if counts_moves else int(state[CORRECT] == BLOCKS)
    return total


def pack(blocks: Iterable[int]) -> int:
    """A stack, from its blocks with the bottom one first."""
    return sum(block << 4 * level for level, block in enumerate(blocks))


def start_states(stacks: IntArray) -> IntArray:
    """The state for each stack."""
    states = np.zeros((len(stacks), _CELLS), np.int64)
    states[:, STACK] = stacks
    for level in range(BLOCKS):
        block = stacks >> 4 * level & 15
        states[:, HEIGHT] += block > 0
        states[:, CORRECT] += (states[:, CORRECT] == level) & (block == level + 1)
        states[:, STACKED] |= 1 << block & ~1
    return states


def training_stacks(seed: int = 0) -> IntArray:
    """166 stacks like Koza's: 10 correct, 8 with one wrong block on top, 148 with two or more.

    His own are not published, so the last two groups are generated.
    """
    stream = Stream(derive_key(seed, "stacks"), 0)

    def spoiled(correct: int, more: int) -> int:
        """`correct` blocks in place, and on them `more`, of which the first is wrong."""
        while True:
            rest = sorted(range(correct + 1, BLOCKS + 1), key=lambda _: stream.random())
            if rest[0] != correct + 1:
                return pack([*range(1, correct + 1), *rest[:more]])

    stacks = {pack(range(1, height + 1)): None for height in range(BLOCKS + 1)}
    stacks |= {spoiled(correct, 1): None for correct in range(BLOCKS - 1)}
    while len(stacks) < 166:
        correct = stream.below(BLOCKS - 1)
        stacks[spoiled(correct, 2 + stream.below(BLOCKS - 1 - correct))] = None
    return np.array(list(stacks), np.int64)


def all_stacks() -> IntArray:
    """All 986,410 stacks."""
    levels, used = [np.zeros(1, np.int64)], np.zeros(1, np.int64)
    for level in range(BLOCKS):
        below, free = np.nonzero(~used[:, None] >> np.arange(BLOCKS) & 1)
        levels.append(levels[-1][below] | (free + 1) << 4 * level)
        used = used[below] | 1 << free
    return np.concatenate(levels)


def _task(stacks: IntArray | None, counts_moves: bool) -> Task:
    starts = start_states(training_stacks() if stacks is None else np.asarray(stacks, np.int64))
    return Task(
        SPACE, _play, (starts, Scratch(_CELLS), counts_moves), len(starts), tournament_ga(300)
    )


def block_stacking(stacks: IntArray | None = None) -> Task:
    """The fitness is the number of `stacks` that are solved, by default of the 166."""
    return _task(stacks, counts_moves=False)


def count_moves(program: Program | str, stacks: IntArray | None = None) -> int:
    """How many blocks a program moves over all the stacks."""
    return _task(stacks, counts_moves=True).score(program)
