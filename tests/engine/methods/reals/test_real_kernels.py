import numpy as np
import pytest

from speciate.engine.methods.reals import covariance
from speciate.engine.methods.reals.quasi_newton import newton_step


def spread(length):
    root = np.random.default_rng(length).normal(size=(length, length))
    return root @ root.T + np.eye(length)


def test_the_factor_is_choleskys():
    matrix, factor = spread(6), np.zeros((6, 6))
    assert covariance.factorise(matrix, factor) == pytest.approx(matrix.diagonal().max() ** 0.5)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix))
    assert covariance.factorise(np.ones((6, 6)), factor) == 0


def test_steps_have_the_covariance():
    normals, steps = np.empty((2, 40_000, 3))
    covariance.draw(1, np.linalg.cholesky(spread(3)), normals, steps)
    np.testing.assert_allclose(np.cov(steps.T), spread(3), atol=0.03 * spread(3).max())


@pytest.mark.parametrize("diagonal", [False, True])
def test_the_update_follows_the_formulas(diagonal):
    random, rates = np.random.default_rng(1), covariance.rates_for(4, 9, diagonal)
    old = np.diag(spread(4).diagonal()) if diagonal else spread(4)
    normals, order = random.normal(size=(9, 4)), random.permutation(9)
    steps = normals @ np.linalg.cholesky(old).T
    vectors = np.zeros((covariance.VECTORS, 4))
    new = old.diagonal()[None].copy() if diagonal else old.copy()
    covariance.adapt(vectors, new, normals, steps, order, 0.5, 0, *rates[:-1])

    weights, ranked = rates.weights, steps[order]
    shift = weights.clip(0) @ ranked
    path = np.sqrt(rates.shape_path * (2 - rates.shape_path) * rates.parents) * shift
    scaled = weights * np.where(weights < 0, 4 / (normals[order] ** 2).sum(1), 1)
    expected = old + rates.rank_one * (np.outer(path, path) - old)
    expected += rates.rank_many * (ranked.T * scaled @ ranked - weights.sum() * old)
    np.testing.assert_allclose(vectors[covariance.MEAN], 0.5 * shift)
    if diagonal:
        np.testing.assert_allclose(new[0], expected.diagonal())
    else:
        np.testing.assert_allclose(np.tril(new), np.tril(expected))


def test_folding_is_continuous_and_can_be_undone():
    line = np.linspace(-9, 9, 2001)
    folded = np.array([covariance.fold(value, 1.0, 2.5) for value in line])
    assert 1 <= folded.min() < 1.001 and 2.499 < folded.max() <= 2.5
    assert np.abs(np.diff(folded)).max() <= line[1] - line[0] + 1e-12
    again = [covariance.fold(value, 1.0, 2.5) for value in covariance.unfold(folded, 1.0, 2.5)]
    np.testing.assert_allclose(again, folded)


def test_conjugate_moves_give_newtons_step():
    curvature, step = spread(5), np.arange(5.0)
    moves = np.linalg.eigh(curvature)[1].T.copy()
    newton_step(moves, moves @ curvature, np.ones(5), np.empty((5, 2)), step)
    np.testing.assert_allclose(step, np.linalg.solve(curvature, np.arange(5.0)))
