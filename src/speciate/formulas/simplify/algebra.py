"""A normal form for formulas, in which constants merge and like terms cancel.

A `Sum` is a tuple of (factors, coefficient), and factors are a tuple of (atom, exponent). An atom
is an input, `("shifted", input, centre)`, `("group", Sum)` or `(function's name, *Sums)`.
Steps that hold only for positive values are taken only where the data's are.
"""

import math
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from speciate.formulas.expressions.tree import Functions, Tree, Values, evaluate
from speciate.formulas.simplify.writing import Factors, Pinned, Sum, atom_tree

_Terms: TypeAlias = dict[Factors, float]
_MOST_TERMS = 24
_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}
_ODD, _EVEN = ("sin", "tanh", "atan"), ("cos", "abs")


def _order(item: tuple[Any, float]) -> tuple[Any, ...]:
    return (0, item[0]) if isinstance(item[0], int) else (1, item[0][0] == "group", repr(item[0]))


def _sum(terms: _Terms) -> Sum:
    """The constant comes last."""
    kept = [term for term in terms.items() if term[1]]
    if len(kept) > 1:
        kept.sort(key=lambda term: (not term[0], [(_order(f), -f[1]) for f in term[0]]))
    return tuple(kept)


def _constant(value: float) -> Sum:
    return (((), value),) if value else ()


def _single(atom: Any, exponent: float = 1.0) -> Sum:
    return ((((atom, exponent),), 1.0),)


def _scaled(total: Sum, factor: float) -> Sum:
    return tuple((factors, c * factor) for factors, c in total) if factor else ()


def _split(total: Sum) -> tuple[Sum, float]:
    """What varies, and the constant."""
    return (total[:-1], total[-1][1]) if total and not total[-1][0] else (total, 0.0)


def _lone_atom(factors: Factors, name: str) -> Any:
    if len(factors) == 1 and factors[0][1] == 1 and isinstance(atom := factors[0][0], tuple):
        return atom if atom[0] == name else None
    return None


class Algebra:
    """Brings trees to the normal form, for inputs with these values."""

    def __init__(self, values: Values, functions: Functions, allowed: Collection[str]) -> None:
        self._values, self._functions, self._allowed = values, functions, allowed
        self._signs: dict[Any, int] = {}
        self._centres: dict[int, float] = {}
        self._expand = self._unit_constant = False

    def normal(self, tree: Tree, expand: bool = False, unit_constant: bool = False) -> Sum:
        """`expand` multiplies out. A sum in brackets has 1 as its first coefficient or constant."""
        self._expand, self._unit_constant = expand, unit_constant
        return self._of(tree)

    def _of(self, tree: Tree) -> Sum:
        if not isinstance(tree, tuple):
            return _single(tree) if isinstance(tree, int) else _constant(float(tree))
        name = tree[0]
        if name == "sub" and self._is_shift(*tree[1:]):
            return _single(("shifted", tree[1], Pinned(tree[2])))
        first, last = (parts := [self._of(part) for part in tree[1:]])[0], parts[-1]
        if not any(_split(part)[0] for part in parts):
            numbers = [np.array([_split(part)[1]]) for part in parts]
            return _constant(float(self._functions[name].numpy(*numbers)[0]))
        if name in ("add", "sub"):
            return self._centred(self._add(first, last if name == "add" else _scaled(last, -1)))
        if name in ("mul", "div"):
            return self._multiply(first, last if name == "mul" else self._power(last, -1))
        if name == "neg":
            return _scaled(first, -1)
        if name in _POWERS or (name == "pow" and not _split(last)[0]):
            return self._power(first, _POWERS.get(name, _split(last)[1]))
        if name == "exp":
            return self._exp(first)
        if name == "log":
            return self._log(first)
        if name == "abs" and (sign := self._sign(("group", first))):
            return _scaled(first, sign)
        if name in _ODD + _EVEN:
            return self._symmetric(name, first)
        return _single((name, *parts))

    def _add(self, *parts: Sum) -> Sum:
        terms: _Terms = {}
        for part in parts:
            for factors, coefficient in part:
                total = terms.get(factors, 0.0) + coefficient
                terms[factors] = total if abs(total) > 1e-15 * abs(coefficient) else 0.0
        return _sum(terms)

    def _centred(self, total: Sum) -> Sum:
        """Write 2*t - 2000000001 as 2*(t - 1e9) - 1, whose constants can be rounded."""
        varying, constant = _split(total)
        terms, rest = [], constant
        for factors, coefficient in varying:
            (atom, exponent), *others = factors
            if isinstance(atom, int) and exponent == 1 and not others and self._centre(atom):
                factors = ((("shifted", atom, Pinned(self._centre(atom))), 1.0),)
                rest += coefficient * self._centre(atom)
            terms.append(((factors, coefficient),))
        return self._add(*terms, _constant(rest)) if 10 * abs(rest) < abs(constant) else total

    def _is_shift(self, at: Tree, centre: Tree) -> bool:
        return isinstance(at, int) and isinstance(centre, float) and centre == self._centre(at) != 0

    def _centre(self, at: int) -> float:
        """A round number near an input that is far from zero; otherwise 0."""
        if at not in self._centres:
            low, high = float(self._values[at].min()), float(self._values[at].max())
            far = 0 < 300 * (high - low) < abs(low)
            self._centres[at] = round(low, -math.ceil(math.log10(high - low)) - 1) if far else 0.0
        return self._centres[at]

    def _multiply(self, first: Sum, second: Sum) -> Sum:
        for one, other in ((first, second), (second, first)):
            if not _split(one)[0]:
                return _scaled(other, _split(one)[1])
        if not (self._expand and len(first) * len(second) <= _MOST_TERMS):
            first, second = (self._as_term(first),), (self._as_term(second),)
        return self._add(*[self._term(a + b, c * d) for a, c in first for b, d in second])

    def _term(self, factors: Factors, coefficient: float) -> Sum:
        """One product, with the powers of each atom merged, and its exponentials too."""
        powers: dict[Any, float] = {}
        exponents = []
        for atom, exponent in factors:
            if isinstance(atom, tuple) and atom[0] == "exp":
                exponents.append(_scaled(atom[1], exponent))
            else:
                powers[atom] = powers.get(atom, 0.0) + exponent
        if exponent_sum := self._add(*exponents):
            powers["exp", exponent_sum] = 1.0
        merged = tuple(sorted((item for item in powers.items() if item[1]), key=_order))
        if group := _lone_atom(merged, "group"):
            return _scaled(group[1], coefficient)
        return ((merged, coefficient),)

    def _as_term(self, total: Sum) -> tuple[Factors, float]:
        """A sum as what its terms share, times the rest in brackets."""
        if len(total) == 1:
            return total[0]
        shared = dict(total[0][0])
        for factors, _ in total[1:]:
            own = dict(factors)
            shared = {
                a: min(e, own[a], key=abs) for a, e in shared.items() if e * own.get(a, 0) > 0
            }
        if shared:
            inverse = tuple((atom, -exponent) for atom, exponent in shared.items())
            total = self._add(*[self._term(factors + inverse, c) for factors, c in total])
            if not _split(total)[0]:
                return tuple(shared.items()), _split(total)[1]
        scale = abs(total[-1 if self._unit_constant and not total[-1][0] else 0][1])
        scale *= self._sign(("group", total)) or math.copysign(1, total[0][1])
        group = ("group", tuple((factors, c / scale) for factors, c in total))
        return (*shared.items(), (group, 1.0)), scale

    def _power(self, base: Sum, exponent: float) -> Sum:
        if not base:
            return _constant(0.0**exponent)
        if self._expand and exponent == 2:
            return self._multiply(base, base)
        factors, coefficient = self._as_term(base)
        if exponent % 1 and (coefficient < 0 or any(self._sign(a) < 1 for a, _ in factors)):
            scale = abs(coefficient)
            group = ("group", _scaled(base, 1 / scale))
            return self._term(((group, exponent),), scale**exponent)
        return self._term(tuple((a, e * exponent) for a, e in factors), coefficient**exponent)

    def _exp(self, argument: Sum) -> Sum:
        outside, inside = _constant(1.0), []
        for factors, coefficient in argument:
            if not factors and abs(coefficient) < 12:
                outside = _scaled(outside, math.exp(coefficient))
            elif (logarithm := _lone_atom(factors, "log")) and abs(coefficient) < 12:
                outside = self._multiply(outside, self._power(logarithm[1], coefficient))
            else:
                inside.append((factors, coefficient))
        return self._multiply(outside, _single(("exp", tuple(inside)))) if inside else outside

    def _log(self, argument: Sum) -> Sum:
        if len(argument) == 1 and argument[0][1] > 0:
            factors, coefficient = argument[0]
            for at, (atom, _) in enumerate(factors):
                if isinstance(atom, tuple) and atom[0] == "exp":
                    rest = self._term(factors[:at] + factors[at + 1 :], coefficient)
                    varies, number = _split(rest)
                    other = self._log(rest) if varies else _constant(math.log(number))
                    return self._add(atom[1], other)
            (atom, exponent), *others = factors
            if not others and exponent != 1 and coefficient == 1 and self._sign(atom) > 0:
                return _scaled(self._log(self._term(((atom, 1.0),), 1.0)), exponent)
        return _single(("log", argument))

    def _symmetric(self, name: str, argument: Sum) -> Sum:
        """Take out a leading minus, and whole quarter turns of a sine or cosine."""
        sign = 1.0
        if argument[0][1] < 0:
            argument, sign = _scaled(argument, -1), -1.0 if name in _ODD else 1.0
        if name in ("sin", "cos"):
            varying, phase = _split(argument)
            step = 1 if "sin" in self._allowed and "cos" in self._allowed else 2
            turns = step * round(phase / (step * math.pi / 2))
            argument = varying + _constant(phase - turns * math.pi / 2)
            turns += name == "cos"
            name, sign = ("sin", "cos")[turns % 2], sign if turns % 4 < 2 else -sign
        return _scaled(_single((name, argument)), sign)

    def _sign(self, atom: Any) -> int:
        """1 if the atom is never negative on the data, -1 if never positive, and otherwise 0."""
        if atom not in self._signs:
            values = evaluate(atom_tree(atom), self._values, self._functions)
            self._signs[atom] = 1 if np.min(values) >= 0 else -1 if np.max(values) <= 0 else 0
        return self._signs[atom]
