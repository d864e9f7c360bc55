"""Time `RuleClassifier.predict` beside a scikit-learn decision tree with its one-hot encoding.

    python benchmarks/rules_predict.py FOLDER [TABLE ...]

FOLDER holds CSV tables whose last column is the class. Both models are fitted at their defaults,
and predict rows drawn from the table. A table of numbers alone is also passed as a NumPy array, to
the bare tree. Times are the best of several calls, in CPU seconds of one thread.
"""

import argparse
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from speciate import RuleClassifier


def seconds(model, rows):
    calls = max(1, 10 // len(rows))
    timer = timeit.Timer(lambda: model.predict(rows), timer=time.process_time)
    return min(timer.repeat(7 if len(rows) < 100_000 else 2, calls)) / calls


def compare(name, X, y, tree, sizes):
    rules = RuleClassifier(random_state=0, n_jobs=1).fit(X, y)
    tree.fit(X, y)
    for size in sizes:
        rows = X.take(np.random.default_rng(0).integers(len(X), size=size), axis=0)
        ours, theirs = seconds(rules, rows), seconds(tree, rows)
        print(
            f"{name:<24}{rules.n_conditions_:>11}{size:>11,}{ours * 1e3:>11.3f}"
            f"{theirs * 1e3:>11.3f}{theirs / ours:>8.1f}x",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=["adult", "car", "diabetes", "vehicle"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 1000, 10_000, 1_000_000])
    arguments = parser.parse_args()
    print(f"{'table':<24}{'conditions':>11}{'rows':>11}{'rules, ms':>11}{'tree, ms':>11}    ratio")
    for name in arguments.tables:
        X = pd.read_csv(arguments.folder / f"{name}.csv", na_values="?")
        y = X.pop(X.columns[-1])
        tree = DecisionTreeClassifier(random_state=0)
        if text := list(X.select_dtypes(exclude="number")):
            encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
            encoding = make_column_transformer((encoder, text), remainder="passthrough")
            compare(f"{name}, frame", X, y, make_pipeline(encoding, tree), arguments.rows)
        else:
            compare(f"{name}, frame", X, y, tree, arguments.rows)
            compare(f"{name}, array", np.ascontiguousarray(X, float), y, tree, arguments.rows)


if __name__ == "__main__":
    main()
