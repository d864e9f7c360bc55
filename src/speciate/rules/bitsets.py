"""Row bitsets over the features, and the kernels that match conditions against them.

A set of rows is an array of 64-bit words. Rows are grouped by class, and each group starts a new
word, so counting a class is a popcount over its own words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speciate.compiled.arrays import Array, FloatArray, IntArray, WordArray
from speciate.compiled.bits import ALL_ONES, ZERO, popcount, trailing_zeros
from speciate.compiled.kernel import kernel
from speciate.compiled.pointers import at
from speciate.rules.features import Feature
from speciate.tables.table import Table

_WEIGHT_LEVELS_PER_DOUBLING = 4


class RowIndex(NamedTuple):
    """The training rows, as kernels see them.

    `from_bin[first_bin[f] + b]` is the set of rows whose bin in feature `f` is `b` or higher, so
    `from_bin[0]` is all rows. The rows of class `c` are in the words from `first_word[c]` up to
    `first_word[c + 1]`. Each row in word `w` weighs `word_weight[w]`.
    """

    from_bin: WordArray
    first_bin: IntArray
    first_word: IntArray
    word_weight: FloatArray
    n_words: int
    n_classes: int


def index_rows(
    table: Table,
    features: Sequence[Feature],
    labels: Array,
    n_classes: int,
    weights: FloatArray | None = None,
) -> tuple[RowIndex, NDArray[np.uint8]]:
    """The index, and `bins[64 * word + bit, feature]`, the bin of the row at each place in it.

    Weights must be positive. Rows of one class whose weights are within a fifth of each other may
    share their mean weight, which keeps weighted counts as fast as plain ones.
    """
    groups = labels.astype(np.int64)
    if weights is None:
        weights = np.ones(len(labels))
    else:
        levels = np.round(np.log2(weights / weights.max()) * -_WEIGHT_LEVELS_PER_DOUBLING)
        groups = groups * 256 + levels.clip(max=255).astype(np.int64)
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    words = (sizes + 63) // 64
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + np.repeat(64 * (words.cumsum() - words) - starts, sizes)

    first_bin = np.cumsum([0, *(feature.n_bins for feature in features)], dtype=np.int64)
    from_bin = np.empty((max(first_bin[-1], 1), words.sum()), np.uint64)
    bins = np.empty((len(features), 64 * words.sum()), np.uint8)
    placed = np.full(bins.shape[1], -1, np.int8)  # padding is in no set
    placed[places] = 0
    from_bin[0] = _pack(placed >= 0)
    for position, feature in enumerate(features):
        placed[places] = feature.bins(table)
        bins[position] = placed
        thresholds = np.arange(feature.n_bins, dtype=np.int8)[:, None]
        from_bin[first_bin[position] : first_bin[position + 1]] = _pack(placed >= thresholds)

    first_word = np.repeat(labels[order[starts]], words).searchsorted(np.arange(n_classes + 1))
    word_weight = np.repeat(np.add.reduceat(weights[order], starts) / sizes, words)
    index = RowIndex(from_bin, first_bin, first_word, word_weight, len(word_weight), n_classes)
    return index, np.ascontiguousarray(bins.T)


def _pack(flags: Array) -> WordArray:
    return np.packbits(flags, axis=-1, bitorder="little").view("<u8")


@kernel(inline=True)
def keep_matching(index: RowIndex, feature: int, mask: int, rows: WordArray) -> bool:
    """Keep those `rows` whose bin in `feature` is in `mask`, and say whether any are left.

    It takes a pass for each gap between the mask's bins and one for its two ends, so an interval
    costs one pass however wide it is.
    """
    first, n_words = index.first_bin[feature], index.n_words
    n_bins = index.first_bin[feature + 1] - first
    edges = mask ^ (mask << 1)
    low = high = trailing_zeros(edges) if edges else 0
    while edges:
        edges &= edges - 1
        high = trailing_zeros(edges)
        edges &= edges - 1
        if edges:
            gap = at(index.from_bin, first + high)
            beyond = at(index.from_bin, first + trailing_zeros(edges))
            for word in range(n_words):
                rows[word] &= ~gap[word] | beyond[word]
    from_low = at(index.from_bin, first + low)
    from_high = at(index.from_bin, first + high if high < n_bins else 0)
    bounded, left = ALL_ONES if high < n_bins else ZERO, ZERO
    for word in range(n_words):
        rows[word] &= from_low[word] & ~(from_high[word] & bounded)
        left |= rows[word]
    return left != ZERO  # type: ignore[no-any-return]


@kernel(reorder=True)
def class_weight(index: RowIndex, rows: WordArray, label: int) -> float:
    """The total weight of those `rows` that have the class `label`; unweighted, their number."""
    total, words, weights = 0.0, at(rows, 0), at(index.word_weight, 0)
    for word in range(index.first_word[label], index.first_word[label + 1]):
        total += popcount(words[word]) * weights[word]
    return total
