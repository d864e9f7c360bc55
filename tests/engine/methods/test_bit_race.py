import copy
import itertools

import numpy as np
import pytest

import speciate as sp
from speciate.engine.methods.bits.effects import CELLS, learn, predict
from speciate.engine.methods.bits.linkage import MOST_LINKED, linkage_tree
from speciate.engine.state import STAGES, Population, Problem


def run(fitness, length, budget, **options):
    options = {"seed": 1, "vectorized": True, "max_evaluations": budget, **options}
    return sp.maximize(fitness, sp.Bits(length), **options)


def hidden_trap(length):
    random = np.random.default_rng(3)
    order, shift = random.permutation(length), random.random(length) < 0.5

    def fitness(genomes):
        ones = (genomes ^ shift)[:, order].reshape(len(genomes), -1, 5).sum(axis=2)
        return np.where(ones == 5, 5, 4 - ones).sum(axis=1)

    return fitness


def groups_of(genes):
    links, groups = linkage_tree(5, genes)
    for link, size in groups:
        members = set()
        for _ in range(size):
            members.add(int(links[link, 0]))
            link = links[link, 1]
        yield frozenset(members)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_solves_a_shuffled_and_shifted_trap_at_any_scale(scale):
    trap = hidden_trap(100)
    assert run(lambda genomes: scale * trap(genomes), 100, 30_000).fitness == 100 * scale


@pytest.mark.parametrize("as_constraint", [False, True])
def test_nearly_fills_a_correlated_knapsack(as_constraint):
    weights, extras = np.random.default_rng(8).integers(1, 101, (2, 150))
    values, capacity = weights + extras // 5, weights.sum() // 3
    most = np.zeros(capacity + 1, int)
    for weight, value in zip(weights, values, strict=True):
        most[weight:] = np.maximum(most[weight:], most[:-weight] + value)

    def fitness(genomes):
        value, excess = genomes @ values, genomes @ weights - capacity
        if as_constraint:
            return np.column_stack([value, excess])
        return np.where(excess > 0, -excess, value)

    result = run(fitness, 150, 50_000, **({"constraints": 1} if as_constraint else {}))
    assert 0.9995 * most[-1] <= result.fitness <= most[-1]


@pytest.mark.parametrize("length", [200, 10_000])
def test_climbs_a_slope_in_little_more_than_an_evaluation_a_bit(length):
    assert run(lambda genomes: genomes.sum(axis=1), length, length * 3 // 2).fitness == length


@pytest.mark.parametrize("length", [1, 2, 7, 64, 65])
@pytest.mark.parametrize("worst", [np.nan, -np.inf, 0])
def test_keeps_going_inside_small_hostile_spaces(length, worst):
    result = run(lambda genomes: np.where(genomes[:, 0], 1.0, worst), length, 4000)
    assert (result.fitness, result.evaluations) == (1, 4000)
    assert result.population_fitness[0] == 1


def test_builds_on_a_starting_genome():
    secret = np.random.default_rng(0).random(200) < 0.5
    start = secret ^ (np.arange(200) % 50 == 0)

    def fitness(genomes):
        return np.maximum((genomes == secret).sum(axis=1), 190)

    assert run(fitness, 200, 300, initial=[start]).fitness == 200


def test_a_fresh_strategy_continues_from_a_copy_of_the_population():
    problem, trap = Problem(sp.Bits(30), np.array([-1.0])), hidden_trap(30)
    strategy, population = sp.BitRace().bind(problem), Population.empty(problem, 11)
    twin = copy.deepcopy(population)
    for _ in range(600):
        children, fresh = strategy.propose(population), sp.BitRace().bind(problem)
        np.testing.assert_equal(fresh.propose(twin), children)
        assert not (children >> np.uint64(30)).any()
        scores = np.column_stack([np.zeros(len(children)), -trap(problem.space.decode(children))])
        strategy.absorb(population, children.copy(), scores.copy())
        twin = copy.deepcopy(twin)
        sp.BitRace().bind(problem).absorb(twin, children, scores)
        population.key = twin.key = population.key + STAGES
    np.testing.assert_equal(twin.memory, population.memory)
    np.testing.assert_equal(population.scores[:, 1], -trap(problem.space.decode(population.genes)))


def test_refuses_other_spaces():
    with pytest.raises(sp.InputError, match="works on Bits, not Reals"):
        sp.minimize(sum, sp.Reals(3, 0, 1), method=sp.BitRace())


def test_the_linkage_tree_is_average_linkage_on_mutual_information():
    random = np.random.default_rng(2)
    flags = (random.random((300, 3)) < 0.5).repeat(4, axis=1) ^ (random.random((300, 12)) < 0.2)

    def entropy(*columns):
        shares = np.unique(flags[:, columns], axis=0, return_counts=True)[1] / len(flags)
        return -(shares * np.log(shares)).sum()

    distance = {
        (a, b): 2 - (entropy(a) + entropy(b)) / entropy(a, b)
        for a, b in itertools.permutations(range(12), 2)
    }
    open_groups = {frozenset([bit]) for bit in range(12)}
    expected = set(open_groups)
    while len(open_groups) > 2:
        first, second = min(
            itertools.combinations(open_groups, 2),
            key=lambda pair: np.mean([distance[bits] for bits in itertools.product(*pair)]),
        )
        open_groups ^= {first, second, first | second}
        expected.add(first | second)
    assert set(groups_of(sp.Bits(12).encode(flags))) == expected


def test_a_long_genome_gets_a_tree_of_bounded_size():
    groups = list(groups_of(sp.Bits(5000).sample(1, 20)))
    assert len(frozenset.union(*groups)) == MOST_LINKED


def test_effects_converge_on_a_sum_and_predict_it():
    space, truth = sp.Bits(70), np.random.default_rng(4).normal(size=70)
    genes = space.sample(1, 4000)
    costs = space.decode(genes) @ truth
    scores, members = np.column_stack([np.zeros(4000), costs]), costs[:32].argsort()
    effects, fitted, record = np.zeros(70), np.zeros(70), np.zeros(CELLS)
    for brood in np.arange(4000).reshape(-1, 32):
        learn(effects, fitted, record, genes[members], scores[members], genes[brood], scores[brood])
    np.testing.assert_allclose(effects, truth, atol=1e-3)
    assert predict(effects, genes[5], genes[6]) == pytest.approx(costs[5] - costs[6], abs=0.01)
