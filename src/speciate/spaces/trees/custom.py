"""Users' own operators on programs, which are immutable, so the functions return new ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from speciate.compiled.arrays import IntArray
from speciate.compiled.stream import Stream
from speciate.errors import InputError, check_function
from speciate.spaces.custom import encode_checked
from speciate.spaces.operators import (
    Cross,
    Crossover,
    Mutate,
    Mutation,
    each_genome,
    each_pair,
    require_space,
)
from speciate.spaces.space import Space
from speciate.spaces.trees.program import Program
from speciate.spaces.trees.space import Trees


@dataclass(frozen=True)
class ProgramMutation(Mutation):
    """Your own mutation: `function(stream, program)` returns a program, or its text."""

    function: Callable[[Stream, Program], Program | str]

    def __post_init__(self) -> None:
        check_function("ProgramMutation's function", self.function)

    def bind(self, space: Space, threads: int) -> Mutate:
        trees = require_space(self, space, Trees)

        def change(stream: Stream, row: IntArray) -> None:
            changed = self.function(stream, *trees.decode(row[None]))
            (row[:],) = encode_checked(trees, [changed], self.function)

        return each_genome(change, threads)


@dataclass(frozen=True)
class ProgramCrossover(Crossover):
    """Your own crossover: `function(stream, first, second)` returns two programs."""

    function: Callable[[Stream, Program, Program], Sequence[Program | str]]

    def __post_init__(self) -> None:
        check_function("ProgramCrossover's function", self.function)

    def bind(self, space: Space, threads: int) -> Cross:
        trees = require_space(self, space, Trees)

        def cross(stream: Stream, *rows: IntArray) -> None:
            pair: Any = self.function(stream, *(trees.decode(row[None])[0] for row in rows[:2]))
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(f"A crossover must return two programs, not {pair!r:.80}.")
            rows[2][:], rows[3][:] = encode_checked(trees, pair, self.function)

        return each_pair(cross, threads)
