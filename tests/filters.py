"""Textbook filters for the example specifications, and random circuits."""

from pathlib import Path

import numpy as np

from speciate.circuits.circuit import Circuit, Part
from speciate.circuits.quantities import read_quantity
from speciate.circuits.specification import Band, FilterSpecification

EXAMPLES = Path(__file__).parent.parent / "examples" / "circuits"

_TEXTBOOK = {
    "lowpass": "C in 0 202.9n, L in a 200.5m, C in a 12.47n, C a 0 312.2n, L a out 177.9m, "
    "C a out 33.91n, C out 0 184.2n",
    "highpass": "L in 0 62.58m, C in a 63.32n, L in a 1.018, L a 0 40.67m, C a out 71.37n, "
    "L a out 374.5m, L out 0 68.92m",
    "bandpass": "C in 0 434.2n, L in 0 58.34m, L in a 407.6m, C a out 62.14n, C out 0 434.2n, "
    "L out 0 58.34m",
    "notch": "L in a 86.44m, C a 0 293.1n, L in out 275.1m, C in out 92.06n, L out b 86.44m, "
    "C b 0 293.1n",
    "crossover": "L in a 763.9u, C a 0 10.61u, L a woofer 254.6u, C in b 5.305u, L b 0 382u, "
    "C b tweeter 15.92u",
    "easy_lowpass": "C in 0 195.4n, L in out 183.4m, C out 0 195.4n",
}


def parts_of(lines):
    """From lines of a deck."""
    return [
        Part(name[0], first, second, read_quantity(name, value, "", 0, 1e6))
        for name, first, second, value in map(str.split, lines)
    ]


KNOWN = {
    name: Circuit(parts_of(text.split(", ")), FilterSpecification.read(EXAMPLES / f"{name}.toml"))
    for name, text in _TEXTBOOK.items()
}


def assert_within_limits(circuit):
    for band in circuit.specification.bands:
        volts = circuit.response(np.geomspace(band.from_hz, band.to_hz, 2000))
        volts = abs(volts[circuit.specification.outputs.index(band.output)])
        assert (band.min_volts or 0) <= volts.min() <= volts.max() <= (band.max_volts or np.inf)


def fixture(outputs, **options):
    """An easy lowpass for each of these outputs."""
    bands = [
        band
        for name in outputs
        for band in (Band(10, 1000, 0.3, output=name), Band(5000, 1e5, None, 0.01, name))
    ]
    return FilterSpecification(2, 1000, dict.fromkeys(outputs, 1000), bands, **options)


def awkward_circuit(chance):
    """Any graph at all: with loops, islands, dangling parts and wired terminals."""
    outputs = chance.choice([["out"], ["out"], ["low", "high"], ["low", "midrange", "high"]])
    terminals = ["0", "in", *outputs]
    nodes = [*terminals, *(f"n{number}" for number in range(1, chance.randint(1, 9)))]
    units = {"R": 1e3, "L": 0.1, "C": 1e-7}
    parts = [
        Part(kind, *chance.choices(nodes, k=2), float(f"{units[kind] * 10**power:.4g}"))
        for kind in chance.choices("RLC", k=chance.randint(1, 20))
        for power in [chance.uniform(-1, 1)]
    ]
    wires = [chance.sample(terminals, 2) for _ in range(chance.choice([0, 0, 0, 1, 2]))]
    return Circuit(parts, fixture(outputs), wires)
