import random
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from filters import KNOWN, fixture

from speciate.circuits.circuit import Circuit, Part
from speciate.circuits.deck import spice_deck
from speciate.circuits.specification import Band, FilterSpecification

needs_ngspice = pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")


def assert_ngspice_agrees(circuit, tmp_path, *notes):
    """Run the deck as it is, and compare what it prints."""
    (tmp_path / "f.cir").write_text(spice_deck(circuit, *notes), "utf-8")
    command = ["ngspice", "-b", "f.cir"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    rows = {}
    for cells in (line.split() for line in done.stdout.splitlines() if "\t" in line):
        if cells and cells[0].isdigit():  # many outputs come in several tables
            rows.setdefault(cells[0], cells[1:2]).extend(cells[2:])
    hertz, *volts = np.array(list(rows.values()), float).T
    first, last = circuit.specification.span_hz
    assert hertz[0] <= first * 1.0001
    assert hertz[-1] >= last * 0.9999
    assert np.array(volts) == pytest.approx(abs(circuit.response(hertz)), abs=2e-5)
    assert [path.name for path in tmp_path.iterdir()] == ["f.cir"]


def test_a_deck_has_a_line_for_each_part():
    assert spice_deck(KNOWN["easy_lowpass"], "A note").splitlines() == [
        "* Filter: Easy lowpass",
        "* A note",
        "Vsource source 0 dc 0 ac 2",
        "Rsource source in 1k",
        "C1 in 0 195.4n",
        "L1 in out 183.4m",
        "C2 out 0 195.4n",
        "Rload out 0 1k",
        ".options noopac",
        ".ac dec 100 1 100k",
        ".print ac vm(out)",
        ".end",
    ]


@needs_ngspice
@pytest.mark.parametrize("name", KNOWN)
def test_ngspice_runs_the_textbook_filters(name, tmp_path):
    assert_ngspice_agrees(KNOWN[name], tmp_path)


@needs_ngspice
def test_ngspice_runs_losses_wires_and_extreme_values(tmp_path):
    parts = [
        Part("L", "in", "a", 0.1234567890123, 12.5),
        Part("L", "in", "a", 0.3),
        Part("C", "a", "b", 2e-7),
        Part("C", "b", "0", 1e-18),
        Part("R", "b", "high", 2.2e6),
        Part("R", "a", "high", 1e13),
    ]
    wires = [("low", "in"), ("in", "low")]
    assert_ngspice_agrees(Circuit(parts, fixture(["low", "high"]), wires), tmp_path)


@needs_ngspice
@pytest.mark.parametrize("edges", [(50, 50), (455e3, 456e3), (3, 77), (1e-3, 7e9), (0, 1e4)])
def test_the_sweep_covers_any_range(edges, tmp_path):
    specification = FilterSpecification(2, 1000, 1000, [Band(*edges, 0.1, 0.2)], kinds="RLC")
    assert_ngspice_agrees(replace(KNOWN["easy_lowpass"], specification=specification), tmp_path)


def test_the_sweep_does_not_step_over_a_narrow_band():
    bands = [Band(1e4, 4.4e5, None, 0.01), Band(450e3, 460e3, 0.9), Band(4.7e5, 1e7, None, 0.01)]
    assert ".ac dec 1100 10k 10meg" in spice_deck(
        Circuit((), FilterSpecification(2, 50, 50, bands))
    )


@needs_ngspice
def test_users_text_stays_text(tmp_path):
    names = "GND ac all source frequency time e pi i vm out2 loss_l1 1k a-b 低音 µ v(in) OUT"
    names = [*names.split(), "left speaker", ".end", "x;y", "{x}", "$x", "a\\\\", "'q", "rload"]
    random.Random(0).shuffle(names)
    for outputs in (names[start : start + 4] for start in range(0, len(names), 4)):
        parts = [Part("L", "in", name, 0.1 * n, 5) for n, name in enumerate(outputs, 1)]
        circuit = Circuit(parts, fixture(outputs, title="*ng_script `x` {1/0} \\\\"))
        assert_ngspice_agrees(circuit, tmp_path, "#echo no\n.end")
