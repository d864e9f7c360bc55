"""S-expressions, written and read without recursion.

A name that could be taken for anything else is written as a JSON string.
"""

import difflib
import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping

from speciate.errors import InputError
from speciate.spaces.trees.primitives import Primitive

_BARE = re.compile(r'[^\s()"]+')
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_TOKEN = re.compile(rf'[()]|{_BARE.pattern}|"(?:[^"\\]|\\.)*+"?', re.DOTALL)


@functools.lru_cache(maxsize=4096)
def _spelling(name: str) -> str:
    if name.isprintable() and _BARE.fullmatch(name) and not _NUMBER.fullmatch(name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def label(node: Primitive | float) -> str:
    """How one node is written. It reads back exactly."""
    return _spelling(node.name) if isinstance(node, Primitive) else repr(node)


def write(nodes: Iterable[Primitive | float]) -> str:
    """The S-expression of nodes in prefix order."""
    words, waiting = [], []
    for node in nodes:
        word = label(node)
        if isinstance(node, Primitive) and node.arguments:
            word = "(" + word
            waiting.append(node.arity)
        else:
            while waiting and waiting[-1] == 1:
                waiting.pop()
                word += ")"
            if waiting:
                waiting[-1] -= 1
        words.append(word)
    return " ".join(words)


def find(name: str, primitives: Mapping[str, Primitive]) -> Primitive:
    """The primitive with this name."""
    if name in primitives:
        return primitives[name]
    lowered = {each.lower(): each for each in primitives}
    nearest = difflib.get_close_matches(name[:100].lower(), lowered, 1)
    hint = f" (did you mean {lowered[nearest[0]]!r}?)" if nearest else ""
    raise InputError(f"There is no primitive {name[:60]!r}{hint}.")


class Reader:
    """The nodes of a text in prefix order, with their parentheses and argument counts checked."""

    def __init__(self, text: str, primitives: Mapping[str, Primitive], has_constants: bool) -> None:
        self.text, self.primitives, self.has_constants = text, primitives, has_constants
        self.position = 0

    def placed(self, error: InputError) -> InputError:
        """The error, with the place that reading has reached."""
        line = self.text.count("\n", 0, self.position) + 1
        column = self.position - self.text.rfind("\n", 0, self.position)
        place = f"line {line}, column {column}" if "\n" in self.text else f"column {column}"
        return InputError(f"At {place} of the program: {error}")

    def _node(self, word: str) -> Primitive | float:
        if word.startswith('"'):
            try:
                word = json.loads(word, strict=False)
            except ValueError:
                raise InputError("A quoted name is not closed, or has a bad escape.") from None
        elif _NUMBER.fullmatch(word) and (self.has_constants or word not in self.primitives):
            return float(word)
        return find(word, self.primitives)

    def __iter__(self) -> Iterator[Primitive | float]:
        calls: list[Primitive] = []
        counts = [0]  # the arguments so far of the whole text, and of each open call
        opening = False
        for token in _TOKEN.finditer(self.text):
            self.position, word = token.start(), token.group()
            if opening:
                node = None if word in "()" else self._node(word)
                if not isinstance(node, Primitive):
                    raise InputError("A primitive's name must follow '('.")
                opening = False
                calls.append(node)
                counts.append(0)
                yield node
            elif word == ")":
                if not calls:
                    raise InputError("This ')' closes nothing.")
                if counts[-1] < calls[-1].arity:
                    raise wrong_count(calls[-1], counts[-1])
                del calls[-1], counts[-1]
            elif not calls and counts[0]:
                raise InputError("Text follows the end of the program.")
            elif calls and counts[-1] == calls[-1].arity:
                raise wrong_count(calls[-1], "more")
            else:
                counts[-1] += 1
                opening = word == "("
                if not opening:
                    node = self._node(word)
                    if isinstance(node, Primitive) and node.arguments:
                        raise InputError(f"{node.name!r} takes arguments, so '(' must precede it.")
                    yield node
        self.position = len(self.text)
        if calls or opening:
            raise InputError("A ')' is missing.")
        if not counts[0]:
            raise InputError("The text is empty.")


def wrong_count(primitive: Primitive, given: object) -> InputError:
    """The error for a wrong number of arguments."""
    plural = "" if primitive.arity == 1 else "s"
    return InputError(f"{primitive.name!r} takes {primitive.arity} argument{plural}, not {given}.")
