import itertools

import numpy as np
import pytest

from speciate.errors import InputError
from speciate.rules.search import learning as search
from speciate.rules.search.learning import learn_rules
from speciate.tables.table import CategoryColumn, NumberColumn, Table


def numbers(*columns):
    return Table(tuple(NumberColumn(f"x{i}", np.array(c, float)) for i, c in enumerate(columns)))


def learn(table, labels, **options):
    labels = np.asarray(labels, int)
    return learn_rules(table, labels, [f"c{c}" for c in range(labels.max() + 1)], seed=0, **options)


def accuracy(table, labels, **options):
    return (learn(table, labels, **options).predict(table) == labels).mean()


def noisy():
    random = np.random.default_rng(0)
    columns = random.normal(size=(8, 3000))
    return numbers(*columns), (columns[:4].sum(axis=0) + random.normal(size=3000)) > 0


def test_a_planted_rule_is_found_through_noise():
    random = np.random.default_rng(0)
    age, other = random.integers(20, 60, (2, 2000))
    job = random.integers(0, 6, 2000, np.int32)
    table = Table((*numbers(age, other).columns, CategoryColumn("job", job, tuple("abcdef"))))
    model = learn(table, ((age > 40) & np.isin(job, (1, 4))) ^ (random.random(2000) < 0.05))
    assert str(model).splitlines()[0] == "1. IF x0 > 40 AND job in {b, e}"
    assert model.n_conditions == 2


def test_conditions_that_help_only_together_are_found():
    bits = np.array(list(itertools.product((0, 1), repeat=9))).T
    assert accuracy(numbers(*bits), bits[0] ^ bits[1] ^ bits[2]) == 1


def test_pure_noise_gives_no_rules():
    table, _ = noisy()
    assert learn(table, np.random.default_rng(1).random(3000) < 0.3).n_conditions == 0


def test_threads_do_not_change_the_rules():
    first, *others = (learn(*noisy(), threads=threads) for threads in (1, 2, 7))
    assert others == [first, first]


@pytest.mark.parametrize("cap", [0, 1, 3])
def test_caps_hold_and_are_used(cap):
    assert learn(*noisy(), max_conditions=cap).n_conditions == cap
    assert len(learn(*noisy(), max_rules=cap).rules) == cap + 1


def test_no_time_still_gives_useful_rules():
    assert accuracy(*noisy(), max_seconds=0) > 0.65


@pytest.mark.parametrize(
    "values",
    [
        np.arange(40) * 5e-324,
        np.arange(40) * 1e-12 + 1,
        np.linspace(-1, 1, 40) * 1.7e308,
        [-np.inf] * 20 + [np.inf] * 20,
        [np.nan] * 20 + [1] * 20,
    ],
)
def test_one_column_of_extreme_numbers(values):
    assert accuracy(numbers(values), np.arange(40) >= 20) == 1


def test_tables_with_nothing_to_learn():
    assert str(learn(numbers([1, 1, 1]), [0, 1, 1])).startswith("1. ALWAYS class = c1")
    assert str(learn(numbers([1, 2, 3]), [1, 1, 1])).startswith("1. ALWAYS class = c1")
    assert str(learn(numbers([np.nan]), [0])) == "1. ALWAYS class = c0   (1 row, 100% right)"


def test_a_class_of_two_rows_and_an_empty_row():
    x = np.array([np.nan, *[0] * 49, *[1] * 50, 2, 2])
    assert accuracy(numbers(x, x), np.nan_to_num(x)) == 1


def test_many_classes():
    labels = np.arange(3000) % 100
    assert accuracy(numbers(labels // 10, labels % 10), labels) == 1


def test_more_classes_on_one_column_than_a_mask_has_ranges():
    x = np.random.default_rng(0).random(3000)
    labels = (x * 100).astype(int)
    x[::50], labels[::50] = np.nan, 0
    model = learn(numbers(x), labels)
    assert (model.predict(numbers(x)) == labels).mean() > 0.9
    assert all(len(rule.conditions) == 1 for rule in model.rules[:-1])


def test_thousands_of_columns():
    columns = np.random.default_rng(0).integers(0, 4, (2000, 200))
    model = learn(numbers(*columns), columns[1234] > 1)
    assert [c.column for rule in model.rules for c in rule.conditions] == [1234]


def test_thousands_of_categories():
    codes = np.concatenate([np.arange(3000), np.arange(6000) % 100]).astype(np.int32)
    table = Table((CategoryColumn("c", codes, tuple(f"{code:04}" for code in range(3000))),))
    assert accuracy(table, np.isin(codes, (3, 50, 99))) == 1


def test_weights_decide_and_only_their_ratios_matter():
    x = np.arange(1000) % 2
    labels = (x == 1) & (np.arange(1000) % 10 < 4)
    assert learn(numbers(x), labels).n_conditions == 0
    weights = np.where(labels, 4.0, 1.0)
    model = learn(numbers(x), labels, weights=weights)
    assert (model.predict(numbers(x)) == x).all()
    assert learn(numbers(x), labels, weights=weights * 2.0**1000) == model
    assert learn(numbers(x), labels, weights=1.0 * labels).predict(numbers(x)).all()


def test_each_rule_takes_the_class_of_least_expected_cost():
    x = np.arange(1000) % 2
    labels = (x == 1) & (np.arange(1000) % 10 < 4)
    model = learn(numbers(x), labels, costs=[[0, 1], [4, 0]])
    assert (model.predict(numbers(x)) == x).all()
    assert sorted(rule.counts for rule in model.rules) == [(300, 200), (500, 0)]
    # The middle class is never the commonest, but it is the safe answer.
    labels = np.array([0] * 45 + [1] * 10 + [2] * 45)
    model = learn(numbers([1] * 100), labels, costs=[[0, 1, 9], [1, 0, 1], [9, 1, 0]])
    assert [rule.label for rule in model.rules] == [1]


def test_a_sample_keeps_rare_classes_and_class_shares(monkeypatch):
    monkeypatch.setattr(search, "SEARCH_ROWS", 1000)
    x = np.arange(20_000) % 2.0
    x[-200:] = 2
    labels = (x > 0) * (np.arange(20_000) % 10 < 4) + 0
    labels[-200:] = 2
    model = learn(numbers(x), labels)
    assert (model.predict(numbers(x)) == 2 * (x == 2)).all()
    assert sum(sum(rule.counts) for rule in model.rules) == 20_000


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1], {}, "label for each"),
        ([0, 1, -1], {}, "position"),
        ([0, 1, 5000], {}, "at most 1,000 classes"),
        ([0, 1, 1], {"weights": [0, 0, 0]}, "all zero"),
        ([0, 1, 1], {"weights": [1, np.nan, 1]}, "finite"),
        ([0, 1, 1], {"weights": [1, 1]}, "weight for each"),
        ([0, 1, 1], {"costs": [0, 1]}, "2 by 2"),
        ([0, 1, 1], {"costs": [[0, -1], [1, 0]]}, "not negative"),
        ([0, 1, 1], {"max_rules": -1}, "max_rules"),
    ],
)
def test_bad_arguments_are_named(labels, options, message):
    with pytest.raises(InputError, match=message):
        learn(numbers([1, 2, 3]), labels, **options)


def test_thresholds_are_not_limited_to_the_grid_of_ranges():
    income, age = np.random.default_rng(0).integers(0, 1000, (2, 30_000))
    model = learn(numbers(income, age), (income > 123) & (income <= 456) & (age > 654))
    assert str(model).splitlines()[0] == "1. IF 123 < x0 <= 456 AND x1 > 654"
    assert model.n_conditions == 2
