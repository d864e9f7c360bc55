from itertools import product

import numpy as np
import pandas as pd
import pytest

from speciate import GABILClassifier, InputError
from speciate.engine.state import Problem
from speciate.rules.gabil.examples import Examples, Outcome
from speciate.rules.gabil.genome import RuleStrings
from speciate.rules.gabil.incremental import joined, recoded, widened
from speciate.rules.gabil.operators import GABILMutation
from speciate.tables.frames import table_from_data

WORLD = np.array(list(product("abcd", repeat=4)))
CONCEPT = ((WORLD[:, 0] == "a") & (WORLD[:, 1] != "b")) | (WORLD[:, 2:] == "c").all(axis=1)


def messy(rows=300):
    random = np.random.default_rng(0)
    size = random.normal(size=rows)
    frame = pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, size),
            "count": random.integers(5, size=rows),
            "colour": random.choice(np.array(["red", "blue", "green", None]), rows),
            "town": [f"t{n}" for n in random.integers(90, size=rows)],
            "same": "x",
        }
    )
    return frame, np.where(frame["colour"] == "red", 0, 1 + (frame["count"] > 2))


def scores(examples, space, genes):
    return examples.fitness(space).bind(Problem(space, np.array([-1.0])))(genes)[:, 0]


@pytest.mark.parametrize("flip", [0, 0.02])
def test_the_rule_list_predicts_what_the_genome_scored(flip):
    frame, labels = messy()
    examples = Examples(table_from_data(frame), labels, "xyz", 8)
    space = RuleStrings(examples.widths, 4)
    genes = space.sample(1, 150)
    GABILMutation(flip=flip).bind(space, 1)(len(genes), 2, genes)
    models = map(examples.rule_list, space.decode(genes))
    shares = [(model.predict(examples.table) == labels).mean() for model in models]
    assert len(set(shares)) > 30
    assert scores(examples, space, genes) == pytest.approx(np.square(shares), abs=1e-12)


def test_a_population_keeps_its_meaning_when_new_categories_arrive():
    old_rows, labels = WORLD[(WORLD != "a").all(axis=1)], np.arange(81) % 2
    before = Examples(table_from_data(old_rows), labels, "ny", 8)
    space = RuleStrings(before.widths, 4)
    population = space.decode(space.sample(1, 50))
    outcome = Outcome(before.rule_list(population[0]), 0, before.attributes, population)
    schema = widened(before.table, table_from_data(WORLD[:1]))
    table = joined(before.table, table_from_data(WORLD[:1], schema))
    after = Examples(table, np.append(labels, 0), "ny", 8)
    for old, new in zip(population, after.carry_over(recoded(outcome, schema)), strict=True):
        fields = old.rules[:, :4]
        assert (new.rules[:, :4] == np.where(fields == 7, 15, fields << 1)).all()
        assert (new.rules[:, 4] == old.rules[:, 4]).all()


def test_it_learns_a_disjunctive_concept_on_any_number_of_threads():
    first, second = (GABILClassifier(random_state=0, n_jobs=n).fit(WORLD, CONCEPT) for n in (1, 7))
    assert (first.predict(WORLD) == CONCEPT).all()
    assert first.rules_ == second.rules_


def test_it_learns_three_classes_from_numbers_text_and_missing_cells():
    frame, labels = messy(600)
    model = GABILClassifier(random_state=0).fit(frame[:400], labels[:400])
    assert model.score(frame[400:], labels[400:]) > 0.95


def test_partial_fit_runs_again_only_after_a_mistake():
    order = np.random.default_rng(0).permutation(256)[:150]
    model = GABILClassifier(random_state=0)
    model.partial_fit(WORLD[order[:1]], CONCEPT[order[:1]], classes=[False, True])
    mistakes = 0
    for row in order[1:]:
        mistakes += model.predict(WORLD[[row]])[0] != CONCEPT[row]
        model.partial_fit(WORLD[[row]], CONCEPT[[row]])
        assert model.n_runs_ == 1 + mistakes
    assert 0 < mistakes < 50
    assert sum(sum(rule.counts) for rule in model.rules_.rules) == 150
    assert model.score(WORLD[order], CONCEPT[order]) == 1
    assert model.score(WORLD, CONCEPT) > 0.9


def test_partial_fit_copes_with_a_reused_buffer_and_a_column_that_starts_empty():
    model, buffer = GABILClassifier(random_state=0), np.zeros((1, 1))
    for value in range(8):
        buffer[:] = value
        model.partial_fit(buffer, [value > 3], classes=[False, True])
    assert model.predict([[0], [3], [4]]).tolist() == [False, False, True]

    model = GABILClassifier(random_state=0)
    for cell, label in [(None, "no"), ("red", "yes"), ("blue", "no"), ("red", "yes")]:
        model.partial_fit([[cell]], [label], classes=["no", "yes"])
    assert model.predict([["red"], ["blue"], [None]]).tolist() == ["yes", "no", "no"]
    with pytest.raises(InputError, match="not one of the classes"):
        model.partial_fit([["red"]], ["maybe"])


@pytest.mark.parametrize(
    "name", ["population", "max_rules", "max_ranges", "mutation_rate", "drop_condition", "adaptive"]
)
def test_a_bad_setting_is_named(name):
    with pytest.raises(InputError, match=name):
        GABILClassifier(**{name: -1}).fit(WORLD, CONCEPT)
