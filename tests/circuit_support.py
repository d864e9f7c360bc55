"""Known filters and random circuits, for the tests of growth and the solvers."""

import numpy as np

import speciate as sp
from speciate.circuits.circuit import Part
from speciate.circuits.netlist import make_bench, to_netlist
from speciate.circuits.quantities import read_quantity
from speciate.circuits.simulation.solver import SOLVER_CELLS, solve
from speciate.circuits.trees.fitness import koza_lowpass

HERTZ = np.geomspace(1, 100_000, 101)
LOWPASS = koza_lowpass("RLC")
CROSSOVER = sp.FilterSpecification(
    1.0,
    0.008,
    {"woofer": 8, "tweeter": 8},
    [
        sp.Band(10, 1250, min_volts=0.97, output="woofer"),
        sp.Band(10_000, 100_000, max_volts=0.02, output="woofer"),
        sp.Band(10, 625, max_volts=0.02, output="tweeter"),
        sp.Band(5000, 100_000, min_volts=0.97, output="tweeter"),
    ],
    "RLC",
)
LOSSY = sp.FilterSpecification(
    2.0, 50, 300, [sp.Band(1, 900, 0.5), sp.Band(9000, 1e5, None, 0.01)], "RLC", inductor_q=30
)
SPECIFICATIONS = {"lowpass": LOWPASS, "crossover": CROSSOVER, "lossy": LOSSY}


def circuit_of(text, specification=LOWPASS):
    """A circuit from parts such as "L in a 200.5m; C a 0 12n"."""
    rows = map(str.split, text.split(";"))
    parts = [Part(*row[:3], read_quantity("value", row[3], "", 0, 1e9)) for row in rows]
    return sp.Circuit(parts, specification)


KNOWN = {
    "elliptic": circuit_of(
        "C in 0 202.9n; L in a 200.5m; C in a 12.47n; C a 0 312.2n; L a out 177.9m;"
        "C a out 33.91n; C out 0 184.2n"
    ),
    "chebyshev": circuit_of(
        "C in 0 223.3n; L in a 217.9m; C a 0 366.9n; L a b 236.7m; C b 0 366.9n; L b out 217.9m;"
        "C out 0 223.3n"
    ),
    "koza": circuit_of(
        "L in a 9.68u; C a 0 86.1n; L a b 182m; C b 0 202n; L b c 209m; C c 0 202n; L c d 209m;"
        "C d 0 202n; L d e 209m; C e 0 202n; L e f 209m; C f 0 202n; L f out 182m; C out 0 86.1n"
    ),
    "highpass": circuit_of(
        "L in 0 62.58m; C in a 63.32n; L in a 1.018; L a 0 40.67m; C a out 71.37n;"
        "L a out 374.5m; L out 0 68.92m"
    ),
    "bandpass": circuit_of(
        "C in 0 434.2n; L in 0 58.34m; L in a 407.6m; C a out 62.14n; C out 0 434.2n;L out 0 58.34m"
    ),
    "notch": circuit_of(
        "L in a 86.44m; C a 0 293.1n; L in out 275.1m; C in out 92.06n; L out b 86.44m;C b 0 293.1n"
    ),
    "easy": circuit_of("C in 0 195.4n; L in out 183.4m; C out 0 195.4n"),
    "crossover": circuit_of(
        "L in a 763.9u; C a 0 10.61u; L a woofer 254.6u; C in b 5.305u; L b 0 382u;"
        "C b tweeter 15.92u",
        CROSSOVER,
    ),
}


def random_circuit(chance, specification, inner, extra, decades=2.0):
    """A random tree that spans every node, and `extra` parts between any two."""
    nodes = [*sp.Circuit((), specification).terminals, *(f"n{at}" for at in range(inner))]
    nodes = chance.permutation(nodes).tolist()
    pairs = [(nodes[at], nodes[chance.integers(at)]) for at in range(1, len(nodes))]
    pairs += [chance.choice(nodes, 2, replace=False).tolist() for _ in range(extra)]
    parts, units = [], make_bench(specification).units
    for first, second in pairs:
        kind = chance.integers(3)
        value = units[kind] * 10 ** chance.uniform(-decades, decades)
        loss = specification.ohms_per_henry * value * (kind == 1)
        parts.append(Part("RLC"[kind], first, second, value, loss))
    return sp.Circuit(parts, specification)


def fast_response(circuit, hertz=HERTZ):
    """The compiled solver's volts, or None if it finds the circuit invalid."""
    netlist, bench = to_netlist(circuit), make_bench(circuit.specification)
    volts, work = np.empty((bench.outputs, len(hertz)), complex), np.empty(SOLVER_CELLS, np.int64)
    return volts if solve(netlist, len(netlist), bench, hertz, volts, work) else None
