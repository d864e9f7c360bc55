"""Helpers that several test files share."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
from scipy.stats import chisquare

JUNK = [None, True, -1, 0, 1, 2**62, 10**400, 1e308, -1e308, 1e17, 0.5, "", "\0", "\ud800", "age"]
JUNK += ["date", "category", "number", [], {}, [[]], [{}], ["owns"], [2**70, 1], [True, 1]]


def assert_distribution(draws, expected):
    """Seeded draws must follow `expected`, a mapping of outcomes to exact probabilities."""
    counts = Counter(draws)
    possible = {outcome: float(share) for outcome, share in expected.items() if share > 0}
    assert abs(sum(possible.values()) - 1) < 1e-9
    assert set(counts) <= set(possible)
    if len(possible) > 1:
        observed = [counts[outcome] for outcome in possible]
        shares = np.array(list(possible.values()))
        assert chisquare(observed, shares / shares.sum() * sum(observed)).pvalue > 1e-5


def uniform(outcomes):
    """The distribution that picks one of `outcomes`, which may repeat."""
    counts = Counter(outcomes)
    return {outcome: count / counts.total() for outcome, count in counts.items()}


def bits(text):
    return [int(character) for character in text]


def text(genome):
    return "".join(str(int(gene)) for gene in genome)


def crossed(crossover, space, mother, father, pairs=20_000, rate=1.0):
    """Many pairs of children of the same two parents, decoded."""
    children = space.empty(2 * pairs)
    parents = np.tile([0, 1], pairs)
    crossover.bind(space, 1)(pairs, 7, rate, space.encode([mother, father]), parents, children)
    decoded = space.decode_each(children)
    return decoded[::2], decoded[1::2]


def mutated(mutation, space, genome, count=20_000):
    """Many mutants of one genome, decoded."""
    genes = space.encode([genome]).repeat(count, axis=0)
    mutation.bind(space, 1)(count, 7, genes)
    return space.decode_each(genes)


def assert_same_run(first, second):
    np.testing.assert_equal(first.best, second.best)
    np.testing.assert_equal(first.population, second.population)
    assert first.history.tobytes() == second.history.tobytes()
    assert first.evaluations == second.evaluations


def python(code, **options):
    """Run code in a fresh interpreter, which must succeed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged(path, chance):
    """The bytes of a JSON file, with one random slip."""
    content = path.read_bytes()
    if chance.random() < 0.25:
        start = chance.randrange(len(content))
        end = start + chance.choice([0, 1, 1, 20, 10_000])
        return content[:start] + chance.randbytes(chance.randrange(3)) + content[end:]
    document = json.loads(content)
    node, key = chance.choice(list(places(document)))
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice(JUNK)
    return json.dumps(document).encode()
