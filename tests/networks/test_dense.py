import numpy as np
import pytest

from speciate import InputError
from speciate.networks.dense.descent import Descent
from speciate.networks.dense.layers import ACTIVATIONS, TRAININGS
from speciate.networks.dense.task import Trainer
from speciate.networks.dense.training import train

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def flat(layers):
    return np.concatenate([array.ravel() for array in (*layers.weights, *layers.biases)])


def rings(count, seed=0):
    X = np.random.default_rng(seed).normal(size=(count, 2))
    return X, (np.hypot(*X.T) > 1.2).astype(int)


def slow_loss(trainer, parameters, X):
    outputs = trainer.layers(parameters).forward(X)
    if trainer.classes:
        return np.average(-np.log(outputs[np.arange(len(X)), trainer.y]), weights=trainer.weights)
    return np.average((outputs - trainer.y) ** 2 / 2, weights=trainer.weights)


def random_course(classes, hidden, activation, count=6):
    random = np.random.default_rng(1)
    X = (random.normal(size=(count, 9)) * (random.random((count, 9)) < 0.7)).astype(np.float32)
    y = random.integers(classes, size=count) if classes else random.normal(size=count)
    return X, Trainer(X, y, random.random(count) + 0.5, classes, hidden, activation)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), (37,), (4, 3)])
@pytest.mark.parametrize("classes", [0, 3])
def test_gradients_match_finite_differences(classes, hidden, activation):
    X, trainer = random_course(classes, hidden, activation)
    start, rows = trainer.random_parameters(3), np.arange(len(X))
    gradient = 0
    for row in rows:  # a plain step at a rate of 1 subtracts the row's gradient
        descent = Descent(trainer, 0, start, rows[row, None], 1.0, online=True)
        descent._is_lost = lambda: False
        descent.advance(1)
        gradient += (start - descent.model) / len(X)
    slopes = [
        (slow_loss(trainer, start + nudge, X) - slow_loss(trainer, start - nudge, X)) / 2e-6
        for nudge in 1e-6 * np.eye(len(start))
    ]
    assert gradient == pytest.approx(slopes, abs=1e-5)
    losses, outputs = trainer.assess(start[None], rows, keep=True)
    assert losses[0] == pytest.approx(slow_loss(trainer, start, X), rel=1e-5)
    assert outputs.ravel() == pytest.approx(trainer.layers(start).forward(X).ravel(), abs=1e-5)


def test_adam_matches_its_definition():
    X, trainer = random_course(0, (), "relu")
    start = trainer.random_parameters(3)
    descent = Descent(trainer, 0, start, np.arange(len(X)), 0.01)
    descent.advance(20)
    inputs, values = np.c_[X, np.ones(len(X))], start.astype(float)
    momentum = squares = average = 0
    for step in range(1, 21):
        errors = (inputs @ values - trainer.y) * trainer.weights
        slope = errors @ inputs / len(X) + trainer.decay * values
        momentum, squares = 0.9 * momentum + 0.1 * slope, 0.99 * squares + 0.01 * slope**2
        values -= 0.01 * momentum / (1 - 0.9**step) / np.sqrt(squares / (1 - 0.99**step))
        average += 8 / (step + 7) * (values - average)
    assert descent.model == pytest.approx(average, abs=1e-4)


@pytest.mark.parametrize("training", TRAININGS)
def test_each_way_of_training_settles_xor(training):
    X, y = XOR
    models = [train(X, y, classes=2, seed=seed, training=training) for seed in range(20)]
    assert sum((abs(model.forward(X)[:, 1] - y) < 0.1).all() for model in models) >= 19


@pytest.mark.parametrize("training", TRAININGS)
def test_a_seed_fixes_a_model_that_holds_on_new_rows(training):
    options = {"classes": 2, "training": training, "max_epochs": 60}
    one, two = (train(*rings(400), seed=1, threads=threads, **options) for threads in (1, 2))
    assert np.array_equal(flat(one), flat(two))
    assert not np.array_equal(flat(one), flat(train(*rings(400), seed=2, **options)))
    X, y = rings(1000, seed=1)
    assert (one.forward(X).argmax(axis=1) == y).mean() > 0.9


def test_early_stopping_does_not_learn_noise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, 20)), random.normal(size=1000)
    model = train(X[:500], y[:500], classes=0, seed=0)
    assert np.mean((model.forward(X[500:]) - y[500:]) ** 2) < 1.25 * y[500:].var()


def test_weights_count_as_repeats():
    X, y = np.zeros((3, 1)), [0, 1, 2]
    model = train(X, y, classes=3, seed=0, weights=[3, 1, 0])
    assert model.forward(X)[0] == pytest.approx([0.75, 0.25, 0], abs=0.02)


def test_a_rare_class_is_never_held_out():
    y = np.repeat([0, 1, 2], [202, 1, 100])
    rows, held = Trainer(np.ones((303, 1), np.float32), y, np.ones(303), 3, (), "relu").split(0)
    assert sorted([*rows, *held]) == list(range(303))
    assert np.bincount(y[held]).tolist() == [40, 0, 20]


@pytest.mark.parametrize("training", ["backpropagation", "online", "baldwinian", "lamarckian"])
@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("rate", [1e3, 1e30, 1e300])
def test_diverging_is_an_error(training, classes, rate):
    with pytest.raises(InputError, match="diverged"):
        train(*rings(200), classes=classes, seed=0, training=training, learning_rate=rate)


@pytest.mark.parametrize("training", ["backpropagation", "online"])
def test_the_usual_rate_survives_wide_rows_and_outliers(training):
    X = np.random.default_rng(0).normal(size=(300, 1000))
    X[0] *= 10
    y = X[:, :500].sum(axis=1) / 500**0.5
    model = train(X, y, classes=0, seed=0, training=training, max_epochs=5)
    assert np.isfinite(model.forward(X)).all()


@pytest.mark.parametrize("training", TRAININGS)
def test_no_time_still_gives_a_model(training):
    model = train(*rings(200), classes=2, seed=0, training=training, max_seconds=1e-9)
    assert model.forward(XOR[0]).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 1, 2, 0]}, "Class numbers"),
        ({"y": [0, 1]}, "one target"),
        ({"X": np.full((4, 2), np.nan)}, "finite"),
        ({"weights": [0, 0, 0, 0]}, "not all zero"),
        ({"weights": [1, 1, -1, 1]}, "not negative"),
        ({"hidden": [4, 0]}, "hidden layer"),
        ({"hidden": [10**5, 10**5]}, "limit"),
        ({"activation": "step"}, "activation"),
        ({"training": "magic"}, "training"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"costs": [[0, 1]]}, "costs"),
        ({"score": max}, "no gradient"),
        ({"score": max, "training": "evolution", "weights": [1, 2, 1, 1]}, "weights"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        train(**{"X": XOR[0], "y": XOR[1], "classes": 2, "seed": 0} | options)
