"""What a space's primitives mean: who gets the state, which are variables, and their kinds."""

import contextlib
import hashlib
import inspect
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target

from speciate.compiled.cache import source_stamp
from speciate.compiled.kernel import Kernel, is_compiled
from speciate.errors import InputError
from speciate.spaces.trees.primitives import Primitive
from speciate.spaces.trees.space import Trees

MAX_DEPTH = 1000
"""Running a program recurses, and this many levels fit in any thread's stack."""
_STACK_WORDS = 2**15  # the most that `each` keeps on the stack
_BLOCK = 256
_KINDS: dict[Hashable, Any] = {bool: types.boolean, int: types.int64, np.uint64: types.uint64}

_languages: dict[str, "Language"] = {}
_tokens: dict[tuple[str, tuple[int, ...]], str] = {}
_namesakes: Counter[str] = Counter()


class Instruction(NamedTuple):
    """A primitive, with the Numba types of its values."""

    name: str
    function: Callable[..., Any] | None
    arguments: tuple[Any, ...]
    returns: Any
    lazy: bool
    takes_state: bool
    position: int
    """For a variable, its place among the variables."""

    @property
    def python(self) -> Any:
        """The function without Numba."""
        function = self.function
        if isinstance(function, Kernel):
            return function.function
        return getattr(function, "py_func", function)


def _kind(label: Hashable) -> Any:
    return _KINDS.get(label, types.float64)


def _instruction(primitive: Primitive, position: int) -> Instruction:
    name, function, count = primitive.name, primitive.function, primitive.arity
    if function is None and count:
        raise InputError(f"{name!r} has arguments, so it needs a function.")
    parameters, takes_state = None, False
    if function is not None:
        with contextlib.suppress(ValueError):  # many of Python's and NumPy's own have no signature
            parameters = inspect.signature(getattr(function, "__wrapped__", function))
    if parameters is not None:
        takes_state = next(iter(parameters.parameters), None) == "state"
        try:
            parameters.bind(*range(count + takes_state))
        except TypeError:
            raise InputError(
                f"{name!r} has {count} argument{'s' * (count != 1)}, but its function takes "
                f"{parameters}; only a first parameter called state is given the state."
            ) from None
    arguments, returns = tuple(map(_kind, primitive.arguments)), _kind(primitive.returns)
    return Instruction(name, function, arguments, returns, primitive.lazy, takes_state, position)


def _compiles(function: Any) -> bool:
    if is_compiled(function) or isinstance(function, FunctionType):
        return is_compiled(function)
    cpu_target.target_context.refresh()  # loads what Numba knows of operator, math and NumPy
    cpu_target.typing_context.refresh()
    try:
        return isinstance(cpu_target.typing_context.resolve_value_type(function), types.Callable)
    except ValueError:
        return False


class Language:
    """All that is needed to run the programs of a space."""

    def __init__(self, space: Trees, max_steps: int) -> None:
        depth = min(space.max_depth, space.max_size - 1)
        if depth > MAX_DEPTH:
            raise InputError(f"To run programs, max_depth must be at most {MAX_DEPTH}.")
        self.instructions: list[Instruction] = []
        self.variables: list[Any] = []
        for primitive in space.primitives:
            self.instructions.append(_instruction(primitive, len(self.variables)))
            if primitive.function is None:
                self.variables.append(_kind(primitive.returns))
        self.functions = [each.function for each in self.instructions if each.function is not None]
        self.returns, self.max_steps = _kind(space.returns), max_steps
        self.has_constants = bool(space.constants)
        self.has_state = any(each.takes_state for each in self.instructions)
        self.inputs = self.has_state + len(self.variables)
        self.most_arguments = max((each.arity for each in space.primitives), default=0)
        self.block = max(1, min(_BLOCK, _STACK_WORDS // max(1, depth * self.most_arguments)))
        """How many cases `each` does at a time."""
        self.newest_machines: list[Any] = []
        self.columns_rule = f"each takes one row for each of the {len(self.variables)} variables."

    @cached_property
    def is_ours(self) -> bool:
        """Whether all the primitives are in this package, so that its code may be cached."""
        return all(isinstance(each, Kernel) and each.is_ours for each in self.functions)

    @cached_property
    def plain_names(self) -> list[str]:
        """The primitives that only Python can run."""
        given = (each for each in self.instructions if each.function is not None)
        return [each.name for each in given if not _compiles(each.function)]

    @cached_property
    def token(self) -> str:
        """A name for this language alone, which is the same in each process if it is ours."""
        kernels = [each.function for each in self.functions if isinstance(each, Kernel)]
        description = (
            [(each._replace(function=None), each.function is None) for each in self.instructions],
            [(each.__module__, each.__qualname__) for each in kernels],
            (self.returns, self.max_steps, self.has_constants, self.block, self.is_ours),
            source_stamp(["speciate.programs.compiled", *(each.__module__ for each in kernels)]),
        )
        digest = hashlib.sha256(repr(description).encode()).hexdigest()[:20]
        key = (digest, tuple(map(id, self.functions)))  # `_languages` keeps them alive
        if key not in _tokens:
            _tokens[key] = f"program_{digest}_{_namesakes[digest]}"
            _languages[_tokens[key]] = self
            _namesakes[digest] += 1
        return _tokens[key]

    @cached_property
    def node_dtype(self) -> np.dtype[Any]:
        """A cell, under a second name that tells the compiler which language it is in."""
        return np.dtype({"names": ["cell", self.token], "formats": ["i8"] * 2, "offsets": [0, 0]})

    @cached_property
    def node_type(self) -> Any:
        """The same as a Numba type."""
        return numba.from_dtype(self.node_dtype)

    def check_compiles(self) -> None:
        """Refuse primitives that compiled code cannot call."""
        for name in self.plain_names:
            raise InputError(
                f"The fitness is compiled but the primitive {name!r} is plain Python; put "
                "numba.njit on both or take it off the fitness."
            )

    def check_inputs(self, count: int) -> None:
        """Refuse a call with the wrong number of inputs."""
        if count != self.inputs:
            names = [each.name for each in self.instructions if each.function is None]
            wanted = ", ".join(["state"] * self.has_state + names)
            raise InputError(f"These programs take ({wanted:.200}), but were given {count}.")

    @cached_property
    def column_kind(self) -> Any:
        """The kind of the variables, if programs can be run on many cases at once."""
        for each in self.instructions:
            if each.lazy or each.takes_state:
                raise InputError(
                    f"each needs pure primitives, but {each.name!r} "
                    f"{'is lazy' if each.lazy else 'takes the state'}; call the program instead."
                )
        if len(set(self.variables)) != 1:
            raise InputError("each needs variables that all have the same type.")
        return self.variables[0]


def language_of(node_type: Any) -> Language | None:
    """The language that an array's Numba record type names, if any."""
    names = getattr(node_type, "fields", ())
    return next((_languages[name] for name in names if name in _languages), None)
