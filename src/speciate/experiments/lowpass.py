"""Koza's lowpass filter: programs that grow a circuit from a bare embryo."""

import speciate as sp
from speciate.circuits.trees.fitness import CircuitFitness, koza_lowpass, koza_targets
from speciate.experiments.report import Report, Table, completed


def run(
    seed: int, population: int = 2000, generations: int = 100, max_stall: int | None = None
) -> Report:
    """Evolve the filter with Koza's functions and fitness, and then with the designer."""
    specification, targets = koza_lowpass(), koza_targets()
    space = sp.Circuits(specification, functions="koza")
    plain = sp.minimize(
        CircuitFitness(space, targets),
        space,
        method=sp.GA(population=population, selection=sp.TournamentSelection(7)),
        seed=seed,
        max_generations=generations,
        progress=False,
    )
    completed(plain)
    design = completed(
        sp.design_circuit(specification, seed=seed, max_stall=max_stall, progress=False)
    )
    rows = [["Method", "Hits of 101", "Fitness", "Parts", "Simulations"]]
    for name, circuit, simulations in (
        ("GA on Koza's functions", plain.best.circuit, plain.evaluations),
        ("speciate circuit", design.circuit, design.simulations),
    ):
        fitness, hits = targets.judge(circuit)
        rows.append(
            [name, str(hits), f"{fitness:.3f}", str(len(circuit.parts)), f"{simulations:,}"]
        )
    parts: list[str | Table] = [
        "A 2 V source drives a 1 kohm load through 1 kohm. The output must be at least 0.97 V up "
        "to 1 kHz, and at most 1 mV from 2 kHz. Koza's fitness sums the weighted errors at 101 "
        "frequencies, and a hit is one within the limits. Lower fitness is better.",
        f"The GA has {population:,} members for {generations} generations; the published runs had "
        "640,000, on 64 processors. speciate circuit also tunes each child's values, and seeks "
        "the fewest parts rather than the least ripple.",
        Table(rows),
        f"Its circuit {'meets' if design.met else 'misses'} the limits on a dense grid of "
        "frequencies. The smallest textbook ladders, elliptic and Chebyshev, have 7 parts.",
        Table([[line] for line in sp.spice_deck(design.circuit).splitlines()]),
    ]
    return Report(parts, lambda: sp.plot_design(design))
