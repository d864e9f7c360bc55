import numpy as np
import pytest
from support import assert_distribution, assert_same_run, crossed, mutated

import speciate as sp

SPACE = sp.Mixed(
    {"learning rate": sp.Reals(1, 0, 1)},
    self=sp.Integers(2, -3, 3),
    named=sp.Choice(["a", None, [1]]),
    blocks=sp.Mixed(order=sp.Permutation(4), bits=sp.Bits(70), team=sp.Subset(6, 2)),
)


def cost(genome):
    inner = genome["blocks"]
    own = genome["learning rate"][..., 0] + genome["self"].sum(axis=-1)
    return own + inner["order"][..., 0] + inner["bits"].sum(axis=-1) + inner["team"].sum(axis=-1)


def test_genomes_and_batches_survive_a_round_trip():
    genes = SPACE.sample(1, 30)
    assert (SPACE.encode(SPACE.decode_each(genes)) == genes).all()
    assert (SPACE.encode(SPACE.decode(genes)) == genes).all()


def test_plain_and_vectorised_functions_give_one_run_within_the_space():
    def checked(genome):
        SPACE.encode([genome])
        return cost(genome)

    options = {"method": sp.GA(population=21), "seed": 1, "max_generations": 30}
    result = sp.minimize(checked, SPACE, **options)
    assert_same_run(result, sp.minimize(cost, SPACE, vectorized=True, **options))
    assert result.fitness == cost(result.best) < result.history["best"][0] - 10


def test_equal_blocks_draw_independently():
    batch = (space := sp.Mixed(a=sp.Bits(64), b=sp.Bits(64))).decode(space.sample(1, 100))
    assert 0.45 < (batch["a"] == batch["b"]).mean() < 0.55


def test_many_small_blocks_get_one_change_between_them():
    names = "abcdefgh"
    space = sp.Mixed({name: sp.Reals(1, -1, 1) for name in names})
    mutants = mutated(space.default_mutation(), space, dict.fromkeys(names, 0), 3000)
    changes = [min(sum(values[0] != 0 for values in each.values()), 2) for each in mutants]
    none, one = (7 / 8) ** 8, (7 / 8) ** 7
    assert_distribution(changes, {0: none, 1: one, 2: 1 - none - one})


def test_named_operators_apply_to_their_blocks_and_a_pair_is_crossed_as_a_whole():
    space = sp.Mixed(a=sp.Integers(2, 0, 1), b=sp.Bits(2))
    zeros, ones = {"a": [0, 0], "b": [0, 0]}, {"a": [1, 1], "b": [1, 1]}
    mutation = sp.BlockMutation(a=sp.ResetMutation(1), b=sp.BitFlipMutation(0))
    assert (
        space.encode(mutated(mutation, space, zeros, 50)) == space.encode([zeros | {"a": [1, 1]}])
    ).all()
    crossover = sp.BlockCrossover(dict.fromkeys("ab", sp.SinglePointCrossover()))
    daughters, _ = crossed(crossover, space, zeros, ones, 2000, rate=0.3)
    outcomes = [(*each["a"], *each["b"]) for each in daughters]
    assert_distribution(outcomes, {(0, 0, 0, 0): 0.7, (0, 1, 0, 1): 0.3})


def test_own_operators_and_starting_genomes_are_dicts():
    def grow(stream, genome):
        genome["size"] = min(genome["size"][0] + 1, 9)
        genome["kind"] = "b"

    space = sp.Mixed(size=sp.Integers(1, 0, 9), kind=sp.Choice(["a", "b"]))
    method = sp.GA(population=2, mutation=sp.CustomMutation(grow))
    initial = [{"size": 0, "kind": "a"}] * 2
    result = sp.maximize(
        lambda genome: genome["size"][0], space, method=method, initial=initial, max_generations=1
    )
    assert result.best == {"size": [1], "kind": "b"}


def test_distances_weigh_each_blocks_own():
    space = sp.Mixed(a=sp.Reals(1, 0, 10), b=sp.Choice([1, 2]))
    genes = space.encode([{"a": 0, "b": 1}, {"a": 5, "b": 1}, {"a": 10, "b": 2}])
    np.testing.assert_allclose(space.distances(genes, genes[0]), [0, 0.25, 1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Mixed(), "number of blocks"),
        (lambda: sp.Mixed(a=[1, 2]), "Block 'a' must be a Space"),
        (lambda: sp.Mixed([sp.Bits(1)]), "by name"),
        (lambda: SPACE.encode([{"self": 1}]), "dict with the keys"),
        (lambda: sp.Mixed(a=sp.Reals(1, 0, 1)).encode([{"a": 2}]), "In block 'a'"),
        (lambda: sp.BlockMutation(x=sp.StepMutation()).bind(SPACE, 1), "no block 'x'"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(sp.InputError, match=message):
        make()
