"""Ready-made primitives, which run in Python and in compiled code."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from speciate.compiled.kernel import kernel
from speciate.errors import InputError
from speciate.spaces.trees.primitives import Primitive, type_name


@kernel(inline=True)
def _add(first: Any, second: Any) -> Any:
    return first + second


@kernel(inline=True)
def _subtract(first: Any, second: Any) -> Any:
    return first - second


@kernel(inline=True)
def _multiply(first: Any, second: Any) -> Any:
    return first * second


@kernel(inline=True)
def _divide(first: Any, second: Any) -> Any:
    return first / second if second != 0 else 1.0


@kernel(inline=True)
def _divide_whole(first: Any, second: Any) -> Any:
    return first // second if second != 0 else 1


@kernel(inline=True)
def _negate(value: Any) -> Any:
    return -value


@kernel(inline=True)
def _absolute(value: Any) -> Any:
    return abs(value)


@kernel(inline=True)
def _least(first: Any, second: Any) -> Any:
    return second if second < first else first


@kernel(inline=True)
def _greatest(first: Any, second: Any) -> Any:
    return second if second > first else first


@kernel(inline=True)
def _less(first: Any, second: Any) -> Any:
    return first < second


@kernel(inline=True)
def _equal(first: Any, second: Any) -> Any:
    return first == second


@kernel(inline=True)
def _if_less(first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    return then if first < second else otherwise


@kernel(inline=True)
def _both(first: Any, second: Any) -> Any:
    return first & second


@kernel(inline=True)
def _either(first: Any, second: Any) -> Any:
    return first | second


@kernel(inline=True)
def _differ(first: Any, second: Any) -> Any:
    return first ^ second


@kernel(inline=True)
def _not(value: Any) -> Any:
    return not value


@kernel(inline=True)
def _nand(first: Any, second: Any) -> Any:
    return not (first & second)


@kernel(inline=True)
def _nor(first: Any, second: Any) -> Any:
    return not (first | second)


@kernel(inline=True)
def _not_bits(value: Any) -> Any:
    return ~value


@kernel(inline=True)
def _nand_bits(first: Any, second: Any) -> Any:
    return ~(first & second)


@kernel(inline=True)
def _nor_bits(first: Any, second: Any) -> Any:
    return ~(first | second)


@kernel(inline=True)
def _if_bits(condition: Any, then: Any, otherwise: Any) -> Any:
    return (condition & then) | (~condition & otherwise)


@kernel(inline=True)
def _if(condition: Any, then: Any, otherwise: Any) -> Any:
    return then() if condition() else otherwise()


@kernel(inline=True)
def _where(condition: Any, then: Any, otherwise: Any) -> Any:
    return then if condition else otherwise


@kernel(inline=True)
def _last_of_two(first: Any, second: Any) -> Any:
    return second


@kernel(inline=True)
def _last_of_three(first: Any, second: Any, third: Any) -> Any:
    return third


def _table(kind: Hashable) -> dict[str, Primitive]:
    def same(function: Callable[..., Any], count: int) -> tuple[Any, ...]:
        return function, count, kind

    choice, gates = (bool, kind, kind), {"and": _both, "or": _either, "xor": _differ}
    entries = {"seq2": same(_last_of_two, 2), "seq3": same(_last_of_three, 3)}
    entries |= {"if": (_if, choice, kind, True), "where": (_where, choice, kind)}
    if kind in (float, int):
        pairs = {"add": _add, "sub": _subtract, "mul": _multiply, "min": _least, "max": _greatest}
        pairs["div"] = _divide if kind is float else _divide_whole
        entries |= {"neg": same(_negate, 1), "abs": same(_absolute, 1)}
        entries |= {"less": (_less, (kind, kind), bool), "equal": (_equal, (kind, kind), bool)}
        entries["if_less"] = same(_if_less, 4)
    elif kind is bool:
        pairs = gates | {"nand": _nand, "nor": _nor}
        entries["not"] = same(_not, 1)
    elif kind is np.uint64:
        pairs = gates | {"nand": _nand_bits, "nor": _nor_bits}
        entries |= {"not": same(_not_bits, 1), "if": same(_if_bits, 3)}
    else:
        pairs = {}
    entries |= {name: same(function, 2) for name, function in pairs.items()}
    return {name: Primitive(name, *entry) for name, entry in entries.items()}


def built_in(*names: str, over: Hashable = float) -> list[Primitive]:
    """Ready-made primitives on values of the type `over`.

    | over | names |
    |---|---|
    | `float`, `int` | add sub mul div neg abs min max if_less; less and equal return `bool` |
    | `bool` | and or not xor nand nor |
    | `numpy.uint64` | the same and if, on 64 cases at once, one a bit |
    | any | if (lazy) and where (not lazy), whose condition is a `bool`; seq2 seq3 |

    Dividing by zero gives 1. `(if_less a b c d)` is c if a < b, and otherwise d. A sequence
    evaluates its arguments in order and returns the last.
    """
    table = _table(over)
    for name in names:
        if not isinstance(name, str) or name not in table:
            raise InputError(
                f"There is no built-in {name!r} over {type_name(over)}; choose from "
                f"{', '.join(sorted(table))}."
            )
    return [table[name] for name in names]
