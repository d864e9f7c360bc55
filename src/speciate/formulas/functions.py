"""The functions that formulas are built from: the built-in ones, and users' own."""

import keyword
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from speciate.errors import InputError, check_function

if TYPE_CHECKING:
    from speciate.spaces.trees.space import Trees

# Functions of two arguments come first. The evaluator's own operations follow `OWN_UNARY`.
ADD, SUB, MUL, DIV, MIN, MAX, POW, OWN_BINARY = range(8)
NEG, ABS, SQUARE, CUBE, SQRT, EXP, LOG, SIN, COS, TANH, ATAN, OWN_UNARY = range(8, 20)


@dataclass(frozen=True)
class BuiltIn:
    """A function that the evaluator has vector code for."""

    name: str
    arity: int
    opcode: int
    numpy: Callable[..., Any]
    sympy: str | None = None
    """The name of SymPy's function. Without one, `numpy` takes SymPy's expressions too."""


def _cube(value: Any) -> Any:
    return value * value * value


BUILT_IN = {
    function.name: function
    for function in (
        BuiltIn("add", 2, ADD, np.add),
        BuiltIn("sub", 2, SUB, np.subtract),
        BuiltIn("mul", 2, MUL, np.multiply),
        BuiltIn("div", 2, DIV, np.divide),
        BuiltIn("min", 2, MIN, np.minimum, "Min"),
        BuiltIn("max", 2, MAX, np.maximum, "Max"),
        BuiltIn("pow", 2, POW, np.power, "Pow"),
        BuiltIn("neg", 1, NEG, np.negative),
        BuiltIn("abs", 1, ABS, np.abs, "Abs"),
        BuiltIn("square", 1, SQUARE, np.square),
        BuiltIn("cube", 1, CUBE, _cube),
        BuiltIn("sqrt", 1, SQRT, np.sqrt, "sqrt"),
        BuiltIn("exp", 1, EXP, np.exp, "exp"),
        BuiltIn("log", 1, LOG, np.log, "log"),
        BuiltIn("sin", 1, SIN, np.sin, "sin"),
        BuiltIn("cos", 1, COS, np.cos, "cos"),
        BuiltIn("tanh", 1, TANH, np.tanh, "tanh"),
        BuiltIn("atan", 1, ATAN, np.arctan, "atan"),
    )
}
DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")


@dataclass(frozen=True)
class Function:
    """Your own function of one or two numbers, for use in formulas.

    `function` is a `numba.njit` function, or a plain one that Numba can compile. Where it has no
    value it returns NaN or raises. `sympy` makes its SymPy form from SymPy arguments; without
    that, formulas show it by name.
    """

    name: str
    function: Callable[..., float]
    arity: int = 1
    sympy: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        name = self.name
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise InputError(f"A function's name must be one word such as 'erf', not {name!r}.")
        if name in BUILT_IN:
            raise InputError(f"{name!r} is a built-in function, so give yours another name.")
        check_function(f"The function {name!r}", self.function)
        if self.arity not in (1, 2):
            raise InputError(f"{name!r} must take one or two arguments, not {self.arity!r}.")

    @property
    def opcode(self) -> int:
        """The evaluator's operation."""
        return OWN_UNARY if self.arity == 1 else OWN_BINARY

    def numpy(self, *arguments: Any) -> Any:
        """The function of each element."""
        from speciate.formulas.evaluation.own_functions import apply  # Numba is slow to import

        return apply(self, *arguments)


AnyFunction: TypeAlias = BuiltIn | Function


def choose_functions(
    functions: str | Iterable[str | AnyFunction] | None,
) -> tuple[AnyFunction, ...]:
    """Check a user's choice: names and `Function` objects, or names in one string with commas."""
    if isinstance(functions, str):
        functions = functions.replace(",", " ").split()
    if functions is not None and not isinstance(functions, Iterable):
        raise InputError(f"functions must be a list such as ['add', 'mul'], not {functions!r}.")
    chosen: dict[str, AnyFunction] = {}
    for given in DEFAULT_FUNCTIONS if functions is None else functions:
        function = BUILT_IN.get(given.strip().lower()) if isinstance(given, str) else given
        if not isinstance(function, AnyFunction):
            raise InputError(
                f"{given!r} is not a Function(name, function) or one of {', '.join(BUILT_IN)}."
            )
        if chosen.setdefault(function.name, function) != function:
            raise InputError(f"Two different functions are called {function.name!r}.")
    if not chosen:
        raise InputError("functions is empty, and a formula needs at least one.")
    return tuple(chosen.values())


def formula_space(functions: tuple[AnyFunction, ...], columns: int, **limits: Any) -> "Trees":
    """Trees whose symbols are these functions and then the columns, with random constants."""
    from speciate.spaces.trees.primitives import Constants, Primitive
    from speciate.spaces.trees.space import Trees

    primitives = [Primitive(function.name, arguments=function.arity) for function in functions]
    variables = [Primitive(f"${column}") for column in range(columns)]
    return Trees([*primitives, *variables, Constants(-2.0, 2.0)], **limits)
