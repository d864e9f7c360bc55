"""Measures of one population, each in time linear in its size."""

import numpy as np

from speciate.compiled.arrays import FloatArray, IntArray
from speciate.compiled.shuffling import shuffle
from speciate.compiled.stream import derive_key
from speciate.spaces.bits import Bits
from speciate.spaces.choice import Choice
from speciate.spaces.integers import Integers
from speciate.spaces.mixed import Mixed
from speciate.spaces.space import Genes, Space
from speciate.spaces.subset import Subset

MAX_ALLELES = 1_000_000
_PARTNERS = 4


def allele_frequencies(space: Space, genes: Genes) -> dict[str, FloatArray]:
    """The share of members with each allele, for each block that has alleles.

    A space that is not `Mixed` is one block, named "".
    """
    if isinstance(space, Mixed):
        return {
            f"{block.name}.{inner}" if inner else block.name: shares
            for block in space.layout
            for inner, shares in allele_frequencies(block.space, block.of(genes)).items()
        }
    counts = _allele_counts(space.indices if isinstance(space, Choice) else space, genes)
    return {} if counts is None else {"": counts / len(genes)}


def _allele_counts(space: Space, genes: Genes) -> IntArray | None:
    if isinstance(space, Bits):
        return np.asarray(Bits.decode(space, genes).sum(axis=0, dtype=np.int32))
    if isinstance(space, Subset) and space.items <= MAX_ALLELES:
        return np.bincount(genes.ravel(), minlength=space.items)
    if isinstance(space, Integers):
        values = int((space.upper - space.lower).max()) + 1
        if values * space.length <= MAX_ALLELES:
            alleles = genes - space.lower + values * np.arange(space.length)
            return np.bincount(alleles.ravel(), minlength=values * space.length).reshape(-1, values)
    return None


def mean_distance(space: Space, genes: Genes, alleles: dict[str, FloatArray]) -> float:
    """The mean distance between two different members, from 0 to 1. NaN for a single member.

    For bits and choices it follows exactly from the `alleles`. Otherwise it is estimated by
    standing the members in a shuffled ring, and comparing each with the next few.
    """
    size = len(genes)
    if size < 2:
        return np.nan
    if isinstance(space, Bits | Choice) and alleles:
        shares = alleles[""]
        unlike = shares * (1 - shares)
        return float((2 if isinstance(space, Bits) else 1) * unlike.sum() / len(shares)) * (
            size / (size - 1)
        )
    order = np.arange(size)
    shuffle(derive_key(0, "diversity"), order)
    ring = genes[order]
    steps = range(1, min(_PARTNERS + 1, size))
    return float(np.mean([space.distances(ring, np.roll(ring, step, axis=0)) for step in steps]))


def count_copies(genes: Genes) -> tuple[int, IntArray]:
    """The number of different genomes, and how many members have each member's genome."""
    rows = np.ascontiguousarray(genes).view(f"V{genes.itemsize * genes.shape[1]}").ravel()
    _, kinds, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return len(counts), counts[kinds]
