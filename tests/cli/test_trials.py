import numpy as np
import pytest

from speciate.cli.trials import plan_trial
from speciate.errors import InputError
from speciate.tables.reading import read_training


@pytest.fixture
def plan(tmp_path):
    def plan(header, rows, **columns):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "t.csv").write_text("\n".join(lines))
        data = read_training(tmp_path / "t.csv", target_kind="category", **columns)
        return data, plan_trial(data, 0)

    return plan


def apart(trial, cases):
    cases = np.array(cases)
    return all(not set(cases[training]) & set(cases[test]) for training, test in trial.folds)


@pytest.mark.parametrize(("rows", "folds"), [(3, 3), (1000, 5), (5000, 1)])
def test_folds_are_stratified_and_disjoint(plan, rows, folds):
    labels = np.arange(rows) % 10 == 0
    _, trial = plan("x,y", [(n / 2, int(labels[n])) for n in range(rows)])
    assert len(trial.folds) == folds
    assert np.sum([test for _, test in trial.folds], axis=0).max() == 1
    for training, test in trial.folds:
        assert (training != test).all()
        assert abs(labels[test].sum() - labels.sum() / 5) < 1


def test_copies_of_a_row_stay_together(plan):
    cases = list(range(100)) * 3
    _, trial = plan("x,z,y", [(n / 2, "" if n % 2 else "a", n % 3) for n in cases])
    assert apart(trial, cases)
    assert "200 in all" in trial.notes[0]


@pytest.mark.parametrize(("name", "prefix"), [("PatientID", ""), ("who", "p")])
def test_an_identifier_that_repeats_is_a_group(plan, name, prefix):
    cases = [n % 60 for n in range(240)]
    data, trial = plan(f"{name},x,y", [(f"{prefix}{c}", n / 2, c % 2) for n, c in enumerate(cases)])
    assert data.features.names == ("x",)
    assert apart(trial, cases)


def test_copies_stay_together_under_different_identifiers(plan):
    cases = list(range(100)) * 2
    _, trial = plan("id,x,y", [(max(n, 1), case / 2, n % 3) for n, case in enumerate(cases)])
    assert "by 'id'" in trial.method
    assert apart(trial, cases)


def test_groups_are_whole_and_rows_without_one_are_on_neither_side(plan):
    shops = ["a", "b", "c", ""] * 10
    data, trial = plan("x,y,shop", [(n / 2, n % 3, s) for n, s in enumerate(shops)], group="shop")
    assert (data.features.names, data.target.name, len(trial.folds)) == (("x",), "y", 3)
    assert apart(trial, shops)
    assert all(
        (training | test).tolist() == list(map(bool, shops)) for training, test in trial.folds
    )


def test_test_rows_are_strictly_later_and_of_new_groups(plan):
    days = np.random.default_rng(0).integers(10, 17, 99)
    rows = [(f"2026-03-{d}", f"s{n % 50 * (d == 16)}", n / 2, n % 2) for n, d in enumerate(days)]
    rows[0] = ("", *rows[0][1:])
    for group in (None, "shop"):
        data, trial = plan("day,shop,x,y", rows, time="day", group=group)
        [(training, test)] = trial.folds
        assert "day" not in data.features.names
        assert days[training].max() < days[test].min()
        assert not (training | test)[0]
    assert apart(trial, [row[1] for row in rows])
    with pytest.raises(InputError, match="none can be tested"):
        plan("day,shop,x,y", [(row[0], "s", *row[2:]) for row in rows], time="day", group="shop")
