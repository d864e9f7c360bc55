"""Genetic programming beside DEAP and genoxide, in CPU time on one thread.

python benchmarks/programs.py speed [--generations 30] [--seeds 3] [NAME ...]
python benchmarks/programs.py solve [--seeds 10] [NAME ...]

For speed, all use tournaments of 7, 90% subtree crossover, 10% subtree mutation, ramped
half-and-half at depths 2 to 6, and the same limits. Times are of whole runs, after one to warm up.
DEAP gets the quickest plain Python that we know: a whole truth table is one big integer.
"""

import argparse
import functools
import operator
import random
import time

import genoxide as gx
import numpy as np
from deap import algorithms, base, creator, gp, tools

import speciate as sp
from speciate.programs import ant, stacking
from speciate.programs.boolean import even_parity, multiplexer

MAX_DEPTH = 17
creator.create("Fitness", base.Fitness, weights=(1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Fitness)


def deap_boolean(task):
    inputs, wanted, _ = task.data
    gates = {
        "and": operator.and_,
        "or": operator.or_,
        "not": operator.invert,
        "nand": lambda a, b: ~(a & b),
        "nor": lambda a, b: ~(a | b),
        "if": lambda a, b, c: a & b | ~a & c,
    }
    primitives = gp.PrimitiveSet("main", len(inputs))
    for each in task.space.primitives[:4]:
        primitives.addPrimitive(gates[each.name], each.arity, f"{each.name}_")
    wanted, *columns = (int.from_bytes(row.tobytes(), "little") for row in (wanted, *inputs))
    used = 2**task.target - 1

    def fitness(tree):
        return ((~(gp.compile(tree, primitives)(*columns) ^ wanted) & used).bit_count(),)

    return primitives, fitness


def deap_closures(task, functions, play):
    """Primitives that return closures, as in DEAP's own example of the ant."""
    primitives = gp.PrimitiveSet("main", 0)
    for each in task.space.primitives:
        if each.arity:
            primitives.addPrimitive(functions[each.name], each.arity, each.name)
        else:
            primitives.addTerminal(functions[each.name], each.name)
    return primitives, lambda tree: (play(gp.compile(tree, primitives)),)


def deap_ant(task):
    row = column = south = east = left = 0
    food, trail = set(), frozenset(ant.pellets())

    def move():
        nonlocal row, column, left
        if left > 0:
            row, column, left = (row + south) % 32, (column + east) % 32, left - 1
            food.discard((row, column))

    def turn(sign):
        nonlocal south, east, left
        south, east, left = sign * east, -sign * south, left - 1

    def play(program):
        nonlocal row, column, south, east, left, food
        row, column, south, east, left, food = 0, 0, 0, 1, 600, set(trail)
        while left > 0 and food:
            program()
        return len(trail) - len(food)

    functions = {
        "move": move,
        "left": functools.partial(turn, -1),
        "right": functools.partial(turn, 1),
        "seq2": lambda a, b: lambda: (a(), b()),
        "seq3": lambda a, b, c: lambda: (a(), b(), c()),
        "if_food_ahead": lambda a, b: (
            lambda: a() if ((row + south) % 32, (column + east) % 32) in food else b()
        ),
    }
    return deap_closures(task, functions, play)


def deap_stacking(task):
    stack, correct, turns = [], 0, 0
    starts = [
        ([int(digit) for digit in f"{each[stacking.STACK]:x}"[::-1] if digit != "0"], each)
        for each in task.data[0].tolist()
    ]

    def push(block):
        nonlocal correct
        if not 0 < block < 10 or block in stack:
            return 0
        correct += correct == len(stack) == block - 1
        stack.append(block)
        return 10

    def pop(block):
        nonlocal correct
        if block not in stack:
            return 0
        stack.pop()
        correct = min(correct, len(stack))
        return 10

    def until(work, is_done):
        nonlocal turns
        last = 25
        while not is_done():
            if not last or turns >= 100:
                return 0
            last, turns = last - 1, turns + 1
            work()
        return 10

    def play(program):
        nonlocal correct, turns
        solved = 0
        for blocks, start in starts:
            stack[:], correct, turns = blocks, start[stacking.CORRECT], 0
            program()
            solved += correct == 9
        return solved

    functions = {
        "CS": lambda: stack[-1] if stack else 0,
        "TB": lambda: correct,
        "NN": lambda: (correct + 1) % 10,
        "MS": lambda a: lambda: push(a()),
        "MT": lambda a: lambda: pop(a()),
        "EQ": lambda a, b: lambda: 10 if a() == b() else 0,
        "NOT": lambda a: lambda: 0 if a() else 10,
        "DU": lambda a, b: functools.partial(until, a, b),
    }
    return deap_closures(task, functions, play)


def run_deap(task, translate, population, generations, seed):
    random.seed(seed)
    primitives, fitness = translate(task)
    box, branch = base.Toolbox(), functools.partial(gp.genGrow, min_=0, max_=4)
    box.register("evaluate", fitness)
    box.register("select", tools.selTournament, tournsize=7)
    box.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    box.register("mutate", gp.mutUniform, expr=branch, pset=primitives)
    for limit in [(len, task.space.max_size), (operator.attrgetter("height"), MAX_DEPTH)]:
        box.decorate("mate", gp.staticLimit(*limit))
        box.decorate("mutate", gp.staticLimit(*limit))
    drawn = (creator.Tree(gp.genHalfAndHalf(primitives, 2, 6)) for _ in iter(int, 1))
    fitting = (tree for tree in drawn if len(tree) <= task.space.max_size)
    trees = [next(fitting) for _ in range(population)]
    trees, _ = algorithms.eaSimple(trees, box, 0.9, 0.1, generations, verbose=False)
    best = tools.selBest(trees, 1)[0]
    return best.fitness.values[0], len(best)


def run_genoxide(task, problem, population, generations, seed):
    result = gx.Ga(
        gx.gp.Gp(problem.primitives(), max_depth=MAX_DEPTH, max_size=task.space.max_size),
        population_size=population,
        select=gx.Tournament(7),
        crossover=gx.gp.SubtreeCrossover(),
        mutation=gx.gp.SubtreeMutation(),
        mutation_rate=0.1,
        objective="minimize",
        seed=seed,
    ).run(problem, generations=generations)
    return task.target - result.best_fitness, len(result.best_genome)


def run_speciate(task, _, population, generations, seed):
    mutation, selection = sp.SubtreeMutation(rate=0.1, depth=4), sp.TournamentSelection(7)
    method = sp.GA(population=population, selection=selection, mutation=mutation)
    result = task.solve(
        method=method, target=None, max_generations=generations, seed=seed, workers=1
    )
    return result.fitness, result.best.size


def problems(max_size):
    """Each one's task, population, and forms for DEAP and genoxide."""
    boolean, limit = gx.gp.boolean, {"max_size": max_size}
    return {
        "multiplexer-6": (multiplexer(2, **limit), 500, deap_boolean, boolean.Multiplexer(2)),
        "multiplexer-11": (multiplexer(3, **limit), 4000, deap_boolean, boolean.Multiplexer(3)),
        "parity-5": (even_parity(5, **limit), 1000, deap_boolean, boolean.EvenParity(5)),
        "parity-12": (even_parity(12, **limit), 1000, deap_boolean, boolean.EvenParity(12)),
        "ant": (ant.santa_fe_ant(**limit), 500, deap_ant, None),
        "stacking": (stacking.block_stacking(), 300, deap_stacking, None),
    }


def speed(name, task, population, for_deap, for_genoxide, arguments):
    runs = {"speciate": (run_speciate, task), "genoxide": (run_genoxide, for_genoxide)}
    runs |= {"DEAP": (run_deap, for_deap)}
    seconds = {}
    for library, (run, problem) in runs.items():
        if problem is not None and library not in arguments.skip:
            run(task, problem, 10, 1, 0)
            began, seeds = time.process_time(), range(arguments.seeds or 3)
            found = [run(task, problem, population, arguments.generations, seed) for seed in seeds]
            seconds[library] = (time.process_time() - began) / len(seeds)
            score, size = np.mean(found, axis=0)
            ratio = seconds[library] / seconds["speciate"]
            line = f"{name:15}{library:9}{seconds[library]:8.3f} s{ratio:7.1f}x"
            print(f"{line}  best {score:7.1f}, {size:.0f} nodes", flush=True)


def solve(name, task, seeds):
    every = stacking.block_stacking(stacking.all_stacks()) if name == "stacking" else None
    for seed in range(seeds):
        began = time.process_time()
        result = task.solve(seed=seed, workers=1)
        line = f"{name:15} seed {seed}: {result.fitness:.0f} of {task.target} in generation"
        line += f" {result.generations}, {time.process_time() - began:.2f} s"
        print(line + (f"; {every.score(result.best):,} of {every.target:,}" if every else ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["speed", "solve"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--generations", type=int, default=30)
    parser.add_argument("--max-size", type=int, default=200)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--skip", action="append", default=[], choices=["DEAP", "genoxide"])
    arguments = parser.parse_intermixed_args()
    known = problems(arguments.max_size)
    solvable = ["stacking", "multiplexer-11", "ant"]
    for name in arguments.names or (known if arguments.mode == "speed" else solvable):
        if arguments.mode == "speed":
            speed(name, *known[name], arguments)
        else:
            solve(name, known[name][0], arguments.seeds or 10)


if __name__ == "__main__":
    main()
