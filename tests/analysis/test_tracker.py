"""Watching a run."""

import pickle
from collections import Counter

import numpy as np
import pytest
from support import assert_same_run

import speciate as sp

PATTERN = "1" + "*" * 64 + "01***"


def ones(genome):
    return float(np.sum(genome))


def watch(tracker, space, fitness=ones, **options):
    """The result, and each generation's genomes and their fitness."""
    seen = []

    def callback(result):
        seen.append((result.population, result.population_fitness))
        return tracker(result)

    options = {"method": sp.SimpleGA(30), "max_generations": 6, "seed": 1} | options
    return sp.maximize(fitness, space, callback=callback, **options), seen


def all_pairs(space, genomes):
    genes = space.encode(genomes)
    return sum(space.distances(row[None], genes).sum() for row in genes) / (
        len(genes) * (len(genes) - 1)
    )


def test_it_agrees_with_slow_counts_and_changes_nothing():
    tracker, space, schema = sp.Tracker([PATTERN]), sp.Bits(70), sp.Schema(PATTERN)
    result, seen = watch(tracker, space)
    assert_same_run(result, watch(lambda _: None, space)[0])
    rows = tracker.schemata[PATTERN]
    assert np.isnan(rows["bound"][0])
    for generation, (genomes, fitness) in enumerate(seen):
        copies = Counter(map(bytes, genomes))
        best = max(copies[bytes(genome)] for genome in genomes[fitness == fitness.max()])
        diversity, commonest = all_pairs(space, genomes), max(copies.values())
        expected = generation, 30, diversity, len(copies), commonest / 30, best / 30
        assert tracker.history[generation].tolist() == pytest.approx(expected)
        assert tracker.allele_frequencies[generation] == pytest.approx(genomes.mean(axis=0))
        matches = genomes[:, 0] & ~genomes[:, 65] & genomes[:, 66]
        assert rows["count"][generation] == matches.sum()
        assert rows["mean_fitness"][generation] == pytest.approx(fitness[matches].mean())
        if generation:
            predicted = schema.predict(*seen[generation - 1], sp.SimpleGA(30))
            assert rows[generation].tolist()[3:] == pytest.approx(predicted)
    watch(sparse := sp.Tracker(PATTERN, every=3), space)
    assert sparse.schemata[PATTERN].tobytes() == rows[::3].tobytes()


@pytest.mark.parametrize(
    ("space", "error"),
    [(sp.Choice([0, 1, 2], 5), 1e-12), (sp.Reals(8, 0, 1), 0.02), (sp.Permutation(9), 0.02)],
)
def test_diversity_is_near_the_mean_over_all_pairs(space, error):
    tracker = sp.Tracker()
    _, seen = watch(tracker, space, lambda genome: float(genome[0]), method=sp.GA())
    exact = [all_pairs(space, genomes) for genomes, _ in seen]
    assert tracker.history["diversity"] == pytest.approx(exact, abs=error)


def test_alleles_of_each_block():
    space = sp.Mixed(n=sp.Integers(2, [1, 5], [3, 6]), s=sp.Subset(6, 2), r=sp.Reals(1, 0, 1))
    tracker = sp.Tracker()
    result, _ = watch(tracker, space, lambda genome: ones(genome["n"]), method=sp.GA())
    shares, members = tracker.allele_frequencies, result.population
    assert list(shares) == ["n", "s"]
    assert shares["n"][-1, 1].tolist() == [
        np.mean([m["n"][1] == n for m in members]) for n in (5, 6, 7)
    ]
    assert shares["s"][-1].tolist() == [np.mean([n in m["s"] for m in members]) for n in range(6)]


def test_takeover():
    tracker, method = sp.Tracker(), sp.GA(crossover_rate=0, mutation=sp.BitFlipMutation(0))
    _, seen = watch(tracker, sp.Bits(70), method=method, max_generations=80)
    alike = [(genomes == genomes[0]).all() for genomes, _ in seen]
    assert 0 < tracker.takeover_generation(0.5) < tracker.takeover_generation() == alike.index(True)
    assert sp.Tracker().takeover_generation() is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": sp.GA()}, "TournamentSelection"),
        ({"islands": 2}, "islands"),
        ({"noisy": True}, "noisy"),
        ({"repair": lambda genome: genome}, "repair"),
        ({"objectives": 2, "fitness": lambda genome: (ones(genome), 1)}, "one objective"),
    ],
)
def test_it_says_why_there_is_no_bound(options, cause):
    watch(tracker := sp.Tracker(PATTERN), sp.Bits(70), **options)
    assert cause in tracker.why_no_bound
    assert tracker.schemata[PATTERN].dtype.names == ("generation", "count", "mean_fitness")
    assert tracker.history["generation"].tolist() == list(range(7))


def test_a_long_run_keeps_evenly_spaced_frequencies(monkeypatch):
    monkeypatch.setattr("speciate.analysis.tracker.MAX_KEPT_FREQUENCIES", 70 * 6)
    _, seen = watch(tracker := sp.Tracker(), sp.Bits(70), max_generations=20)
    assert tracker.allele_generations.tolist() == [0, 4, 8, 12, 16, 20]
    assert tracker.allele_frequencies[3] == pytest.approx(seen[12][0].mean(axis=0))


def test_ask_and_tell_and_resuming_give_the_same_rows(tmp_path):
    watch(whole := sp.Tracker(PATTERN), sp.Bits(70))
    resumed, by_hand = sp.Tracker(PATTERN), sp.Tracker(PATTERN)
    for generations in (2, 6):
        watch(resumed, sp.Bits(70), max_generations=generations, checkpoint=tmp_path / "run")
    optimizer = sp.Optimizer(sp.Bits(70), method=sp.SimpleGA(30), seed=1, objectives="max")
    for _ in range(14):
        optimizer.tell(optimizer.ask(15).sum(axis=1))
        by_hand(optimizer.result)
    for tracker in (resumed, by_hand, pickle.loads(pickle.dumps(whole))):
        assert tracker.schemata[PATTERN].tobytes() == whole.schemata[PATTERN].tobytes()


def test_misuse_is_named():
    result, _ = watch(used := sp.Tracker(), sp.Reals(8, 0, 1), method=sp.GA())
    for call, cause in [
        (lambda: watch(used, sp.Reals(8, 0, 1), method=sp.GA()), "another run"),
        (lambda: used.allele_frequencies, "Reals"),
        (lambda: sp.Tracker()(result), "callback=tracker"),
        (lambda: sp.Tracker().plot_diversity(), "callback=tracker"),
        (lambda: watch(sp.Tracker("1*"), sp.Bits(70)), "70 bits"),
        (lambda: watch(sp.Tracker("1*"), sp.Reals(2, 0, 1), method=sp.GA()), "bit strings"),
    ]:
        with pytest.raises(sp.InputError, match=cause):
            call()
