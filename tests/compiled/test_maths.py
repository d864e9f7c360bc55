import numpy as np

from speciate.compiled.kernel import kernel
from speciate.compiled.maths import exp, log

SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    np.inf,
    -np.inf,
    np.nan,
    5e-324,
    2.0**-1022,
    1.7976931348623157e308,
]


@kernel
def both(numbers, logs, powers):
    for place in range(len(numbers)):
        logs[place], powers[place] = log(numbers[place]), exp(numbers[place])


def test_log_and_exp_match_numpy_over_the_whole_range():
    random = np.random.default_rng(0)
    any_bits = random.integers(-(2**63), 2**63 - 1, 100_000).view(np.float64)
    usual = [random.uniform(-760, 760, 100_000), random.uniform(0, 2, 100_000)]
    numbers = np.concatenate([SPECIAL, any_bits, *usual, 1 + random.normal(0, 1e-9, 1000)])
    logs, powers = np.empty((2, len(numbers)))
    both(numbers, logs, powers)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(logs, np.log(numbers), rtol=2**-51)
        np.testing.assert_allclose(powers, np.exp(numbers), rtol=2**-51, atol=5e-324)
