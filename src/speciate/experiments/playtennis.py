"""Rules as bit strings, on the PlayTennis example of Mitchell's Machine Learning (1997)."""

from typing import Any

import numpy as np

import speciate as sp
from speciate.compiled.arrays import BoolArray
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, bit_string, completed

ATTRIBUTES = {
    "Outlook": ["Sunny", "Overcast", "Rain"],
    "Temperature": ["Hot", "Mild", "Cool"],
    "Humidity": ["High", "Normal"],
    "Wind": ["Strong", "Weak"],
}
DAYS = [
    day.split()
    for day in (
        "Sunny Hot High Weak no",
        "Sunny Hot High Strong no",
        "Overcast Hot High Weak yes",
        "Rain Mild High Weak yes",
        "Rain Cool Normal Weak yes",
        "Rain Cool Normal Strong no",
        "Overcast Cool Normal Strong yes",
        "Sunny Mild High Weak no",
        "Sunny Cool Normal Weak yes",
        "Rain Mild Normal Weak yes",
        "Sunny Mild Normal Strong yes",
        "Overcast Mild High Strong yes",
        "Overcast Hot Normal Weak yes",
        "Rain Mild High Strong no",
    )
]
_ENCODING = sp.RuleEncoding(ATTRIBUTES, ["no", "yes"], binary_class=True)
_VALUES = [value for values in ATTRIBUTES.values() for value in values]
_HAS_VALUE = np.array([[value in day for value in _VALUES] for day in DAYS])
_PLAYS = np.array([day[-1] == "yes" for day in DAYS])
_RULES, _RULE_BITS = 5, len(_VALUES) + 1


def days_right(genome: BoolArray) -> int:
    """The first rule that allows all of a day's values decides it. With none, the day is wrong."""
    rules = genome.reshape(_RULES, _RULE_BITS)
    matches = (rules[:, None, :-1] >= _HAS_VALUE).all(axis=2)
    verdicts = rules[matches.argmax(axis=0), -1]
    return int((matches.any(axis=0) & (verdicts == _PLAYS)).sum())


def _tests(constraint: Any) -> list[str]:
    return [f"{name} in {{{', '.join(values)}}}" for name, values in constraint.items()]


def _rule_lines(constraint: Any, label: str) -> list[str]:
    """A rule in words, in lines that fit a terminal."""
    tests = _tests(constraint) or ["any day"]
    lines = [f"IF {' AND '.join(tests[:2])}", *(f"   AND {test}" for test in tests[2:])]
    return [*lines[:-1], f"{lines[-1]} THEN {label}"]


def _textbook_table() -> Table:
    weather = sp.RuleEncoding({n: ATTRIBUTES[n] for n in ("Outlook", "Wind")}, ["yes", "no"])
    constraint = {"Outlook": ["Overcast", "Rain"], "Wind": ["Strong"]}
    rule = weather.encode_rule({"Wind": "Strong"}, "yes")
    rows = [
        ["Hypothesis", "Encoded", "Published"],
        [" AND ".join(_tests(constraint)), weather.encode_constraint(constraint), "011 10"],
        ["IF Wind in {Strong} THEN PlayTennis = yes", rule, "111 10 10"],
    ]
    return Table(rows, left=3)


def evolve(seed: int) -> sp.Result:
    """Mitchell's GA on several rules end to end, with GABIL's fitness."""
    result = sp.maximize(
        lambda genome: (days_right(genome) / len(DAYS)) ** 2,
        sp.Bits(_RULES * _RULE_BITS),
        method=sp.MitchellGA(population=500, mutation_share=0.3),
        seed=seed,
        target=1,
        max_generations=500,
        progress=False,
    )
    return completed(result)


def run(seed: int) -> Report:
    """Encode the textbook's hypotheses, and evolve rules for its fourteen days."""
    result = evolve(seed)
    rules = _ENCODING.decode_rules(bit_string(result.best)).rules
    fields = [_ENCODING.encode_rule(*rule).split() for rule in rules]

    def draw() -> Any:
        titles = "Progress", "The best bit string"
        figure, (left, right) = charts.panels("Evolving rules for PlayTennis", *titles)
        for name, label in (("population_best", "Best member"), ("mean", "Mean")):
            left.plot(result.history[name], label=label)
        left.set(xlabel="generation", ylabel="fitness: the share of days right, squared")
        left.legend(frameon=False)
        bits = result.best.reshape(_RULES, _RULE_BITS)
        right.pcolormesh(bits, cmap="Blues", vmin=-0.15, vmax=1.5, edgecolors="white")
        for (rule, place), bit in np.ndenumerate(bits):
            style = {"color": "white" if bit else "black", "ha": "center", "va": "center"}
            right.text(place + 0.5, rule + 0.5, int(bit), **style)
        right.set_xticks(np.arange(_RULE_BITS) + 0.5, [*_VALUES, "PlayTennis"], rotation=90)
        right.set_yticks(np.arange(_RULES) + 0.5, [f"Rule {n + 1}" for n in range(_RULES)])
        right.set(aspect="equal", ylim=(_RULES, 0), frame_on=False)
        right.grid(False)
        return figure

    parts: list[str | Table] = [
        "An attribute has a bit for each of its values, set if the value is allowed. Outlook is "
        "Sunny, Overcast or Rain, and Wind is Strong or Weak.",
        _textbook_table(),
        f"Mitchell's GA evolves {_RULES} such rules for the textbook's {len(DAYS)} days, with "
        "one bit for the class. The first rule that matches a day decides it, and one with a "
        "field of zeros matches none. After "
        f"{result.generations} generations, the best string gets {days_right(result.best)} days "
        "right:",
        Table([[*ATTRIBUTES, "PlayTennis"], *fields], left=5),
        Table([[line] for rule in rules for line in _rule_lines(*rule)]),
    ]
    return Report(parts, draw)
