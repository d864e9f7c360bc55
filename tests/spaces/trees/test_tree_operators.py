"""Sampling and the operators, against slow and obvious versions."""

import functools
import itertools
import random
import struct
from collections import Counter

import numpy as np
import pytest
from scipy.stats import kstest, norm
from support import assert_distribution, crossed, mutated, uniform

import speciate as sp
from speciate import Constants, Primitive, Trees

PLAIN = [Primitive("f", None, 2), Primitive("g", None, 2), Primitive("h", None, 1), "x", "y"]
TYPED = [
    *PLAIN,
    Primitive("if", None, (bool, float, float)),
    Primitive("<", None, (float, float), bool),
    Primitive("at", None, (int,)),
    Constants(-1, 1),
    Constants(0, 3, int),
]


def check_row(space, row):
    """Reads the cells without the package's help."""
    cells = row.tolist()

    def visit(position, kind, depth):
        assert depth <= space.max_depth
        (value,) = struct.unpack("d", struct.pack("q", cells[position]))
        if value == value:
            (constants,) = (each for each in space.constants if each.returns == kind)
            assert constants.low <= value <= constants.high
            assert value.is_integer() or not constants.whole
            return position + 1
        number, size = divmod(cells[position] - (0x7FF8 << 48), 2**24)
        assert space.primitives[number].returns == kind
        end = position + 1
        for argument in space.primitives[number].arguments:
            end = visit(end, argument, depth + 1)
        assert size == end - position
        return end

    end = visit(1, space.returns, 0)
    assert cells[0] == end - 1 <= space.max_size
    assert not any(cells[end:])


def random_space(seed):
    """Some types have no terminals, and the limits are often tight."""
    draw = random.Random(seed)
    while True:
        types = range(draw.randint(1, 4))
        parts = [
            Constants(-2, 5, t, whole=draw.random() < 0.5) for t in types if draw.random() < 0.4
        ]
        for name in "abcdefgh"[: draw.randint(2, 8)]:
            arguments = draw.choices(types, k=draw.choice([0, 0, 1, 2, 2, 3, 5]))
            parts += [
                Primitive(name, None, arguments, draw.choice(types), weight=draw.randint(1, 3))
            ]
        limits = {
            "max_size": draw.choice([1, 3, 8, 20, 60]),
            "max_depth": draw.choice([0, 2, 4, 30]),
        }
        try:
            return Trees(parts, returns=0, initial_depth=(draw.randint(0, 3), 6), **limits)
        except sp.InputError:
            continue


@pytest.mark.parametrize("seed", range(60))
def test_no_operator_leaves_the_space(seed):
    space = random_space(seed)
    crosses = [kind().bind(space, 1) for kind in (sp.SubtreeCrossover, sp.SubtreeExchange)]
    mutate = sp.TreeMutation(1).bind(space, 1)
    genes, draw = space.sample(seed, 30), np.random.default_rng(seed)
    for key in range(8):
        children = np.full_like(genes, -1)
        crosses[key % 2](15, key, 0.9, genes, draw.integers(30, size=30), children)
        for row in (*genes, *children):
            check_row(space, row)
        mutate(30, 100 + key, genes := children)
    programs = space.decode(genes)
    np.testing.assert_array_equal(space.encode([str(each) for each in programs]), genes)
    assert space.sizes(genes).tolist() == [each.size for each in programs]


def test_threads_and_counts_change_nothing(eager_threads):
    space = Trees(TYPED, returns=float)
    genes, broods = space.sample(1, 400), []
    np.testing.assert_array_equal(space.sample(1, 7), genes[:7])
    for threads in (1, 3):
        broods.append(space.empty(400))
        sp.SubtreeCrossover().bind(space, threads)(200, 2, 0.9, genes, np.arange(400), broods[-1])
        sp.TreeMutation(1).bind(space, threads)(400, 3, broods[-1])
    np.testing.assert_array_equal(*broods)


def test_ramped_half_and_half():
    space = Trees([Primitive("f", None, 2, weight=2), "x", "y"], initial_depth=(1, 3))

    def shapes(depth, full):
        """The chance of each tree, where the first `full` levels are functions."""
        inner = 0 if depth == 0 else 1 if full > 0 else 0.5
        trees = {"x": (1 - inner) / 2, "y": (1 - inner) / 2}
        below = shapes(depth - 1, full - 1).items() if depth else ()
        return trees | {f"(f {a} {b})": inner * p * q for a, p in below for b, q in below}

    expected = Counter()
    for depth in (1, 2, 3):
        for full in (1, depth):
            for tree, chance in shapes(depth, full).items():
                expected[tree.replace("y", "x")] += chance / 6
    texts = [str(program) for program in space.decode(space.sample(1, 10_000))]
    assert_distribution([text.replace("y", "x") for text in texts], expected)
    assert_distribution([text.rstrip(")")[-1] for text in texts], uniform("xy"))


def test_a_tight_size_limit_favours_no_side():
    space = Trees([Primitive("f", None, 2), "x"], max_size=15, initial_depth=(6, 6))
    sizes = [[c.size for c in each.children] for each in space.decode(space.sample(1, 500))]
    left, right = np.mean(sizes, axis=0)
    assert 0.7 < left / right < 1.4


def test_constants_are_uniform():
    reals, wholes = Trees([Constants(2, 5)]), Trees([Constants(-1, 2, int)])
    values = [each.root for each in reals.decode(reals.sample(1, 2000))]
    assert kstest(values, "uniform", (2, 3)).pvalue > 1e-4
    assert_distribution(
        [p.root for p in wholes.decode(wholes.sample(1, 2000))], uniform(range(-1, 3))
    )


def koza(program, positions, inner=0.9):
    """The chance of each position: `inner` for the functions together, if there are leaves too."""
    groups = [
        [at for at in positions if (program.subtree(at).size > 1) == x] for x in (True, False)
    ]
    shares = (inner, 1 - inner) if all(groups) else (1, 1)
    return {at: p / len(group) for group, p in zip(groups, shares, strict=True) for at in group}


def types_of(program):
    waiting, types = [program.space.returns], []
    for node in program.nodes:
        types.append(waiting.pop())
        waiting += reversed(getattr(node, "arguments", ()))
    return types


def grafts(host, donor, cuts, branches_for, inner=0.9):
    expected = Counter()
    for cut, chance in cuts.items():
        children = {}
        for at in branches_for(cut):
            try:
                if types_of(donor)[at] == types_of(host)[cut]:
                    children[at] = host.replace(cut, donor.subtree(at))
            except sp.InputError:
                pass  # too large or too deep
        for at, share in koza(donor, children, inner).items():
            expected[children[at]] += chance * share
        expected[host] += chance * (not children)
    return expected


@pytest.mark.parametrize("limits", [{}, {"max_size": 12}, {"max_depth": 3}])
@pytest.mark.parametrize("inner", [0.9, 0.5])
def test_crossover_picks_evenly_among_the_branches_that_fit(limits, inner):
    space = Trees(TYPED, returns=float, **limits)
    mother = space.parse("(if (< x (at 2)) (h (h y)) (f 0.5 x))")
    father = space.parse("(g (f (h 1) (at 3)) (g (h x) (f y y)))")
    broods = crossed(sp.SubtreeCrossover(inner), space, mother, father)
    for children, (host, donor) in zip(broods, [(mother, father), (father, mother)], strict=True):
        cuts = koza(host, range(host.size), inner)
        expected = grafts(host, donor, cuts, lambda _, n=donor.size: range(n), inner)
        assert_distribution(children, expected)


def test_an_exchange_swaps_one_pair_of_subtrees():
    space = Trees(PLAIN, max_size=7)
    mother, father = space.parse("(f (h x) y)"), space.parse("(g (f x x) (h y))")
    expected = Counter()
    for hers, share in koza(mother, range(mother.size), 0.7).items():
        lost = mother.subtree(hers)
        fitting = [n for n in range(6) if mother.size - lost.size + father.subtree(n).size <= 7]
        for his, chance in koza(father, fitting, 0.7).items():
            gained = father.subtree(his)
            fits = father.size - gained.size + lost.size <= 7
            son = father.replace(his, lost) if fits else father
            expected[mother.replace(hers, gained), son] += share * chance
    broods = crossed(sp.SubtreeExchange(0.7), space, mother, father)
    assert_distribution(zip(*broods, strict=True), expected)


def test_hoist_lifts_a_branch_of_the_same_type():
    space = Trees(TYPED, returns=float)
    tree = space.parse("(f (if (< x y) (h (at 1)) 0.5) (h y))")
    expected = grafts(
        tree,
        tree,
        koza(tree, range(tree.size), 1),
        lambda at: range(at + 1, at + tree.subtree(at).size),
    )
    assert_distribution(mutated(sp.HoistMutation(), space, tree), expected)
    assert set(map(str, mutated(sp.HoistMutation(), space, "x", 10))) == {"x"}


def test_point_mutation_changes_one_node_to_another_like_it():
    space = Trees([*PLAIN, Primitive("z", weight=2)])
    expected = {"(g x (h y))": 1 / 4, "(f x (h y))": 1 / 4}  # nothing else is like h
    expected |= {"(f y (h y))": 1 / 12, "(f z (h y))": 1 / 6}
    expected |= {"(f x (h x))": 1 / 12, "(f x (h z))": 1 / 6}
    assert_distribution(map(str, mutated(sp.PointMutation(), space, "(f x (h y))")), expected)


def test_subtree_mutation_picks_any_node():
    space = Trees(PLAIN)
    tree = space.parse("(f x (h y))")
    expected = uniform(tree.replace(at, leaf) for at in range(4) for leaf in "xy")
    assert_distribution(mutated(sp.SubtreeMutation(depth=0), space, tree), expected)
    depths = {each.depth for each in mutated(sp.SubtreeMutation(depth=2), space, "x", 200)}
    assert depths == {0, 1, 2}


def test_constant_mutation_takes_a_normal_step():
    space = Trees(TYPED, returns=float)
    mutants = mutated(sp.ConstantMutation(scale=0.01), space, "(f 0.5 (at 0))", 4000)
    reals, wholes = np.array([each.nodes[1::2] for each in mutants]).T
    moved = zip((reals != 0.5).tolist(), wholes.tolist(), strict=True)
    assert_distribution(moved, {(True, 0): 0.5, (False, 1): 0.5})
    assert kstest(reals[reals != 0.5], norm(0.5, 0.02).cdf).pvalue > 1e-4


def test_a_constant_outside_the_range_is_not_snapped_into_it():
    values = [p.root for p in mutated(sp.ConstantMutation(), Trees([Constants()]), "50", 100)]
    assert 48 < min(values) <= max(values) < 50


def test_the_mix_follows_its_weights():
    space = Trees([Primitive("f", None, 2), Primitive("g", None, 2), "x"])
    mix = sp.TreeMutation(0.8, subtree=0, point=3, constant=9, hoist=1)
    expected = {"x": 0.2, "(g x x)": 0.2, "(f x x)": 0.6}
    assert_distribution(map(str, mutated(mix, space, "(f x x)")), expected)


def test_distances():
    space = Trees(TYPED, returns=float, max_size=25)

    @functools.cache
    def shared(one, other):
        if len(one.children) != len(other.children):
            return 0
        return (one.root == other.root) + sum(map(shared, one.children, other.children))

    genes = space.sample(1, 25)
    programs = space.decode(genes)
    expected = [
        1 - 2 * shared(a, b) / (a.size + b.size) for a, b in itertools.product(programs, programs)
    ]
    np.testing.assert_allclose(np.ravel([space.distances(row, genes) for row in genes]), expected)
    np.testing.assert_allclose(space.distances(genes, genes[:1]), expected[:25])
    assert not space.distances(genes, genes).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.SubtreeCrossover(2), "inner must be a number from 0 to 1"),
        (lambda: sp.SubtreeMutation(depth=-1), "depth must be a whole number"),
        (lambda: sp.TreeMutation(1, 0, 0, 0, 0), "must have a weight above 0"),
        (lambda: sp.HoistMutation().bind(sp.Bits(3), 1), "HoistMutation works on Trees, not Bits"),
        (lambda: sp.ConstantMutation().bind(Trees(PLAIN), 1), "needs Constants"),
    ],
)
def test_bad_operators(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()
