import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_distribution, assert_same_run, uniform

import speciate as sp
from speciate.engine.islands.migration import Migration
from speciate.engine.islands.pooling import budgets
from speciate.engine.setup import set_up
from speciate.engine.state import STAGES, Population, Problem

ISLANDS = sp.Islands(3, interval=4)
GA = sp.GA(population=10)


def distance(genome):
    if isinstance(genome, sp.Program):
        genome = [genome.size, genome.depth, str(genome).count("y")]
    elif isinstance(genome, dict):
        genome = [*genome["a"], *genome["b"]]
    elif isinstance(genome, sp.Network):
        genome = genome(np.array([1.0, -1.0]))
    return float(((np.asarray(genome, float) - np.arange(len(genome)) % 3 - 0.5) ** 2).sum())


def two(genome):
    return distance(genome), genome[0]


REALS, BITS = sp.Reals(4, -3, 3), sp.Bits(40)
RUNS = {
    "bits": (BITS, {}),
    "reals": (REALS, {}),
    "permutation": (sp.Permutation(9), {}),
    "subset": (sp.Subset(30, 4), {}),
    "integers": (sp.Integers(4, 0, 50), {}),
    "mixed": (sp.Mixed(a=sp.Reals(2, 0, 3), b=sp.Bits(3)), {}),
    "mixed reals": (sp.Mixed(a=sp.Reals(2, 0, 3), b=sp.Reals(2, 0, 1)), {}),
    "trees": (sp.Trees([sp.Primitive("f", None, 2), "x", "y"], max_size=9), {}),
    "weights": (sp.Weights(2, 1), {}),
    "wirings": (sp.Wirings(2, 1), {}),
    "cmaes": (REALS, {"method": sp.CMAES()}),
    "differential": (REALS, {"method": sp.DifferentialEvolution()}),
    "simple": (BITS, {"method": sp.GA(population=10, survival=sp.Generational(0))}),
    "steady": (BITS, {"method": sp.GA(population=10, survival=sp.SteadyState())}),
    "noisy": (BITS, {"noisy": True}),
    "noisy reals": (REALS, {"noisy": True}),
    "learning": (BITS, {"method": sp.GA(population=10, learning=sp.Baldwinian())}),
    "objectives": (REALS, {"objectives": 2, "method": sp.NSGA2(population=12)}),
    "constraints": (REALS, {"constraints": lambda genome: genome[0] + 1}),
}


def run(name, **options):
    space, own = RUNS[name]
    fitness = two if name == "objectives" else distance
    return sp.minimize(fitness, space, **{"seed": 3, "islands": ISLANDS, **own, **options})


@pytest.mark.filterwarnings("ignore:No genome met")
@pytest.mark.parametrize("name", RUNS)
def test_every_space_and_method_gives_one_result_here_on_an_executor_and_resumed(name, tmp_path):
    budget = 9001 if name == "trees" else 1501
    whole = run(name, max_evaluations=budget)
    assert whole.evaluations == budget
    assert set(whole.population_island) == {0, 1, 2}
    if "noisy" not in name and name != "objectives":
        assert whole.fitness == distance(whole.best) <= whole.history["best"][-1]
    if name not in ("noisy", "noisy reals", "objectives", "learning"):
        assert [distance(genome) for genome in whole.population] == list(whole.population_fitness)
    with ThreadPoolExecutor(2) as executor:
        assert_same_run(whole, run(name, max_evaluations=budget, executor=executor))
    for part in (2, 333, 700, budget):
        resumed = run(name, max_evaluations=part, checkpoint=tmp_path / "run")
        assert resumed.evaluations == part
    assert_same_run(whole, resumed)


def test_compiled_islands_give_one_result_on_any_threads(monkeypatch, eager_threads):
    monkeypatch.setattr("speciate.engine.islands.archipelago._THREAD_SECONDS", 0)
    fitness = numba.njit(lambda genome: (genome * genome).sum())
    options = {"method": GA, "islands": ISLANDS, "seed": 1, "max_generations": 30}
    first, *others = (sp.minimize(fitness, REALS, workers=n, **options) for n in (1, 2, 7))
    for other in others:
        assert_same_run(first, other)


def test_pauses_do_not_change_the_result(monkeypatch):
    whole = run("learning", max_generations=9)
    for name in ("_LOCAL_SECONDS", "_SHORTEST_SECONDS"):
        monkeypatch.setattr(f"speciate.engine.islands.archipelago.{name}", 1e-9)
    assert_same_run(whole, run("learning", max_generations=9))
    assert_same_run(whole, run("learning", max_generations=9, callback=lambda result: False))


def test_one_island_is_a_plain_run():
    assert_same_run(*(run("reals", islands=count, max_evaluations=300) for count in (1, None)))


def test_history_describes_all_islands_as_one_population():
    seen = []
    result = run("simple", max_generations=3, callback=seen.append)
    assert [len(step.history) for step in seen] == [1, 2, 3, 4]
    for step, row in zip(seen, result.history, strict=True):
        fitness = step.population_fitness
        assert len(fitness) == 30
        assert (row["evaluations"], row["best"]) == (step.evaluations, step.fitness)
        expected = fitness.min(), fitness.mean(), fitness.std()
        assert (row["population_best"], row["mean"], row["deviation"]) == pytest.approx(expected)


def test_stopping_rules_act_on_the_whole_run():
    best = run("steady", max_generations=60).history["best"]
    reached = run("steady", target=best[41])
    assert (reached.reason, len(reached.history)) == ("target", np.argmax(best <= best[41]) + 1)
    stalled = run("steady", max_stall=3)
    quiet = next(at for at in range(3, 61) if best[at] == best[at - 3])
    assert (stalled.reason, len(stalled.history)) == ("max_stall", quiet + 1)
    asked = run("steady", callback=lambda result: len(result.history) == 7)
    assert (asked.reason, len(asked.history)) == ("callback", 7)
    assert run("steady", max_seconds=0.05).reason == "max_seconds"
    assert sp.minimize(sum, sp.Bits(8), islands=2, method=GA).reason == "max_stall"


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_run_that_is_cut_short_resumes(error, tmp_path):
    calls = itertools.count()

    def fitness(genome):
        if next(calls) == 137:
            raise error
        return distance(genome)

    options = {"method": GA, "islands": ISLANDS, "seed": 1, "max_generations": 12}
    try:
        stopped = sp.minimize(fitness, BITS, checkpoint=tmp_path / "run", **options)
    except sp.FitnessError as failure:
        stopped = failure.result
    assert stopped.reason == ("interrupted" if error is KeyboardInterrupt else "error")
    assert 120 <= stopped.evaluations <= 137
    resumed = sp.minimize(fitness, BITS, checkpoint=tmp_path / "run", **options)
    assert_same_run(resumed, sp.minimize(distance, BITS, **options))
    with pytest.raises(sp.InputError, match="other islands"):
        sp.minimize(fitness, BITS, checkpoint=tmp_path / "run", **options | {"islands": 2})


@pytest.mark.parametrize(
    ("layout", "count", "island", "sources"),
    [
        ("ring", 5, 0, [4]),
        ("full", 4, 2, [0, 1, 3]),
        ("torus", 64, 0, [1, 7, 8, 56]),
        ("torus", 12, 5, [1, 4, 6, 9]),
        ("torus", 4, 0, [1, 2]),
        ("torus", 7, 0, [1, 6]),
    ],
)
def test_layouts(layout, count, island, sources):
    assert sp.Islands(count, layout=layout).sources(island) == sources


def exchanged(recipe, key=0, size=6):
    """Each member's gene is its cost: ten times its island, plus its rank there."""
    problem = Problem(sp.Integers(1, 0, 1000), np.ones(1))
    populations = []
    for island in range(recipe.count):
        costs = 10 * island + np.arange(size)
        scores = np.column_stack([np.zeros(size), costs])
        genes = problem.space.encode(costs[:, None])
        populations.append(Population(key + island * 2**40, genes, scores))
    Migration(recipe, problem, GA.bind(problem)).exchange(populations)
    after = [problem.space.decode(one.genes)[:, 0].tolist() for one in populations]
    assert after == [one.scores[:, 1].tolist() for one in populations]
    return after


def test_copies_of_the_best_replace_the_worst():
    assert exchanged(sp.Islands(3)) == [
        [0, 1, 2, 3, 21, 20],
        [10, 11, 12, 13, 1, 0],
        [20, 21, 22, 23, 11, 10],
    ]
    assert exchanged(sp.Islands(3, layout="full"))[1] == [10, 11, 12, 20, 1, 0]
    assert exchanged(sp.Islands(2, migrants=0), size=2) == [[0, 1], [10, 11]]


def test_random_policies_follow_their_distribution():
    def arrivals(**policy):
        recipe = sp.Islands(2, migrants=1, **policy)
        islands = (exchanged(recipe, STAGES * key, 4)[1] for key in range(500))
        return [(min(members), int(np.argmin(members))) for members in islands]

    everyone = itertools.product(range(4), range(1, 4))
    assert_distribution(arrivals(send="random", replace="random"), uniform(everyone))
    by_tournament = {(rank, 3): (7 - 2 * rank) / 16 for rank in range(4)}
    assert_distribution(arrivals(send=sp.TournamentSelection(2)), by_tournament)


def test_a_good_genome_moves_one_island_on_at_each_migration():
    def fitness(genome):
        return -1 if next(calls) == 0 else 0

    calls, reached = itertools.count(), []
    method = sp.GA(population=4, survival=sp.PlusSurvival())

    def watch(result):
        reached.append(len(set(result.population_island[result.population_fitness < 0])))

    islands = sp.Islands(4, interval=3)
    sp.minimize(fitness, BITS, method=method, islands=islands, max_generations=9, callback=watch)
    assert reached == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6), st.integers(0, 80))
def test_budgets_go_one_at_a_time_to_whoever_has_spent_least(spent, left):
    expected = list(spent)
    for _ in range(left):
        expected[expected.index(min(expected))] += 1
    assert budgets(spent, left) == expected
    assert budgets(spent, math.inf) == [math.inf] * len(spent)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"islands": 0}, "at least 1"),
        (lambda: {"islands": 10**6}, "at most 1,024"),
        (lambda: {"islands": "torus"}, r"Islands\(8, layout='torus'\)"),
        (lambda: {"islands": sp.Islands(4, layout="star")}, "'ring', 'torus' or 'full'"),
        (lambda: {"islands": sp.Islands(4, send="all")}, "send must be"),
        (lambda: {"islands": sp.Islands(4, replace="best")}, "replace must be"),
        (lambda: {"executor": "tcp://127.0.0.1:8786"}, r"client.get_executor\(\)"),
        (lambda: {"islands": 1000, "method": sp.GA(population=10**6)}, "at most 16 GiB"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.minimize(sum, BITS, **options())


def test_a_run_that_is_cut_short_has_the_history_that_all_islands_finished(monkeypatch, tmp_path):
    for name in ("_LOCAL_SECONDS", "_SHORTEST_SECONDS"):
        monkeypatch.setattr(f"speciate.engine.islands.archipelago.{name}", 1e-9)
    calls = itertools.count()

    def fitness(genome):
        if next(calls) == 300:
            raise KeyboardInterrupt
        return distance(genome)

    options = {"method": GA, "islands": 3, "seed": 1, "max_generations": 25}
    whole = sp.minimize(distance, BITS, **options)
    stopped = sp.minimize(fitness, BITS, checkpoint=tmp_path / "run", **options)
    assert stopped.generations > 0
    assert stopped.history.tobytes() == whole.history[: stopped.generations + 1].tobytes()
    assert_same_run(whole, sp.minimize(fitness, BITS, checkpoint=tmp_path / "run", **options))


def test_cmaes_moves_to_a_migrant_that_is_far_ahead():
    search = set_up(REALS, 1.0, {"method": sp.CMAES(step=0.001), "seed": 1}).search
    population = search.state.population
    for _ in range(3):
        search.tell(np.array([[distance(genome)] for genome in search.ask()]))
        search.end_generation(search.state.brood, search.state.brood_scores)
    optimum = np.array([[0.5, 1.5, 2.5, 0.5]])
    search.strategy.welcome(population, np.array([1]), optimum, np.zeros((1, 2)))
    assert abs(search.ask() - optimum).max() < 0.1


def test_a_frozen_fitness_runs_on_islands():
    task = sp.PoleBalancing(1, steps=50)
    assert task.solve(seed=1, islands=2).reason == "target"
