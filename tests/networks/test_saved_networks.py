"""`network_version_1.json` holds made-up weights. Never change it: every release must open it."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import damaged

from speciate import InputError, NeuralClassifier

STORED = Path(__file__).with_name("network_version_1.json")
FRAME = pd.DataFrame(
    [[50, "owns", "01/01/2021"], [None, "rents", None], [45, "boat", None], [140, "shares", None]],
    columns=["age", "home", "since"],
)


def test_a_version_1_file_opens_and_predicts_the_same():
    model = NeuralClassifier.load(STORED)
    friday = np.sin(2 * np.pi / 7)  # weeks count from Thursday 1 January 1970
    first = np.array([1 + 0.5 + 1, 0, 0.5 + 0.25, 6 + np.log1p(4)])
    second = np.array([1 + 0.5 * friday, 1 + 2 - 1, 1 - 0.25 - 0.5, 0])
    assert model.predict_proba(FRAME)[:, 1] == pytest.approx(expit(second - 0.5 - first), rel=1e-5)
    assert model.predict(FRAME).tolist() == [2, 10, 10, 2]  # the third by its cost


def test_a_damaged_file_is_refused_in_one_line_or_is_a_working_model(tmp_path):
    chance, path, refusals = random.Random(0), tmp_path / "model.json", []
    for _ in range(600):
        path.write_bytes(damaged(STORED, chance))
        try:
            model = NeuralClassifier.load(path)
            frame = FRAME.set_axis([spec.name for spec in model.schema_], axis=1)
            assert np.isfinite(model.encode(frame)).all()
            assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)
            assert model.network_.inputs == len(model.input_names_)
        except InputError as error:
            refusals.append(str(error))
    assert 400 < len(refusals) < 600
    assert all(message.isprintable() and len(message) < 300 for message in refusals)
