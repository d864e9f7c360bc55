"""Koza's multiplexer and even parity, scored on their whole truth tables, 64 cases a word."""

from typing import Any

import numpy as np

from speciate.compiled.arrays import Array
from speciate.compiled.bits import ALL_ONES, popcount
from speciate.compiled.kernel import kernel
from speciate.errors import check_count
from speciate.programs.builtin import built_in
from speciate.programs.space import Programs
from speciate.programs.task import Task, tournament_ga
from speciate.spaces.trees.primitives import Primitive

MAX_INPUTS = 20


@kernel(allocates=True)
def _count_right(program: Any, inputs: Array, wanted: Array, used: np.uint64) -> int:
    found, right = program.each(inputs), 0
    for word in range(len(wanted)):
        right += popcount(~(found[word] ^ wanted[word]) & used)
    return right


@kernel
def _count_right_in_one_word(program: Any, inputs: Any, wanted: Array, used: np.uint64) -> int:
    return popcount(~(program(*inputs) ^ wanted[0]) & used)


def _words(bits: Array) -> Array:
    padded = np.pad(bits.astype(bool), (0, -len(bits) % 64))
    return np.packbits(padded, bitorder="little").view("<u8").astype(np.uint64)


def _task(gates: list[str], names: list[str], truth: Array, options: dict[str, Any]) -> Task:
    """Input i is bit i of the case's number."""
    variables = [Primitive(name, returns=np.uint64) for name in names]
    space = Programs([*built_in(*gates, over=np.uint64), *variables], **options)
    cases = np.arange(len(truth))
    inputs = np.array([_words(cases >> bit & 1) for bit in range(len(names))])
    used = ALL_ONES >> np.uint64(max(64 - len(truth), 0))
    few = len(truth) <= 64
    data = (tuple(inputs[:, 0]) if few else inputs, _words(truth), used)
    function = _count_right_in_one_word if few else _count_right
    return Task(space, function, data, len(truth), tournament_ga(4000))


def multiplexer(address_bits: int = 3, **options: Any) -> Task:
    """Return the data bit that the address picks; 3 address bits make the 11-multiplexer.

    The fitness is the number of cases that are right. The keywords are those of `Programs`.
    """
    count = 2 ** check_count("address_bits", address_bits, 1, 4)
    names = [f"a{bit}" for bit in range(address_bits)] + [f"d{bit}" for bit in range(count)]
    cases = np.arange(2 ** len(names))
    truth = cases >> address_bits + cases % count & 1
    return _task(["and", "or", "not", "if"], names, truth, options)


def even_parity(inputs: int = 5, **options: Any) -> Task:
    """Say whether an even number of the inputs are true. Otherwise as `multiplexer`."""
    cases = np.arange(2 ** check_count("inputs", inputs, 2, MAX_INPUTS))
    truth = sum((cases >> bit for bit in range(inputs)), np.ones_like(cases)) & 1
    return _task(["and", "or", "nand", "nor"], [f"d{bit}" for bit in range(inputs)], truth, options)
