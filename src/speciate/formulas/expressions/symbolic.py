"""A formula as a SymPy expression. Only this module imports SymPy, which takes a while."""

from collections.abc import Sequence
from typing import Any

import sympy

from speciate.formulas.expressions.numbers import exact_form
from speciate.formulas.expressions.tree import Functions, Tree
from speciate.formulas.functions import Function


def to_sympy(tree: Tree, names: Sequence[str], functions: Functions) -> Any:
    """The expression, with a plain `Symbol` of the given name for each input."""
    if isinstance(tree, int):
        return sympy.Symbol(names[tree])
    if isinstance(tree, float):
        return _number(tree)
    name, function = tree[0], functions[tree[0]]
    parts = [to_sympy(part, names, functions) for part in tree[1:]]
    if isinstance(function, Function):
        return (function.sympy or sympy.Function(name))(*parts)
    # SymPy would spread a number over a sum or take one out of exp, and so lose digits or overflow
    # in 0.1*(t - 1e9). It would also work out powers of numbers, however long that takes.
    first = parts[0]
    if name == "pow" and isinstance(tree[2], float) and tree[2] % 1 == 0.5:
        parts[1] = sympy.Rational(tree[2])
    if (
        (name == "mul" and first.is_Number and parts[1].is_Add)
        or (name == "exp" and (first.is_Add or first.is_number))
        or (name == "pow" and (first.is_number or first.as_coeff_Mul()[0] != 1))
    ):
        return getattr(sympy, name if name == "exp" else name.title())(*parts, evaluate=False)
    return (getattr(sympy, function.sympy) if function.sympy else function.numpy)(*parts)


def _number(value: float) -> Any:
    if (exact := exact_form(abs(value))) is None:
        whole = value.is_integer() and abs(value) < 1e15
        digits = 15 if float(f"{value:.15g}") == value else 17
        return sympy.Integer(int(value)) if whole else sympy.Float(repr(value), digits)
    fraction = sympy.Rational(exact.top if value > 0 else -exact.top, exact.bottom)
    if exact.power % 1:
        return fraction * (exact.root * sympy.pi) ** sympy.Rational(exact.power)
    return fraction * sympy.sqrt(exact.root) * sympy.pi ** int(exact.power)
