import copy
import sys

import numpy as np
import pytest

import speciate as sp
from speciate.engine.methods.mixed.surrogate import _condition
from speciate.engine.state import STAGES, Population, Problem

LARGEST = sys.float_info.max
NUMBERS = sp.Mixed(
    a=sp.Reals(2, 1e-3, 1, log=True), b=sp.Integers(3, -9, 9), c=sp.Choice(["a", "b"])
)
SPACES = [
    NUMBERS,
    sp.Mixed(numbers=NUMBERS, order=sp.Permutation(5), team=sp.Subset(9, 3), bits=sp.Bits(70)),
    sp.Mixed(a=sp.Reals(3, [-LARGEST, 0, 1], [LARGEST, 5e-324, 1]), b=sp.Integers(2, 0, 2**63 - 1)),
    sp.Mixed(order=sp.Permutation(3)),
    sp.Integers(2, -(2**63), -1),
    sp.Integers(1, 4, 4),
    sp.Choice([None, 1]),
]


def awkward_scores(genes):
    """Rugged costs with plateaus, violations, failures and infinities."""
    marks = (genes.view(np.uint64) % np.uint64(1009)).sum(axis=1) % 23
    costs = np.array([np.inf, np.inf, LARGEST, -LARGEST, *range(19)])[marks]
    return np.column_stack([np.array([np.inf, *[0] * 17, *[1, 2, 3, 4, LARGEST]])[marks], costs])


def advance(strategy, population):
    children = strategy.propose(population)
    strategy.absorb(population, children, awkward_scores(children))
    population.key += STAGES
    return children


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("space", SPACES, ids=range(len(SPACES)))
def test_it_stays_in_the_space_and_resumes_from_the_population_alone(space):
    problem = Problem(space, np.ones(1))
    strategy, population = sp.MixedSearch().bind(problem), Population.empty(problem, 5)
    for generation in range(200):
        twin = copy.deepcopy(population) if generation % 7 == 0 else None
        children = advance(strategy, population)
        assert len(children) >= 8
        for block in sp.Mixed(all=space).leaves():
            part, kind = block.of(children.view(np.uint64)), block.space
            if isinstance(kind, sp.Reals):
                assert ((kind.lower <= part) & (part <= kind.upper)).all()
            else:
                assert (kind.encode(kind.decode(part)) == part).all()
        if twin:
            assert (advance(sp.MixedSearch().bind(problem), twin) == children).all()
            np.testing.assert_equal(twin.memory, population.memory)


def test_the_model_predicts_as_a_textbook_gaussian_process():
    random = np.random.default_rng(0)
    points, values = random.random((3, 15)), random.normal(size=10)
    weights, (means, variances) = np.array([0.5, 2, 1, 0.01]), np.empty((2, 15))
    _condition(points, 10, weights, values, np.empty((10, 15)), means, variances)
    distances = np.sqrt(5 * (points.T[:, None] - points.T) ** 2 @ weights[:3])
    gram = (1 + distances + distances**2 / 3) * np.exp(-distances)
    inverse, across = np.linalg.inv(gram[:10, :10] + 0.01 * np.eye(10)), gram[10:, :10]
    np.testing.assert_allclose(means[10:], across @ inverse @ values)
    unexplained = 1 - np.diag(across @ inverse @ across.T)
    np.testing.assert_allclose(variances[10:], unexplained * (values @ inverse @ values) / 10)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_small_budget_finds_good_settings_at_any_scale(scale):
    def cost(x):
        misses = np.log10(x["a"]) + 2, x["b"] - [1, 2, 3]
        return scale * (sum((miss**2).sum() for miss in misses) + (x["c"] != "b"))

    assert sp.minimize(cost, NUMBERS, seed=1, max_evaluations=300).fitness < 0.05 * scale


def test_it_solves_a_slanted_integer_quadratic_with_few_repeats():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    seen = []

    def cost(rows):
        seen.extend(map(tuple, rows.tolist()))
        return (((rows - 7) @ rotation * np.geomspace(1, 10, 6)) ** 2).sum(axis=1)

    space = sp.Integers(6, -1000, 1000)
    assert sp.minimize(cost, space, vectorized=True, seed=1, max_evaluations=6000).fitness == 0
    assert len(set(seen)) > 0.98 * len(seen)


def test_it_colours_a_graph_within_constraints():
    nodes = np.arange(40)

    def clashes(colours):
        return sum((colours == np.roll(colours, step, axis=1)).sum(axis=1) for step in (1, 2))

    options = {"constraints": clashes, "vectorized": True, "seed": 1, "max_evaluations": 20_000}
    result = sp.maximize(lambda x: (x == nodes % 4).sum(axis=1), sp.Choice(range(4), 40), **options)
    assert result.best.tolist() == (nodes % 4).tolist()


def test_it_builds_on_a_starting_genome():
    start = [0] * 199 + [1]
    result = sp.minimize(
        np.count_nonzero, sp.Choice([0, 1], 200), initial=[start], seed=1, max_evaluations=1500
    )
    assert result.fitness == 0
