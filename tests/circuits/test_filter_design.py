import math
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

import speciate as sp
from speciate.circuits import design
from speciate.circuits.circuit import Circuit, Part
from speciate.circuits.finishing import choosing as finishing
from speciate.circuits.finishing.verifying import find_margins
from speciate.circuits.tuning import tuner
from speciate.circuits.tuning.standard import mantissas
from speciate.circuits.tuning.values import SIMULATIONS
from speciate.errors import InputError

BANDS = [sp.Band(1, 1000, min_volts=0.97), sp.Band(1995, 1e5, max_volts=0.001)]
KOZA = sp.FilterSpecification(2.0, 1000, 1000, BANDS)
EASY = replace(KOZA, bands=[BANDS[0], sp.Band(5000, 1e5, max_volts=0.01)])


def quick(specification, **options):
    return sp.design_circuit(specification, **{"seed": 1, "max_stall": 30, "workers": 1} | options)


def keeps_limits(circuit, points=1500):
    for band in circuit.specification.bands:
        output = circuit.specification.outputs.index(band.output)
        volts = abs(circuit.response(np.geomspace(band.from_hz, band.to_hz, points))[output])
        if not (band.min_volts or 0) <= volts.min() <= volts.max() <= (band.max_volts or math.inf):
            return False
    return True


def test_koza_lowpass_takes_the_textbook_count():
    found = quick(KOZA, max_stall=60)
    assert found.met and keeps_limits(found.circuit) and found.reason == "max_stall"
    assert len(found.circuit.parts) <= 7 and found.yield_ is None
    assert all(part.value == float(f"{part.value:.4g}") for part in found.circuit.parts)


def test_a_narrow_radio_bandpass_between_unlike_ends():
    stops = [sp.Band(1e6, 9e7, max_volts=0.05), sp.Band(1.12e8, 1e9, max_volts=0.05)]
    found = quick(sp.FilterSpecification(1, 50, 200, [*stops, sp.Band(9.9e7, 1.01e8, 0.9)]))
    assert found.met and keeps_limits(found.circuit) and len(found.circuit.parts) <= 5


def test_a_crossover_does_not_short_its_amplifier():
    bands = [
        *(sp.Band(10, 1250, 0.97, 1.03, "woofer"), sp.Band(1e4, 1e5, None, 0.02, "woofer")),
        *(sp.Band(5000, 1e5, 0.97, 1.03, "tweeter"), sp.Band(10, 625, None, 0.02, "tweeter")),
    ]
    found = quick(sp.FilterSpecification(1, 0.008, {"woofer": 8, "tweeter": 8}, bands))
    assert found.met and keeps_limits(found.circuit) and len(found.circuit.parts) <= 6
    assert min(abs(part.impedance(np.array([2500.0]))[0]) for part in found.circuit.parts) > 0.05


def test_extreme_values_are_used_when_nothing_else_works():
    # One capacitor can work only against the source's milliohms.
    bands = [sp.Band(1, 100, min_volts=0.9), sp.Band(1e4, 1e5, max_volts=0.05)]
    found = quick(sp.FilterSpecification(1, 0.001, 100, bands, kinds="C"))
    assert found.met and [part.kind for part in found.circuit.parts] == ["C"]


def test_only_the_kinds_that_are_allowed():
    bands = [sp.Band(1, 100, min_volts=1.4), sp.Band(1e4, 1e6, max_volts=0.002)]
    found = quick(sp.FilterSpecification(2, 100, 1e5, bands, kinds="RC"))
    assert found.met and sorted(part.kind for part in found.circuit.parts) == ["C", "C", "R"]


@pytest.mark.parametrize("most", [2, 20])
def test_values_are_standard_whether_or_not_the_limits_are_met(most):
    found = quick(replace(EASY, values="E12", max_parts=most))
    assert found.met == keeps_limits(found.circuit) == (most > 2)
    for part in found.circuit.parts:
        assert float(f"{part.value:e}".split("e")[0]) in mantissas("E12")


def test_inductors_have_their_losses():
    found = quick(replace(EASY, inductor_q=60, inductor_q_hz=1000))
    assert found.met and keeps_limits(found.circuit)
    for part in found.circuit.parts:
        expected = 2 * math.pi * 1000 * part.value / 60 * (part.kind == "L")
        assert part.loss_ohms == pytest.approx(expected, rel=1e-4)


def test_a_tolerance_buys_yield_with_parts(monkeypatch):
    monkeypatch.setattr(finishing, "YIELD_COPIES", 200)
    loose = replace(EASY, tolerance=0.1)
    small, found = quick(replace(loose, max_parts=3)), quick(loose)
    assert small.met and small.yield_ < 0.7
    assert found.met and found.yield_ > 0.9 and len(found.circuit.parts) > 3
    assert small.smaller is None and found.smaller[0] == 3 and found.smaller[1] < 0.7


def test_a_circuit_as_small_without_a_peak_is_preferred():
    bands = [sp.Band(20, 2e4, min_volts=1.865), sp.Band(3.5e5, 1e7, max_volts=0.011)]
    amplifier = sp.FilterSpecification(2, 0.05, 4, bands)
    found = quick(amplifier)
    assert found.met and len(found.circuit.parts) == 2 and found.circuit.specification == amplifier
    assert abs(found.circuit.response(np.geomspace(20, 1e6, 500))).max() < 2.25


def test_a_miss_is_reported_with_the_best_circuit():
    found = quick(replace(KOZA, max_parts=3))
    assert not found.met and len(found.circuit.parts) == 3
    for miss in found.misses:
        assert miss.decibels < 0
        assert abs(found.circuit.response([miss.hertz])[0, 0]) == pytest.approx(miss.volts)


@pytest.mark.parametrize("options", [{}, {"islands": sp.Islands(3, interval=4)}])
def test_every_simulation_is_counted(monkeypatch, options):
    spent, work = [], tuner.Tuner.work

    def counting(*arguments, **keywords):
        results = work(*arguments, **keywords)
        spent.append(results[:, SIMULATIONS].sum())
        return results

    monkeypatch.setattr(tuner.Tuner, "work", counting)
    assert quick(KOZA, **options).simulations == pytest.approx(sum(spent), rel=0.05)


class Copying(ThreadPoolExecutor):
    """Shares nothing with the caller, as a cluster does not."""

    def submit(self, *call):
        return super().submit(*cloudpickle.loads(cloudpickle.dumps(call)))


def test_the_seed_alone_decides_the_design(eager_threads):
    drawn = quick(EASY, seed=None, max_stall=5)
    assert quick(EASY, seed=drawn.seed, max_stall=5, workers=2) == drawn
    options = {"islands": sp.Islands(2, interval=3), "max_stall": 8}
    with Copying(2) as executor:
        assert quick(EASY, executor=executor, **options) == quick(EASY, **options)


@pytest.mark.parametrize("limit", [{"max_evaluations": 1}, {"max_seconds": 0}])
def test_the_smallest_budgets_still_give_a_circuit(limit):
    found = quick(KOZA, **limit)
    assert found.reason in limit and found.circuit.parts and not found.met and found.simulations


def test_ctrl_c_during_the_checks_loses_nothing(monkeypatch):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return finishing.finish(*arguments)

    monkeypatch.setattr(design, "finish", interrupted)
    found = quick(EASY)
    assert found.met and found.reason == "interrupted"


def test_a_path_is_not_a_specification():
    with pytest.raises(InputError, match=r"FilterSpecification\.read"):
        sp.design_circuit("lowpass.toml")


def test_limits_hold_all_the_way_to_an_open_end():
    # Into a high load, a divider of capacitors passes the band down to a fraction of a hertz.
    bands = [sp.Band(0, 1000, 0.9, 1.1), sp.Band(1e4, math.inf, max_volts=0.05)]
    with pytest.raises(InputError, match=r"At 0 Hz .* add R to kinds"):
        sp.FilterSpecification(2, 50, 1e6, bands)
    wanted = replace(sp.FilterSpecification(2, 50, 1e6, bands, kinds="RLC"), title="again")
    parts = [("L", "in", "n1", 3.23e-3), ("C", "n1", "out", 4.43e-6), ("C", "out", "0", 4.5e-6)]
    margins = find_margins(Circuit([Part(*part) for part in parts], wanted))
    assert [margin.met for margin in margins] == [False, True, True]
    assert [band.reach() for band in wanted.bands] == [(0, 1000), (1e4, math.inf)]
    found = quick(wanted)
    assert found.met and 0.9 <= abs(found.circuit.response([1e-9])[0, 0]) <= 1.1
