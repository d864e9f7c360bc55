"""The space of networks with one wiring."""

import numba
import numpy as np
import pytest

import speciate as sp

ROWS, WANTED = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]]), np.array([-1.0, 1, 1, -1])
UNSORTED = sp.Network(2, 1, [(3, 4, 1.0), (0, 4, 2.0), (1, 3, 3.0), (2, 3, 4.0)], "tanh")


def error(network):
    return ((network(ROWS)[:, 0] - WANTED) ** 2).sum()


def test_the_default_shape_learns_what_no_line_separates():
    result = sp.minimize(error, sp.Weights(2, 1), seed=1, target=0.01, max_evaluations=5000)
    assert error(result.best) == result.fitness <= 0.01


@pytest.mark.parametrize("method", [sp.GA(), sp.DifferentialEvolution(), sp.RealSearch()])
def test_methods_for_reals_work(method):
    result = sp.minimize(error, sp.Weights(2, 1), method=method, seed=1, max_evaluations=2000)
    assert error(result.best) == result.fitness < result.history["best"][0]


def test_a_compiled_fitness_runs_the_same_networks():
    space = sp.Weights.like(UNSORTED)
    forward = space.forward

    @numba.njit
    def compiled(genome):
        total = 0.0
        for row in range(4):
            total += (forward(genome, ROWS[row])[0] - WANTED[row]) ** 2
        return total

    result = sp.minimize(compiled, space, seed=1, max_generations=3)
    assert result.population_fitness == pytest.approx(list(map(error, result.population)))
    with pytest.raises(sp.InputError, match="4 weights and 2 inputs"):
        forward(np.zeros(4), np.zeros(3))


def test_networks_survive_storage():
    space = sp.Weights.like(UNSORTED)
    genes = space.encode([UNSORTED])
    [network] = space.decode(genes)
    genes[:] = 0
    assert network == UNSORTED


def test_a_checkpoint_resumes_only_with_its_wiring(tmp_path):
    def run(network, budget, **options):
        space = sp.Weights.like(network)
        return sp.minimize(error, space, seed=1, max_evaluations=budget, **options).best

    path = tmp_path / "run.ckpt"
    run(UNSORTED, 50, checkpoint=path)
    assert run(UNSORTED, 100, checkpoint=path) == run(UNSORTED, 100)
    with pytest.raises(sp.InputError, match="space"):
        run(sp.Network(2, 1, UNSORTED.links, "relu"), 200, checkpoint=path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sp.Weights(0, 1), "inputs"),
        (lambda: sp.Weights(2, 1, limit=0), "limit"),
        (lambda: sp.Weights.like([2, 1]), "must be a Network"),
        (lambda: sp.Weights(2, 1).encode([UNSORTED]), "wired as"),
        (lambda: sp.Weights(2, 1).encode(UNSORTED), "list of networks"),
        (lambda: sp.Weights.like(UNSORTED, limit=3).encode([UNSORTED]), "has 4.0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()
