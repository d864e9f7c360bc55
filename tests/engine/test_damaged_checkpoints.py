"""Damage inside a checkpoint whose checksum is right. The tests' kernels check their indices."""

import hashlib
import io
import json
import random
import warnings
import zipfile

import numpy as np
import pytest

import speciate as sp
from speciate.engine.archive import pack, unpack

FIRST_LINE = b"speciate checkpoint 1\n"
REALS, BITS = sp.Reals(4, -3, 3), sp.Bits(40)
RUNS = {
    "reals": (REALS, {}),
    "cmaes": (REALS, {"method": sp.CMAES(), "noisy": True}),
    "differential": (REALS, {"method": sp.DifferentialEvolution()}),
    "bits": (BITS, {}),
    "permutation": (sp.Permutation(9), {}),
    "subset": (sp.Subset(30, 4), {}),
    "integers": (sp.Integers(4, 0, 50), {}),
    "noisy": (BITS, {"noisy": True}),
    "learning": (BITS, {"method": sp.GA(population=10, learning=sp.Baldwinian())}),
    "objectives": (REALS, {"objectives": 2}),
    "islands": (BITS, {"islands": sp.Islands(3, interval=4)}),
    "trees": (sp.Trees([sp.Primitive("f", None, 2), "x"], max_size=9), {}),
    "wirings": (sp.Wirings(2, 1, max_hidden=2), {}),
}
NUMBERS = [-1, 0, 1, 2, 3, 40, 1000, -(2**40), 2**40, 2**62]
JUNK = [*NUMBERS, 10**400, 0.5, float("nan"), float("inf"), None, True, "1", [], {}]


def run(name, path, budget):
    space, options = RUNS[name]

    def fitness(genome):
        if isinstance(genome, sp.Program):
            genome = np.array([genome.size, genome.depth])
        elif isinstance(genome, sp.Network):
            genome = np.array([weight for *_, weight in genome.links])
        value = float(((genome - np.arange(len(genome)) % 3) ** 2).sum())
        return (value, genome[0]) if "objectives" in options else value

    return sp.minimize(fitness, space, seed=1, max_evaluations=budget, checkpoint=path, **options)


def sealed(body):
    return FIRST_LINE + hashlib.sha256(body).digest() + body


def body_of(path):
    return path.read_bytes()[len(FIRST_LINE) + 32 :]


def damage(arrays, chance):
    """Spoil one array, or one counter in the header."""
    if chance.random() < 0.15:
        header = json.loads(arrays["header"].tobytes())
        part = chance.choice([header, *header.get("islands", [])])
        part[chance.choice(list(part))] = chance.choice(JUNK)
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return
    name = chance.choice(list(arrays))
    array = arrays.pop(name).copy()
    if array.size and chance.random() < 0.6:
        numbers = NUMBERS + [np.nan, np.inf, -np.inf, 1e300] * (array.dtype.kind == "f")
        cells = slice(None) if chance.random() < 0.3 else chance.randrange(array.size)
        array.flat[cells] = np.array(chance.choice(numbers)).astype(array.dtype)
        arrays[name] = array
    elif chance.random() < 0.9:
        rows = np.atleast_1d(array)
        shapes = [rows[:0], rows[:1], rows[:-1], rows[..., :-1], rows[None], np.tile(rows, 2)]
        types = [array.astype(kind) for kind in (np.int64, np.float64, bool, "U3")]
        arrays[name] = chance.choice([*shapes, *types, np.concatenate([rows, rows]), np.zeros(())])


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda file: None)


@pytest.mark.parametrize("name", RUNS)
def test_it_is_refused_and_left_alone_or_the_run_goes_on(name, tmp_path, no_waiting):
    chance, path, refusals = random.Random(0), tmp_path / "run", 0
    for budget in (5, 300, 1234):
        run(name, path, budget)
        whole, body = path.read_bytes(), body_of(path)
        for _ in range(10):
            with warnings.catch_warnings(action="ignore"):
                damage(arrays := unpack(body), chance)
                path.write_bytes(content := sealed(pack(arrays)))
                try:
                    assert run(name, path, budget + 100).evaluations
                except sp.InputError as error:
                    assert "left as it is" in str(error)
                    assert path.read_bytes() == content
                    refusals += 1
        path.write_bytes(whole)
    assert refusals > 10


@pytest.mark.parametrize("name", RUNS)
def test_a_sound_file_is_never_refused(name, tmp_path, no_waiting):
    for budget in (step**2 for step in range(1, 50, 4)):
        assert run(name, tmp_path / "run", budget).evaluations == budget


def member(header, compression=zipfile.ZIP_STORED, data=b""):
    archive, text = io.BytesIO(), header.encode() + b"\n"
    with zipfile.ZipFile(archive, "w", compression) as file:
        file.writestr("a.npy", b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + data)
    return archive.getvalue()


HEADER = "{{'descr': {!r}, 'fortran_order': False, 'shape': {}}}".format


@pytest.mark.parametrize(
    "body",
    [
        member(HEADER("<f8", (2**40, 4))),
        member(HEADER("<f8", (2**80, 0))),
        member(HEADER("<f8", (-1, -1)), data=bytes(8)),
        member(HEADER("O", (1,)), data=bytes(8)),
        member(HEADER("<f8", (10**6,)), zipfile.ZIP_DEFLATED, bytes(8 * 10**6)),
        member("(" * 4000 + ")" * 4000),
        member("{'descr': ("),
        pack({"header": np.frombuffer(b"[" * 100_000, np.uint8)}),
    ],
    ids=range(8),
)
def test_an_archive_that_claims_too_much_is_refused(body, tmp_path):
    (tmp_path / "run").write_bytes(sealed(body))
    with pytest.raises(sp.InputError, match="is damaged"):
        run("reals", tmp_path / "run", 10)


def test_a_slip_in_the_archive_is_refused_or_changes_nothing(tmp_path, no_waiting):
    chance, path = random.Random(0), tmp_path / "run"
    fitness, body = run("cmaes", path, 20).fitness, body_of(path)
    for _ in range(200):
        at = chance.randrange(len(body))
        path.write_bytes(sealed(body[:at] + chance.randbytes(1) + body[at + 1 :]))
        try:
            assert run("cmaes", path, 20).fitness == fitness
        except sp.InputError as error:
            assert "is damaged" in str(error)
