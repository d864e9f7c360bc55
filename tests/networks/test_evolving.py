import numpy as np
import pytest

from speciate import InputError
from speciate.networks.dense import evolving
from speciate.networks.dense.task import Trainer
from speciate.networks.dense.training import train

EVOLVING = ["evolution", "baldwinian", "lamarckian"]


@pytest.mark.parametrize("room", [1, 10**6])
def test_costs_are_those_of_the_cheapest_decisions(room, monkeypatch):
    monkeypatch.setattr(evolving, "_MOST_OUTPUTS", room)
    random = np.random.default_rng(0)
    X, y = random.normal(size=(50, 3)).astype(np.float32), random.integers(2, size=50)
    weights, costs = random.random(50), np.array([[0, 3.0], [1, 0]])
    trainer = Trainer(X, y, weights, 2, (4,), "tanh")
    models = 3 * np.stack([trainer.random_parameters(key) for key in range(5)])
    values = evolving.Objective(trainer, costs)(models, np.arange(50))
    for model, value in zip(models, values, strict=True):
        chances = trainer.layers(model).forward(X)
        paid = costs[y, (chances[:, 1] > 0.75).astype(int)]
        loss = -np.log(chances[np.arange(50), y])
        assert value == pytest.approx(np.average(paid / 2 + 0.3 * loss, weights=weights), rel=1e-5)


def test_evolution_follows_a_score_that_the_gradient_opposes():
    X = np.linspace(-1, 1, 40)[:, None]
    y = (X[:, 0] > 0).astype(int)

    def hits(truth, outputs):
        return (outputs.argmax(axis=1) == truth).mean()

    assert hits(y, train(X, y, classes=2, seed=0, training="evolution", score=hits).forward(X)) == 0


@pytest.mark.parametrize("training", EVOLVING)
def test_the_model_is_the_best_network_scored(training):
    X = np.linspace(-1, 1, 40)[:, None]
    y, seen = abs(X[:, 0]), []

    def worst(truth, outputs):
        seen.append(abs(truth - outputs).max())
        return seen[-1]

    model = train(X, y, classes=0, seed=0, training=training, score=worst, max_epochs=20)
    assert abs(model.forward(X) - y).max() == pytest.approx(min(seen), abs=1e-5)
    assert min(seen) < seen[0] / 2


@pytest.mark.filterwarnings("ignore")
def test_a_score_that_is_never_a_number_is_an_error():
    with pytest.raises(InputError, match="NaN"):
        train([[0], [1]], [0, 1], classes=2, seed=0, training="evolution", score=lambda *_: np.nan)


def test_ctrl_c_does_not_pass_off_a_half_trained_network():
    calls = iter(range(100))

    def score(y, outputs):
        if next(calls, 0) == 99:
            raise KeyboardInterrupt
        return np.square(y - outputs).mean()

    X = np.linspace(-1, 1, 20)[:, None]
    with pytest.raises(KeyboardInterrupt):
        train(X, X[:, 0] ** 2, classes=0, seed=0, training="evolution", score=score)
