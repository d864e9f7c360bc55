"""A table's columns as a network's inputs, all of about the same size and never missing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speciate.compiled.arrays import Array
from speciate.errors import InputError
from speciate.networks.scaling import FARTHEST, Scale, bounded, fenced
from speciate.tables.model_files import Fields
from speciate.tables.table import CategoryColumn, ColumnSpec, NumberColumn, Schema, Table

MAX_INPUTS = 20_000
MAX_LEVELS = 128
"""The most categories of one column that get an input each. The rarer ones share one."""
_FEW_LEVELS = 32
_ALL_LEVELS = 2048
_LEAST_REACH, _MOST_REACH = 6.0, 100.0
_BLOCK_CELLS = 2**15
_CYCLES = {"day": 86_400.0, "week": 604_800.0, "year": 31_556_952.0}


@dataclass(frozen=True)
class NumberInputs:
    """The scaled value, a date's place in its cycles, and whether the cell is missing.

    Past `reach` spreads the value grows only by its logarithm, so an outlier stays in bounds.
    """

    scale: Scale
    reach: float
    cycles: tuple[str, ...]
    flags_missing: bool

    @classmethod
    def of(cls, column: NumberColumn) -> NumberInputs:
        """The inputs that suit these cells."""
        known = column.values[~column.missing]
        if not len(known):
            return cls(Scale(0.0, 0.0), _LEAST_REACH, (), False)
        usual = fenced(known)
        scale = Scale.of(usual)
        distances = np.abs(scale.apply(known))
        # A long tail stays straight, with room for new rows, unless it is beyond belief.
        reach = max(_LEAST_REACH, 2 * distances.max(initial=0, where=distances < _MOST_REACH))
        cycles = tuple(
            name
            for name, period in _CYCLES.items()
            if column.is_date and np.ptp(usual) >= 2 * period and np.ptp(known % period) > 0
        )
        return cls(scale, float(reach), cycles, len(known) < len(column))

    def names(self, spec: ColumnSpec) -> list[str]:
        """A name for each input."""
        return [
            *[spec.name] * bool(self.scale.spread),
            *(f"{wave}({spec.name} in {name})" for name in self.cycles for wave in ("sin", "cos")),
            *[f"{spec.name} is missing"] * self.flags_missing,
        ]

    def write(self, column: NumberColumn, inputs: Array) -> None:
        """Fill a row of `inputs` for each input after the value, which `Encoding` does in bulk."""
        rows = iter(inputs[bool(self.scale.spread) :])
        for name in self.cycles:
            angle = column.values % _CYCLES[name] * (2 * np.pi / _CYCLES[name])
            next(rows)[:], next(rows)[:] = np.nan_to_num([np.sin(angle), np.cos(angle)])
        if self.flags_missing:
            next(rows)[:] = column.missing

    def to_payload(self) -> dict[str, Any]:
        """Plain JSON data."""
        rest = {"reach": self.reach, "cycles": self.cycles, "flags_missing": self.flags_missing}
        return {**vars(self.scale), **rest}

    @classmethod
    def read(cls, fields: Fields) -> NumberInputs:
        """What `to_payload` wrote."""
        cycles = fields.texts("cycles")
        if cycles != [name for name in _CYCLES if name in cycles]:
            fields.refuse("cycles", "some of 'day', 'week' and 'year', in that order")
        reach = fields.number("reach", 0, FARTHEST)
        return cls(Scale.read(fields), reach, tuple(cycles), fields.flag("flags_missing"))


@dataclass(frozen=True)
class CategoryInputs:
    """An input that is 1 or 0 for each level: a category, the rare ones, or a missing cell.

    `levels` has each category's level and then that of a missing cell, with -1 for what training
    never saw. That counts as missing, or else as the average row, whose inputs are the `shares`.
    Two levels need only one input, which is -1 or 1.
    """

    levels: tuple[int, ...]
    shares: tuple[float, ...]

    @classmethod
    def of(cls, column: CategoryColumn, most: int) -> CategoryInputs:
        """The inputs that suit these cells."""
        counts = np.bincount(column.codes + 1, minlength=len(column.categories) + 1)
        missing, counts = int(counts[0]), counts[1:]
        seen = counts > 0
        own = np.argsort(-counts, kind="stable")[:most]
        # Among many categories, an input for a single row could only learn that row by heart.
        own = np.sort(own[counts[own] > (seen.sum() > _FEW_LEVELS)])
        levels = np.where(seen, len(own), -1)
        levels[own] = np.arange(len(own))
        sizes = np.bincount(levels[seen], counts[seen]).tolist()
        last = len(sizes) if missing else -1
        sizes += [missing] * bool(missing)
        return cls((*levels.tolist(), last), tuple(size / len(column) for size in sizes))

    def names(self, spec: ColumnSpec) -> list[str]:
        """A name for each input."""
        names: dict[int, str] = {}
        tests = [*(f"= {category}" for category in spec.categories), "is missing"]
        for level, test in zip(self.levels, tests, strict=True):
            names[level] = f"{spec.name} {'is rare' if level in names else test}"
        count = len(self.shares)
        return [names[level] for level in range(count <= 2, count)]

    def write(self, column: CategoryColumn, inputs: Array) -> None:
        """Fill a row of `inputs`, which are all 0, for each input."""
        levels = np.array(self.levels)
        level = np.where(levels < 0, levels[-1], levels)[column.codes]
        if len(inputs) == 1:
            inputs[0] = np.array([-1, 1, self.shares[1] - self.shares[0]])[level]
        elif len(inputs):
            inputs[level, np.arange(len(level))] = 1
            inputs[:, level < 0] = np.array(self.shares)[:, None]

    def to_payload(self) -> dict[str, Any]:
        """Plain JSON data."""
        return dict(vars(self))

    @classmethod
    def read(cls, fields: Fields, spec: ColumnSpec) -> CategoryInputs:
        """What `to_payload` wrote."""
        shares = fields.numbers("shares")
        if min(shares, default=-1) < 0 or abs(sum(shares) - 1) > 1e-6:
            fields.refuse("shares", "shares that add up to 1")
        levels = fields.integers("levels", -1, len(shares) - 1, len(spec.categories) + 1)
        if len({*levels} - {-1}) < len(shares):
            fields.refuse("levels", "a list that uses every level")
        return cls(tuple(levels), tuple(shares))


class Encoding:
    """Turns tables with one schema into inputs. `names` says what each input is."""

    def __init__(self, schema: Schema, parts: list[NumberInputs | CategoryInputs]) -> None:
        self.schema, self._parts = schema, parts
        names = [part.names(spec) for part, spec in zip(parts, schema, strict=True)]
        self._widths = list(map(len, names))
        # A network needs an input even if no column varies.
        self.names = tuple(name for group in names for name in group) or ("0",)
        if len(self.names) > MAX_INPUTS:
            raise InputError(
                f"The columns make {len(self.names):,} inputs, and a network takes at most "
                f"{MAX_INPUTS:,}; leave some out."
            )
        self._starts = np.cumsum([0, *self._widths])
        numbers = {at: p for at, p in enumerate(parts) if isinstance(p, NumberInputs)}
        self._valued = [at for at, part in numbers.items() if part.scale.spread]
        valued = map(numbers.__getitem__, self._valued)
        self._scales = np.array([(p.scale.centre, p.scale.spread, p.reach) for p in valued])
        plain = {at for at, part in numbers.items() if not (part.cycles or part.flags_missing)}
        self._others = [at for at in range(len(parts)) if at not in plain]

    @classmethod
    def of(cls, table: Table) -> Encoding:
        """The encoding that suits these training rows."""
        named = sum(isinstance(column, CategoryColumn) for column in table.columns)
        most = min(MAX_LEVELS, max(_FEW_LEVELS, _ALL_LEVELS // max(named, 1)))
        parts = [
            NumberInputs.of(c) if isinstance(c, NumberColumn) else CategoryInputs.of(c, most)
            for c in table.columns
        ]
        return cls(table.schema, parts)

    @property
    def used(self) -> frozenset[str]:
        """The columns that give inputs. The others were constant in training."""
        return frozenset(s.name for s, n in zip(self.schema, self._widths, strict=True) if n)

    def encode(self, table: Table) -> NDArray[np.float32]:
        """A row of finite inputs for each row of the table."""
        inputs, starts = np.zeros((len(self.names), table.n_rows), np.float32), self._starts
        columns: tuple[Any, ...] = table.columns
        step = _BLOCK_CELLS // (table.n_rows or 1) + 1
        for first in range(0, len(self._valued), step):
            some, scales = self._valued[first : first + step], self._scales[first : first + step]
            values = np.array([columns[at].values for at in some])
            inputs[starts[some]] = bounded(values, *scales.T[..., None])
        for at in self._others:
            self._parts[at].write(columns[at], inputs[starts[at] : starts[at + 1]])
        return np.ascontiguousarray(inputs.T)

    def to_payload(self) -> list[dict[str, Any]]:
        """Plain JSON data, one object for each column."""
        return [part.to_payload() for part in self._parts]

    @classmethod
    def read(cls, records: list[Fields], schema: Schema) -> Encoding:
        """What `to_payload` wrote."""
        parts = [
            CategoryInputs.read(one, spec) if spec.kind == "category" else NumberInputs.read(one)
            for one, spec in zip(records, schema, strict=True)
        ]
        return cls(schema, parts)
