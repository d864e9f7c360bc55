"""Numbers written in bits, so that every operator and method for `Bits` works on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from speciate.compiled.arrays import Array, IntArray, WordArray
from speciate.compiled.bits import ONE, ZERO, high_product
from speciate.compiled.kernel import kernel, specialise
from speciate.compiled.threads import Scratch
from speciate.errors import InputError, check_count, settle
from speciate.spaces.bits import Bits
from speciate.spaces.bounds import for_each_gene, per_gene
from speciate.spaces.integers import Integers
from speciate.spaces.reals import Reals, convert
from speciate.spaces.space import MAX_GENES, Expression, Genes

_DEFAULT_REAL_BITS = 20


@kernel(inline=True)
def _read(genome: WordArray, start: int, count: int, gray: bool) -> np.uint64:
    """The number in `count` bits from `start`, the first being the most significant."""
    code = ZERO
    for position in range(start, start + count):
        bit = (genome[position >> 6] >> np.uint64(position & 63)) & ONE
        code = (code << ONE) | (bit ^ (code & np.uint64(gray)))
    return code


@kernel
def _read_reals(
    genome: WordArray,
    values: Array,
    sizes: IntArray,
    gray: bool,
    lower: Array,
    upper: Array,
    scales: Array,
) -> int:
    start = 0
    for gene in range(len(sizes)):
        share = float(_read(genome, start, sizes[gene], gray)) / ((1 << sizes[gene]) - 1)
        values[gene] = lower[gene] + share * (upper[gene] - lower[gene])
        if share == 1:
            values[gene] = upper[gene]
        start += sizes[gene]
    return convert(values, values, scales)


@kernel
def _read_integers(
    genome: WordArray, values: Array, sizes: IntArray, gray: bool, lower: Array, upper: Array
) -> int:
    start = 0
    for gene in range(len(sizes)):
        share = _read(genome, start, sizes[gene], gray) << np.uint64(64 - sizes[gene])
        count = np.uint64(upper[gene] - lower[gene]) + ONE
        values[gene] = lower[gene] + np.int64(high_product(share, count))
        start += sizes[gene]
    return len(sizes)


def _row_loop(read: Any) -> Any:
    def read_each(genes: Genes, values: Array, *settings: Any) -> None:
        for slot in range(len(genes)):
            read(genes[slot], values[slot], *settings)

    return read_each


@dataclass(frozen=True)
class BinaryCoded(Bits):
    """A bit string that a fitness function gets as the values of `numbers`, a Reals or Integers.

    Each number takes `bits` bits, the most significant first: by default 20 for a real, and as few
    as will do for an integer. The codes are spread evenly from the low bound to the high one.
    """

    length: int = field(init=False, repr=False)
    numbers: Reals | Integers
    bits: int | Sequence[int] | None = None
    _gray: ClassVar[bool] = False

    def __post_init__(self) -> None:
        numbers = self.numbers
        if not isinstance(numbers, Reals | Integers):
            raise InputError(f"{type(self).__name__} codes Reals or Integers, not {numbers!r}.")
        most, needed, default = 53, [1], [_DEFAULT_REAL_BITS] * numbers.length
        if isinstance(numbers, Integers):
            spans = (numbers.upper - numbers.lower).tolist()
            most, needed = 63, [max(span.bit_length(), 1) for span in spans]
            default = needed
        given = default if self.bits is None else self.bits
        bits = per_gene("bits", given, numbers.length, partial(check_count, high=most))
        settle(self, bits=bits)
        if (short := self._sizes < needed).any():
            gene = short.argmax()
            raise InputError(f"Gene {gene} needs at least {needed[gene]} bits for all its values.")
        settle(self, length=check_count("The number of bits", self._sizes.sum(), 1, MAX_GENES))

    @cached_property
    def _sizes(self) -> IntArray:
        return for_each_gene(self.bits, self.numbers.length, np.int64)

    def expression(self) -> Expression:
        numbers = self.numbers
        buffer = Scratch(numbers.length, numbers.dtype)
        settings = (self._sizes, self._gray, numbers.lower, numbers.upper)
        if isinstance(numbers, Integers):
            return Expression(_read_integers, buffer, settings)
        return Expression(_read_reals, buffer, (*settings, numbers.scales))

    def decode(self, genes: Genes) -> Array:
        read, _, settings = self.expression()
        values = self.numbers.empty(len(genes))
        specialise(_row_loop, read)(np.ascontiguousarray(genes), values, *settings)
        return values

    def encode(self, genomes: Sequence[Any] | Array) -> Genes:
        """Store numbers. A real goes to the nearest value that has a code."""
        numbers, sizes = self.numbers, self._sizes
        offsets, spans = numbers.encode(genomes) - numbers.lower, numbers.upper - numbers.lower
        if isinstance(numbers, Reals):
            codes = np.rint(offsets / np.where(spans > 0, spans, 1) * ((1 << sizes) - 1))
        else:  # in Python's integers, which cannot overflow
            codes = -(
                (-offsets.astype(object) << sizes.astype(object)) // (spans.astype(object) + 1)
            )
        codes = codes.astype(np.int64)
        if self._gray:
            codes ^= codes >> 1
        places = np.repeat(sizes.cumsum(), sizes) - 1 - np.arange(self.length)
        return super().encode((codes.repeat(sizes, axis=1) >> places) & 1)


@dataclass(frozen=True)
class GrayCoded(BinaryCoded):
    """Like `BinaryCoded`, in the reflected Gray code: neighbouring codes differ in one bit."""

    _gray: ClassVar[bool] = True
