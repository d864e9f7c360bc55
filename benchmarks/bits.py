"""Search quality on bit strings: the default method beside two plain GAs, on generated problems.

python benchmarks/bits.py [--budget 50000] [--seeds 5] [--instance 0] [NAME ...]
"""

import argparse
import time

import numba
import numpy as np

import speciate as sp


@numba.njit(cache=True)
def look_up(genomes, scopes, tables):
    totals = np.zeros(len(genomes))
    for row in range(len(genomes)):
        for term in range(len(scopes)):
            index = 0
            for place in range(scopes.shape[1]):
                index = 2 * index + genomes[row, scopes[term, place]]
            totals[row] += tables[term, index]
    return totals


def terms(scopes, tables):
    scopes, tables = np.array(scopes), np.array(tables, float)
    return lambda genomes: look_up(genomes, scopes, tables)


def random_scopes(random, length, count, size):
    return random.random((count, length)).argsort(axis=1)[:, :size].copy()


def trap(random, length, hidden=True):
    order = random.permutation(length) if hidden else np.arange(length)
    shift = random.random(length) < 0.5 * hidden

    def fitness(genomes):
        ones = (genomes ^ shift)[:, order].reshape(len(genomes), -1, 5).sum(axis=2)
        return np.where(ones == 5, 5, 4 - ones).sum(axis=1)

    return fitness


def knapsack(random, length):
    weights, values = random.integers(1, 101, (2, length))

    def fitness(genomes):
        excess = genomes @ weights - weights.sum() // 2
        return np.where(excess > 0, -excess, genomes @ values)

    return fitness


def nk_adjacent(random, length):
    return terms((np.arange(length)[:, None] + np.arange(5)) % length, random.random((length, 32)))


def nk_random(random, length):
    scopes = random_scopes(random, length, length, 5)
    scopes[:, 0] = np.arange(length)
    return terms(scopes, random.random((length, 32)))


def max_sat(random, length):
    count = int(4.3 * length)
    tables = -1.0 * (np.arange(8) == random.integers(8, size=(count, 1)))
    return terms(random_scopes(random, length, count, 3), tables)


def spin_glass(random, length):
    grid = np.arange(length).reshape(round(length**0.5), -1)
    pairs = [np.column_stack([grid.ravel(), np.roll(grid, 1, axis).ravel()]) for axis in (0, 1)]
    return terms(np.vstack(pairs), random.choice([-1, 1], (2 * length, 1)) * [1, -1, -1, 1])


def max_cut(random, length):
    return terms(
        random_scopes(random, length, 4 * length, 2), np.tile([0, 1, 1, 0], (4 * length, 1))
    )


def qubo(random, length):
    weights = random.normal(size=(length, length))
    return lambda genomes: (genomes.astype(float) @ weights * genomes).sum(axis=1)


def hiff(random, length):
    def fitness(genomes):
        total, ones, size = 0, genomes.astype(int), 1
        while size < length:
            ones, size = ones[:, ::2] + ones[:, 1::2], 2 * size
            total = total + size * (ones % size == 0).sum(axis=1)
        return total + length

    return fitness


def labs(random, length):
    def fitness(genomes):
        power = abs(np.fft.rfft(2.0 * genomes - 1, 2 * length)) ** 2
        return -(np.fft.irfft(power)[:, 1:length].round() ** 2).sum(axis=1)

    return fitness


def leading_ones(random, length):
    return lambda genomes: genomes.cumprod(axis=1).sum(axis=1)


def royal_road(random, length):
    return lambda genomes: genomes.reshape(len(genomes), -1, 8).all(axis=2).sum(axis=1)


def set_cover(random, length):
    covers = (random.random((length, length // 2)) < 10 / length).astype(float)
    costs = random.integers(1, 21, length)
    return lambda genomes: -(genomes @ costs) - 50 * (genomes @ covers == 0).sum(axis=1)


def plain_trap(random, length):
    return trap(random, length, hidden=False)


SIZES = {
    plain_trap: [100],
    trap: [100],
    knapsack: [200],
    nk_adjacent: [100, 500],
    nk_random: [30, 200],
    max_sat: [100, 1000],
    spin_glass: [100, 400],
    max_cut: [300],
    qubo: [100],
    hiff: [64, 256],
    labs: [40],
    leading_ones: [200],
    royal_road: [128],
    set_cover: [200],
}
METHODS = {
    "default": None,
    "uniform": sp.GA(crossover=sp.UniformCrossover()),
    "two-point": sp.GA(crossover=sp.TwoPointCrossover()),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--instance", type=int, default=0)
    arguments = parser.parse_args()
    print(f"{'median, higher is better':24}", *(f"{name:>10}" for name in METHODS), " CPU s")
    signs = []
    for build, lengths in SIZES.items():
        for length in lengths if build.__name__ in (arguments.names or [build.__name__]) else []:
            fitness = build(np.random.default_rng(arguments.instance), length)
            started = time.process_time()
            options = {"vectorized": True, "workers": 1, "max_evaluations": arguments.budget}
            found = [
                [
                    sp.maximize(
                        fitness, sp.Bits(length), method=method, seed=seed, **options
                    ).fitness
                    for seed in range(arguments.seeds)
                ]
                for method in METHODS.values()
            ]
            medians = np.median(found, axis=1).round(9)
            signs.append(np.sign(medians[0] - medians[1:].max()))
            seconds = time.process_time() - started
            cells = (f"{median:10.6g}" for median in medians)
            print(f"{build.__name__:18} {length:5}", *cells, f"{seconds:6.1f}", flush=True)
    wins, ties, losses = (signs.count(sign) for sign in (1, 0, -1))
    print(f"Against the better GA: {wins} wins, {ties} ties, {losses} losses")


if __name__ == "__main__":
    main()
