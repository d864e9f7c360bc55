"""From the normal form back to a short tree."""

import functools
import math
from collections import Counter
from typing import Any, TypeAlias

from speciate.formulas.expressions.numbers import cleaned
from speciate.formulas.expressions.tree import Tree, size_of

Factors: TypeAlias = tuple[tuple[Any, float], ...]
Sum: TypeAlias = tuple[tuple[Factors, float], ...]
_Signed: TypeAlias = tuple[float, Tree]


class Pinned(float):
    """A constant that fitting leaves as it is."""


def atom_tree(atom: Any) -> Tree:
    """One factor."""
    if isinstance(atom, int):
        return atom
    if atom[0] == "shifted":
        return ("sub", *atom[1:])
    return sum_tree(atom[1]) if atom[0] == "group" else (atom[0], *map(sum_tree, atom[1:]))


@functools.lru_cache(512)
def sum_tree(total: Sum) -> Tree:
    """The sum, with shared factors and coefficients outside brackets where that is shorter."""
    if not total:
        return 0.0
    plain = _added([_product(factors, abs(c), sign=c) for factors, c in total])
    shorter = _factored(total) if len(total) > 1 else None
    return plain if shorter is None else min(plain, shorter, key=size_of)


def _factored(total: Sum) -> Tree | None:
    """The sum with the commonest factor, or else the commonest coefficient, taken out once."""
    atoms = Counter((atom, e > 0) for factors, _ in total for atom, e in factors)
    sizes = Counter(cleaned(abs(c)) for _, c in total if abs(c) != 1)
    shared: dict[Any, float] = {}
    if atoms and (commonest := atoms.most_common(1)[0])[1] > 1:
        inside = [t for t in total if commonest[0] in [(atom, e > 0) for atom, e in t[0]]]
        powers = [dict(factors) for factors, _ in inside]
        for atom, exponent in powers[0].items():
            if all(own.get(atom, 0) * exponent > 0 for own in powers):
                shared[atom] = min((own[atom] for own in powers), key=abs)
    elif sizes and (usual := sizes.most_common(1)[0])[1] > 1:
        inside = [term for term in total if cleaned(abs(term[1])) == usual[0]]
    else:
        return None
    magnitudes = {cleaned(abs(c)) for _, c in inside}
    scale = magnitudes.pop() if len(magnitudes) == 1 else 1.0
    sign = -1 if all(c < 0 for _, c in inside) else 1
    rest = tuple(
        (
            tuple((a, e - shared.get(a, 0)) for a, e in factors if e != shared.get(a)),
            cleaned(sign * c / scale),
        )
        for factors, c in inside
    )
    bracketed = (*shared.items(), (("group", rest), 1.0))
    others = tuple(term for term in total if term not in inside)
    return sum_tree(((bracketed, sign * scale), *others))


def _added(terms: list[_Signed]) -> Tree:
    """A positive term goes first if there is one."""
    sign, tree = terms.pop(next((at for at, term in enumerate(terms) if term[0] > 0), 0))
    tree = tree if sign > 0 else _negated(tree)
    for sign, term in terms:
        tree = ("add" if sign > 0 else "sub", tree, term)
    return tree


def _negated(tree: Tree) -> Tree:
    if isinstance(tree, float):
        return -tree
    if isinstance(tree, tuple) and tree[0] in ("mul", "div"):
        return (tree[0], _negated(tree[1]), tree[2])
    return ("neg", tree)


def _product(factors: Factors, magnitude: float, sign: float) -> _Signed:
    above = [_raised(atom_tree(atom), e) for atom, e in factors if e > 0 and e != 0.5]
    below = [_raised(atom_tree(atom), -e) for atom, e in factors if e < 0 and e != -0.5]
    # Square roots go under one sign.
    if roots := tuple((atom, 2 * e) for atom, e in factors if abs(e) == 0.5):
        side = above if any(e > 0 for _, e in roots) else below
        roots = roots if side is above else tuple((atom, 1.0) for atom, _ in roots)
        side.append(("sqrt", _product(roots, 1.0, 1)[1]))
    if not math.isfinite(magnitude):
        raise OverflowError
    if (magnitude := cleaned(magnitude)) != 1 or not above:
        above.insert(0, magnitude)
    return sign, ("div", _multiplied(above), _multiplied(below)) if below else _multiplied(above)


def _raised(base: Tree, exponent: float) -> Tree:
    if exponent in (1, 2, 3):
        return base if exponent == 1 else ("square" if exponent == 2 else "cube", base)
    return ("pow", base, cleaned(exponent) if 2 * exponent % 1 else Pinned(exponent))


def _multiplied(trees: list[Tree]) -> Tree:
    return functools.reduce(lambda left, right: ("mul", left, right), trees)
