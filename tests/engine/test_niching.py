import numpy as np
import pytest
from support import assert_distribution, uniform

import speciate as sp
from speciate.engine.state import Population, Problem

SPACES = [
    sp.Bits(70),
    sp.Reals(3, -5, 5),
    sp.Integers(4, 0, 9),
    sp.Permutation(6),
    sp.Subset(9, 3),
    sp.Mixed(size=sp.Reals(2, 0, 1), colour=sp.Choice(["red", "green", "blue"])),
]
every_space = pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)


def apart(space, first, second):
    return space.distances(first[None], second[None])[0]


def feasible(costs):
    return np.column_stack([np.zeros(len(costs)), costs])


@every_space
def test_shared_fitness_is_fitness_over_the_niche_count(space, monkeypatch):
    monkeypatch.setattr("speciate.engine.niching._BLOCK_CELLS", 100 * space.width)
    genes, fitness = space.sample(1, 23), np.random.default_rng(1).uniform(1, 9, 23)
    counts = [sum(max(0, 1 - (apart(space, a, b) / 0.7) ** 2) for b in genes) for a in genes]
    population = Population(0, genes, feasible(-fitness))
    costs = sp.FitnessSharing(0.7, power=2).share(space, population, -fitness)
    expected = fitness / counts
    assert costs.max() < 0
    assert costs / costs.sum() == pytest.approx(expected / expected.sum())


def test_sharing_keeps_the_feasible_first_and_failures_last():
    space = sp.Reals(1, 0, 1)
    problem, genes = Problem(space, np.ones(1)), space.encode([[0], [0], [0], [0.5], [1]])
    for violation in (0, 1):
        scores = np.array([[0, 1], [0, 2], [0, 3], [violation, 2], [np.inf, np.inf]])
        costs = sp.FitnessSharing().share(
            space, Population(0, genes, scores), problem.standing(scores)
        )
        assert costs.argsort().tolist() == ([0, 1, 2, 3, 4] if violation else [3, 0, 1, 2, 4])


@every_space
@pytest.mark.parametrize("size", [1, 2, 15, 16])
def test_each_child_competes_with_the_nearer_parent(space, size):
    method = sp.GA(population=size, survival=sp.DeterministicCrowding())
    breeder, random = method.bind(Problem(space, np.ones(1))), np.random.default_rng(size)
    population = Population(64, space.sample(1, size), feasible(random.integers(0, 3, size)))
    parents, recombine = [], breeder.recombine
    breeder.recombine = lambda key, genes, chosen: (
        parents.extend(chosen),
        recombine(key, genes, chosen),
    )[1]
    children, theirs = breeder.propose(population), feasible(random.integers(0, 3, size))
    assert sorted(parents[:size]) == list(range(size))

    genes, scores = population.genes.copy(), population.scores.copy()
    for first in range(0, size, 2):
        brood, rivals = children[first : first + 2], parents[first : min(first + 2, size)]
        rivals = min(
            (rivals, rivals[::-1]),
            key=lambda order: sum(map(apart, [space] * 2, brood, genes[order])),
        )
        for child, rival in enumerate(rivals, first):
            if theirs[child, 1] <= scores[rival, 1]:
                genes[rival], scores[rival] = children[child], theirs[child]
    breeder.absorb(population, children, theirs)
    assert population.genes.tobytes() == genes.tobytes()
    assert population.scores.tolist() == scores.tolist()


def test_crowding_pairs_members_at_random():
    mate, costs = sp.DeterministicCrowding().mating(), np.arange(3.0)
    orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    draws = [tuple(mate(4, key, costs, feasible(costs))) for key in range(3000)]
    assert_distribution(draws, uniform((*order, order[0]) for order in orders))


def test_niching_keeps_the_peaks_that_proportionate_selection_loses():
    def five_peaks(x):
        return np.sin(5 * np.pi * x[:, 0]) ** 6 * (1 - x[:, 0] / 2)

    def peaks_held(**options):
        held = []
        for seed in range(3):
            result = sp.maximize(
                five_peaks,
                sp.Reals(1, 0, 1),
                method=sp.GA(mutation=sp.PolynomialMutation(rate=0.05), **options),
                vectorized=True,
                seed=seed,
                max_generations=200,
            )
            near = np.abs(result.population - [0.1, 0.3, 0.5, 0.7, 0.9]) < 0.03
            held.append(int((near.sum(axis=0) >= 3).sum()))
        return held

    wheel = sp.StochasticUniversalSelection()
    assert peaks_held(selection=sp.ProportionateSelection()) == [1, 1, 1]
    assert peaks_held(selection=wheel, sharing=sp.FitnessSharing(0.1)) == [5, 5, 5]
    assert peaks_held(survival=sp.DeterministicCrowding()) == [5, 5, 5]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"survival": sp.DeterministicCrowding(), "offspring": 7}, "needs 100 offspring"),
        ({"survival": sp.DeterministicCrowding(), "selection": sp.RankSelection()}, "leave"),
        ({"survival": sp.PlusSurvival(), "sharing": sp.FitnessSharing()}, "would undo it"),
        ({"sharing": 0.1}, "must be a FitnessSharing"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, words):
    with pytest.raises(sp.InputError, match=words):
        sp.GA(**options)


@pytest.mark.parametrize("radius", [0, -1, 2, np.nan])
def test_the_radius_is_a_distance(radius):
    with pytest.raises(sp.InputError, match="radius"):
        sp.FitnessSharing(radius)


@pytest.mark.parametrize(
    ("survival", "expected"),
    [(sp.Generational(0), []), (sp.Generational(2), [3, 1]), (sp.PlusSurvival(), [0, 1, 2, 3])],
)
def test_only_members_that_can_live_on_are_survivors(survival, expected):
    space = sp.Bits(4)
    breeder = sp.GA(population=4, survival=survival).bind(Problem(space, np.ones(1)))
    population = Population(0, space.sample(0, 4), feasible([5, 2, 7, 1]))
    assert breeder.survivors(population).tolist() == expected


@pytest.mark.parametrize("space", [sp.Reals(60, -2, np.arange(60) - 2), sp.Integers(60, 0, 9)])
def test_niche_counts_of_a_population_that_takes_many_blocks(space):
    genes = space.sample(1, 300)
    apart = (abs(genes[:, None] - genes) / np.maximum(space.upper - space.lower, 1)).mean(axis=2)
    expected = np.maximum(1 - (apart / 0.35) ** 2, 0).sum(axis=1)
    assert sp.FitnessSharing(0.35, 2).niche_counts(space, genes) == pytest.approx(expected)
