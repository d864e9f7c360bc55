import math
import pickle

import numpy as np
import pytest

from speciate import InputError, Network, read_outputs, train_online
from speciate.networks.online import gradient

ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
LINKS = (0, 4, -5.6), (0, 3, -7.4), (1, 3, -7.4), (2, 3, 2.8), (1, 4, -5.6), (3, 4, -12.5)
TEXTBOOK = Network(2, 1, [*LINKS, (2, 4, 8.6)])
FUNCTIONS = {
    "sigmoid": lambda total: 1 / (1 + math.exp(-total)),
    "tanh": math.tanh,
    "relu": lambda total: max(total, 0),
    "linear": lambda total: total,
}


def tangled(random):
    """Three inputs and two outputs, with units and links in any order. Outputs may feed others."""
    order = [0, 1, 2, 3, *random.permutation(range(4, 10)).tolist()]
    links = [
        (source, order[place], random.normal())
        for place in range(4, 10)
        for source in order[:place]
        if source == 3 or random.random() < 0.6
    ]
    random.shuffle(links)
    return links, random.choice(list(FUNCTIONS), 6).tolist()


def slow_value(links, activations, row, unit):
    if unit <= len(row):
        return [*row, 1][unit]
    total = sum(w * slow_value(links, activations, row, s) for s, t, w in links if t == unit)
    return FUNCTIONS[activations[unit - len(row) - 1]](total)


def test_the_textbook_network_computes_xor():
    expected = [0.039793, 0.946627, 0.946627, 0.069133]
    assert TEXTBOOK(ROWS)[:, 0] == pytest.approx(expected, abs=5e-7)
    assert TEXTBOOK([1, 0]).tolist() == TEXTBOOK(ROWS)[2].tolist()
    assert TEXTBOOK.decide(ROWS)[:, 0].tolist() == XOR


def test_outputs_between_the_bounds_are_inconclusive():
    assert read_outputs([0.09, 0.1, 0.5, 0.9, 0.91, math.nan]).tolist() == [0, -1, -1, -1, 1, -1]


@pytest.mark.parametrize("seed", range(10))
def test_any_wiring_matches_recursion_and_finite_differences(seed):
    random = np.random.default_rng(seed)
    links, activations = tangled(random)
    network = Network(3, 2, links, activations)
    rows, targets = random.normal(size=(5, 3)), random.random((5, 2))
    expected = [[slow_value(links, activations, row, unit) for unit in (8, 9)] for row in rows]
    np.testing.assert_allclose(network(rows), expected, atol=1e-12)
    assert (network.links, network.activations) == (tuple(links), tuple(activations))
    assert pickle.loads(pickle.dumps(network)) == eval(repr(network)) == network

    def loss(shift):
        return ((network.with_weights(network.weights + shift)(rows) - targets) ** 2).sum() / 2

    slopes = [(loss(shift) - loss(-shift)) / 2e-6 for shift in 1e-6 * np.eye(len(links))]
    np.testing.assert_allclose(gradient(network, rows, targets), slopes, rtol=1e-5, atol=1e-6)
    row, target = rows[:1], targets[:1]
    stepped = train_online(network, row, target, learning_rate=0.01, max_epochs=1, tolerance=0)
    expected = network.weights - 0.01 * gradient(network, row, target)
    np.testing.assert_allclose(stepped.network.weights, expected)


def test_a_network_never_changes():
    before = TEXTBOOK.links
    TEXTBOOK.weights[:] = TEXTBOOK.flat.weights[:] = 0
    train_online(TEXTBOOK, ROWS, XOR, tolerance=0, max_epochs=3)
    assert TEXTBOOK.links == before


def test_layers():
    ends = [link[:2] for link in Network.layered([2, 1, 1], bias=False).links]
    assert ends == [(0, 3), (1, 3), (3, 4)]
    ends = {link[:2] for link in Network.layered([2, 1, 1], shortcuts=True).links}
    assert ends == {link[:2] for link in TEXTBOOK.links}


@pytest.mark.parametrize(("sizes", "shortcuts"), [([2, 1, 1], True), ([2, 4, 1], False)])
def test_online_training_learns_xor(sizes, shortcuts):
    blank = Network.layered(sizes, shortcuts=shortcuts)
    runs = [train_online(blank, ROWS, XOR, seed=seed) for seed in range(20)]
    right = [run.network.decide(ROWS)[:, 0].tolist() == XOR for run in runs]
    assert sum(right) >= 19
    assert right == [run.converged for run in runs]
    assert len({run.network for run in runs}) == 20
    assert train_online(blank, ROWS, XOR, seed=0) == runs[0]


LINEAR = Network.layered([2, 1], output="linear")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Network(1, 1, [(2, 3, 1), (3, 2, 1)]), "cycle: 2 -> 3 -> 2"),
        (lambda: Network(1, 1, [(2, 2, 1)]), "cycle: 2 -> 2"),
        (lambda: Network(1, 1, [(2, 0, 1)]), "into an input"),
        (lambda: Network(1, 1, [(0, 1, 1)]), "into the bias"),
        (lambda: Network(1, 1, [(0, 2, 1), (0, 2, 2)]), "twice"),
        (lambda: Network(1, 1, [(0, 3, 1)], ["tanh"]), "beyond the last, 2"),
        (lambda: Network(1, 1, [(-1, 2, 1)]), "source must be a whole number"),
        (lambda: Network(1, 1, [(0, 2)]), "source, target, weight"),
        (lambda: Network(1, 1, [(0, 2, math.nan)]), "weight must be a number"),
        (lambda: Network(1, 1, [(0, 2, math.inf)]), "infinite weight"),
        (lambda: Network(1, 1, None), "links must be"),
        (lambda: Network(1, 1, [], "softmax"), "one of sigmoid"),
        (lambda: Network(1, 2, [], ["tanh"]), "needs an activation"),
        (lambda: Network.layered([2]), "from inputs to outputs"),
        (lambda: Network.layered([5000, 5000]), "links must be at most"),
        (lambda: TEXTBOOK([1, 2, 3]), "rows of 2 inputs"),
        (lambda: TEXTBOOK([1, None]), "none missing"),
        (lambda: TEXTBOOK([1, math.inf]), "finite"),
        (lambda: TEXTBOOK.with_weights([1]), "7 finite numbers"),
        (lambda: LINEAR.with_weights([1e300] * 3)([1e300, 0]), "overflow"),
        (lambda: train_online(LINEAR, ROWS, XOR, learning_rate=5), "diverged"),
        (lambda: train_online(LINEAR, ROWS, XOR, learning_rate=1e300), "diverged"),
        (lambda: train_online(TEXTBOOK, ROWS, [0, 1, 2, 0]), "cannot reach the target 2"),
        (lambda: train_online(TEXTBOOK, ROWS, [0, 1]), "targets must have the shape"),
        (lambda: train_online(TEXTBOOK, ROWS, [0, 1, None, 0]), "none missing"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_the_drawing_has_every_unit_and_weight_and_runs_rightward():
    from matplotlib.figure import Figure

    axes = TEXTBOOK.plot(Figure().subplots())
    texts = {text.get_text() for text in axes.texts}
    assert texts >= {"0", "4", "bias", "sigmoid", "-7.4", "2.8", "-5.6", "-12.5", "8.6"}
    network = Network(3, 2, *tangled(np.random.default_rng(0)))
    lines = [line.get_xdata() for line in network.plot(Figure().subplots()).lines]
    assert sum(len(x) == 2 and x[0] < x[1] for x in lines) == len(network.links)
