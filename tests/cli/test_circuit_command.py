import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from filters import EXAMPLES, KNOWN

from speciate import Band, FilterSpecification
from speciate.circuits.circuit import Circuit, Part
from speciate.circuits.deck import spice_deck
from speciate.circuits.design import Design
from speciate.circuits.margins import Margin
from speciate.cli.app import run

EASY = KNOWN["easy_lowpass"]
PASSING, STOPPING = EASY.specification.bands
MARGINS = Margin(PASSING, "min", 0.97, 1000, 0.9772), Margin(STOPPING, "max", 0.01, 5000, 0.00949)
MET = Design(EASY, MARGINS, 1234, 0, "max_stall")
MISSED = replace(MET, margins=(MARGINS[0], replace(MARGINS[1], volts=0.02)), reason="max_seconds")


@pytest.fixture
def circuit(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "easy_lowpass.toml", "f.toml")
    return lambda words: (run(["circuit", *words.split()]), *capsys.readouterr())


@pytest.fixture
def finds(monkeypatch):
    """Put a design in the search's place, and keep what the search was asked."""

    def install(design):
        def search(specification, **options):
            calls.append((specification, options))
            return design

        calls = []
        monkeypatch.setattr("speciate.circuits.design.design_circuit", search)
        return calls

    return install


def test_the_report(circuit, finds):
    loose = replace(EASY, specification=replace(EASY.specification, tolerance=0.07))
    finds(replace(MET, circuit=loose, yield_=0.99996))
    status, out, err = circuit("f.toml --netlist f.cir --plot f.PNG")
    assert (status, "1,234 simulations" in err) == (0, True)
    assert out.splitlines() == [
        "Easy lowpass: 3 parts",
        "  C1  195.4 nF  in to 0",
        "  L1  183.4 mH  in to out",
        "  C2  195.4 nF  out to 0",
        "",
        "  Band              Limit         Worst     At     Margin",
        "  1 Hz to 1 kHz     >= 970 mV  977.2 mV  1 kHz  +0.064 dB",
        "  5 kHz to 100 kHz  <= 10 mV    9.49 mV  5 kHz  +0.455 dB",
        "",
        "Every limit is met, for the values as written.",
        "Yield: 99.9% of random copies meet the limits, with each value off by up to 7%.",
    ]
    assert Path("f.cir").read_text() == spice_deck(EASY)
    assert Path("f.PNG").read_bytes().startswith(b"\x89PNG")
    assert spice_deck(EASY) in circuit("f.toml")[1]


def test_values_losses_and_wires_are_listed_as_they_are(circuit, finds):
    parts = [Part("L", "in", "0", 0.12345678, 12.5)]
    finds(replace(MET, circuit=Circuit(parts, EASY.specification, [("out", "in")])))
    assert circuit("f.toml")[1].splitlines()[:3] == [
        "Easy lowpass: 1 part",
        "  L1    123.45678 mH  in to 0    12.5 ohm in series",
        "  wire                in to out",
    ]


@pytest.mark.parametrize("edge", [100, 1700])
def test_an_unlimited_peak_and_a_search_cut_short_are_mentioned(circuit, finds, edge):
    bands = [Band(1, edge, 0.3), Band(1e5, 1e6, None, 0.01)]
    parts = [Part("L", "in", "out", 0.01), Part("C", "out", "0", 1e-6)]
    ringing = Circuit(parts, FilterSpecification(1, 1e-3, 1e6, bands))
    finds(replace(MET, circuit=ringing, reason="max_evaluations"))
    out = circuit("f.toml")[1]
    assert "'out' peaks at 9.09 kV near 1.59 kHz" in out  # Q is 1 / (1e-5 + 1e-4)
    assert "--max-evaluations ended the search" in out


def test_a_miss_is_told_everywhere_and_the_best_is_still_given(circuit, finds):
    finds(MISSED)
    status, out, err = circuit("f.toml --netlist f.cir")
    miss = "maximum of 10 mV at 'out' is missed by 10 mV (6.02 dB) at 5 kHz"
    assert status == 3
    assert all(miss in text for text in (out, err, Path("f.cir").read_text()))
    assert ("NOT MET" in out, "183.4 mH" in out, "--max-seconds" in err) == (True, True, True)
    full = replace(EASY, specification=replace(EASY.specification, max_parts=3))
    finds(replace(MISSED, circuit=full, reason="max_stall"))
    assert "--max-parts" in circuit("f.toml")[2]


def test_ctrl_c_prints_the_best_and_keeps_an_earlier_deck(circuit, finds):
    finds(replace(MET, reason="interrupted"))
    Path("f.cir").write_text("earlier")
    status, out, _ = circuit("f.toml --netlist f.cir")
    assert (status, spice_deck(EASY) in out, Path("f.cir").read_text()) == (130, True, "earlier")


def test_options_take_the_place_of_keys(circuit, finds):
    calls = finds(MET)
    circuit("f.toml --values e12 --tolerance 5% --kinds rc --max-parts 4 --inductor-q 30 --seed 7")
    changes = {"values": "E12", "tolerance": 0.05, "kinds": "RC", "max_parts": 4, "inductor_q": 30}
    assert (calls[0][0], calls[0][1]["seed"]) == (replace(EASY.specification, **changes), 7)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "SPEC.toml"),
        ("nowhere.toml", "nowhere.toml"),
        (". ", "directory"),
        ("f.toml --seed -1", "--seed"),
        ("f.toml --max-evaluations 0", "--max-evaluations"),
        ("f.toml --islands 0", "--islands"),
        ("f.toml --values E5", "E12"),
        ("f.toml --kinds R", "resistors alone"),
        ("f.toml --netlist ./f.toml", "overwrite"),
        ("f.toml --netlist nowhere/f.cir", "Cannot write"),
        ("f.toml --plot .", "folder"),
        ("f.toml --plot f.gif", ".svg"),
        ("f.toml --plot f.png --netlist f.png", "different"),
        ("f.toml --plot f.png", "speciate[plot]"),
    ],
)
def test_an_error_is_one_line_before_the_search(circuit, finds, monkeypatch, words, cause):
    monkeypatch.setitem(sys.modules, "schemdraw", None)
    calls = finds(MET)
    status, out, err = circuit(words)
    assert (status in (1, 2), out, len(err.splitlines()), calls) == (True, "", 1, [])
    assert cause in err
    assert [path.name for path in Path().iterdir()] == ["f.toml"]


def test_options_apply_before_the_limits_are_judged(circuit, finds):
    calls, text = finds(MET), Path("f.toml").read_text()
    Path("f.toml").write_text(f'kinds = "R"\n{text}')
    assert "resistors alone" in circuit("f.toml")[2]
    assert circuit("f.toml --kinds LC")[0] == 0 and calls[0][0].kinds == "LC"


def test_a_log_that_takes_the_output_is_not_replaced(circuit):
    log = Path("log")
    log.write_text("earlier\n")
    with log.open("a") as file:
        words = [sys.executable, "-m", "speciate", "circuit", "f.toml", "--netlist", "log"]
        assert subprocess.run(words, stdout=file, stderr=file, check=False).returncode == 1
    assert log.read_text().startswith("earlier\nspeciate: Cannot write log")
