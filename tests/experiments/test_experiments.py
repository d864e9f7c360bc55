"""The experiments agree with independent calculations, and their reports print and draw."""

import importlib
from itertools import product

import numpy as np
import pytest
from matplotlib import pyplot

import speciate as sp
from speciate.cli.experiment import report_lines
from speciate.experiments import (
    SUMMARIES,
    baldwin,
    crowding,
    deception,
    gabil,
    goldberg,
    playtennis,
    royal_road,
)

SMALL = {
    "crowding": {"runs": 1},
    "gabil": {"shapes": [(1, 1)]},
    "schema": {"repeats": 100, "runs": 2},
    "royal-road": {"runs": 1},
    "blocks": {"runs": 1},
    "lowpass": {"population": 50, "generations": 2, "max_stall": 2},
    "xor": {"runs": 2},
    "baldwin": {"runs": 1},
    "deception": {"runs": 1, "generations": 3},
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_report_fits_a_terminal_and_draws(name):
    module = importlib.import_module(f"speciate.experiments.{name.replace('-', '_')}")
    report = module.run(1, **SMALL.get(name, {}))
    lines = report_lines(report)
    assert len(lines) > 10
    assert max(map(len, lines)) <= 80
    assert not {"nan", "inf"} & set(" ".join(lines).split())
    figure = report.draw()
    assert any(axes.has_data() for axes in figure.axes)
    pyplot.close(figure)


def test_goldbergs_generation_step_by_step():
    assert goldberg.steps(None) == [
        ["11001", "01010", "01010", "01101"],
        ["11010", "01001", "01001", "01110"],
        ["01010", "01001", "01001", "11110"],
    ]


def test_the_steps_left_to_chance_belong_to_one_generation():
    flips = 0
    for seed in range(30):
        selected, crossed, mutated = goldberg.steps(seed)
        for at in (0, 2):
            first, second = selected[at : at + 2]
            cuts = [[first[:n] + second[n:], second[:n] + first[n:]] for n in range(1, 5)]
            assert crossed[at : at + 2] in cuts
        flips += sum(map(str.__ne__, "".join(crossed), "".join(mutated)))
    assert 15 <= flips <= 45  # of 600 bits, at 0.05


def test_playtennis_scores_the_rules_that_it_prints():
    encoding = sp.RuleEncoding(playtennis.ATTRIBUTES, ["no", "yes"], binary_class=True)
    for genome in np.random.default_rng(0).random((50, 55)) < 0.7:
        rules = encoding.decode_rules("".join(map(str, genome.astype(int)))).rules
        right = 0
        for day in playtennis.DAYS:
            matching = (c for tests, c in rules if all(set(v) & set(day) for v in tests.values()))
            right += next(matching, None) == day[-1]
        assert playtennis.days_right(genome) == right


def test_a_steep_fitness_crowds_only_proportionate_selection():
    for selection in crowding.SELECTIONS:
        gentle, steep = (crowding.course(s, selection, 0, 3).diversity for s in crowding.SCALES)
        if selection == "Proportionate":
            assert steep[:, 5].max() < 0.2 < 0.4 < gentle[:, 5].min()
        else:
            assert np.array_equal(gentle, steep)


def test_ctrl_c_ends_an_experiment_rather_than_one_of_its_runs(monkeypatch):
    def interrupt(tracker, result):
        raise KeyboardInterrupt

    monkeypatch.setattr(sp.Tracker, "__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        crowding.course("ones", "Rank", 0, 2)


def test_concepts_have_their_shape():
    for slot in range(5):
        for conjuncts in (1, 2, 3):
            assert gabil.concept(sp.Stream(0, slot), 1, conjuncts).sum() == 256 // 4**conjuncts
        assert 4 + 3 * 2 < gabil.concept(sp.Stream(0, slot), 4, 3).sum() <= 16
        assert not gabil.concept(sp.Stream(0, slot), 4, 1).all()


def test_batch_incremental_accuracy_is_that_of_one_example_at_a_time():
    rows = np.random.default_rng(0).permutation(gabil.WORLD)[:60]
    labels = (rows[:, 0] == "a") | (rows[:, 1] == "b")

    def nearest(seen, known):
        return lambda later: known[(later[:, None] == seen).sum(axis=2).argmax(axis=1)]

    predict, right = nearest(rows[:1], labels[:1]), 0
    for at in range(1, len(rows)):
        if predict(rows[[at]])[0] == labels[at]:
            right += 1
        else:
            predict = nearest(rows[: at + 1], labels[: at + 1])
    assert gabil.accuracy(nearest, rows, labels) == pytest.approx(right / 59)


@pytest.mark.parametrize(
    ("method", "runs", "low", "high"),
    [("GA, roulette", 200, 50_000, 79_000), ("Random-mutation climbing", 60, 5_300, 7_800)],
)
def test_the_royal_road_takes_about_the_published_evaluations(method, runs, low, high):
    """Each range is six standard errors each way for 200 runs, and three for 60."""
    spent = royal_road.evaluations(royal_road.METHODS[method], 0, runs)
    assert low < np.minimum(spent, royal_road.BUDGET).mean() < high


@pytest.mark.parametrize("undecided", [0, 1, 5, 10, 15])
def test_a_lifetime_has_the_mean_fitness_of_guessing_trial_by_trial(undecided):
    genomes = np.full((20_001, 20), baldwin.CORRECT)
    genomes[:, :undecided], genomes[-1, -1] = baldwin.UNDECIDED, baldwin.WRONG
    baldwin.live(sp.Stream(1, 0), genomes, fitness := np.empty(len(genomes)))
    expected = {0: 20, 1: 19.962, 5: 19.392, 10: 7.868, 15: 1.287}[undecided]
    error = 4 * fitness.std() / len(fitness) ** 0.5 * bool(undecided)
    assert fitness[:-1].mean() == pytest.approx(expected, abs=error + 0.0005)
    assert fitness[-1] == 1


def test_learning_guides_evolution():
    learning, control = (baldwin.course(0, 21, learns) for learns in (True, False))
    wrong, _, undecided = np.median(learning.alleles[:, 50], axis=0)
    assert wrong < 0.01
    assert 0.15 < undecided < 0.35
    assert np.median(control.fitness[:, 50]) < 1.1


def infinite_population(mode, generations):
    """The shares of the 16 strings as born, with no sampling."""
    values = deception.VALUES
    learned = [max([s, *(s ^ 1 << b for b in range(4))], key=values.__getitem__) for s in range(16)]
    fitness = values if mode == "No learning" else values[learned]
    shares = np.full(16, 1 / 16)
    for _ in range(generations):
        parents = shares * fitness / (shares @ fitness)
        if mode == "Lamarckian":
            parents = np.bincount(learned, parents, 16)
        shares = np.zeros(16)
        for first, second, tail in product(range(16), range(16), (1, 3, 7)):
            shares[first & ~tail | second & tail] += parents[first] * parents[second] / 3
    return np.bincount(learned, shares, 16) if mode == "Lamarckian" else shares


@pytest.mark.parametrize("mode", deception.METHODS)
def test_only_baldwinian_search_escapes_the_trap(mode):
    runs = [deception.shares(deception.METHODS[mode], seed, 51 * 10_000) for seed in range(3)]
    measured = np.mean(runs, axis=0)
    for generation in (10, 50):
        assert measured[generation] == pytest.approx(
            infinite_population(mode, generation), abs=0.06
        )
    assert measured[50].argmax() == (0b1111 if mode == "Baldwinian" else 0b0000)
