import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from speciate.cli.app import run

DIGIT = '[variables]\nx = {type = "integer", low = 0, high = 9}\n'
FUNCTION = 'function = "model.py:cost"\ndirection = "min"\nseed = 1\nmax_evaluations = 60\n'
BOWL = "def cost(v):\n    return (v['x'] - 3) ** 2\n"
EVERY_KIND = """[variables]
r = {type = "real", low = 1, high = 100, log = true}
rs = {type = "real", low = [0, 5], high = 6, length = 2}
i = {type = "integer", low = 2, high = 2}
b = {type = "boolean"}
c = {type = "choice", values = ["a b; $(touch x) {i} é"]}
cs = {type = "choice", values = ["u", 7], length = 1}
p = {type = "permutation", length = 3}
[variables.s]
type = "subset"
length = 2
out_of = 5
"""


def program(*arguments, evaluations=3):
    words = json.dumps([sys.executable, "-S", "model.py", *arguments])
    return f'program = {words}\ndirection = "min"\nseed = 1\nmax_evaluations = {evaluations}\n'


@pytest.fixture
def write(tmp_path):
    def write(text, code):
        (tmp_path / "model.py").write_text(code, "utf-8")
        (tmp_path / "p.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / "p.toml")

    return write


@pytest.fixture
def optimize(write, capfd, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def call(text, code=BOWL):
        status, (out, err) = run(["optimize", write(text, code)]), capfd.readouterr()
        return status, json.loads(out) if out else None, err

    return call


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_a_function_is_optimised_and_its_prints_stay_out_of_the_json(optimize, tmp_path):
    (tmp_path / "neighbour_of_model.py").write_text("BEST = 3")
    code = "import os\nfrom neighbour_of_model import BEST\nprint('loaded')\n"
    code += "def cost(v):\n    os.write(1, b'noise')\n    return (v['x'] - BEST) ** 2\n"
    status, result, err = optimize(FUNCTION + DIGIT, code)
    assert (status, result["best"], result["fitness"], result["feasible"]) == (0, {"x": 3}, 0, True)
    assert "loaded" in err
    assert "noise" in err


def test_a_file_from_windows_means_the_same(optimize):
    text = FUNCTION.replace('"min"', '"Maximise"') + DIGIT
    assert optimize("\ufeff" + text.replace("\n", "\r\n"))[1]["best"] == {"x": 9}


def test_a_program_gets_every_kind_on_its_input_and_as_single_arguments(optimize, tmp_path):
    code = "import json, sys\njson.dump([json.load(sys.stdin), sys.argv[1:]], open('got', 'w'))\n"
    code += "print('a log line 5\\n', 2.5, '\\r\\n')"
    text = program("{c}", "--r={r}", "{p}", "{b}", "{{i}}{i}{ i}", evaluations=1) + EVERY_KIND
    status, result, _ = optimize(text, code)
    given, arguments = json.loads((tmp_path / "got").read_text())
    assert (status, result["fitness"], result["best"]) == (0, 2.5, given)
    assert [*map(type, given.values())] == [float, list, int, bool, str, list, list, list]
    assert (sorted(given["p"]), len(given["s"])) == ([0, 1, 2], 2)
    assert arguments == [
        "a b; $(touch x) {i} é",
        f"--r={given['r']!r}",
        str(given["p"]),
        str(given["b"]).lower(),
        "{i}2{ i}",
    ]


def test_several_objectives_give_a_front_that_meets_the_constraints(optimize):
    text = FUNCTION.replace('"min"', '["min", "max"]') + "constraints = 1\n" + DIGIT
    status, result, _ = optimize(text, "def cost(v):\n    return v['x'], 2 * v['x'], v['x'] - 2")
    assert status == 0
    assert result["front"] == [{"fitness": [x, 2 * x], "variables": {"x": x}} for x in range(3)]


def test_nothing_feasible_is_flagged(optimize):
    code = BOWL + "def limit(v):\n    return 11 - v['x']\n"
    status, result, err = optimize(FUNCTION + 'constraints = "model.py:limit"\n' + DIGIT, code)
    assert (status, result["feasible"], result["violation"]) == (3, False, 2)
    assert result["best"] == {"x": 9}
    assert "No feasible" in err


def test_an_infinite_fitness_is_still_json(optimize):
    assert optimize(FUNCTION + DIGIT, "def cost(v):\n    return -1e999")[1]["fitness"] == "-inf"


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_names_its_genome_or_ranks_it_last(optimize, workers):
    text, code = f"{FUNCTION}workers = {workers}\n", "def cost(v):\n    return 1 / (v['x'] - 4)"
    status, _, err = optimize(text + DIGIT, code)
    assert status == 1
    assert 'For {"x": 4}, model.py:cost raised ZeroDivisionError: division by zero (line 2)' in err
    status, result, _ = optimize(text + 'on_error = "fail"\n' + DIGIT, code)
    assert (status, result["best"]) == (0, {"x": 3})
    assert result["failures"] > 0


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import sys; print(1); sys.exit('x' * 9**7 + 'no mesh')", "status 1, and .*xno mesh'"),
        ("import os; os.kill(os.getpid(), 9)", "ended by signal 9"),
        ("print('1,5')", "last line was '1,5', not one number"),
        ("print(1); print('\\x1b[2Jdone')", r"last line was '\\x1b\[2Jdone'"),
        ("", "last line was ''"),
    ],
)
def test_a_failed_program_is_explained_in_one_line(optimize, code, words):
    status, result, err = optimize(program() + DIGIT, code)
    assert (status, result, err.count("\n")) == (1, None, 1)
    assert len(err) < 700
    assert re.search(r'For \{"x": \d\}, .*' + words, err)


def test_a_timeout_ends_all_that_the_program_started(optimize, tmp_path):
    (tmp_path / "slow").write_text("#!/bin/sh\nsleep 60 &\necho $! > pid\nexec yes\n")
    (tmp_path / "slow").chmod(0o700)
    status, _, err = optimize('program = ["./slow"]\ndirection = "min"\ntimeout = 0.5\n' + DIGIT)
    assert status == 1
    assert "timeout of 0.5 s" in err
    wait_for(lambda: has_ended((tmp_path / "pid").read_text().strip()))


@pytest.mark.parametrize(("stop", "workers"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_a_stopped_run_prints_its_best_and_resumes(optimize, write, tmp_path, stop, workers):
    code = (
        "import os, sys, time\nwith open('calls', 'a') as calls: calls.write('.')\n"
        "if os.path.exists('hang') and os.path.getsize('calls') > 8:\n"
        "    with open('pids', 'a') as pids: print(os.getpid(), file=pids)\n"
        "    time.sleep(60)\nprint(sys.argv[1])"
    )
    text = program("{x}", evaluations=16) + f"workers = {workers}\n"
    variables = '[variables]\nx = {type = "real", low = 0, high = 1}'
    saved = text + 'checkpoint = "run.saved"\n' + variables
    (tmp_path / "hang").touch()
    command = [sys.executable, "-m", "speciate", "optimize", write(saved, code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: (tmp_path / "pids").exists() or process.poll() is not None)
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        result = json.loads(process.communicate(timeout=30)[0])
    assert (process.returncode, result["reason"]) == (130, "interrupted")
    assert result["fitness"] == result["best"]["x"]
    assert (tmp_path / "run.saved").exists()
    wait_for(lambda: all(map(has_ended, (tmp_path / "pids").read_text().split())))
    (tmp_path / "hang").unlink()
    assert optimize(saved, code)[:2] == optimize(text + variables, code)[:2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a [variables] table"),
        ("seed = ", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ((FUNCTION + DIGIT).encode("utf-16"), "not text in UTF-8"),
        ("max_evaluation = 5\n" + DIGIT, "did you mean 'max_evaluations'?"),
        (DIGIT + FUNCTION, "function must come before the variables"),
        (FUNCTION + EVERY_KIND + "workers = 2", "workers must come before the variables"),
        (DIGIT, "needs a direction"),
        ('direction = "up"\n' + DIGIT, "no direction 'up'"),
        ('direction = "min"\n' + DIGIT, "either function"),
        (FUNCTION + 'program = ["true"]\n' + DIGIT, "either function"),
        (FUNCTION + "timeout = 3\n" + DIGIT, "timeout applies to a program"),
        (FUNCTION + 'noisy = "false"\n' + DIGIT, "noisy must be true or false"),
        (FUNCTION + 'workers = "2"\n' + DIGIT, "workers must be a whole number"),
        (FUNCTION + 'on_error = "skip"\n' + DIGIT, "on_error"),
        (FUNCTION + "checkpoint = true\n" + DIGIT, "checkpoint must be"),
        (FUNCTION + "constraints = [1]\n" + DIGIT, "constraints, unless"),
        (FUNCTION.replace("model", "other") + DIGIT, "no file"),
        (FUNCTION.replace("cost", "price") + DIGIT, "no function called price"),
        (FUNCTION.replace(":cost", "") + DIGIT, "file.py:function"),
        (FUNCTION + DIGIT.replace("integer", "intger"), "did you mean 'integer'?"),
        (FUNCTION + DIGIT.replace("high", "hihg"), "did you mean 'high'?"),
        (FUNCTION + DIGIT.replace(", high = 9", ""), "Variable 'x': It needs high"),
        (FUNCTION + DIGIT.replace("9", '"9"'), "Variable 'x': high must be"),
        (FUNCTION + "[variables]\nx = 3", "must be a table"),
        (FUNCTION + '[variables]\nx = {type = "choice", values = [2026-01-01]}', "in quotes"),
        ('direction = "min"\nprogram = "python3 model.py"\n' + DIGIT, "list of strings"),
        ('direction = "min"\nprogram = ["model.py"]\n' + DIGIT, "write './model.py'"),
        (program("{y}") + DIGIT, "no such variable"),
        (program() + "timeout = 0\n" + DIGIT, "timeout must be"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_gets_one_line(optimize, text, words):
    status, result, err = optimize(text)
    assert (status, result, err.count("\n")) == (1, None, 1)
    assert words in err


def test_a_variable_may_share_a_settings_name(optimize):
    text, code = FUNCTION + DIGIT.replace("x =", "seed ="), BOWL.replace("'x'", "'seed'")
    assert optimize(text, code)[1]["best"] == {"seed": 3}


def test_a_broken_python_file_names_its_line(optimize):
    status, _, err = optimize(FUNCTION + DIGIT, "\nimport no_such_module")
    assert status == 1
    assert "No module named 'no_such_module' (line 2)" in err
