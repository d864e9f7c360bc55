"""Checkpoints of format version 1 must open, whole, in every later release. Never rewrite them."""

import lzma
from pathlib import Path

import numpy as np
import pytest

import speciate as sp

STORED = Path(__file__).parent / "stored"
EVALUATIONS = 1234
RUNS = {
    "bits": (sp.Bits(40), {}),
    "reals": (sp.Reals(4, -3, 3), {}),
    "permutation": (sp.Permutation(9), {}),
    "subset": (sp.Subset(30, 4), {}),
    "integers": (sp.Integers(4, 0, 50), {}),
    "noisy": (sp.Bits(40), {"noisy": True}),
    "learning": (sp.Bits(40), {"method": sp.GA(population=10, learning=sp.Baldwinian())}),
    "objectives": (sp.Reals(4, -3, 3), {"objectives": 2}),
    "islands": (sp.Bits(40), {"islands": sp.Islands(3, interval=4)}),
    "trees": (sp.Trees([sp.Primitive("f", None, 2), "x"], max_size=9), {}),
}


def run(name, path, budget):
    space, options = RUNS[name]

    def fitness(genome):
        genes = np.array([genome.size, genome.depth]) if name == "trees" else genome
        value = float(((genes - np.arange(len(genes)) % 3) ** 2).sum())
        return (value, genes[0]) if name == "objectives" else value

    return sp.minimize(fitness, space, seed=1, max_evaluations=budget, checkpoint=path, **options)


@pytest.mark.parametrize("name", RUNS)
def test_it_opens_and_goes_on(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    opened = run(name, path, 1)
    assert opened.evaluations == EVALUATIONS
    later = run(name, path, 4000)
    assert later.evaluations == 4000
    assert later.history[: len(opened.history)].tobytes() == opened.history.tobytes()
    assert np.ravel(later.fitness)[0] <= np.ravel(opened.fitness)[0] or name == "noisy"
