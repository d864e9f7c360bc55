import itertools
import math

import numpy as np
import pytest
from support import assert_distribution, assert_same_run, crossed, uniform

import speciate as sp
from speciate.networks.wiring.genome import pick_cell, remove_unit

XOR = sp.Wirings(2, 1)


def evolved(space, count=40, rounds=40):
    genes, mutate = space.sample(1, count), sp.WiringMutation(0.8).bind(space, 1)
    for key in range(rounds):
        mutate(count, key, genes)
    return genes


def ends(network):
    return {link[:2] for link in network.links}


def parity(bits, **options):
    rows = np.array(list(itertools.product([0, 1], repeat=bits)))
    targets = rows.sum(axis=1, keepdims=True) % 2
    options.setdefault("callback", lambda run: (abs(run.best(rows) - targets) < 0.5).all())
    return sp.maximize(
        lambda network: (len(rows) - abs(network(rows) - targets).sum()) ** 2,
        sp.Wirings(bits, 1),
        **options,
    )


def test_a_search_starts_with_every_direct_link_and_no_hidden_unit():
    space = sp.Wirings(3, 2)
    for network in space.decode(space.sample(1, 5)):
        assert ends(network) == ends(sp.Network.layered([3, 2]))


@pytest.mark.parametrize("shape", [(1, 1, 0), (1, 1, 1), (2, 1, 3), (9, 3, 8)])
def test_operators_keep_genomes_sound(shape):
    space = sp.Wirings(*shape[:2], max_hidden=shape[2], hidden="relu")
    genes, children = evolved(space), space.empty(40)
    sp.WiringCrossover().bind(space, 1)(20, 3, 1.0, genes, np.arange(40), children)
    rows = np.random.default_rng(0).normal(size=(3, space.inputs))
    assert genes[:, 0].max() == space.max_hidden
    assert space.encode(space.decode(children)).tobytes() == children.tobytes()
    pairs = zip(space.decode(genes), space.decode(children), space.sizes(genes), strict=True)
    for parent, child, size in pairs:
        assert ends(child) == ends(parent)
        assert len(child.links) == size
        checked = sp.Network(space.inputs, space.outputs, child.links, child.activations)
        np.testing.assert_equal(checked(rows), child(rows))
        hidden = range(space.inputs + 1, child.units - space.outputs)
        assert set(hidden) <= {source for source, _ in ends(child)}


def test_removing_a_unit_is_silencing_it():
    space, rows = sp.Wirings(3, 2, max_hidden=4), np.eye(3)
    genes = evolved(space)
    for genome, network in zip(genes, space.decode(genes), strict=True):
        for unit in range(network.hidden):
            smaller = genome.copy()
            remove_unit(smaller, space.shape, unit)
            silenced = network.with_weights([w * (s != 4 + unit) for s, _, w in network.links])
            np.testing.assert_allclose(space.decode(smaller[None])[0](rows), silenced(rows))


def test_links_are_picked_uniformly():
    genome = XOR.encode([sp.Network(2, 1, [(0, 3, 1), (3, 4, 1)], ["tanh", "sigmoid"])])[0]
    full = sp.Network.layered([2, 1, 1], hidden="tanh", shortcuts=True).with_weights(np.ones(7))
    cells = 1 + np.flatnonzero(XOR.encode([full])[0, 1:])
    for linked in True, False:
        draws = [pick_cell(sp.Stream(1, slot), genome, XOR.shape, linked) for slot in range(2000)]
        assert_distribution(draws, uniform(cells[(genome[cells] != 0) == linked].tolist()))


def test_crossover_moves_only_shared_links():
    mother = sp.Network(2, 1, [(0, 3, 1), (1, 3, 5)])
    father = sp.Network(2, 1, [(0, 3, 2), (2, 3, 7)])
    for daughter, son in zip(*crossed(sp.WiringCrossover(), XOR, mother, father, 50), strict=True):
        assert (daughter.weights[1], son.weights[1]) == (5, 7)
        assert daughter.weights[0] + son.weights[0] == pytest.approx(3)
        assert daughter.weights[0] != 1


def test_a_starting_network_may_number_its_units_in_any_order():
    links = [(0, 4, 1.5), (4, 3, -2.0), (1, 3, 1.0), (3, 5, 3.0), (2, 5, -1.0)]
    network = sp.Network(2, 1, links, ["tanh", "tanh", "sigmoid"])
    np.testing.assert_allclose(XOR.decode(XOR.encode([network]))[0](np.eye(2)), network(np.eye(2)))
    result = sp.minimize(
        lambda other: abs(other([1, 2]) - network([1, 2]))[0], XOR, initial=[network], target=1e-14
    )
    assert result.evaluations == 16


@pytest.mark.parametrize(
    ("genomes", "message"),
    [
        ([sp.Network.layered([3, 1])], "2 inputs and 1 outputs"),
        ([sp.Network.layered([2, 17, 1])], "at most 16 hidden"),
        ([sp.Network.layered([2, 1, 1])], "tanh hidden units"),
        ([sp.Network(2, 1, [(4, 3, 1)], ["tanh", "sigmoid"])], "out of an output"),
        ([[1.0, 2.0]], "must be a Network"),
    ],
)
def test_networks_outside_the_space_are_refused(genomes, message):
    with pytest.raises(sp.InputError, match=message):
        XOR.encode(genomes)


def test_xor_takes_few_evaluations_and_parity_is_solved():
    runs = [parity(2, seed=seed, max_evaluations=20_000) for seed in range(50)]
    assert {run.reason for run in runs} == {"callback"}
    assert np.mean([run.evaluations for run in runs]) <= 2400
    assert parity(3, seed=0, max_evaluations=50_000).reason == "callback"


def test_a_resumed_run_is_the_same_run(tmp_path):
    for budget in 20, 333, 777, 1500:
        resumed = parity(
            3, seed=1, callback=None, max_evaluations=budget, checkpoint=tmp_path / "r"
        )
    assert_same_run(resumed, parity(3, seed=1, callback=None, max_evaluations=1500))


def miss(network):
    return float(abs(network([[0, 1], [1, 0]])[:, 0] - [0.3, 0.8]).sum())


def test_failures_constraints_and_noise():
    settings, noise = {"seed": 1, "max_evaluations": 3000}, np.random.default_rng(0)
    failing = sp.minimize(lambda n: miss(n) if n([0, 0])[0] < 0.3 else math.nan, XOR, **settings)
    held = sp.minimize(miss, XOR, constraints=lambda n: n([0, 0])[0] - 0.05, **settings)
    noisy = sp.minimize(lambda n: miss(n) + 0.02 * noise.normal(), XOR, noisy=True, **settings)
    assert held.feasible
    assert max(miss(run.best) for run in (failing, held, noisy)) < 0.05


def test_size_as_a_second_objective_or_the_only_one():
    settings = {"seed": 1, "max_evaluations": 5000}
    assert sp.minimize(lambda network: len(network.links), XOR, **settings).fitness == 0
    result = sp.minimize(lambda n: (miss(n), len(n.links)), XOR, objectives=2, **settings)
    assert {len(network.links) for network in result.population} >= {0, 1, 2}


def test_the_best_wiring_is_polished_even_when_its_weights_differ_in_scale():
    rows = 100 * np.random.default_rng(0).normal(size=(40, 3))
    targets, space = rows @ [[30], [-20], [5]] + 1e4, sp.Wirings(3, 1, output="linear")
    result = sp.minimize(
        lambda network: ((network(rows) - targets) ** 2).mean(), space, seed=1, target=1e-6
    )
    assert result.fitness <= 1e-6
