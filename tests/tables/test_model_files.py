import json

import pytest

from speciate.errors import InputError
from speciate.tables.model_files import Fields, load_model, save_model, schema_to_json
from speciate.tables.table import ColumnSpec


def envelope(**changes):
    return json.dumps(
        {"format": "speciate model", "version": 1, "kind": "rules", "payload": {}} | changes
    )


def test_a_model_reads_back(tmp_path):
    schema = (
        ColumnSpec("Größe", "number", decimal=","),
        ColumnSpec("day", "date", day_first=False),
        ColumnSpec("c", "category", ("1", "x")),
    )
    save_model(tmp_path / "m.json", "rules", {"columns": schema_to_json(schema), "cuts": [0.1]})
    kind, payload = load_model(tmp_path / "m.json")
    fields = Fields(payload)
    assert (kind, fields.schema("columns"), fields.numbers("cuts")) == ("rules", schema, [0.1])


def test_a_failed_save_keeps_the_old_model(tmp_path):
    save_model(tmp_path / "m.json", "rules", {"a": 1})
    with pytest.raises(ValueError, match="JSON"):
        save_model(tmp_path / "m.json", "rules", {"a": float("nan")})
    assert load_model(tmp_path / "m.json") == ("rules", {"a": 1})
    with pytest.raises(InputError, match="Cannot write"):
        save_model(tmp_path / "absent" / "m.json", "rules", {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (envelope()[:-5], "not valid JSON"),
        (b"\x80\x04\x95", "not valid JSON"),
        (envelope(payload={"a": float("nan")}), "not valid JSON"),
        ("[]", "not a speciate model"),
        (envelope(version=2), "version 2.*upgrade"),
        (envelope(version=True), "version must be a whole number"),
        (envelope(payload=[]), "payload must be an object"),
        (envelope(payload={"a": json.loads("[" * 70 + "]" * 70)}), "nesting"),
        ("[" * 100_000, "nesting"),
        ("[" + "[]," * 500_000 + "0]", "500,000 lists"),
        ("[" + "0," * 5_000_001 + "0]", "5,000,000 values"),
    ],
    ids=range(11),
)
def test_a_damaged_file_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        load_model(write(content))


def test_a_wrong_field_is_named():
    rule = Fields({"rules": [{"at": [1, 5], "cut": 10**400, "test": "?"}]}).records("rules")[0]
    with pytest.raises(InputError, match=r"rules\[0\]\.at\[1\] must be a whole number from 0 to 3"):
        rule.integers("at", 0, 3)
    with pytest.raises(InputError, match="at must be a list of 3"):
        rule.numbers("at", length=3)
    with pytest.raises(InputError, match="cut must be a finite number"):
        rule.number("cut")
    with pytest.raises(InputError, match="test must be '<' or '>'"):
        rule.text("test", "<", ">")
