"""Every default method, on the awkward problems that users bring."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import speciate as sp

SPACES = [
    sp.Bits(1),
    sp.Bits(70),
    sp.GrayCoded(sp.Integers(3, -2, 9)),
    sp.Reals(1, 2, 2),
    sp.Reals(3, [1e-9, -1e300, 0], [1, 1e300, 1e-300], log=[True, False, False]),
    sp.Integers(1, 0, 1),
    sp.Integers(4, -(2**61), 2**61),
    sp.Choice([1.5]),
    sp.Choice([1, 2, 7], length=50),
    sp.Permutation(1),
    sp.Permutation(2),
    sp.Permutation(9),
    sp.Subset(4, 4),
    sp.Subset(10**12, 2),
    sp.Mixed(a=sp.Reals(2, 0, 1)),
    sp.Mixed(a=sp.Reals(5, 1, 9, log=True), b=sp.Reals(5, -1, 1)),
    sp.Mixed(a=sp.Permutation(5)),
    sp.Mixed(a=sp.Bits(3), b=sp.Mixed(c=sp.Permutation(3), d=sp.Subset(5, 2)), e=sp.Reals(1, 0, 1)),
]


def numbers(genome):
    if isinstance(genome, dict):
        return np.concatenate([numbers(block) for block in genome.values()])
    return np.ravel(genome).astype(float)


def wavy(genome):
    values = numbers(genome)
    return np.sin(values + np.arange(len(values)) ** 2) @ np.arange(1, len(values) + 1)


def treacherous(genome):
    value = wavy(genome)
    return (value, value * 1e300, np.inf, np.nan, 0.0)[int(abs(value) * 1e3) % 5]


@pytest.mark.filterwarnings("error", "ignore:No genome met")
@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_it_stays_in_the_space_and_reports_the_best_it_saw(space):
    start = space.decode_each(space.sample(5, 2))
    turns = itertools.count()
    for function, options in (
        (lambda genome: 0.0, {}),
        (lambda genome: -1e-300 * wavy(genome), {"initial": start}),
        (lambda genome: treacherous(genome) if next(turns) else 1.0, {}),
        (wavy, {"repair": lambda genome: start[1] if wavy(genome) > 0 else genome}),
    ):
        seen = []

        def fitness(genome, function=function, seen=seen):
            space.encode([genome])
            seen.append(function(genome))
            return seen[-1]

        result = sp.minimize(fitness, space, seed=1, max_evaluations=700, **options)
        assert (result.evaluations, result.fitness) == (700, np.nanmin(seen))
    result = sp.minimize(
        wavy, space, constraints=lambda g: 0.5 - wavy(g), seed=1, max_evaluations=700
    )
    assert result.feasible == (wavy(result.best) >= 0.5)


@pytest.mark.parametrize(
    ("named", "plain"),
    [
        (sp.Mixed(a=sp.Reals(4, -1, 1), b=sp.Reals(6, -1, 1)), sp.Reals(10, -1, 1)),
        (sp.Mixed(a=sp.Bits(30)), sp.Bits(30)),
    ],
)
def test_naming_the_blocks_of_a_plain_space_costs_nothing(named, plain):
    first, second = (
        sp.minimize(wavy, space, seed=1, max_evaluations=500) for space in (named, plain)
    )
    assert first.history.tobytes() == second.history.tobytes()


def test_a_run_imports_only_its_own_space_and_method():
    script = """
import sys, speciate as sp
sp.minimize(sum, sp.Reals(2, 0, 1), max_evaluations=8)
print(*sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = set(run.stdout.split())
    assert "speciate.engine.methods.reals" in loaded
    others = ["spaces.trees", "spaces.mixed", "spaces.permutation", "engine.ga", "engine.nsga2"]
    assert not loaded & {f"speciate.{name}" for name in others}


@pytest.mark.parametrize(
    ("method", "space"), [(sp.BitRace(), sp.Bits(12)), (sp.MixedSearch(), sp.Integers(3, 0, 5))]
)
def test_a_default_for_exact_scores_can_be_named_for_noisy_ones(method, space):
    random = np.random.default_rng(0)

    def fitness(genome):
        return genome.sum() + 0.1 * random.normal()

    result = sp.minimize(fitness, space, method=method, noisy=True, seed=1, max_evaluations=2000)
    assert not result.best.any()
