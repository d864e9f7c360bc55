import numpy as np
import pytest

import speciate as sp

WEIGHTS = np.random.default_rng(0).integers(-3, 4, (70, 70))


def rugged(bits):
    return float(bits @ WEIGHTS @ bits)


def obvious_climb(bits, steps):
    """The string that it ends on, and the evaluations spent."""
    for step in range(steps):
        best = max(bits ^ np.eye(len(bits), dtype=bool), key=rugged)
        if rugged(best) <= rugged(bits):
            return bits, (step + 1) * len(bits)
        bits = best
    return bits, steps * len(bits)


@pytest.mark.parametrize("steps", [1, 3, 100])
def test_it_climbs_as_the_obvious_version_does(steps):
    starts = np.random.default_rng(1).random((4, 70)) < 0.5
    method = sp.GA(population=4, learning=sp.Lamarckian(sp.SteepestAscent(steps)))
    result = sp.maximize(rugged, sp.Bits(70), method=method, initial=starts, max_generations=0)
    ends, costs = zip(*(obvious_climb(start, steps) for start in starts), strict=True)
    assert np.array_equal(result.population, ends)
    assert result.evaluations == 4 + sum(costs)


def test_meeting_the_constraints_comes_before_the_fitness():
    method = sp.GA(population=2, learning=sp.Lamarckian(sp.SteepestAscent(20)))
    options = {"method": method, "initial": np.ones((2, 8)), "max_generations": 0}
    result = sp.maximize(np.sum, sp.Bits(8), constraints=lambda bits: bits.sum() - 3.0, **options)
    assert result.population.sum(axis=1).tolist() == [3, 3]


def test_another_space_is_refused():
    method = sp.GA(learning=sp.Baldwinian(sp.SteepestAscent()))
    with pytest.raises(sp.InputError, match="Bits"):
        sp.maximize(np.sum, sp.Reals(3, 0, 1), method=method)
