import subprocess
import sys

import pytest

from speciate.cli.app import run
from speciate.experiments import SUMMARIES


@pytest.fixture
def experiment(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run(["experiment", *arguments]), *capsys.readouterr())


def test_the_list_needs_no_compiler():
    script = "from speciate.cli.app import run; import sys; run(['experiment']); "
    script += "sys.exit('numba' in sys.modules)"
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert [line.split()[0] for line in listed.decode().splitlines()] == list(SUMMARIES)
    assert max(map(len, listed.splitlines())) <= 80


def test_the_seed_fixes_the_output_and_a_picture_changes_nothing(experiment, tmp_path):
    status, out, err = experiment("goldberg", "--seed", "3")
    assert (status, out) == experiment("Goldberg", "--seed", "3", "--plot", "g.png")[:2]
    assert (status, "Took" in err) == (0, True)
    assert out != experiment("goldberg")[1]
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "missing", "words"),
    [
        (["royal_road"], "", "did you mean 'royal-road'"),
        (["xor", "--seed", "-1"], "", "--seed"),
        (["--plot", "x.png"], "", "needs an experiment's name"),
        (["xor", "--plot", "x.txt"], "", "must end in"),
        (["xor", "--plot", "nowhere/x.png"], "", "nowhere"),
        (["xor", "--plot", "x.png"], "matplotlib", "speciate[plot]"),
        (["lowpass", "--plot", "x.png"], "schemdraw", "speciate[plot]"),
    ],
)
def test_a_fault_is_one_sentence_before_any_work(
    experiment, monkeypatch, arguments, missing, words
):
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    status, out, err = experiment(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert words in err
