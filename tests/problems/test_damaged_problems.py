import random
import re

import pytest

from speciate import InputError
from speciate.problems.reading import read_problem

PROBLEM = """function = "cost.py:cost"
direction = "min"
seed = 1
max_evaluations = 3
max_generations = 2
max_seconds = 60
max_stall = 5
target = 0
noisy = false
on_error = "raise"
constraints = 0
islands = {count = 1, interval = 5, migrants = 1, layout = "ring"}
[variables]
a = {type = "real", low = 1, high = 2, log = true, length = 2}
b = {type = "integer", low = 1, high = 9}
c = {type = "boolean", length = 2}
d = {type = "choice", values = ["x", 2]}
e = {type = "permutation", length = 3}
f = {type = "subset", length = 2, out_of = 4}
"""
JUNK = "-1 0 1 2 0.5 1e308 -1e308 5e-324 nan inf -inf true '' 'max' 'real' '1' 2027-01-04 07:30:00"
JUNK += " [] [[]] [1,2] [1,'a'] [nan] [true,false] [[1],[2]] [{}] {} {count=[]} 9223372036854775807"
JUNK = [*JUNK.split(), '"\\u0000:f"', "9" * 400, "0x" + "f" * 5000, "[" * 2000 + "]" * 2000]
JUNK += ["[" * 200 + "]" * 200, "{" + "a." * 2000 + "a = 1}", "'" + "x" * 5000 + ":f'"]
VALUES = list(re.finditer(r'(?<== )("[^"]*"|\[.*?\]|\w+)', PROBLEM))


def outcome(folder, content):
    """Whether the problem is solved. Otherwise it must be refused in one short line."""
    (folder / "cost.py").write_text("def cost(variables): return 1.0")
    (folder / "problem.toml").write_bytes(content)
    try:
        result, complaint = read_problem(folder / "problem.toml").solve()
    except InputError as error:
        result, complaint = None, str(error)
    assert complaint.isprintable()
    assert len(complaint.replace(str(folder), "")) < 400
    assert complaint or result.evaluations
    return not complaint


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_any_value_of_any_key_is_solved_or_refused_in_one_line(tmp_path, value):
    before, after = PROBLEM[: value.start()], PROBLEM[value.end() :]
    assert outcome(tmp_path, PROBLEM.encode())
    assert not all([outcome(tmp_path, f"{before}{junk}{after}".encode()) for junk in JUNK])  # noqa: C419


def test_a_slip_anywhere_is_solved_or_refused_in_one_line(tmp_path):
    chance, whole, solved = random.Random(0), PROBLEM.encode(), 0
    for _ in range(300):
        start, added = chance.randrange(len(whole)), chance.randbytes(chance.randrange(2))
        solved += outcome(tmp_path, whole[:start] + added + whole[start + chance.randrange(4) :])
    assert 0 < solved < 150
