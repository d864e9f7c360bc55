"""A formula as text and as LaTeX. Constants keep every digit, so both compute what it does."""

import re
from collections.abc import Sequence

from speciate.display import printable
from speciate.formulas.expressions.numbers import exact_form
from speciate.formulas.expressions.tree import Tree

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_Piece = tuple[str, int]
"""Some text, and how tightly it holds together."""

_GREEK = re.compile(
    "alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|iota|kappa|[lL]ambda|mu|nu|[xX]i|rho"
    "|[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)
_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class Text:
    """Writes Python's notation, with `names` for the inputs."""

    pi = "pi"

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def write(self, tree: Tree) -> str:
        """The whole formula."""
        return self._piece(tree)[0]

    def _piece(self, tree: Tree) -> _Piece:
        if isinstance(tree, int):
            return self._names[tree], _ATOM
        if isinstance(tree, float) or tree[0] in ("mul", "div", "neg"):
            return self._product(tree)
        name, first, last = tree[0], tree[1], tree[-1]
        if name in ("add", "sub"):
            sign = "+" if name == "add" else "-"
            return f"{self.write(first)} {sign} {self._held(self._piece(last), _PRODUCT)}", _SUM
        if name in ("square", "cube", "pow"):
            exponent = last if name == "pow" else 2.0 if name == "square" else 3.0
            return self._power(self._piece(first), self._piece(exponent))
        return self._call(name, [self.write(part) for part in tree[1:]]), _ATOM

    def _product(self, tree: Tree) -> _Piece:
        sides: tuple[list[_Piece], list[_Piece]] = ([], [])
        negative = self._gather(tree, *sides)
        above, below = sides[0] or [("1", _ATOM)], sides[1]
        piece = self._joined(above)
        if below:
            piece = self._fraction(piece, self._joined(below)), _PRODUCT
        return (f"-{self._held(piece, _PRODUCT)}", _SUM) if negative else piece

    def _gather(self, tree: Tree, above: list[_Piece], below: list[_Piece]) -> bool:
        """Sort factors to the two sides of one fraction, and tell whether it is negative."""
        if isinstance(tree, float):
            self._constant(abs(tree), above, below)
            return tree < 0
        if isinstance(tree, int) or tree[0] not in ("mul", "div", "neg"):
            above.append(self._piece(tree))
            return False
        negative = self._gather(tree[1], above, below)
        if tree[0] == "mul":
            return negative != self._gather(tree[2], above, below)
        if tree[0] == "neg":
            return not negative
        if isinstance(tree[2], tuple) and tree[2][0] == "mul":
            inner: list[_Piece] = []
            top: list[_Piece] = []
            flipped = self._gather(tree[2], top, inner)
            if not inner:
                below += top
                return negative != flipped
        below.append(self._piece(tree[2]))
        return negative

    def _constant(self, value: float, above: list[_Piece], below: list[_Piece]) -> None:
        if (exact := exact_form(value)) is None:
            above.append(self._decimal(repr(value).removesuffix(".0")))
            return
        above += [(str(exact.top), _ATOM)] * (exact.top > 1)
        below += [(str(exact.bottom), _ATOM)] * (exact.bottom > 1)
        side, pi = below if exact.power < 0 else above, (self.pi, _ATOM)
        root = [(str(exact.root), _ATOM)] * (exact.root > 1) + [pi] * bool(exact.power % 1)
        if root:
            side.append((self._call("sqrt", [self._joined(root)[0]]), _ATOM))
        elif power := int(abs(exact.power)):
            side.append(pi if power == 1 else self._power(pi, (str(power), _ATOM)))

    def _joined(self, factors: list[_Piece]) -> _Piece:
        if len(factors) == 1:
            return factors[0]
        return self._times([self._held(factor, _PRODUCT) for factor in factors]), _PRODUCT

    def _held(self, piece: _Piece, needed: int) -> str:
        return piece[0] if piece[1] >= needed else self._bracketed(piece[0])

    def _bracketed(self, text: str) -> str:
        return f"({text})"

    def _decimal(self, digits: str) -> _Piece:
        return digits, _ATOM

    def _times(self, factors: list[str]) -> str:
        return "*".join(factors)

    def _fraction(self, above: _Piece, below: _Piece) -> str:
        return f"{self._held(above, _PRODUCT)}/{self._held(below, _POWER)}"

    def _power(self, base: _Piece, exponent: _Piece) -> _Piece:
        return f"{self._held(base, _ATOM)}**{self._held(exponent, _ATOM)}", _POWER

    def _call(self, name: str, arguments: list[str]) -> str:
        return f"{name}({', '.join(arguments)})"


class Latex(Text):
    """Writes LaTeX for maths mode. It needs the amsmath package."""

    pi = r"\pi"

    def _bracketed(self, text: str) -> str:
        return rf"\left({text}\right)"

    def _decimal(self, digits: str) -> _Piece:
        mantissa, _, power = digits.partition("e")
        return (rf"{mantissa} \cdot 10^{{{int(power)}}}", _PRODUCT) if power else (digits, _ATOM)

    def _times(self, factors: list[str]) -> str:
        later = ((r" \cdot " if text[0].isdigit() else r" \, ") + text for text in factors[1:])
        return factors[0] + "".join(later)

    def _fraction(self, above: _Piece, below: _Piece) -> str:
        return rf"\frac{{{above[0]}}}{{{below[0]}}}"

    def _power(self, base: _Piece, exponent: _Piece) -> _Piece:
        return f"{self._held(base, _ATOM)}^{{{exponent[0]}}}", _POWER

    def _call(self, name: str, arguments: list[str]) -> str:
        inside = ", ".join(arguments)
        if name == "sqrt":
            return rf"\sqrt{{{inside}}}"
        if name == "abs":
            return rf"\left|{inside}\right|"
        name = {"atan": "arctan", "log": "ln"}.get(name, name)
        return rf"\operatorname{{{name.translate(_ESCAPES)}}}{self._bracketed(inside)}"


def latex_name(name: str) -> str:
    """A letter or a Greek letter's name as a symbol, with any subscript; other names as text."""
    parts = re.fullmatch(rf"({_GREEK.pattern}|[A-Za-z])(?:_?([0-9]+)|_([A-Za-z]))?", name)
    if parts is None:
        return rf"\text{{{printable(name).translate(_ESCAPES)}}}"
    letter, subscript = parts[1], parts[2] or parts[3]
    return (letter if len(letter) == 1 else f"\\{letter}") + (f"_{{{subscript}}}" * bool(subscript))
