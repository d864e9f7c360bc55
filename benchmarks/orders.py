"""The default method on generated problems of orders and subsets, beside a GA and genoxide.

    python benchmarks/orders.py [PROBLEM ...] [--seeds N] [--instance N] [--budgets N ...]

Figures are median costs, so lower is better. genoxide's local search gets the best of its three
neighbourhoods for each problem and budget; for a subset it orders all items and takes the first.
"""

import argparse

import genoxide
import numba
import numpy as np

import speciate as sp


def closed_tour(costs):
    @numba.njit
    def cost(order):
        total = 0.0
        for place in range(len(order)):
            total += costs[order[place - 1], order[place]]
        return total

    return cost, sp.Permutation(len(costs))


def plane(random, count):
    points = random.random((count, 2))
    return np.linalg.norm(points[:, None] - points, axis=-1)


def tour(random, count):
    return closed_tour(plane(random, count))


def one_way_tour(random, count):
    return closed_tour(plane(random, count) + random.random((count, count)))


def assignment(random, count):
    apart = plane(random, count)
    flows = random.integers(10, size=(count, count)) * (random.random((count, count)) < 0.3)

    @numba.njit
    def cost(sites):
        total = 0.0
        for one in range(count):
            for other in range(count):
                total += flows[one, other] * apart[sites[one], sites[other]]
        return total

    return cost, sp.Permutation(count)


def flow_shop(random, count):
    times = random.integers(1, 100, (count, 10))

    @numba.njit
    def cost(jobs):
        free = np.zeros(10)
        for job in jobs:
            done = 0.0
            for machine in range(10):
                free[machine] = done = max(done, free[machine]) + times[job, machine]
        return free[-1]

    return cost, sp.Permutation(count)


def linear_order(random, count):
    losses = random.integers(100, size=(count, count))

    @numba.njit
    def cost(order):
        total = 0
        for later in range(count):
            for earlier in range(later):
                total += losses[order[later], order[earlier]]
        return total

    return cost, sp.Permutation(count)


def tardiness(random, count):
    times, weights = random.integers(1, 101, count), random.integers(1, 11, count)
    due = (random.uniform(0.1, 0.7, count) * times.sum()).astype(int)

    @numba.njit
    def cost(jobs):
        clock = total = 0
        for job in jobs:
            clock += times[job]
            total += weights[job] * max(clock - due[job], 0)
        return total

    return cost, sp.Permutation(count)


def queens(random, count):
    @numba.njit
    def cost(rows):
        diagonals, clashes = np.zeros((2, 2 * count), np.int64), 0
        for column, row in enumerate(rows):
            clashes += diagonals[0, row + column] + diagonals[1, row - column + count]
            diagonals[0, row + column] += 1
            diagonals[1, row - column + count] += 1
        return clashes

    return cost, sp.Permutation(count)


def nearest_member(costs, size):
    @numba.njit
    def cost(members):
        least = costs[members[0]].copy()
        for member in members[1:]:
            for client in range(len(least)):
                least[client] = min(least[client], costs[member, client])
        return least.sum()

    return cost, sp.Subset(len(costs), size)


def facilities(random, count):
    return nearest_member(plane(random, count), count // 10)


def coverage(random, count):
    return nearest_member(1.0 * (random.random((count, 400)) > 0.04), count // 12)


def dispersion(random, count):
    closeness = random.random((count, count))

    @numba.njit
    def cost(members):
        total = 0.0
        for one in members:
            for other in members:
                total += closeness[one, other]
        return total

    return cost, sp.Subset(count, count // 8)


def features(random, count):
    """The squared error of a linear fit on 8 of many correlated columns."""
    columns = random.normal(size=(150, 12)) @ random.normal(size=(12, count))
    columns += random.normal(size=columns.shape)
    target = columns[:, random.choice(count, 8, False)].sum(axis=1) + random.normal(size=150)
    table = np.column_stack([columns, target])
    products = table.T @ table

    @numba.njit
    def cost(members):
        chosen = np.append(members, count)
        block = products[chosen][:, chosen]
        for pivot in range(8):
            for row in range(pivot + 1, 9):
                for column in range(pivot + 1, 9):
                    block[row, column] -= (
                        block[row, pivot] * block[pivot, column] / block[pivot, pivot]
                    )
        return block[8, 8]

    return cost, sp.Subset(count, 8)


PROBLEMS = {
    f"{make.__name__}-{size}": (make, size)
    for make, sizes in [
        (tour, (30, 100, 250)),
        (one_way_tour, (60,)),
        (assignment, (30,)),
        (flow_shop, (40,)),
        (linear_order, (50,)),
        (tardiness, (80,)),
        (queens, (100,)),
        (facilities, (200,)),
        (coverage, (300,)),
        (dispersion, (200,)),
        (features, (100,)),
    ]
    for size in sizes
}


def run_speciate(cost, space, budget, seed, method=None):
    options = {"seed": seed, "max_evaluations": budget, "workers": 1, "progress": False}
    return sp.minimize(cost, space, method=method, **options).fitness


def run_genoxide(cost, space, budget, seed, neighbour):
    genome = genoxide.Permutation(getattr(space, "items", space.length))
    search = genoxide.LocalSearch(genome, neighbor=neighbour, objective="minimize", seed=seed)
    return search.run(lambda order: cost(order[: space.length]), evaluations=budget).best_fitness


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--instance", type=int, default=0)
    parser.add_argument("--budgets", type=int, nargs="+", default=[300, 5000, 50_000])
    options = parser.parse_args()
    neighbours = genoxide.InversionMutation(), genoxide.SwapMutation(), genoxide.InsertionMutation()

    def median(run, *arguments, last):
        return np.median([run(*arguments, seed, last) for seed in range(options.seeds)])

    print(f"{'problem':18}{'budget':>9}{'default':>11}{'GA':>11}{'genoxide':>11}")
    for name in options.problems:
        make, size = PROBLEMS[name]
        problem = make(np.random.default_rng(options.instance), size)
        for budget in options.budgets:
            costs = [median(run_speciate, *problem, budget, last=each) for each in (None, sp.GA())]
            costs += [min(median(run_genoxide, *problem, budget, last=n) for n in neighbours)]
            print(f"{name:18}{budget:9}" + "".join(f"{cost:11.5g}" for cost in costs), flush=True)


if __name__ == "__main__":
    main()
