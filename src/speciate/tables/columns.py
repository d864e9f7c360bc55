"""Deciding what a column of text holds, and converting it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError
from speciate.tables import categories, dates, numerals
from speciate.tables.layout import Grid
from speciate.tables.table import CategoryColumn, Column, ColumnSpec, Kind, NumberColumn
from speciate.tables.words import counted, fold, listed, quoted

_LONG = 200_000  # rows from which Polars saves more time than importing it takes
_FEW = 10  # distinct values that a column of categories may well have


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as texts, and each row's position among them. A text may come twice."""

    name: str
    texts: Sequence[str]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, name: str, joined: str) -> Cells:
        """From cells with a NUL before and after each.

        Repeated texts are parsed once, where finding them is cheaper than parsing.
        """
        repeats = len(set(joined[1:200_000].split("\0", 2000)[:-1])) <= 1000
        texts: Sequence[str]
        if len(joined) > _LONG and joined.count("\0", 0, 30 * _LONG) > _LONG:
            from speciate.tables.bulk import Texts

            texts = Texts(joined)
            if repeats:
                return cls(name, *texts.factorize())
        else:
            texts = joined[1:-1].split("\0")
            if repeats:
                return cls(name, *categories.factorize(texts))
        cells = cls(name, texts, np.arange(len(texts), dtype=np.int32))
        vars(cells).update(joined=joined, counts=np.ones(len(texts), np.intp))  # already known
        return cells

    @cached_property
    def joined(self) -> str:
        """The texts, with a NUL before and after each."""
        return "\0" + "\0".join(self.texts) + "\0"

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many rows hold each text."""
        return np.bincount(self.codes, minlength=len(self.texts))


class ColumnReader:
    """Reads the text columns of one file or, with no grid, of one data frame."""

    def __init__(
        self,
        grid: Grid | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        keep_case: bool = True,
    ) -> None:
        self.notes: list[str] = []
        self._grid = grid
        self._separator = grid.separator if grid else None
        self._decimal = decimal
        self._day_first = day_first
        self._keep_case = keep_case

    def read(self, cells: Cells, kind: Kind | None = None) -> Column:
        """Read training data as the given kind, or as the kind that its cells show."""
        return self._values(cells, kind) or self._categories(cells)

    def read_unless_key(self, cells: Cells) -> Column | None:
        """As `read`, but None for a long column of distinct words, which is slow to encode."""
        if column := self._values(cells, None):
            return column
        if len(cells.texts) == len(cells.codes) > 1000:
            words = cells.joined[1:-1].casefold().replace(" ", "").split("\0")
            if len(set(words)) == len(words):
                return None
        return self._categories(cells)

    def read_if_numbers(self, cells: Cells) -> NumberColumn | None:
        """The column if it plainly holds numbers. Anything else is no error."""
        try:
            return self._numbers(cells, None)
        except InputError:
            return None

    def _values(self, cells: Cells, kind: Kind | None) -> NumberColumn | None:
        column = None
        if kind in (None, "number"):
            column = self._numbers(cells, kind and ColumnSpec(cells.name, kind))
        if column is None and kind in (None, "date"):
            column = self._dates(cells, kind and ColumnSpec(cells.name, kind))
        return column

    def read_as(self, spec: ColumnSpec, cells: Cells) -> Column:
        """Read new data as a model's training data was read."""
        if spec.kind != "category":
            column = (self._numbers if spec.kind == "number" else self._dates)(cells, spec)
            assert column is not None
            return column
        cells = replace(cells, texts=list(cells.texts))
        codes = categories.match(list(cells.texts), spec.categories)
        unseen = [
            at
            for at in np.flatnonzero(codes < 0).tolist()
            if fold(cells.texts[at]) not in numerals.NO_VALUE
        ]
        if unseen:
            rows = counted(int(cells.counts[unseen].sum()), "row")
            words = listed(list(dict.fromkeys(cells.texts[at].strip() for at in unseen)), 3)
            self.notes.append(
                f"In {rows}, {spec.name!r} has a value that the model never saw, which counts as "
                f"missing: {words}."
            )
        return CategoryColumn(spec.name, codes[cells.codes], spec.categories)

    def _categories(self, cells: Cells) -> CategoryColumn:
        labels = categories.choose_labels(list(cells.texts), cells.counts.tolist(), self._keep_case)
        for text, word in zip(cells.texts, labels, strict=True):
            if word not in (None, text) and (spelling := categories.label(text)) != word:
                self.notes.append(
                    f"In {cells.name!r}, words that differ only in letter case, such as "
                    f"{listed([spelling, str(word)])}, are one category; --keep-case parts them."
                )
                break
        names, codes = categories.encode(labels)
        return CategoryColumn(cells.name, codes[cells.codes], names)

    def _numbers(self, cells: Cells, spec: ColumnSpec | None) -> NumberColumn | None:
        """The column as numbers. With no `spec` to demand that, None if it holds other things."""
        if spec is None and not any(map(numerals.is_number, _probe(cells))):
            return None
        mark, doubtful = self._decimal_mark(cells, spec.decimal if spec else None)
        values, words, units = numerals.parse_numbers(cells.texts, cells.joined, mark or ".")
        if words:
            mixed = all(numerals.is_number(cells.texts[at]) for at in words)
            if spec is None and not mixed and not _words_are_strays(cells, values, words):
                return None
            what = "has another decimal mark than the rest" if mixed else "is not a number"
            self._refuse_stray(cells, words[0], what, spec)
        if doubtful is not None:
            self._refuse(
                cells,
                doubtful,
                "could hold a decimal mark or a thousands separator",
                'pass --decimal "," or --decimal "." to name the decimal mark',
            )
        if len(units.keys() - {""}) > 1 or units.keys() == {"", "%"}:
            first, second = sorted(at for unit, at in units.items() if unit or "%" in units)[:2]
            what = f"is not in the same unit as {quoted(cells.texts[first])}"
            self._refuse_stray(cells, second, what, spec)
        if "%" in units:
            self.notes.append(f"In {cells.name!r}, percentages are shares: 5% is 0.05.")
        return NumberColumn(cells.name, values[cells.codes], decimal=mark)

    def _decimal_mark(self, cells: Cells, remembered: str | None) -> tuple[str | None, int | None]:
        """The column's decimal mark, and the position of a cell that leaves it in doubt."""
        present = [mark for mark in ".," if mark in cells.joined]
        if not present or self._decimal:
            return self._decimal if present else None, None
        if present == ["."] and self._separator is None:
            return ".", None  # workbooks and frames hold real numbers, which we spell so
        usual = "," if self._separator == ";" else "."
        shown = numerals.marks_shown(cells.joined, most=20 if len(present) == 1 else 2000)
        if len(shown) == 2:
            return usual, None  # cells with the other mark are then reported
        proven = next(iter(shown), None)
        doubtful = None if present == [proven] else numerals.first_doubtful(cells.joined)
        if doubtful is None:
            return proven, None
        at, seen = doubtful
        if proven and (proven in (seen, usual) or seen in shown[proven]):
            return proven, None
        if not proven:
            # Taking a mark for thousands needs more than one sign, since it changes values most.
            elsewhere = self._marks_in_file
            if len(elsewhere) == 1 and (elsewhere[0] in (seen, usual) or self._separator == "\t"):
                return elsewhere[0], None
            if remembered in (seen, usual) and not elsewhere:
                return remembered, None
            if seen == usual == "." and elsewhere != [","]:
                return ".", None
        return usual, at

    def _dates(self, cells: Cells, spec: ColumnSpec | None) -> NumberColumn | None:
        """The column as dates. With no `spec` to demand that, None if it holds other things."""
        if spec is None and not any(
            dates.is_date(text) and not dates.is_season(text) for text in _probe(cells)
        ):
            return None
        texts, day_of, clocks = dates.split_clocks(cells.joined)
        if spec is not None:  # 20260304 is a date only when we are told so
            texts = [
                f"{t[:4]}-{t[4:6]}-{t[6:]}" if len(t) == 8 and t.isdecimal() else t for t in texts
            ]
        order, doubtful = self._day_order(texts, spec.day_first if spec else None)
        days = np.array([dates.parse_date(text, bool(order)) for text in texts], np.float64)
        values = days[day_of] + clocks
        blank = np.array([fold(text) in numerals.NO_NUMBER for text in texts])
        if words := np.flatnonzero(np.isnan(values) & ~blank[day_of]).tolist():
            mixed = all(dates.is_date(cells.texts[at]) for at in words)
            if spec is None and not mixed and not _words_are_strays(cells, values, words):
                return None
            what = f"does not have the {'day' if order else 'month'} first, as other dates do"
            self._refuse_stray(cells, words[0], what if mixed else "is not a date", spec)
        if doubtful is not None:
            fix = "pass --day-first or --month-first"
            self._refuse(
                cells,
                int((day_of == doubtful).argmax()),
                "could have the day or the month first",
                fix,
            )
        return NumberColumn(cells.name, values[cells.codes], is_date=True, day_first=order)

    def _day_order(
        self, texts: list[str], remembered: bool | None
    ) -> tuple[bool | None, int | None]:
        """Whether the day comes first, and the position of a cell that leaves it in doubt."""
        open_at = [at for at, text in enumerate(texts) if dates.order_mark(text)]
        if not open_at or self._day_first is not None:
            return self._day_first if open_at else None, None
        if shown := dates.orders_shown(texts):
            return next(iter(shown)), None
        if len(self._orders_in_file) == 1:
            return self._orders_in_file[0], None
        if all(dates.order_mark(texts[at]) == "." for at in open_at):
            return True, None  # no country writes month.day.year
        if remembered is not None:
            return remembered, None
        for at in open_at:
            if dates.parse_date(texts[at], True) != dates.parse_date(texts[at], False):
                return None, at
        return None, None

    @cached_property
    def _marks_in_file(self) -> list[str]:
        sample = set(self._grid.sample()) if self._grid else set()
        return list(numerals.marks_shown("\0".join(["", *sorted(sample), ""]), len(sample)))

    @cached_property
    def _orders_in_file(self) -> list[bool]:
        sample = self._grid.sample() if self._grid else []
        return list(dates.orders_shown([text for text in sample if dates.order_mark(text) != "."]))

    def _refuse_stray(self, cells: Cells, at: int, what: str, spec: ColumnSpec | None) -> NoReturn:
        fix = "correct it or leave it empty"
        if spec is None:
            fix += f", or pass --category {cells.name!r} or --ignore {cells.name!r}"
        self._refuse(cells, at, what, fix)

    def _refuse(self, cells: Cells, at: int, what: str, fix: str) -> NoReturn:
        row = int((cells.codes == at).argmax())
        place = f"row {row}"
        if self._grid:
            place = f"line {self._grid.lines[row]} of {self._grid.source}"
        elif "--" in fix:
            fix = "convert the column to numbers, dates or a categorical type"
        text = quoted(cells.texts[at].strip())
        raise InputError(f"In {place}, {text} in column {cells.name!r} {what}; {fix}.")


def _probe(cells: Cells) -> list[str]:
    """Some of the commonest texts, from all over the column, that are not missing."""
    order = np.arange(len(cells.texts))
    if cells.counts.min() < cells.counts.max():
        order = np.argsort(-cells.counts, kind="stable")
    chosen = np.concatenate([order[:30], order[:: len(order) // 30 + 1]]).tolist()
    return [cells.texts[at] for at in chosen if fold(cells.texts[at]) not in numerals.NO_NUMBER]


def _words_are_strays(cells: Cells, values: NDArray[np.float64], words: list[int]) -> bool:
    """Whether words among numbers or dates are slips, rather than categories like `5more`."""
    valid = ~np.isnan(values)
    value_rows, word_rows = cells.counts[valid].sum(), cells.counts[words].sum()
    if word_rows >= value_rows or (
        10 * word_rows > value_rows and len({cells.texts[at] for at in words}) > 2 * _FEW
    ):
        return False
    distinct = np.unique(values[valid])
    if len(distinct) > _FEW or 50 * word_rows <= value_rows:
        return True
    # In a short table, few values prove little, unless they are not the small counts of a code.
    codelike = (distinct == np.rint(distinct)).all() and np.abs(distinct).max() <= _FEW
    return bool(word_rows == 1 and value_rows >= 3 and not codelike)
