"""The linkage tree: bits clustered by how much they tell about each other (Thierens, 2010)."""

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray, WordArray
from speciate.compiled.bits import popcount
from speciate.compiled.kernel import kernel
from speciate.compiled.shuffling import shuffle
from speciate.spaces.space import Genes

MOST_LINKED = 1024  # a tree takes quadratic time and memory, so longer genomes get it in parts
_INSEPARABLE = 1e-5
_FAR = 9.0


@kernel
def _measure(columns: WordArray, ones: IntArray, terms: FloatArray, distances: Array) -> None:
    """One minus mutual information over joint entropy. `terms[k]` is -p log p for k members."""
    members = len(terms) - 1
    for first in range(len(ones)):
        for second in range(first):
            both = 0
            for word in range(columns.shape[1]):
                both += popcount(columns[first, word] & columns[second, word])
            left, right = ones[first], ones[second]
            joint = terms[both] + terms[left - both] + terms[right - both]
            joint += terms[members - left - right + both]
            apart = terms[left] + terms[members - left] + terms[right] + terms[members - right]
            distances[first, second] = distances[second, first] = 2 - apart / joint


@kernel
def _cluster(distances: Array, work: IntArray, heads: IntArray, sizes: IntArray) -> None:
    """Average linkage by a chain of nearest neighbours.

    Node k holds `sizes[k]` bits, listed from `heads[k]` on through the first row of `work`. The
    parts of an inseparable node get size 0.
    """
    count = len(distances)
    following, tails, nodes, chain = work[0], work[1], work[2], work[3]
    depth, made = 0, count
    while made < 2 * count - 1:
        if not depth:
            chain[0], depth = 0, 1  # a merge keeps the lower row, so row 0 always lives
        top = chain[depth - 1]
        nearest = chain[depth - 2] if depth > 1 else top
        least = distances[top, nearest]
        for other in range(count):
            if distances[top, other] < least and nodes[other] >= 0:
                nearest, least = other, distances[top, other]
        if depth < 2 or nearest != chain[depth - 2]:
            chain[depth] = nearest
            depth += 1
            continue
        depth -= 2
        kept, gone = (top, nearest) if top < nearest else (nearest, top)
        heads[made], sizes[made] = kept, sizes[nodes[kept]] + sizes[nodes[gone]]
        share = sizes[nodes[gone]] / sizes[made]
        if least < _INSEPARABLE:
            sizes[nodes[kept]] = sizes[nodes[gone]] = 0
        following[tails[kept]] = gone
        tails[kept], nodes[kept], nodes[gone] = tails[gone], made, -1
        for other in range(count):
            if nodes[other] >= 0 and other != kept:
                mean = distances[kept, other]
                mean += share * (distances[gone, other] - mean)
                distances[kept, other] = distances[other, kept] = mean
        made += 1


def linkage_tree(key: int, genes: Genes) -> tuple[IntArray, IntArray]:
    """Groups of the bits that vary among `genes`, smallest first.

    Returns `links`, whose rows are a bit's position and the next row of its group, and `groups`,
    whose rows are a first row of `links` and a size.
    """
    flags = np.unpackbits(genes.view(np.uint8), axis=1, bitorder="little")
    ones = flags.sum(axis=0, dtype=np.int64)
    varying = np.flatnonzero((ones > 0) & (ones < len(genes)))
    if len(varying) > MOST_LINKED:
        starts = np.arange(0, len(varying), MOST_LINKED // 2)
        shuffle(key + 1, starts)
        varying = np.roll(varying, -starts[0])[:MOST_LINKED].copy()
    count = len(varying)
    if count < 2:
        return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64)
    shuffle(key, varying)  # so that ties fall at random
    columns = np.zeros((count, (len(genes) + 63) // 64 * 8), np.uint8)
    columns[:, : (len(genes) + 7) // 8] = np.packbits(flags[:, varying].T, axis=1)
    shares = np.arange(len(genes) + 1) / len(genes)
    terms = -shares * np.log(np.where(shares > 0, shares, 1))
    distances = np.full((count, count), _FAR, np.float32)
    _measure(columns.view(np.uint64), ones[varying], terms, distances)
    work = np.tile(np.arange(count), (4, 1))
    heads, sizes = np.arange(2 * count - 1), np.ones(2 * count - 1, np.int64)
    _cluster(distances, work, heads, sizes)
    order = sizes[:-1].argsort(kind="stable")  # the root would only copy a donor
    order = order[sizes[order] > 0]
    return np.column_stack([varying, work[0]]), np.column_stack([heads[order], sizes[order]])
