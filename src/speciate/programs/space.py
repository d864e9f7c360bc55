"""Trees that can be run."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from speciate.compiled.arrays import Array
from speciate.compiled.kernel import kernel
from speciate.compiled.threads import Scratch
from speciate.errors import InputError, check_count, settle
from speciate.programs.compiled import PassedProgram, copy_nodes
from speciate.programs.language import Language
from speciate.programs.plain import Machine
from speciate.spaces.space import Expression, Genes
from speciate.spaces.trees.primitives import Constants, Primitive
from speciate.spaces.trees.program import Program
from speciate.spaces.trees.space import Trees


def _each(program: Any, columns: Array) -> Array:
    return program.each(columns)  # type: ignore[no-any-return]


_each_of_ours = kernel(allocates=True)(_each)
_each_of_theirs = numba.njit(nogil=True)(_each)  # not cached, and with Numba's usual errors


class RunnableProgram(Program):
    """A `Program` that can be called, in the same way from Python and from `numba.njit` code."""

    space: "Programs"

    def __call__(self, *inputs: Any) -> Any:
        """Run it on the state, if a primitive takes one, and a value for each variable in order.

        A run that reaches the step limit ends there, with NaN, 0 or False as its value.
        """
        return self.attempt(*inputs)[0]

    def attempt(self, *inputs: Any) -> tuple[Any, bool]:
        """Run it, and return its value and whether it finished within the step limit."""
        language, idle = self.space.language, self._idle
        if len(inputs) != language.inputs:
            language.check_inputs(len(inputs))
        try:
            machine = idle.pop()
        except IndexError:  # the first call, or another thread has it
            machine = Machine(language, self.packed)
        result = machine.attempt(inputs)
        idle.append(machine)
        return result

    def each(self, columns: ArrayLike) -> Array:
        """Its value in many cases, given one row of values for each variable.

        The primitives must be pure. If they are compiled, this is much faster than calling it.
        """
        language, given = self.space.language, np.asarray(columns)
        dtype = np.dtype(language.column_kind.name)
        if given.ndim != 2 or len(given) != len(language.variables):
            raise InputError(language.columns_rule)
        if not np.can_cast(given.dtype, dtype, "same_kind"):
            raise InputError(f"each was given {given.dtype} for variables that are {dtype}.")
        given = np.ascontiguousarray(given, dtype)
        if language.plain_names:
            cases = given.T if dtype == np.uint64 else given.T.tolist()
            return np.array([self(*case) for case in cases])
        each: Callable[..., Array] = _each_of_ours if language.is_ours else _each_of_theirs
        return each(self._records, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.space, self.packed)

    def _branch(self, position: int) -> Program:
        return RunnableProgram(self.space, super()._branch(position).packed)

    @cached_property
    def _idle(self) -> list[Machine]:
        # A brood of machines would keep the garbage collector busier than the programs keep us. So
        # a program's first lasts only until another program runs; any later one lasts for good.
        language = self.space.language
        language.newest_machines.clear()
        idle = language.newest_machines = []
        return idle

    @cached_property
    def _records(self) -> Array:
        self.space._whole(self)  # compiled code runs only programs of the root's type
        return np.frombuffer(bytearray(self.packed), self.space.language.node_dtype)

    @property
    def _numba_type_(self) -> Any:
        _ = self._records
        return PassedProgram(self.space.language)


@dataclass(frozen=True, init=False, repr=False)
class Programs(Trees):
    """`Trees` whose programs a fitness function can call, in plain Python or `numba.njit`.

    A primitive whose function has a first parameter called `state` is given the state that the
    program was called with. A lazy one gets its arguments as functions to call. Each such call is
    a step, and a run ends after `max_steps`. The other keywords are those of `Trees`.

    In compiled code a value is a `bool`, an `int`, a `numpy.uint64` or else a `float`.
    """

    max_steps: int
    language: Language = field(compare=False)

    def __init__(
        self,
        primitives: Iterable[Primitive | Constants | str],
        *,
        max_steps: int = 10_000,
        **options: Any,
    ) -> None:
        super().__init__(primitives, **options)
        settle(self, max_steps=check_count("max_steps", max_steps, 0, 2**62))
        settle(self, language=Language(self, self.max_steps))

    def __getstate__(self) -> dict[str, Any]:
        # The language belongs to one process's compiler.
        return {name: item for name, item in vars(self).items() if name != "language"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        settle(self, language=Language(self, self.max_steps))

    def decode(self, genes: Genes) -> list[Program]:
        return [RunnableProgram(self, each.packed) for each in super().decode(genes)]

    def assemble(self, nodes: Iterable[Primitive | float], *returns: Hashable) -> Program:
        return RunnableProgram(self, super().assemble(nodes, *returns).packed)

    def expression(self) -> Expression:
        self.language.check_compiles()
        return Expression(copy_nodes, Scratch(self.max_size, self.language.node_dtype))
