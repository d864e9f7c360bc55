"""The neural estimators beside scikit-learn's, by five-fold cross-validation on one thread.

    python benchmarks/networks.py FOLDER [--regression] [--tables NAME ...] [--learners NAME ...]

FOLDER holds CSV tables with the target in the last column. "mlp" is scikit-learn's network at its
defaults, on standardised numbers and one-hot categories, and "mlp-early" is the same with early
stopping. Our other ways of training, such as "lamarckian", are learners too. Scores are accuracy
or R2, in percent. Times are CPU seconds a fit, with encoding, after a warm-up.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from speciate.networks.dense.layers import TRAININGS
from speciate.networks.estimators import NeuralClassifier, NeuralRegressor

PEERS = ("mlp", "mlp-early")
NOT_TABLES = ("baselines", "feynman")


def build(learner, inputs, regression, seed):
    if learner in TRAININGS:
        kind = NeuralRegressor if regression else NeuralClassifier
        return kind(training=learner, random_state=seed, n_jobs=1)
    numbers = list(inputs.select_dtypes("number"))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    options = {"early_stopping": learner == "mlp-early", "random_state": seed}
    if not regression:
        return make_pipeline(encoder, MLPClassifier(**options))
    network = TransformedTargetRegressor(MLPRegressor(**options), transformer=StandardScaler())
    return make_pipeline(encoder, network)


def measure(learner, path, regression, seed):
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    inputs, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    if not regression:
        y = np.unique(y, return_inverse=True)[1]
    folds = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    build(learner, inputs, regression, seed).fit(inputs[:: len(y) // 200], y[:: len(y) // 200])
    for training, test in folds.split(inputs, y):
        model, rows = build(learner, inputs, regression, seed), inputs.iloc[training]
        began = time.process_time()
        model.fit(rows, y[training])
        seconds = time.process_time() - began
        score = 100 * model.score(inputs.iloc[test], y[test])
        yield {"table": path.stem, "learner": learner, "score": score, "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--regression", action="store_true")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument(
        "--learners", nargs="+", choices=TRAININGS + PEERS, default=("backpropagation", *PEERS)
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = [path for path in sorted(options.folder.glob("*.csv")) if path.stem not in NOT_TABLES]
    paths = [path for path in paths if not options.tables or path.stem in options.tables]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        fits = pd.DataFrame(
            fit
            for path in paths
            for learner in options.learners
            for fit in measure(learner, path, options.regression, options.seed)
        )
    means = fits.pivot_table(["score", "seconds"], "table", "learner")
    means.loc["mean"] = means.mean()
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
