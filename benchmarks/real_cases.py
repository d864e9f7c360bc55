"""The default for real vectors on classic, constrained, noisy and long problems.

`python benchmarks/real_cases.py` prints each problem's distance from its known best value.
"""

import argparse
import time

import numpy as np
from real_problems import rastrigin, valley

import speciate as sp


def sphere(rows):
    return (rows * rows).sum(1)


def rosenbrock(rows):
    return valley(rows).sum(1)


def moved(function, length):
    centre = np.random.default_rng(length).uniform(-3, 3, length)
    return lambda rows: function(rows - centre)


def g06(rows):
    a, b = rows.T
    cost = (a - 10) ** 3 + (b - 20) ** 3
    inside, outside = (a - 6) ** 2 + (b - 5) ** 2 - 82.81, 100 - (a - 5) ** 2 - (b - 5) ** 2
    return np.column_stack([cost + 6961.81387558, inside, outside])


def vessel(rows):
    shell, head, radius, length = rows.T
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = np.pi * radius**2 * (length + 4 * radius / 3)
    limits = [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]
    return np.column_stack([cost - 5885.3327736, *limits])


def spring(rows):
    wire, coil, turns = rows.T
    stress = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    limits = [
        1 - coil**3 * turns / (71785 * wire**4),
        stress + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]
    return np.column_stack([(turns + 2) * coil * wire**2 - 0.01266523278, *limits])


def edges(rows):
    """A coupled bowl whose lowest point in [0, 1]^n has every other gene on a bound."""
    shifted = rows - np.resize([1.0, 0.3], rows.shape[1])
    return sphere(shifted.cumsum(1)) - shifted[:, ::2].sum(1)


def box(length):
    return sp.Reals(length, -5.12, 5.12)


def case(function, space, budget, **options):
    return function, space, budget, options


CASES = {
    "sphere-30": case(sphere, box(30), 50_000),
    "rosenbrock-10": case(rosenbrock, sp.Reals(10, -5, 10), 50_000),
    "rastrigin-30": case(rastrigin, box(30), 50_000),
    "moved sphere-30": case(moved(sphere, 30), box(30), 50_000),
    "moved rosenbrock-10": case(moved(rosenbrock, 10), sp.Reals(10, -5, 10), 50_000),
    "moved rastrigin-30": case(moved(rastrigin, 30), box(30), 50_000),
    "on bounds-20": case(edges, sp.Reals(20, 0, 1), 5000),
    "g06": case(g06, sp.Reals(2, [13, 0], 100), 20_000, constraints=2),
    "vessel": case(vessel, sp.Reals(4, [0, 0, 10, 10], [99, 99, 200, 200]), 20_000, constraints=3),
    "spring": case(spring, sp.Reals(3, [0.05, 0.25, 2], [2, 1.3, 15]), 20_000, constraints=4),
    "noisy sphere-10": case(moved(sphere, 10), box(10), 20_000, noisy=True),
    "rastrigin-1": case(moved(rastrigin, 1), box(1), 300),
    "rosenbrock-100": case(moved(rosenbrock, 100), box(100), 100_000),
    "bowl-2000": case(moved(lambda rows: np.cosh(rows / 3).sum(1) - 2000, 2000), box(2000), 30_000),
}


def measure(function, space, budget, options, seed):
    """The true cost of the result, and the CPU time of an evaluation, fitness included."""
    random, began = np.random.default_rng(seed), time.process_time()

    def fitness(rows):
        return function(rows) + (random.normal(size=len(rows)) if "noisy" in options else 0)

    limits = {"max_evaluations": budget, "target": None if "noisy" in options else 1e-12}
    result = sp.minimize(fitness, space, seed=seed, vectorized=True, **limits, **options)
    cost, *constraints = np.ravel(function(result.best[None]))
    gap = cost if all(value <= 0 for value in constraints) else np.inf
    return gap, result.evaluations, 1e6 * (time.process_time() - began) / result.evaluations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    given = parser.parse_args()
    print(f"{'':20}{'budget':>9}{'median':>10}{'worst':>10}{'evaluations':>13}{'us each':>9}")
    for name in given.only:
        runs = np.array([measure(*CASES[name], seed + 1) for seed in range(given.seeds)])
        gap, evaluations, microseconds = np.median(runs, axis=0)
        figures = f"{gap:10.1e}{runs[:, 0].max():10.1e}{evaluations:13,.0f}{microseconds:9.1f}"
        print(f"{name:20}{CASES[name][2]:9,}{figures}", flush=True)


if __name__ == "__main__":
    main()
