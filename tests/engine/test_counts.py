import pytest

import speciate as sp
from speciate.engine.method import Method, Strategy


class Guessing(Method, Strategy):
    """Ten random genomes a generation, each counted as three guesses."""

    def bind(self, problem):
        bound = Guessing()
        bound.space = problem.space
        return bound

    def propose(self, population):
        population.count("guesses", 30)
        return self.space.sample(population.key, 10)

    def absorb(self, population, children, scores):
        population.genes, population.scores = children, scores


@pytest.mark.parametrize("islands", [None, 3])
def test_a_count_comes_back_from_every_island(islands):
    options = {"method": Guessing(), "islands": islands, "max_generations": 4, "seed": 1}
    result = sp.minimize(sum, sp.Bits(20), **options)
    assert result.counts == {"guesses": 3 * result.evaluations}


def test_a_count_goes_on_from_a_checkpoint_in_the_first_generation(tmp_path):
    options = {"method": Guessing(), "checkpoint": tmp_path / "run", "seed": 1}
    sp.minimize(sum, sp.Bits(20), max_evaluations=4, **options)
    assert sp.minimize(sum, sp.Bits(20), max_evaluations=50, **options).counts == {"guesses": 150}
