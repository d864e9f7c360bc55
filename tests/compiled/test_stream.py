from itertools import combinations, product

import numba
import numpy as np
import pytest
from scipy.stats import kstest
from support import assert_distribution, uniform

from speciate.compiled.stream import SLOT_DRAWS, Stream

MASK, STEP = 2**64 - 1, 0x9E3779B97F4A7C15


def mix(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
    return word ^ word >> 31


def test_python_and_compiled_streams_are_splitmix():
    assert mix(STEP) == 0xE220A8397B1DCDAF  # the generator's first output for state 0

    def three(key, slot):
        stream = Stream(key, slot)
        return stream.bits(), stream.bits(), stream.bits()

    state = mix(12) + 5 * SLOT_DRAWS * STEP
    expected = tuple(mix(state + step * STEP & MASK) for step in (1, 2, 3))
    assert three(12, 5) == numba.njit(three)(12, 5) == expected


def test_neighbouring_keys_and_slots_are_independent():
    draws = [
        (Stream(key, key).below(3), Stream(key + 1, key).below(3), Stream(key, key + 1).below(3))
        for key in range(5000)
    ]
    assert_distribution(draws, uniform(product(range(3), repeat=3)))


@pytest.mark.parametrize(("draw", "law"), [("random", "uniform"), ("normal", "norm")])
def test_continuous_draws(draw, law):
    method = getattr(Stream(1, 0), draw)
    assert kstest(np.array([method() for _ in range(20_000)]), law).pvalue > 1e-4


def test_ordered_pair():
    stream = Stream(2, 0)
    draws = [stream.ordered_pair(5) for _ in range(10_000)]
    assert_distribution(draws, uniform(combinations(range(5), 2)))
    assert stream.ordered_pair(1) == stream.ordered_pair(0) == (0, 0)
