import math
import pickle
import re

import pytest
from filters import EXAMPLES, KNOWN, assert_within_limits
from hypothesis import given, settings
from hypothesis import strategies as st

from speciate import Band, FilterSpecification, InputError
from speciate.circuits.quantities import read_quantity, spell

LOWPASS = """\
source_volts = 2.0
source_ohms = 1000
load_ohms = 1000
[[band]]
from_hz = 1
to_hz = 1000
min_volts = 0.97
[[band]]
from_hz = 1995
to_hz = 100000
max_volts = 0.001
"""
BANDS = [Band(1, 1000, min_volts=0.97), Band(1995, 1e5, max_volts=0.001)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("specifications") / "filter.toml"

    def read_text(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return FilterSpecification.read(path)

    return read_text


def test_a_file_as_people_type_it_means_the_same(read):
    typed = (
        '\ufeffSource-Volts = "2 V"\r\nsource_ohms = "1k"\r\nLOAD_OHMS = "1 kΩ"\r\nkinds = ["c", '
        '"Inductors"]\r\nvalues = "any"\r\nbands = [{from_hz = "1Hz", to_hz = 1e3, min_volts = '
        '"970 mV"}, {from_hz = "1k995", to_hz = "0.1 MHz", max_volts = "1000 µV", output = "OUT"}]'
    )
    specification = FilterSpecification(2, 1000, 1000, BANDS)
    assert (
        read(typed) == read(LOWPASS) == specification == pickle.loads(pickle.dumps(specification))
    )


def test_options_and_open_ends(read):
    text = LOWPASS.replace("from_hz = 1\n", "").replace("100000", "inf")
    found = read(f'values = "e-24"\ntolerance = "±5 %"\ninductor_q = 50\nkinds = "crl"\n{text}')
    assert (found.values, found.tolerance, found.kinds) == ("E24", 0.05, "RLC")
    assert (found.span_hz, found.q_hz) == ((1, 1995e3), 1410)
    assert found.ohms_per_henry == pytest.approx(2 * math.pi * 1410 / 50)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("source_volts = 2.0", "", "value for source_volts"),
        ("source_volts", "source_volt", "did you mean 'source_volts'"),
        ("2.0", "true", "must be a number"),
        ("2.0", "nan", "must be from"),
        ("2.0", "-2", "must be from"),
        ("2.0", "2,0", "line 1"),
        ("2.0", '"2,000"', "ambiguous"),
        ("2.0", '"2 Hz"', "must be a number"),
        ("= 1995", '= "2 mhz"', "milli or mega"),
        ("= 1995", "= 2e5", "Band 2: from_hz, 200 kHz, is above"),
        ("= 1995", "= 900", "overlap from 900 Hz to 1 kHz"),
        ("= 1995", "= 1000", "leave a gap"),
        ("0.97", "1.01", "no passive circuit gets more than 1 V"),
        ("0.97", "0.97\nmax_volts = 0.9", "must be below max_volts"),
        ("min_volts = 0.97", "", "Band 1: A band needs"),
        ("min_volts = 0.97", "max_volts = 0.9", "leaving it unconnected"),
        ("0.001", "0", "exactly 0 V"),
        ("0.001", '"-60 dB"', "not dB"),
        ("0.001", "1.5", "bare wire"),
        ("0.001", '0.001\nvalues = "E12"', "before the first [[band]]"),
        ("0.001", '0.001\noutput = "bass"', "no load for the output 'bass'"),
        ("[[band]]\nfrom_hz = 1\n", "from_hz = 1\n", "after a [[band]]"),
        ("[[band]]\nfrom_hz = 1\n", "[[Band]]\nfrom_hz = 1\n", "two ways"),
        ("load_ohms = 1000", "load_ohms = [8, 8]", "Give each load a name"),
        ("load_ohms = 1000", "load_ohms = {a = 8, b = 8}", "must name its output"),
        ("load_ohms = 1000", "load_ohms = {n1 = 8}", "another node"),
        ("2.0", '2\nkinds = "R"', "resistors alone"),
        ("2.0", '2\nkinds = "LX"', "some of R, L and C"),
        ("2.0", "2\ntolerance = 5", '"5%"'),
        ("2.0", '2\nvalues = "E13"', "E12, E24"),
        ("2.0", "2\nmax_parts = 1000", "at most 40"),
        ("2.0", "2\ninductor_q_hz = 1000", "needs that too"),
        ("2.0", '2\ntitle = "\\u001b[2J"', "control characters"),
        ("0.001", "0.001" + "\n[[band]]\nto_hz = 5\nmin_volts = 0.5" * 200, "at most 200"),
        ("2.0", "2\ntitle" + ".a" * 2000 + " = 1", "filter.toml"),
        ("2.0", "2" + " " * 2**20, "larger than"),
    ],
    ids=lambda text: text[:24],
)
def test_a_fault_is_named(read, old, new, cause):
    assert LOWPASS.count(old) == 1
    with pytest.raises(InputError, match=re.escape(cause)):
        read(LOWPASS.replace(old, new))


def test_a_higher_load_may_get_more_volts_but_not_at_0_hz():
    FilterSpecification(1, 50, 5000, [Band(1e6, 1.1e6, 4.9)])
    with pytest.raises(InputError, match="at 0 Hz"):
        FilterSpecification(1, 50, 5000, [Band(0, 1.1e6, 1.0)])


def test_outputs_share_the_power():
    def split(volts):
        bands = [Band(1, 2, volts, output=name) for name in "ab"]
        return FilterSpecification(2, 50, {"a": 50, "b": 50}, bands)

    split(0.707)
    with pytest.raises(InputError, match="together need"):
        split(0.708)


def test_the_textbook_circuits_meet_the_examples():
    assert {path.stem for path in EXAMPLES.iterdir()} == set(KNOWN)
    for circuit in KNOWN.values():
        assert_within_limits(circuit)


@given(st.floats(1e-12, 1e11), st.sampled_from(["Hz", "ohm"]))
def test_a_spelled_value_reads_back_exactly(value, unit):
    assert read_quantity("x", spell(value, unit, None), unit, 0, math.inf) == value


KEYS = "source_volts source_ohms load_ohms kinds max_parts values inductor_q inductor_q_hz "
KEYS += "tolerance title band from_hz to_hz min_volts max_volts output"
VALUES = st.recursive(
    st.floats().map(repr)
    | st.integers().map(str)
    | st.sampled_from(["true", "2027-01-04", "9" * 400, "9" * 5000, "0x" + "f" * 5000, "''"])
    | st.text("0123456789.e-+%, kmMgKµΩHzRLCvs", max_size=8).map("'{}'".format),
    lambda inner: inner.map("[{}]".format) | inner.map("{{out = {}}}".format),
    max_leaves=3,
)


@settings(max_examples=250)
@given(st.sampled_from(KEYS.split()), VALUES, st.sampled_from([0, 1, 2]))
def test_any_value_of_any_key_is_read_or_refused_in_one_sentence(read, key, value, place):
    sections = LOWPASS.split("[[band]]\n")
    sections[place] = re.sub(f"(?m)^{key} .*\n", "", sections[place]) + f"{key} = {value}\n"
    try:
        first, last = read("[[band]]\n".join(sections)).span_hz
    except InputError as error:
        assert re.fullmatch(r".*filter\.toml.{10,250}[.?]", str(error))
    else:
        assert 0 < first <= last < math.inf


@given(st.integers(0, len(LOWPASS)), st.integers(0, 12), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_in_one_sentence(read, start, lost, added):
    try:
        assert read(LOWPASS[:start].encode() + added + LOWPASS[start + lost :].encode()).bands
    except InputError as error:
        assert re.fullmatch(r".*filter\.toml.{10,250}[.?]", str(error))
