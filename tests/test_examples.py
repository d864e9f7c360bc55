"""Each example runs as it is, and its answer is checked by other means."""

import json
import re
import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filters import KNOWN, assert_within_limits, parts_of

from speciate.cli.app import run

EXAMPLES = Path(__file__).parent.parent / "examples"


def script(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def problem(name, capsys):
    assert run(["optimize", str(EXAMPLES / name)]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_example_is_named_here():
    tested = Path(__file__).read_text("utf-8")
    assert [path for path in EXAMPLES.glob("*.py") if f'script("{path.stem}")' not in tested] == []
    assert [path for path in EXAMPLES.glob("*/*.toml") if path.name not in tested] == []


def test_the_knapsack_is_as_good_as_dynamic_programming():
    names = script("knapsack")
    best = np.zeros(names["capacity"] + 1)
    for weight, value in zip(names["weights"], names["values"], strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    packed = names["result"].best
    assert names["weights"] @ packed <= names["capacity"]
    assert names["values"] @ packed >= 0.995 * best[-1]


def test_the_tour_is_the_shortest():
    result = script("tour")["result"]
    assert sorted(result.best) == list(range(36))
    assert result.fitness == pytest.approx(36)


def test_the_timetable_meets_its_rules():
    names = script("timetable")
    slots = names["result"].best
    assert all(len(set(slots[exams])) == 3 for exams in names["enrolments"])
    assert max(Counter(slots).values()) <= names["rooms"]
    assert names["result"].fitness <= 1


def test_tuning_beats_the_defaults_on_rows_held_back():
    names = script("tuning")
    assert names["tuned"] >= 0.95 > names["untuned"]


def test_the_beams_are_as_deep_as_allowed_and_span_the_trade_off():
    result = script("beam")["result"]
    width, height = np.transpose(result.front)
    assert np.median(height / np.minimum(4 * width, 0.2)) > 0.98
    lightest = 7850 * 2 * (6 * 5000 * 2 * 4 / 250e6) ** (2 / 3) / 4
    assert lightest <= result.front_fitness[:, 0].min() < 1.02 * lightest
    assert result.front_fitness[:, 1].min() < 0.51


def test_the_can_is_as_high_as_it_is_wide(capsys):
    best, radius = problem("function/can.toml", capsys)["best"], (500 / np.pi) ** (1 / 3)
    assert best.pop("metal") == "steel"
    assert best == pytest.approx({"radius": radius, "height": 2 * radius}, rel=0.05)


def test_drag_lowers_the_best_throw(capsys):
    assert 33 < problem("program/throw.toml", capsys)["best"]["angle"] < 41


def test_evolved_programs_read_digits_held_back():
    assert script("digits")["accuracy"] > 0.8


def test_every_training_that_knows_the_costs_beats_refusing_everyone(monkeypatch):
    monkeypatch.setattr("sys.argv", ["loans.py"])
    costs = script("loans")["costs"]
    blind = costs.pop("backpropagation, not told the costs")
    constant = min(costs.pop("approving everyone"), costs.pop("refusing everyone"))
    assert len(costs) == 4
    assert max(costs.values()) < min(blind, constant)


def test_choosing_a_heuristic_beats_the_best_single_one():
    names = script("heuristics")
    assert names["chosen"] < min(names["always"].values()) / 3


def test_direction_is_learned_only_where_there_is_something_to_learn():
    pulled, walk = script("direction")["results"].values()
    assert pulled.pop("the network") > max(pulled.values()) + 0.1
    assert walk["the network"] == pytest.approx(0.5, abs=0.05)


def test_both_poles_stay_up():
    names = script("balance")
    assert names["task"].score(names["result"].best) == 100_000


@pytest.mark.parametrize(
    "name",
    [
        "lowpass.toml",
        "highpass.toml",
        "bandpass.toml",
        "notch.toml",
        "crossover.toml",
        "easy_lowpass.toml",
    ],
)
def test_a_filter_as_printed_meets_its_limits_with_about_the_textbook_parts(name, capsys):
    assert run(["circuit", str(EXAMPLES / "circuits" / name), "--max-evaluations", "5000"]) == 0
    textbook = KNOWN[Path(name).stem]
    parts = parts_of(re.findall(r"(?m)^[LC]\d+ .*", capsys.readouterr().out))
    assert len(parts) <= len(textbook.parts) + 1
    assert_within_limits(replace(textbook, parts=parts))
