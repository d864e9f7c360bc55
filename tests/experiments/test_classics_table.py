"""Every name and test in docs/classics.md exists."""

import inspect
import pkgutil
import re
from pathlib import Path

import typer

from speciate.cli.app import app
from speciate.engine.optimize import Options
from speciate.experiments import SUMMARIES

TESTS = Path(__file__).parent.parent
DOCS = TESTS.parent / "docs"
ROWS = [
    [re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[2:4]]
    for line in (DOCS / "classics.md").read_text("utf-8").splitlines()
    if line.startswith("| ") and not line.startswith("| Method |")
]


def test_no_row_has_a_gap():
    assert len(ROWS) > 50
    assert all(names and tests for names, tests in ROWS)


def test_every_name_exists_with_its_keywords():
    commands = [f"speciate {name}" for name in typer.main.get_command(app).commands]
    commands += [f"speciate experiment {name}" for name in SUMMARIES]
    for name in {name for names, _ in ROWS for name in names} - set(commands):
        path, keywords = re.fullmatch(r"sp\.([\w.]+)(?:\((.*)\))?", name).groups()
        found = pkgutil.resolve_name(f"speciate.{path}")
        if keywords:
            known = Options.__annotations__ if path == "maximize" else None
            assert set(keywords.split(", ")) <= set(known or inspect.signature(found).parameters)


def test_every_test_is_in_exactly_one_place():
    defined = [
        f"/{file.name}::{name}"
        for file in TESTS.rglob("test_*.py")
        for name in re.findall(r"^def (test_\w+)", file.read_text("utf-8"), re.MULTILINE)
    ]
    for test in {test for _, tests in ROWS for test in tests}:
        assert sum(each.endswith((f"::{test}", f"/{test}")) for each in defined) == 1, test


def test_every_experiment_is_in_the_manual():
    page = (DOCS / "experiments.md").read_text("utf-8")
    assert re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE) == list(SUMMARIES)
