import numpy as np
import pytest

from speciate import InputError, RuleClassifier
from speciate.rules.conditions import Interval
from speciate.rules.model import Rule, RuleList
from speciate.rules.tradeoff import shorter_lists
from speciate.tables.frames import table_from_data

X = np.random.default_rng(0).random((900, 4))
Y = np.where((X[:, 0] > 0.6) | (X[:, 1] > 0.8) & (X[:, 2] > 0.4), "yes", "no")


def one_cut(rules):
    for at, rule in enumerate(rules[:-1]):
        yield rules[:at] + rules[at + 1 :], len(rule.conditions)
        for drop in range(len(rule.conditions) if len(rule.conditions) > 1 else 0):
            kept = Rule(rule.conditions[:drop] + rule.conditions[drop + 1 :], rule.label)
            yield (*rules[:at], kept, *rules[at + 1 :]), 1


@pytest.mark.parametrize("n_rules", [3, 6, 9, 200])
def test_lists_grow_from_the_commonest_class_to_the_model(n_rules):
    random = np.random.default_rng(n_rules)
    table, labels, weights = table_from_data(X), (Y == "yes") * 1, random.random(len(X))
    rules = [
        Rule(tuple(Interval(c, low=random.random()) for c in range(at % 3 + 1)), at % 2)
        for at in range(n_rules)
    ]
    model = RuleList(table.schema, ("no", "yes"), (*rules, Rule((), 1)))
    lists = shorter_lists(model, table, labels, weights)
    sizes = [each.n_conditions for each in lists]
    assert lists[-1] is model
    assert (sizes[0], sizes) == (0, sorted(set(sizes)))
    assert lists[0].rules[0].label == np.bincount(labels, weights).argmax()
    assert all(sum(sum(rule.counts) for rule in each.rules) == len(X) for each in lists[:-1])

    def right(rules):
        return weights @ (RuleList(table.schema, model.classes, rules).predict(table) == labels)

    if n_rules < 20:
        whole = right(model.rules)
        best, _ = min(one_cut(model.rules), key=lambda cut: (whole - right(cut[0])) / cut[1])
        assert right(lists[-2].rules) >= right(best) - 1e-9


def test_a_user_sees_both_accuracies_and_picks_a_shorter_model():
    train, test = (X[:600], Y[:600]), (X[600:], np.array(["maybe", *Y[601:]]))
    model = RuleClassifier(random_state=0).fit(*train)
    assert "held-out" not in str(model.tradeoff(*train))
    curve = model.tradeoff(*train, held_out=test)
    assert "right on rows learned from  right on held-out rows" in str(curve)
    assert curve.accuracy == tuple(model.with_rules(r).score(*train) for r in curve.lists)
    assert curve.held_out_accuracy == tuple(model.with_rules(r).score(*test) for r in curve.lists)
    short = model.with_rules(curve.within(1))
    assert (short.n_conditions_, model.rules_) == (1, curve.lists[-1])
    assert "x0" in short.to_text()
    with pytest.raises(InputError, match="row 0"):
        model.tradeoff(*test)
    with pytest.raises(InputError, match="columns and classes"):
        RuleClassifier().fit([[1]], [1]).with_rules(curve.within(1))
