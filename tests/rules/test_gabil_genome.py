from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from speciate.compiled.stream import Stream
from speciate.rules.gabil.genome import Hypothesis, RuleStrings
from speciate.rules.gabil.operators import AlignedCrossover, GABILMutation, draw_cuts, splice

TEXTBOOK = RuleStrings((2, 2, 1), 4)


def genes_of(space, text, may_add=True, may_drop=True):
    fields = np.array([int(field[::-1], 2) for field in text.split()])
    return space.encode([Hypothesis(fields.reshape(-1, len(space.widths)), may_add, may_drop)])


def texts_of(space, genes):
    return [
        " ".join(f"{f:0{w}b}"[::-1] for r in h.rules for f, w in zip(r, space.widths, strict=True))
        for h in space.decode(genes)
    ]


def spliced(space, outer, inner, cuts):
    child = np.full((1, space.width), -1)
    splice(outer, inner, child[0], space.starts, cuts)
    assert (space.encode(space.decode(child)) == child).all()
    return texts_of(space, child)[0]


def assert_distribution(seen, expected):
    assert set(seen) <= set(expected)
    total = sum(seen.values())
    assert chisquare([seen[k] for k in expected], [total * p for p in expected.values()])[1] > 1e-4


@pytest.mark.parametrize(
    ("cuts", "daughter", "son"),
    [
        ((1, 3), "11 10 0", "00 01 1 11 11 0 10 01 0"),
        ((1, 8), "11 11 0 10 00 0", "00 01 1 11 11 0"),
        ((6, 8), "10 00 0", "01 11 0 10 01 1 11 11 0"),
    ],
)
def test_the_textbook_crossover(cuts, daughter, son):
    [first], [second] = genes_of(TEXTBOOK, "10 01 1 11 10 0"), genes_of(TEXTBOOK, "01 11 0 10 01 0")
    assert spliced(TEXTBOOK, first, second, (1, 8, *cuts)) == daughter
    assert spliced(TEXTBOOK, second, first, (*cuts, 1, 8)) == son


def test_splice_is_slicing_the_string():
    space = RuleStrings((3, 62, 1, 2), 5)
    genes = space.sample(1, 400)
    bits = [text.replace(" ", "") for text in texts_of(space, genes)]
    for at in range(0, 400, 2):
        a, b, c, d = cuts = draw_cuts(Stream(2, at), genes[at, 0], genes[at + 1, 0], 68, 5)
        child = spliced(space, genes[at], genes[at + 1], cuts)
        assert child.replace(" ", "") == bits[at][:a] + bits[at + 1][c:d] + bits[at][b:]


@pytest.mark.parametrize(("hers", "his", "capacity"), [(2, 2, 9), (2, 1, 9), (3, 3, 3), (1, 3, 3)])
def test_cuts_have_their_exact_distribution(hers, his, capacity):
    matches = {}
    for a, b in combinations(range(5 * hers + 1), 2):
        for c, d in combinations(range(5 * his + 1), 2):
            growth = (d - c - b + a) // 5
            if (a % 5, b % 5) == (c % 5, d % 5) and max(hers + growth, his - growth) <= capacity:
                matches.setdefault((a, b), []).append((c, d))
    if (hers, his) == (2, 2):
        assert matches[1, 8] == [(1, 3), (1, 8), (6, 8)]
    expected = {(*k, *m): 1 / len(matches) / len(ms) for k, ms in matches.items() for m in ms}
    seen = Counter(draw_cuts(Stream(3, slot), hers, his, 5, capacity) for slot in range(20_000))
    assert_distribution(seen, expected)


def test_crossover_conserves_rules_and_holds_the_capacity():
    genes, children = TEXTBOOK.sample(4, 2000), TEXTBOOK.empty(2000)
    AlignedCrossover().bind(TEXTBOOK, 1)(1000, 5, 1.0, genes, np.arange(2000), children)
    before, after = genes[:, 0].reshape(-1, 2), children[:, 0].reshape(-1, 2)
    assert (before.sum(axis=1) == after.sum(axis=1)).all()
    assert (before != after).any()
    assert (after.min(), after.max()) == (1, 4)


def mutants(space, genes, **rates):
    genes = genes.repeat(20_000, axis=0)
    rates = {"flip": 0, "add_alternative": 0, "drop_condition": 0, **rates}
    GABILMutation(**rates).bind(space, 1)(len(genes), 6, genes)
    return genes


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        (
            {"add_alternative": 0.4},
            {"010 10 0": 0.6, "110 10 0": 0.1, "011 10 0": 0.1, "010 11 0": 0.2},
        ),
        ({"drop_condition": 0.6}, {"010 10 0": 0.4, "111 10 0": 0.3, "010 11 0": 0.3}),
    ],
)
def test_generalising_operators_obey_their_rates_and_their_bits(rates, expected):
    space, is_add = RuleStrings((3, 2, 1), 2, adaptive=True), "add_alternative" in rates
    allowed = genes_of(space, "010 10 0", is_add, not is_add)
    assert_distribution(Counter(texts_of(space, mutants(space, allowed, **rates))), expected)
    barred = genes_of(space, "010 10 0", not is_add, is_add)
    assert (mutants(space, barred, **rates) == barred).all()


@pytest.mark.parametrize("adaptive", [False, True])
def test_bits_flip_independently_and_the_switches_only_if_adaptive(adaptive):
    space = RuleStrings((2, 1), 3, adaptive)
    parent = genes_of(space, "10 1 00 0")
    changes = mutants(space, parent, flip=0.4) ^ parent
    assert not changes[:, [0, 7, 8]].any()
    seen, length = Counter(map(bytes, changes.astype(np.uint8))), 6 + 2 * adaptive
    flips = {key: int.from_bytes(key).bit_count() for key in seen}
    assert len(seen) == 2**length
    assert_distribution(seen, {k: 0.4**n * 0.6 ** (length - n) for k, n in flips.items()})
