import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import speciate as sp
from speciate.circuits.circuit import Part
from speciate.circuits.finishing import choosing as finishing
from speciate.circuits.finishing.verifying import find_margins
from speciate.circuits.netlist import ELEMENT, make_bench, to_circuit, to_netlist
from speciate.circuits.search.fitness import count_parts, search_space
from speciate.circuits.search.method import CircuitSearch
from speciate.circuits.simulation.resonances import poles
from speciate.circuits.tuning.points import make_points
from speciate.circuits.tuning.standard import mantissas, nearest_standard, standard_values
from speciate.circuits.tuning.tuner import Batch, Terms, Tuner
from speciate.circuits.tuning.values import MISFIT, ROOM, SIMULATIONS
from speciate.engine.state import Problem

BANDS = [sp.Band(1, 1000, min_volts=0.97), sp.Band(5000, 1e5, max_volts=0.01)]
EASY = sp.FilterSpecification(2.0, 1000, 1000, BANDS)


def pi_filter(farads=195.4e-9, henries=0.1834, extra=(), specification=EASY):
    parts = [Part("C", "in", "0", farads), Part("L", "in", "out", henries)]
    return sp.Circuit([*parts, Part("C", "out", "0", farads), *extra], specification)


def batch_of(circuit):
    netlist = to_netlist(circuit)
    return Batch(netlist[None], np.array([len(netlist)]))


def trap(hertz, henries=1e5):
    """A series resonator across the load. It takes all the signal, in a very narrow notch."""
    farads = 1 / (henries * (2 * math.pi * hertz) ** 2)
    return Part("L", "out", "n1", henries), Part("C", "n1", "0", farads)


def test_points_span_each_band_and_crowd_towards_the_others():
    points = make_points(EASY)
    passing, stopping = (points.hertz[points.bands == band] for band in (0, 1))
    assert [*passing[[0, -1]], *stopping[[0, -1]]] == [1, 1000, 5000, 1e5]
    assert np.median(passing) > 300 and np.median(stopping) < 15_000
    assert (np.diff(points.hertz) > 0).all()


def test_the_misfit_is_the_sum_of_squared_misses_in_levels():
    circuit, shop = pi_filter(120e-9, 0.3), Tuner(EASY, Terms(), 1)
    points, volts = shop.coarse, abs(circuit.response(shop.coarse.hertz)[0])

    def level(volts):  # 1 V is all the available power
        return np.log(volts / np.sqrt(1 - volts**2))

    rooms = np.where(points.bands, level(0.01) - level(volts), level(volts) - level(0.97))
    results = shop.work(batch_of(circuit), points, aim=0.1)[0]
    assert results[MISFIT] == pytest.approx((np.minimum(rooms - 0.1, 0) ** 2).sum())
    assert results[ROOM] == pytest.approx(rooms.min(), abs=0.01) and results[SIMULATIONS] == 1


def test_tuning_finds_the_ladder_from_far_off():
    shop, batch = Tuner(EASY, Terms(), 1), batch_of(pi_filter(20e-9, 1.5))
    assert not shop.judge(batch)[1][0]
    shop.tune(0, batch, np.array([math.inf]))
    assert all(margin.met for margin in find_margins(to_circuit(batch.netlists[0], EASY)))


def test_margins_are_the_extremes_of_a_very_dense_grid():
    circuit = pi_filter(210e-9, 0.17, [Part("C", "in", "out", 4e-9)])
    for margin, extreme in zip(find_margins(circuit), (np.min, np.max), strict=True):
        hertz = np.geomspace(margin.band.from_hz, margin.band.to_hz, 20_000)
        assert margin.volts == pytest.approx(extreme(abs(circuit.response(hertz))), rel=1e-6)


@pytest.mark.parametrize("hertz", [3.21, 456.7, 999.0])
def test_a_notch_between_the_points_is_found(hertz):
    circuit = pi_filter(extra=trap(hertz, 1e8 / hertz))
    margin = find_margins(circuit)[0]
    assert margin.volts < 0.1 and margin.hertz == pytest.approx(hertz, rel=1e-3)
    shop = Tuner(EASY, Terms(), 1)
    assert shop.judge(batch_of(pi_filter()))[1][0] and not shop.judge(batch_of(circuit))[1][0]


def test_the_poles_of_a_butterworth_filter():
    rate = 2 * math.pi * 1000
    found = poles(to_netlist(pi_filter(1e-3 / rate, 2e3 / rate)), make_bench(EASY))
    expected = 1000 * np.exp(1j * np.radians([240, 180, 120]))
    assert found[found.imag.argsort()] == pytest.approx(expected)


def test_standard_values():
    assert mantissas("E6").tolist() == [1.0, 1.5, 2.2, 3.3, 4.7, 6.8]
    assert mantissas("E96")[[1, 2, 48, -1]].tolist() == [1.02, 1.05, 3.16, 9.76]
    standards = standard_values("E24", make_bench(EASY))
    for value in 10 ** np.random.default_rng(1).uniform(-9, 9, 200):
        assert nearest_standard(standards, 1, value) == abs(np.log(standards[1] / value)).argmin()


def test_copies_are_even_within_the_tolerance():
    netlists = np.ones((3000, 3), ELEMENT)
    finishing.scatter_values(1, netlists, 2, 0.05)
    assert (netlists["value"][:, :2] == 1).all()
    assert stats.kstest(netlists["value"][:, 2], stats.uniform(0.95, 0.1).cdf).pvalue > 0.01


def test_the_yield_agrees_with_a_plain_count():
    specification, draw, met = replace(EASY, tolerance=0.05), np.random.default_rng(1), 0
    circuit = pi_filter(specification=specification)
    hertz = [*np.linspace(1, 1000, 40), 5000]
    for _ in range(1000):
        parts = [replace(p, value=p.value * draw.uniform(0.95, 1.05)) for p in circuit.parts]
        volts = abs(replace(circuit, parts=parts).response(hertz)[0])
        met += volts[:-1].min() >= 0.97 and volts[-1] <= 0.01
    measured = finishing.measure_yield(Tuner(specification, Terms(), 1), 1, circuit)
    assert 0.2 < measured < 0.9 and measured == pytest.approx(met / 1000, abs=0.05)


@pytest.mark.parametrize("kinds", ["LC", "RC", "RLC", "L"])
def test_children_are_valid_trees_with_a_part_for_each_constant(kinds):
    space = search_space(replace(EASY, kinds=kinds, max_parts=9))
    breed = CircuitSearch(space, Terms()).bind(Problem(space, np.ones(1))).breed
    genes = space.encode(["(THROUGH END)"] * 40)
    for key in range(40):
        children = space.empty(40)
        breed(40, key, genes, np.random.default_rng(key).integers(40, size=80), children, 9)
        genes = children
    trees = space.decode(genes)
    assert (space.encode([str(tree) for tree in trees])[:, 0] == genes[:, 0]).all()
    assert (space.encode([space.assemble(tree.nodes) for tree in trees]) == genes).all()
    assert [len(tree.circuit.parts) for tree in trees] == count_parts(genes).tolist()
    assert {part.kind for tree in trees for part in tree.circuit.parts} == set(kinds)
    assert 4 < count_parts(genes).max() <= 9
