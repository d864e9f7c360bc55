import numpy as np
import pytest

import speciate as sp
from speciate.problems.variables import read_variables


@pytest.mark.parametrize(
    ("tables", "expected", "genome", "values"),
    [
        (
            {
                "a": {"type": "real", "low": [0, 1], "high": 2, "length": 2},
                "b": {"type": "real", "low": 3, "high": 4, "log": True},
            },
            sp.Reals(3, [0, 1, 3], [2, 2, 4], [False, False, True]),
            [0.5, 1.5, 3.5],
            {"a": np.array([0.5, 1.5]), "b": 3.5},
        ),
        (
            {
                "a": {"type": "integer", "low": 0, "high": 2**62 + 1},
                "b": {"type": "integer", "low": -5, "high": 5, "length": 1},
            },
            sp.Integers(2, [0, -5], [2**62 + 1, 5]),
            [7, -1],
            {"a": 7, "b": np.array([-1])},
        ),
        (
            {"a": {"type": "boolean"}, "b": {"type": "boolean", "length": 2}},
            sp.Bits(3),
            [True, False, True],
            {"a": True, "b": np.array([False, True])},
        ),
        (
            {"a": {"type": "subset", "length": 2, "out_of": 5}},
            sp.Subset(5, 2),
            [1, 4],
            {"a": np.array([1, 4])},
        ),
    ],
)
def test_blocks_of_one_kind_become_one_space_of_that_kind(tables, expected, genome, values):
    space, variables = read_variables(tables, ())
    assert space == expected
    assert repr(variables.values(np.array(genome))) == repr(values)


def test_two_orders_stay_apart():
    space, _ = read_variables({name: {"type": "permutation", "length": 3} for name in "ab"}, ())
    assert space == sp.Mixed(a=sp.Permutation(3), b=sp.Permutation(3))
