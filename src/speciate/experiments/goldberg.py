"""One generation of the simple genetic algorithm on four strings, after Goldberg (1989)."""

from dataclasses import replace
from typing import Any

import numpy as np

import speciate as sp
from speciate.experiments import charts
from speciate.experiments.report import Report, Table, bit_string, bits_of

FITNESS = {"11001": 181, "01010": 654, "11011": 65, "01101": 240}
_PRINTED_SHARES = ("15.9%", "57.3%", "5.7%", "21.1%")
_TEXTBOOK = sp.SimpleGA(4, crossover_rate=1.0, mutation_rate=0.05).as_ga()
_NO_MUTATION = sp.BitFlipMutation(0)


def children(method: sp.GA, seed: int) -> Any:
    """The next generation of the four strings. No function gives their fitness, so it is told."""
    search = sp.Optimizer(
        sp.Bits(5), method=method, objectives="max", initial=bits_of(FITNESS), seed=seed
    )
    search.tell([FITNESS[bit_string(genome)] for genome in search.ask()])
    return search.ask()


def _worked_example() -> sp.GA:
    """The textbook's GA, with the example's choices in place of chance."""
    parents, flips = iter([0, 1, 1, 3]), iter([True, False, False, True])

    def cut_after_three(stream: sp.Stream, first: Any, second: Any) -> None:
        first[3:], second[3:] = second[3:].copy(), first[3:].copy()

    def flip_first(stream: sp.Stream, genome: Any) -> None:
        genome[0] ^= next(flips)

    return replace(
        _TEXTBOOK,
        selection=sp.CustomSelection(lambda stream, costs: next(parents)),
        crossover=sp.CustomCrossover(cut_after_three),
        mutation=sp.CustomMutation(flip_first),
    )


def steps(seed: int | None) -> list[list[str]]:
    """The strings after selection, crossover and mutation. With no seed, the worked example's."""
    # Each stage has its own random stream, so leaving out later stages shows the earlier ones.
    left_out: list[dict[str, Any]] = [
        {"crossover_rate": 0, "mutation": _NO_MUTATION},
        {"mutation": _NO_MUTATION},
        {},
    ]
    methods = (
        replace(_worked_example() if seed is None else _TEXTBOOK, **changes) for changes in left_out
    )
    return [list(map(bit_string, children(method, seed or 0))) for method in methods]


def _step_table(stages: list[list[str]]) -> Table:
    rows = map(list, zip(*stages, strict=True))
    return Table([["Selected", "Crossed", "Mutated"], *rows], left=3)


def run(seed: int, draws: int = 100_000) -> Report:
    """Replay the worked example, take a step by chance, and count many draws of the wheel."""
    copying = replace(_TEXTBOOK, offspring=draws, crossover_rate=0, mutation=_NO_MUTATION)
    drawn = children(copying, seed)
    measured = np.array([(drawn == string).all(axis=1).mean() for string in bits_of(FITNESS)])
    total = sum(FITNESS.values())
    exact = np.array(list(FITNESS.values())) / total
    shares = [
        [string, str(FITNESS[string]), printed, f"{share:.2%}", f"{seen:.2%}"]
        for string, printed, share, seen in zip(
            FITNESS, _PRINTED_SHARES, exact, measured, strict=True
        )
    ]
    worked = steps(None)
    selected = sum(FITNESS[string] for string in worked[0])

    def draw() -> Any:
        figure, (axes,) = charts.panels("Roulette selection among Goldberg's four strings")
        heights = {"Share of the total fitness": exact, f"Share of {draws:,} draws": measured}
        charts.bars(axes, [f"{s}\nfitness {f}" for s, f in FITNESS.items()], heights)
        axes.set_ylabel("share")
        return figure

    parts: list[str | Table] = [
        f"Each string is selected in proportion to its fitness, of {total} in all. "
        f"The measured share is that of {draws:,} draws.",
        Table([["String", "Fitness", "Published", "Exact", "Measured"], *shares]),
        "The worked example draws the second string twice, cuts each pair after the third bit, "
        "and flips the first bit of the first and last strings:",
        _step_table(worked),
        f"Selection lifts the total fitness to {selected}. The example prints 01011 for the first "
        f"mutant, but flipping one bit gives {worked[2][0]}.",
        f"The same step left to chance with seed {seed}, crossing every pair and flipping each "
        "bit with probability 0.05:",
        _step_table(steps(seed)),
    ]
    return Report(parts, draw)
