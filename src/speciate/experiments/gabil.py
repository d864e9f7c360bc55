"""GABIL on twelve concepts, learning batch-incrementally (De Jong, Spears and Gordon, 1993).

The paper's own concepts were not to be had, so these are generated to the same plan.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import speciate as sp
from speciate.compiled.arrays import Array, BoolArray
from speciate.compiled.shuffling import shuffle
from speciate.compiled.stream import derive_key
from speciate.experiments import charts
from speciate.experiments.report import Report, Table

_VALUES = np.array(list("abcd"))
_FEATURES = 4
WORLD = np.array(list(product(_VALUES, repeat=_FEATURES)))
SHAPES = list(product(range(1, 5), range(1, 4)))
"""Each concept's number of disjuncts, and of conjuncts in each of them."""
_VARIANTS: dict[str, dict[str, Any]] = {
    "Plain": {"add_alternative": 0, "drop_condition": 0, "adaptive": False},
    "AA and DC": {"adaptive": False},
    "Adapting": {"adaptive": True},
}
_PUBLISHED = {"Plain": "92.1", "AA and DC": "95.2"}

Predict = Callable[[Array], Array]
Learn = Callable[[Array, BoolArray], Predict]
"""Takes all the examples so far and their labels, and returns a way to predict."""


def concept(stream: sp.Stream, disjuncts: int, conjuncts: int) -> BoolArray:
    """The label of each row of the world. No disjunct is spare, and not every row is positive."""
    while True:
        covers = np.ones((disjuncts, len(WORLD)), np.bool_)
        for cover in covers:
            for feature in sorted(range(_FEATURES), key=lambda _: stream.random())[:conjuncts]:
                cover &= WORLD[:, feature] == _VALUES[stream.below(len(_VALUES))]
        alone = covers & (covers.sum(axis=0) == 1)
        if alone.any(axis=1).all() and not covers.any(axis=0).all():
            return np.asarray(covers.any(axis=0))


def accuracy(learn: Learn, rows: Array, labels: BoolArray) -> float:
    """Predict each example after the first, and learn again from all so far after each mistake."""
    seen, mistakes = 1, 0
    while seen < len(rows):
        wrong = learn(rows[:seen], labels[:seen])(rows[seen:]) != labels[seen:]
        if not wrong.any():
            break
        seen, mistakes = seen + int(wrong.argmax()) + 1, mistakes + 1
    return 1 - mistakes / (len(rows) - 1)


def _gabil(seed: int, settings: dict[str, Any]) -> Learn:
    model, told = sp.GABILClassifier(random_state=seed, n_jobs=1, **settings), 0

    def learn(rows: Array, labels: BoolArray) -> Predict:
        nonlocal told
        model.partial_fit(rows[told:], labels[told:], classes=[False, True])
        told = len(rows)
        return model.predict

    return learn


def _tree(seed: int) -> Learn:
    def one_hot(rows: Array) -> Array:
        return np.reshape(rows[..., None] == _VALUES, (len(rows), -1))

    def learn(rows: Array, labels: BoolArray) -> Predict:
        tree = DecisionTreeClassifier(criterion="entropy", random_state=seed)
        tree.fit(one_hot(rows), labels)
        return lambda later: np.asarray(tree.predict(one_hot(later)))

    return learn


def _scores(seed: int, disjuncts: int, conjuncts: int) -> list[float]:
    """The accuracy of each variant, of the tree and of the commonest class, on one concept."""
    key = derive_key(seed, disjuncts, conjuncts)
    order = np.arange(len(WORLD))
    shuffle(key, order)
    rows, labels = WORLD[order], concept(sp.Stream(key, 1), disjuncts, conjuncts)[order]
    state = key % 2**32  # the most that scikit-learn takes
    learners = [*(_gabil(state, settings) for settings in _VARIANTS.values()), _tree(state)]
    commonest = max(labels.mean(), 1 - labels.mean())
    return [*(accuracy(learn, rows, labels) for learn in learners), commonest]


def run(seed: int, shapes: list[tuple[int, int]] = SHAPES) -> Report:
    """Show every learner each concept's 256 examples, in one random order."""
    names = [f"{disjuncts}D{conjuncts}C" for disjuncts, conjuncts in shapes]
    learners = [*_VARIANTS, "Tree", "Commonest"]
    percents = 100 * np.array([_scores(seed, *shape) for shape in shapes])
    rows = [
        [name, *(f"{percent:.1f}" for percent in row)]
        for name, row in zip([*names, "Mean"], [*percents, percents.mean(axis=0)], strict=True)
    ]
    published = ["Published", *(_PUBLISHED.get(learner, "-") for learner in learners)]

    def draw() -> Any:
        figure, (axes,) = charts.panels("GABIL on reconstructed concepts")
        charts.bars(axes, names, dict(zip(learners[:-1], 100 - percents.T[:-1], strict=True)))
        axes.set(xlabel="concept: disjuncts and conjuncts", ylabel="wrong predictions (%)")
        return figure

    parts: list[str | Table] = [
        "This is a reconstruction: the concepts are generated from the seed, so they may be easier "
        "or harder than the paper's. Concept nDmC has n disjuncts of m conjuncts, over four "
        "features of four values.",
        "A learner predicts each of the 256 examples in turn, and learns again from all so far "
        "when it is wrong. The figures are the percentage of right predictions.",
        Table([["Concept", *learners], *rows, published]),
        "AA is AddAlternative and DC is DropCondition. With Adapting, two bits of each genome say "
        "which of them it may undergo. Other settings are GABILClassifier's defaults. Tree is "
        "scikit-learn's, by entropy; the published rule and tree learners range from 91.2 to 96.6. "
        "Commonest is the share of the commoner class.",
    ]
    return Report(parts, draw)
