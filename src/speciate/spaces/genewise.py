"""Mutations that change each gene independently, at a cost that grows only with the changes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.kernel import specialise
from speciate.compiled.maths import log_normal
from speciate.compiled.stream import Stream
from speciate.compiled.threads import spread
from speciate.errors import check_probability
from speciate.spaces.operators import Mutate
from speciate.spaces.space import Genes


def check_rate(rate: float | None) -> float | None:
    """Check a mutation's rate, where None stands for the default."""
    return None if rate is None else check_probability("rate", rate)


def _gene_loop(change: Callable[..., Any]) -> Callable[..., None]:
    def change_some(
        start: int,
        stop: int,
        key: int,
        genes: Genes,
        scale: float,
        spared: FloatArray,
        lower: Genes,
        upper: Genes,
        *settings: Any,
    ) -> None:
        length = len(lower)
        for slot in range(start, stop):
            stream, gene = Stream(key, slot), 0
            while True:
                # The table tells when to stop long before the logarithm would.
                draw = 1 - stream.random()
                if draw <= spared[length - gene]:
                    break
                gene = min(gene + int(log_normal(draw) * scale), length - 1)  # a geometric gap
                low, high = lower[gene], upper[gene]
                if low < high:
                    genes[slot, gene] = change(stream, genes[slot, gene], low, high, *settings)
                gene += 1

    return change_some


def each_gene(
    change: Callable[..., Any], threads: int, rate: float, lower: Genes, upper: Genes, *more: Any
) -> Mutate:
    """With probability `rate`, set a gene to `change(stream, value, low, high, *more)`."""
    scale = 1 / math.log1p(-rate) if 0 < rate < 1 else 0.0
    spared = (1 - rate) ** np.arange(len(lower) + 1)  # the chance that so many genes all stay
    return spread(specialise(_gene_loop, change), threads, scale, spared, lower, upper, *more)
