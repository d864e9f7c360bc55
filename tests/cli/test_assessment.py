import numpy as np
import pytest

from speciate.cli.assessment import confusion_lines
from speciate.cli.costs import cost_matrix
from speciate.cli.terminal import columns_taken
from speciate.errors import InputError


def test_true_classes_go_down_with_their_recall():
    lines = confusion_lines(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), ("a", "b", "c"))
    assert [line.split() for line in lines[1:]] == [
        ["a", "66.6%", "2", "1", "0"],
        ["b", "100.0%", "0", "1", "0"],
        ["c", "-", "0", "0", "0"],
    ]


@pytest.mark.parametrize("count", [2, 7, 40])
@pytest.mark.parametrize("stem", ["c", "a long name for one class of loans, number ", "貸付" * 9])
def test_any_classes_fit_80_columns(count, stem):
    classes = tuple(f"{stem}{n}" for n in range(count))
    truth, predicted = np.random.default_rng(0).integers(0, count, (2, 100_000))
    lines = confusion_lines(truth, predicted, classes)
    assert max(map(columns_taken, lines)) <= 80
    assert all(name in " ".join(" ".join(lines).split()) for name in classes)


def test_costs_in_any_class_names():
    classes = ("<=50K", "a", "a:b", "b")
    costs = cost_matrix(["<=50k as a:b=0,5", "<=50K=3", "a as b=7", "b:a=2"], classes)
    assert costs.tolist() == [[0, 3, 0.5, 3], [1, 0, 1, 7], [1, 1, 0, 1], [1, 2, 1, 0]]
    for entry, cause in [
        ("a:b=2", "two readings"),
        ("a:a=2", "right answer"),
        ("a=-1", "from 0"),
        ("a=1,000", "without a comma"),
        ("<=50K", "CLASS=N"),
    ]:
        with pytest.raises(InputError, match=cause):
            cost_matrix([entry], classes)
