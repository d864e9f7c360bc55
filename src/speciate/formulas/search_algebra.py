"""Quick algebra on plain trees: constants are gathered, and like terms and factors joined.

A plain tree is a column's number, a float, or a function's name followed by its arguments.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from typing import Any, TypeAlias

from speciate.formulas.functions import BUILT_IN

Tree: TypeAlias = Any
# Factors go by their text, because column 1 and the constant 1.0 are equal as keys.
_Product: TypeAlias = tuple[tuple[str, int], ...]
_Sum: TypeAlias = dict[_Product, float]
_POWERS = {"square": 2, "cube": 3}
_CLOSE = 1e-11


def size_of(tree: Tree) -> int:
    """The number of nodes."""
    return 1 + sum(map(size_of, tree[1:])) if type(tree) is tuple else 1


def leaves_of(tree: Tree) -> list[Tree]:
    """The columns and constants, from left to right."""
    if type(tree) is not tuple:
        return [tree]
    return [leaf for branch in tree[1:] for leaf in leaves_of(branch)]


def map_leaves(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """The tree with each leaf changed, from left to right."""
    if type(tree) is not tuple:
        return change(tree)
    return (tree[0], *[map_leaves(branch, change) for branch in tree[1:]])


def variants(tree: Tree, change: Callable[[Tree], Iterable[Tree]]) -> Iterator[Tree]:
    """Every tree in which one subtree is replaced by one of its changes."""
    yield from change(tree)
    for place in range(1, len(tree) if type(tree) is tuple else 0):
        for branch in variants(tree[place], change):
            yield (*tree[:place], branch, *tree[place + 1 :])


def joined(name: str, trees: Iterable[Tree]) -> Tree:
    """The sum or product of some trees."""
    return reduce(lambda first, second: (name, first, second), trees)


def condense(tree: Tree, names: Collection[str]) -> Tree:
    """An equal tree that is no larger, and brings in only add, mul and the functions named."""
    algebra = _Algebra(names)
    try:
        simpler = algebra.write(algebra.read(tree))
    except (ArithmeticError, ValueError):
        return tree
    finite = all(map(math.isfinite, leaves_of(simpler)))
    return simpler if finite and size_of(simpler) <= size_of(tree) else tree


class _Algebra:
    """Reads a tree as a sum of multiples of products, and writes that as a small tree."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.trees: dict[str, Tree] = {}
        self.sums: dict[str, _Sum] = {}

    def factor(self, tree: Tree) -> _Product:
        self.trees[text := repr(tree)] = tree
        return ((text, 1),)

    def single(self, terms: _Sum) -> tuple[float, _Product]:
        """A sum as a multiple of one product."""
        if len(terms) < 2:
            product, multiple = next(iter(terms.items()), ((), 0.0))
            return multiple, product
        sizes = Counter(float(f"{abs(terms[p]):.11g}") for p in sorted(terms) if p)
        common = sizes.most_common(1)[0][0]
        common = min((abs(each) for each in terms.values()), key=lambda each: abs(each - common))
        common *= 1 if max(terms.values()) > 0 else -1
        terms = {product: multiple / common for product, multiple in terms.items()}
        product = self.factor(self.write(terms))
        self.sums[product[0][0]] = terms
        return common, product

    def times(self, *parts: tuple[_Sum, int]) -> _Sum:
        multiple, powers = 1.0, Counter[str]()
        for terms, power in parts:
            own, product = self.single(terms)
            multiple *= own**power
            for text, inner in product:
                powers[text] += inner * power
        product = tuple(sorted(each for each in powers.items() if each[1]))
        if len(product) == 1 and product[0][1] == 1 and product[0][0] in self.sums:
            return {inner: multiple * own for inner, own in self.sums[product[0][0]].items()}
        return {product: multiple} if multiple else {}

    def read(self, tree: Tree) -> _Sum:
        if type(tree) is not tuple:
            return {self.factor(tree): 1.0} if type(tree) is int else {(): tree} if tree else {}
        name, parts = tree[0], [self.read(branch) for branch in tree[1:]]
        if name in ("add", "sub", "neg"):
            terms = dict(parts[0]) if name != "neg" else {}
            for product, multiple in parts[-1].items():
                terms[product] = terms.get(product, 0.0) + (1 if name == "add" else -1) * multiple
            return {product: multiple for product, multiple in terms.items() if multiple}
        if name in ("mul", "div"):
            return self.times((parts[0], 1), (parts[1], 1 if name == "mul" else -1))
        if name in _POWERS:
            return self.times((parts[0], _POWERS[name]))
        if name in BUILT_IN and not any(product for part in parts for product in part):
            value = float(BUILT_IN[name].numpy(*(part.get((), 0.0) for part in parts)))
            return self.read(value)
        if name in ("sqrt", "log") and (len(parts[0]) == 1 or any(p and abs(m) != 1 for p, m in parts[0].items())):
            multiple, product = self.single(parts[0])
            inner = self.times(({product: math.copysign(1, multiple)}, 1))
            outer = self.factor((name, self.write(inner)))
            if name == "sqrt":
                return {outer: math.sqrt(abs(multiple))}
            return {outer: 1.0} | self.read(math.log(abs(multiple)))
        if name == "exp" and 0 < abs(shift := parts[0].get((), 0.0)) < 30:
            rest = {product: multiple for product, multiple in parts[0].items() if product}
            return {self.factor((name, self.write(rest))): math.exp(shift)}
        return {self.factor((name, *map(self.write, parts))): 1.0}

    def power_product(self, powers: dict[str, int]) -> list[Tree]:
        """The factors of a product of positive powers."""
        if "cube" in self.names and set(powers.values()) == {3}:
            return [("cube", joined("mul", [self.trees[text] for text in powers]))]
        if "square" not in self.names:
            return [self.trees[text] for text, power in powers.items() for _ in range(power)]
        factors = [self.trees[text] for text, power in powers.items() if power % 2]
        if halves := {text: power // 2 for text, power in powers.items() if power > 1}:
            factors.append(("square", joined("mul", self.power_product(halves))))
        return factors

    def write_term(self, multiple: float, product: _Product) -> Tree:
        above = self.power_product({text: power for text, power in product if power > 0})
        below = self.power_product({text: -power for text, power in product if power < 0})
        if abs(multiple - 1) > _CLOSE or not above:
            above.insert(0, multiple)
        top = joined("mul", above)
        return ("div", top, joined("mul", below)) if below else top

    def write(self, terms: _Sum) -> Tree:
        groups: dict[str, list[_Product]] = {}
        for product in sorted(terms, key=lambda each: (not each, terms[each] < 0, each)):
            size = abs(terms[product]) if "sub" in self.names else terms[product]
            groups.setdefault(f"{size:.11g}" if product else "", []).append(product)
        signed = []
        for size_text, products in groups.items():
            if len(products) == 1 or size_text == "1":
                signed += [(terms[product], product) for product in products]
            else:  # terms with the same multiple share it
                multiple = terms[products[0]]
                shared = self.write({product: terms[product] / multiple for product in products})
                signed.append((multiple, self.factor(shared)))
        total: Tree = 0.0
        for place, (multiple, product) in enumerate(sorted(signed, key=lambda each: each[0] < 0)):
            minus = place > 0 and multiple < 0 and "sub" in self.names
            term = self.write_term(-multiple if minus else multiple, product)
            total = ("sub" if minus else "add", total, term) if place else term
        return total
