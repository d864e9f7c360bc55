"""`model_version_1.json` holds made-up rules. Never change it: every release must open it."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest
from support import damaged

from speciate import InputError, RuleClassifier

STORED = Path(__file__).with_name("model_version_1.json")
FRAME = pd.DataFrame(
    [
        [45, "owns", "2021-01-01"],
        [31, "boat", None],
        [30.5, "rents", "01/01/2020"],
        [None, "shares", None],
        [40, "rents", "02/01/2020"],
        [None, None, None],
    ],
    columns=["age", "home", "since"],
)


def test_a_version_1_file_opens_and_predicts_the_same():
    model = RuleClassifier.load(STORED)
    assert model.deciding_rule(FRAME).tolist() == [1, 1, 2, 2, 3, 3]
    assert model.predict(FRAME).tolist() == [10, 10, 10, 10, 2, 2]
    assert model.predict_proba(FRAME)[::2, 1] == pytest.approx([0.85, 0.9, 0.25])
    assert (model.n_conditions_, model.n_values_) == (4, 7)


def test_a_mutated_file_is_refused_in_one_line_or_is_a_working_model(tmp_path):
    chance, path, refusals = random.Random(0), tmp_path / "model.json", []
    for _ in range(1500):
        path.write_bytes(damaged(STORED, chance))
        try:
            model = RuleClassifier.load(path)
            frame = FRAME.set_axis([spec.name for spec in model.schema_], axis=1)
            assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)
            assert model.to_text().encode()
            compile(model.to_python(), "rules", "exec")
            assert model.to_sql().encode()
        except InputError as error:
            refusals.append(str(error))
    assert 1000 < len(refusals) < 1500
    assert all(message.isprintable() and len(message) < 300 for message in refusals)


def test_a_refusal_does_not_echo_a_hostile_key(tmp_path):
    key = json.dumps("\x1b[2J" * 1000)
    (tmp_path / "m.json").write_text(STORED.read_text().replace('"above"', key))
    with pytest.raises(InputError, match="damaged") as refusal:
        RuleClassifier.load(tmp_path / "m.json")
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 300
