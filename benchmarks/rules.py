"""The rule learner beside RIPPER (Weka's JRip), by five-fold cross-validation on one thread.

    python benchmarks/rules.py FOLDER [--tables NAME ...] [--seed N] [--weka JAR | --no-ripper]

FOLDER holds CSV tables with the class in the last column. RIPPER needs a Java development kit and
Debian's `weka` package. Times are CPU seconds a fit, after both learners have warmed up.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, recall_score
from sklearn.model_selection import StratifiedKFold

from speciate.rules.search.learning import learn_rules
from speciate.tables.frames import table_from_data


def load(path):
    """A table's inputs, class numbers and folds."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    labels = np.unique(frame.iloc[:, -1], return_inverse=True)[1]
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(frame, labels)
    return frame.iloc[:, :-1], labels, list(folds)


def score(truth, predicted, conditions, seconds):
    recall = recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    return {
        "accuracy": 100 * accuracy_score(truth, predicted),
        "balanced": 100 * recall,
        "conditions": conditions,
        "seconds": seconds,
    }


def run_speciate(inputs, labels, folds, seed):
    classes = tuple(map(str, range(labels.max() + 1)))
    for training, test in folds:
        rows = inputs.iloc[training]
        began = time.process_time()
        model = learn_rules(table_from_data(rows), labels[training], classes, seed=seed, threads=1)
        seconds = time.process_time() - began
        predicted = model.predict(table_from_data(inputs.iloc[test], model.schema))
        yield score(labels[test], predicted, model.n_conditions, seconds) | {
            "values": model.n_values
        }


def write_folds(inputs, labels, folds, stem):
    """Write each fold's training and test rows as ARFF files, and return their paths."""
    cells, header = {}, ["@relation table"]
    for number, column in enumerate([*(inputs[name] for name in inputs), pd.Categorical(labels)]):
        if pd.api.types.is_numeric_dtype(column):
            cells[number], kind = np.asarray(column, float), "numeric"
        else:
            codes, names = pd.factorize(column, sort=True)
            cells[number] = pd.Series(codes, dtype="Int64").mask(codes < 0)
            kind = "{" + ",".join(map(str, range(len(names)))) + "}"
        header.append(f"@attribute column{number} {kind}")
    frame, paths = pd.DataFrame(cells), []
    for rows in (rows for fold in folds for rows in fold):
        paths.append(Path(f"{stem}-{len(paths)}.arff"))
        body = frame.iloc[rows].to_csv(header=False, index=False, na_rep="?")
        paths[-1].write_text("\n".join([*header, "@data", body]))
    return paths


def run_ripper(tables, weka):
    """Fit every fold in one Java process, after a round on the smaller tables for its compiler."""
    with tempfile.TemporaryDirectory() as folder:
        files = [
            write_folds(*table, Path(folder, str(number)))
            for number, table in enumerate(tables.values())
        ]
        warm_up = [path for paths in files if paths[0].stat().st_size < 1e6 for path in paths[:2]]
        command = ["java", "-cp", weka, Path(__file__).with_name("Ripper.java"), *warm_up]
        command += [path for paths in files for path in paths]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = iter(output.splitlines()[len(warm_up) // 2 :])
    for name, (_, labels, folds) in tables.items():
        for _, test in folds:
            seconds, conditions, *predicted = map(float, next(lines).split())
            yield name, score(labels[test], np.array(predicted, int), conditions, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weka", default="/usr/share/java/weka.jar")
    parser.add_argument("--no-ripper", action="store_true")
    options = parser.parse_args()
    names = options.tables or sorted({p.stem for p in options.folder.glob("*.csv")} - {"baselines"})
    tables = {name: load(options.folder / f"{name}.csv") for name in names}

    next(run_speciate(*min(tables.values(), key=lambda table: table[0].size), options.seed))
    results = [
        {"table": name, "learner": "speciate", **fold}
        for name, table in tables.items()
        for fold in run_speciate(*table, options.seed)
    ]
    if not options.no_ripper:
        folds = run_ripper(tables, options.weka)
        results += [{"table": name, "learner": "RIPPER", **fold} for name, fold in folds]
    means = pd.DataFrame(results).groupby(["table", "learner"]).mean().unstack().dropna(axis=1)
    means.loc["mean"] = means.mean()
    print(means.round({c: 3 if c[0] == "seconds" else 1 for c in means}).to_string())
    if not options.no_ripper:
        seconds = means.loc["mean", "seconds"]
        print(f"\nTime as a share of RIPPER's: {seconds['speciate'] / seconds['RIPPER']:.2f}")


if __name__ == "__main__":
    main()
