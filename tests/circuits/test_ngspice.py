"""Both solvers against ngspice, which runs the decks that users get."""

import shutil
import subprocess

import numpy as np
import pytest
from circuit_support import KNOWN, SPECIFICATIONS, fast_response, random_circuit

import speciate as sp
from speciate.circuits.deck import node_names, spice_deck

pytestmark = pytest.mark.skipif(
    not shutil.which("ngspice"), reason="ngspice is not installed: apt-get install ngspice"
)


def assert_ngspice_agrees(circuits, folder):
    script = ["* sweeps", ".control", "set numdgt=15", "set wr_singlescale"]
    for number, circuit in enumerate(circuits):
        (folder / f"{number}.cir").write_text(spice_deck(circuit))
        nodes = " ".join(
            f"v({node_names(circuit)[name]})" for name in circuit.specification.outputs
        )
        script += [f"source {number}.cir", "ac dec 20 1 100k", f"wrdata {number}.txt {nodes}"]
        script += ["destroy all", "remcirc"]
    (folder / "all.cir").write_text("\n".join([*script, "quit", ".endc", ".end", ""]))
    subprocess.run(["ngspice", "-n", "-b", "all.cir"], cwd=folder, check=True, capture_output=True)
    for number, circuit in enumerate(circuits):
        columns = np.loadtxt(folder / f"{number}.txt").T
        hertz, volts = columns[0].copy(), columns[1::2] + 1j * columns[2::2]
        assert len(hertz) == 101
        for ours in fast_response(circuit, hertz), circuit.response(hertz):
            np.testing.assert_allclose(ours, volts, 0, 1e-6, err_msg=spice_deck(circuit))


def test_known_filters(tmp_path):
    assert_ngspice_agrees(KNOWN.values(), tmp_path)


@pytest.mark.parametrize("name", SPECIFICATIONS)
def test_random_networks(name, tmp_path):
    chance, specification = np.random.default_rng(1), SPECIFICATIONS[name]
    circuits = [random_circuit(chance, specification, at % 9, at % 13) for at in range(40)]
    assert_ngspice_agrees(circuits, tmp_path)


@pytest.mark.parametrize("name", SPECIFICATIONS)
def test_grown_circuits(name, tmp_path):
    space = sp.Circuits(SPECIFICATIONS[name])
    assert_ngspice_agrees([tree.circuit for tree in space.decode(space.sample(1, 40))], tmp_path)
