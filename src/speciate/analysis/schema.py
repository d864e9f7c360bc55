"""Schemata: patterns such as `10**0*`, which stand for the bit strings that match them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from speciate.analysis.theorem import Breeding, Prediction
from speciate.compiled.arrays import Array, BoolArray, FloatArray, IntArray
from speciate.engine.method import Method
from speciate.engine.selection import ProportionateSelection
from speciate.errors import InputError, check_kind, settle
from speciate.spaces.bits import Bits
from speciate.spaces.space import Genes

MAX_LENGTH = 1_000_000

Strings: TypeAlias = Sequence[Any] | Array
Numbers: TypeAlias = Sequence[float] | Array


@dataclass(frozen=True)
class Schema:
    """A pattern of `0`, `1` and `*` (either). `#` also means either, and spaces are ignored.

    A `population` is a list of bit strings, each as text or as a row of bits. Its `fitness` is
    one number for each, higher being better.

    >>> schema = Schema("10**0*")
    >>> schema.order, schema.defining_length, schema.count(["101100", "001100"])
    (3, 4, 1)
    """

    pattern: str

    def __post_init__(self) -> None:
        check_kind("A schema", self.pattern, str, "'10**0*'")
        if stray := re.search(r"[^01*#\s]", self.pattern):
            raise InputError(
                f"A schema is made of 0, 1 and *, but character {stray.start() + 1} "
                f"is {stray.group()!r}."
            )
        settle(self, pattern=re.sub(r"\s", "", self.pattern).replace("#", "*"))
        if not 1 <= len(self) <= MAX_LENGTH:
            raise InputError(f"A schema needs 1 to {MAX_LENGTH:,} symbols, not {len(self):,}.")

    def __str__(self) -> str:
        return self.pattern

    def __len__(self) -> int:
        return len(self.pattern)

    @cached_property
    def _symbols(self) -> Array:
        return np.frombuffer(self.pattern.encode(), np.uint8)

    @cached_property
    def positions(self) -> IntArray:
        """The places of the fixed bits, counted from 0."""
        return np.flatnonzero(self._symbols != ord("*"))

    @property
    def order(self) -> int:
        """The number of fixed bits."""
        return len(self.positions)

    @property
    def defining_length(self) -> int:
        """The distance from the first fixed bit to the last."""
        return int(self.positions[-1] - self.positions[0]) if self.order else 0

    def matches(self, population: Strings) -> BoolArray:
        """Whether each member is an instance of the schema."""
        return np.asarray(~self.mismatches(self._encode(population)).any(axis=1))

    def count(self, population: Strings) -> int:
        """The number of instances."""
        return int(self.matches(population).sum())

    def mean_fitness(self, population: Strings, fitness: Numbers) -> float:
        """The mean fitness of the instances, or NaN if there are none."""
        matches = self.matches(population)
        return mean_of(_checked(fitness, len(matches))[matches])

    def expected_count(self, population: Strings, fitness: Numbers) -> float:
        """The instances to expect after proportionate selection alone: m u / f."""
        matches = self.matches(population)
        weights = ProportionateSelection().weights(_costs(fitness, len(matches)))
        return float(len(matches) * weights[matches].sum() / weights.sum())

    def predict(self, population: Strings, fitness: Numbers, method: Method) -> Prediction:
        """Holland's bound and the exact expectation, for one generation of `method`.

        Raises `InputError`, with the reason, if the schema theorem does not hold for `method`.
        """
        check_kind("method", method, Method, "SimpleGA()")
        breeding, genes = Breeding.of(method, len(self)), self._encode(population)
        if len(genes) != breeding.size:
            raise InputError(
                f"The method has a population of {breeding.size}, but {len(genes)} strings "
                f"were given; pass it population={len(genes)}."
            )
        chances = breeding.chances(_costs(fitness, len(genes)))
        return breeding.predict(self.positions, self.mismatches(genes), chances)

    def mismatches(self, genes: Genes) -> BoolArray:
        """For each stored genome, whether it differs from each fixed bit."""
        places = self.positions
        bits = (genes.view(np.uint8)[:, places >> 3] >> (places & 7).astype(np.uint8)) & 1
        return np.asarray(bits != (self._symbols[places] == ord("1")))

    def _encode(self, population: Strings) -> Genes:
        if isinstance(population, str):
            raise InputError(f"A population is a list of strings, such as [{population!r:.40}].")
        return Bits(len(self)).encode([self._as_bits(member) for member in population])

    def _as_bits(self, member: Any) -> Any:
        if not isinstance(member, str):
            return member
        text = re.sub(r"\s", "", member)
        if len(text) != len(self) or text.strip("01"):
            raise InputError(f"{member!r:.80} is not a string of {len(self)} bits like the schema.")
        return np.frombuffer(text.encode(), np.uint8) == ord("1")


Patterns: TypeAlias = Iterable[str | Schema] | str | Schema


def as_schemata(patterns: Patterns) -> list[Schema]:
    """Schemata from one pattern or several."""
    is_one = isinstance(patterns, str) or not isinstance(patterns, Iterable)
    given: Any = [patterns] if is_one else patterns
    return [pattern if isinstance(pattern, Schema) else Schema(pattern) for pattern in given]


def mean_of(fitness: FloatArray) -> float:
    """The mean, leaving out failed evaluations. NaN if nothing is left."""
    scored = fitness[~np.isnan(fitness)]
    with np.errstate(all="ignore"):
        return float(scored.mean()) if len(scored) else np.nan


def _checked(fitness: Numbers, members: int) -> FloatArray:
    values = np.asarray(fitness)
    if values.shape != (members,) or values.dtype.kind not in "biuf":
        raise InputError(f"fitness needs one number for each of the {members} members.")
    return values.astype(np.float64)


def _costs(fitness: Numbers, members: int) -> FloatArray:
    """As selection reads them: lower is better, and a failure is infinite."""
    values = _checked(fitness, members)
    return np.where(np.isnan(values), np.inf, -values)
