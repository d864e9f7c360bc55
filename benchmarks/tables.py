"""Reading and predicting a generated CSV file of a million rows, beside pandas, in CPU seconds."""

import contextlib
import os
import tempfile
from pathlib import Path
from time import process_time

import pandas as pd
from sweep_cases import command, saved

from speciate.cli.app import run
from speciate.tables.reading import read_training


def seconds(job):
    times = []
    for _ in range(3):
        began = process_time()
        job()
        times.append(process_time() - began)
    return min(times)


def predict(path):
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        run(["predict", "model.json", path])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        path = saved(10**6, 3)
        command("rules", saved(300, 3), "--save", "model.json")()
        pairs = {
            "read": (lambda: read_training(Path(path), None), lambda: pd.read_csv(path)),
            "predict, against reading and writing": (
                lambda: predict(path),
                lambda: pd.read_csv(path).to_csv(os.devnull, index=False),
            ),
        }
        for name, (ours, theirs) in pairs.items():
            print(f"{name}: {seconds(ours):.2f} s, pandas {seconds(theirs):.2f} s")
