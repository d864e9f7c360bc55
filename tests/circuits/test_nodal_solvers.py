"""The compiled solver and the careful one, against each other and against exact answers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from circuit_support import (
    HERTZ,
    KNOWN,
    LOWPASS,
    SPECIFICATIONS,
    circuit_of,
    fast_response,
    random_circuit,
)

import speciate as sp
from speciate.circuits.circuit import Part
from speciate.circuits.netlist import MAX_NODES, make_bench, to_netlist
from speciate.circuits.simulation.solver import SOLVER_CELLS, differentiate

SOLVERS = pytest.mark.parametrize("respond", [fast_response, sp.Circuit.response])


@SOLVERS
def test_a_first_order_filter_has_its_textbook_response(respond):
    expected = 1 / (1 + 2j * np.pi * HERTZ * 0.3 / 2000)
    np.testing.assert_allclose(respond(circuit_of("L in out 0.3"), HERTZ)[0], expected, 1e-12)


@SOLVERS
@pytest.mark.parametrize(
    ("name", "volts"),
    [
        ("elliptic", [0.9952883, 0.9772872, 4.945480e-4]),
        ("chebyshev", [0.9893600, 0.9750687, 8.873929e-4]),
    ],
)
def test_known_filters_give_the_volts_that_ngspice_prints(respond, name, volts):
    np.testing.assert_allclose(abs(respond(KNOWN[name], HERTZ[[40, 60, 66]]))[0], volts, 1e-6)


@pytest.mark.parametrize("name", SPECIFICATIONS)
@pytest.mark.parametrize("decades", [1, 5])
def test_the_solvers_agree_on_random_circuits(name, decades):
    chance = np.random.default_rng(decades)
    for size in range(40):
        circuit = random_circuit(chance, SPECIFICATIONS[name], size % 10, size % 13, decades)
        np.testing.assert_allclose(fast_response(circuit), circuit.response(HERTZ), 0, 1e-9)


@pytest.mark.parametrize("points", [1, 7, 8, 9, 128, 129, 300])
def test_any_number_of_frequencies_is_solved(points):
    hertz, circuit = np.geomspace(10, 1e5, points), KNOWN["crossover"]
    np.testing.assert_allclose(fast_response(circuit, hertz), circuit.response(hertz), 0, 1e-12)


@SOLVERS
def test_a_near_short_loses_no_digits(respond):
    shorted = circuit_of("R in a 1e-13; L a b 0.3; C b out 1e8")
    expected = circuit_of("L in out 0.3").response(HERTZ)
    np.testing.assert_allclose(respond(shorted, HERTZ), expected, 1e-10)


def test_an_exact_resonance_is_invalid_and_the_careful_solver_still_solves_it():
    trap, hertz = circuit_of("R in out 1; L out a 1; C a 0 1u"), np.array([10, 1000 / (2 * np.pi)])
    assert fast_response(trap, hertz) is None
    assert abs(trap.response(hertz)[0, 1]) == pytest.approx(0)
    np.testing.assert_allclose(fast_response(trap, hertz * 1.0001), trap.response(hertz * 1.0001))


def test_an_island_is_invalid_and_the_careful_solver_ignores_it():
    circuit = circuit_of("L in out 0.3; C a b 1u; R a b 5; R out out 3")
    assert fast_response(circuit) is None
    np.testing.assert_allclose(circuit.response(HERTZ), circuit_of("L in out 0.3").response(HERTZ))


@SOLVERS
@pytest.mark.parametrize(
    ("wire", "volts"), [(("out", "in"), 1), (("out", "0"), 0), (("in", "0"), 0)]
)
def test_wires_join_terminals(respond, wire, volts):
    circuit = replace(circuit_of("R in out 50"), wires=[wire])
    np.testing.assert_allclose(respond(circuit, HERTZ), volts, 0, 1e-14)


def slopes_of(circuit, hertz, knobs, work):
    netlist, bench = to_netlist(circuit), make_bench(circuit.specification)
    netlist["knob"][bench.first_part :] %= knobs
    volts = np.empty((bench.outputs, len(hertz)), complex)
    slopes = np.full((knobs, volts.size), np.nan)
    assert differentiate(netlist, len(netlist), bench, hertz, volts, slopes, work)
    return volts, slopes


@pytest.mark.parametrize("name", SPECIFICATIONS)
def test_slopes_match_finite_differences(name):
    chance, hertz, knobs, step = np.random.default_rng(3), np.geomspace(50, 2e4, 140), 5, 1e-6
    for _ in range(5):
        circuit = random_circuit(chance, SPECIFICATIONS[name], 3, 7, 0.7)

        def sizes(knob, decades, circuit=circuit):
            factors = (10 ** (decades * (at % knobs == knob)) for at in itertools.count())
            parts = [
                replace(part, value=part.value * factor, loss_ohms=part.loss_ohms * factor)
                for part, factor in zip(circuit.parts, factors, strict=False)
            ]
            return abs(replace(circuit, parts=parts).response(hertz)).ravel()

        volts, slopes = slopes_of(circuit, hertz, knobs, np.empty(SOLVER_CELLS, np.int64))
        expected = [(sizes(knob, step) - sizes(knob, -step)) / (2 * step) for knob in range(knobs)]
        np.testing.assert_allclose(volts, circuit.response(hertz), 0, 1e-11)
        np.testing.assert_allclose(slopes, expected, 1e-5, 1e-6)


def test_the_densest_circuit_stays_within_its_memory():
    nodes = ["0", "in", "out", *(f"n{at}" for at in range(MAX_NODES - 3))]
    pairs = itertools.combinations(nodes, 2)
    circuit = sp.Circuit([Part("R", *pair, 31_500) for pair in pairs], LOWPASS)
    memory = np.full(SOLVER_CELLS + 100_000, -7)
    volts, _ = slopes_of(circuit, np.geomspace(1, 10, 128), 1, memory[:SOLVER_CELLS])
    assert (memory[SOLVER_CELLS:] == -7).all()
    # Among any three of n nodes, such a mesh acts as a triangle of resistors 3 / n as large.
    triangle = circuit_of("R in out 1500; R in 0 1500; R out 0 1500")
    np.testing.assert_allclose(volts, triangle.response([1])[0, 0])
    with pytest.raises(sp.InputError, match="at most 63 nodes"):
        to_netlist(replace(circuit, parts=[*circuit.parts, Part("R", "in", "another", 1)]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Part("D", "in", "out", 1), "kind must be"),
        (lambda: Part("R", "in", 0, 1), "named by text"),
        (lambda: Part("R", "in", "0", -1), "value"),
        (lambda: Part("R", "in", "0", float("nan")), "value"),
        (lambda: sp.Circuit([("R", "in", "out", 1)], LOWPASS), "must be a Part"),
        (lambda: sp.Circuit([], LOWPASS, [("in", "n1")]), "A wire must join"),
        (lambda: KNOWN["easy"].response([0, 1]), "above 0"),
        (lambda: KNOWN["easy"].response(1000), "a list"),
        (lambda: KNOWN["easy"].response(["1k"]), "a list"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()
