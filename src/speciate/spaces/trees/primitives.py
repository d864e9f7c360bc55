"""What trees are made of: typed primitives and random constants."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from speciate.errors import InputError, check_count, check_function, check_number, settle

MAX_ARGUMENTS = 1000
MAX_WEIGHT = 1000


def type_name(kind: object) -> str:
    """A type as messages show it."""
    return kind.__name__ if isinstance(kind, type) else repr(kind)


def check_type(owner: str, kind: object) -> None:
    """Refuse a type that is neither a class nor a label."""
    try:
        hash(kind)
    except TypeError:
        raise InputError(f"A type of {owner} must be a class or a string, not {kind!r}.") from None


@dataclass(frozen=True, init=False)
class Primitive:
    """A kind of node: a function or, without arguments, a terminal or a variable.

    Attributes:
        name: How it prints. Any text will do.
        function: What it computes, for whatever runs the programs.
        arguments: The type of each argument. A count stands for that many of type `returns`.
        returns: Its own type. A type is a class or a string, and matches only itself.
        lazy: Whether `function` gets its arguments unevaluated.
        weight: How many times as often as a primitive of weight 1 it is drawn.
    """

    name: str
    function: Callable[..., Any] | None
    arguments: tuple[Hashable, ...]
    returns: Hashable
    lazy: bool
    weight: int
    signature: str = field(repr=False)
    """The types by name, which is how a checkpoint tells classes apart."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any] | None = None,
        arguments: int | Sequence[Hashable] = 0,
        returns: Hashable = float,
        lazy: bool = False,
        *,
        weight: int = 1,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A primitive's name must be text that is not empty, not {name!r}.")
        if function is not None:
            check_function(f"The function of {name!r}", function)
        if isinstance(arguments, str | type):
            raise InputError(f"The arguments of {name!r} must be a count or a tuple of types.")
        count = len(arguments) if isinstance(arguments, Sequence) else arguments
        count = check_count(f"The number of arguments of {name!r}", count, 0, MAX_ARGUMENTS)
        types = tuple(arguments) if isinstance(arguments, Sequence) else (returns,) * count
        for kind in (*types, returns):
            check_type(repr(name), kind)
        settle(self, name=name, function=function, arguments=types, returns=returns)
        settle(self, lazy=bool(lazy), weight=check_count("weight", weight, 1, MAX_WEIGHT))
        settle(self, signature=f"({', '.join(map(type_name, types))}) -> {type_name(returns)}")

    @property
    def arity(self) -> int:
        """The number of arguments."""
        return len(self.arguments)


@dataclass(frozen=True)
class Constants:
    """Random numbers from `low` to `high` as terminals of type `returns`.

    `whole` keeps them to whole numbers. `weight` is as for a primitive. No operator takes a
    constant out of the range, but a starting program may hold any finite number.
    """

    low: float = -1.0
    high: float = 1.0
    returns: Hashable = float
    _: KW_ONLY
    whole: bool = False
    weight: int = 1
    signature: str = field(init=False, repr=False, default="")

    def __post_init__(self) -> None:
        whole = bool(self.whole or self.returns is int)
        limit = 2.0**53 if whole else 1e300
        low = check_number("The constants' low", self.low, -limit, limit)
        high = check_number("The constants' high", self.high, low, limit)
        if whole and not (low.is_integer() and high.is_integer()):
            raise InputError(f"Whole constants need whole limits, not {low:g} and {high:g}.")
        check_type("Constants", self.returns)
        settle(self, low=low, high=high, whole=whole, signature=type_name(self.returns))
        settle(self, weight=check_count("weight", self.weight, 1, MAX_WEIGHT))
