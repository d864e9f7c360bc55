"""The artificial ant on the Santa Fe trail (Koza 1992): 89 pellets on a 32 by 32 torus."""

from collections.abc import Callable
from typing import Any

import numpy as np

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import Scratch
from speciate.errors import check_count
from speciate.programs.builtin import built_in
from speciate.programs.space import Programs
from speciate.programs.task import Task, tournament_ga
from speciate.spaces.trees.primitives import Primitive

SIDE = 32
TRAIL = """
0:1-3 1:3 2:3,25-27 3:3,24,29 4:3,24,29 5:3-6,8-12,21-22 6:12,29 7:12,20 8:12,20 9:12,20,29 10:20
11:12 12:12,29 13:12,20 14:12,20,26-28 15:17,23 17:12 18:12,16,24 19:12,16,27 20:12,16 21:12,16
22:12,26 23:12,23 24:3-4,7-11,16 25:1,16 26:1,16 27:1,8-14 28:1,7 29:7 30:2-5
"""
"""The pellets, as row:columns."""
ROW, COLUMN, SOUTH, EAST, TIME, HUNGER, FOOD = range(7)
"""The state: the place, the heading, the time and pellets left, and then a word of food a row."""
_CELLS = FOOD + SIDE
_WRAP = SIDE - 1


@kernel(inline=True)
def move(state: IntArray) -> None:
    """Step forward, and eat what is there."""
    if state[TIME] > 0:
        state[TIME] -= 1
        row = state[ROW] = (state[ROW] + state[SOUTH]) & _WRAP
        column = state[COLUMN] = (state[COLUMN] + state[EAST]) & _WRAP
        state[HUNGER] -= state[FOOD + row] >> column & 1
        state[FOOD + row] &= ~(1 << column)


@kernel(inline=True)
def left(state: IntArray) -> None:
    """Turn left."""
    state[TIME] -= 1
    state[SOUTH], state[EAST] = -state[EAST], state[SOUTH]


@kernel(inline=True)
def right(state: IntArray) -> None:
    """Turn right."""
    state[TIME] -= 1
    state[SOUTH], state[EAST] = state[EAST], -state[SOUTH]


@kernel(inline=True)
def if_food_ahead(state: IntArray, then: Callable[[], int], otherwise: Callable[[], int]) -> int:
    """Do one thing or the other."""
    row, column = (state[ROW] + state[SOUTH]) & _WRAP, (state[COLUMN] + state[EAST]) & _WRAP
    return then() if state[FOOD + row] >> column & 1 else otherwise()


@kernel
def _count_eaten(program: Any, start: IntArray, state: IntArray) -> Any:
    for cell in range(_CELLS):
        state[cell] = start[cell]
    while state[TIME] > 0 and state[HUNGER] > 0:
        program(state)
    return start[HUNGER] - state[HUNGER]


def pellets() -> list[tuple[int, int]]:
    """The row and the column of each pellet."""
    places: list[tuple[int, int]] = []
    for line in TRAIL.split():
        row, spans = line.split(":")
        for ends in (span.split("-") for span in spans.split(",")):
            places += [(int(row), column) for column in range(int(ends[0]), int(ends[-1]) + 1)]
    return places


def santa_fe_ant(time: int = 600, **options: Any) -> Task:
    """The program repeats until `time` moves and turns are spent. The fitness is the pellets eaten.

    The other keywords are those of `Programs`.
    """
    actions = [Primitive(action.__name__, action, 0, int) for action in (move, left, right)]
    choice = Primitive("if_food_ahead", if_food_ahead, 2, int, lazy=True)
    space = Programs([choice, *built_in("seq2", "seq3", over=int), *actions], **options)
    start, food = np.zeros(_CELLS, np.int64), pellets()
    start[[EAST, TIME, HUNGER]] = 1, check_count("time", time), len(food)
    for row, column in food:
        start[FOOD + row] |= 1 << column
    return Task(space, _count_eaten, (start, Scratch(_CELLS)), len(food), tournament_ga(4000))
