"""Which spellings are one category, in training data and in new data."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speciate.tables.numerals import NO_VALUE, parse_number
from speciate.tables.words import fold, tidy

_WHOLE = re.compile(r"(-?\d+)[.,]00?")


def factorize(cells: Iterable[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct cells, and each cell's position among them."""
    position: defaultdict[Any, int] = defaultdict()
    position.default_factory = position.__len__
    codes = np.fromiter(map(position.__getitem__, cells), np.int32)
    position.default_factory = None  # a cycle would keep every cell alive
    return list(position), codes


def label(text: str) -> str:
    """A category's own spelling: no stray spaces, and `1` for `1.0`."""
    text = tidy(text)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def choose_labels(texts: list[str], counts: list[int], keep_case: bool) -> list[str | None]:
    """Each text's category, or None if it marks a missing cell. The commonest spelling wins."""
    labels = list(map(label, texts))
    distinct = set(labels)
    missing = {word for word in labels if word.casefold() in NO_VALUE}
    others = distinct - missing
    missing -= {"Na", "Nan", "Nat"}  # sodium, and names
    if others and all(len(word) <= 5 and word.isupper() for word in others):
        short = sum(len(word) == 2 for word in others)
        missing -= {"NA"} if short or others & {"EMEA", "APAC"} else set()  # a region's code
    if others & {"+", "++"}:
        missing -= {"-", "--"}
    if keep_case or len(set(map(str.casefold, distinct))) == len(distinct):
        return [None if word in missing else word for word in labels]
    uses: Counter[str] = Counter()
    for word, count in zip(labels, counts, strict=True):
        uses[word] += count
    best = {word.casefold(): word for word in sorted(uses, key=lambda word: (uses[word], word))}
    return [None if word in missing else best[word.casefold()] for word in labels]


def encode(labels: Sequence[str | None]) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The sorted categories, and each label's position among them or -1."""
    categories = sorted({word for word in labels if word is not None})
    position: dict[str | None, int] = {word: at for at, word in enumerate(categories)}
    return tuple(categories), np.array([position.get(word, -1) for word in labels], np.int32)


def match(texts: list[str], categories: tuple[str, ...]) -> NDArray[np.int32]:
    """Each text's position among known categories, or -1, by the closest spelling that fits one."""
    codes = np.full(len(texts), -1, np.int32)
    keys: tuple[Callable[[str], str], ...] = (str, label, _meaning)
    for key in keys:
        unmatched = np.flatnonzero(codes < 0).tolist()
        if not unmatched:
            break
        position: dict[str, int] = {}
        for at, word in enumerate(map(key, categories)):
            position[word] = -1 if word in position else at
        codes[unmatched] = [position.get(key(texts[at]), -1) for at in unmatched]
    return codes


def _meaning(text: str) -> str:
    """What survives a trip through a spreadsheet or a data frame."""
    text = fold(label(text))
    if text.isdecimal():
        return text.lstrip("0") or "0"
    number = parse_number(text, ".") or parse_number(text, ",")
    if number and not number[1]:
        return repr(number[0]).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
