import pytest
from hypothesis import given
from hypothesis import strategies as st

from speciate import InputError, RuleEncoding

WEATHER = RuleEncoding(
    {"Outlook": ["Sunny", "Overcast", "Rain"], "Wind": ["Strong", "Weak"]}, ["yes", "no"]
)
GABIL = RuleEncoding({"a1": [True, False], "a2": [True, False]}, [False, True], binary_class=True)


def test_the_textbook_constraint():
    assert (
        WEATHER.encode_constraint({"Outlook": ["Overcast", "Rain"], "Wind": "Strong"}) == "011 10"
    )
    assert WEATHER.decode_constraint("01110") == {
        "Outlook": ["Overcast", "Rain"],
        "Wind": ["Strong"],
    }


def test_the_textbook_rule():
    assert WEATHER.encode_rule({"Wind": "Strong"}, "yes") == "111 10 10"
    assert WEATHER.decode_rule("111 10 10") == ({"Wind": ["Strong"]}, "yes")


def test_the_textbook_gabil_string():
    rules = [({"a1": [True], "a2": [False]}, True), ({"a2": [True]}, False)]
    assert GABIL.encode_rules(rules) == "10 01 1 11 10 0"
    assert GABIL.decode_rules("10 01 1 11 10 0") == (rules, None)
    assert GABIL.encode_rules(rules, operators=(True, False)) == "10 01 1 11 10 0 1 0"
    assert GABIL.decode_rules("10 01 1 11 10 0 1 0", operators=True) == (rules, (True, False))


@given(st.lists(st.text("01", min_size=5, max_size=5), max_size=4).map("".join))
def test_every_gabil_string_survives_a_round_trip(bits):
    assert GABIL.encode_rules(*GABIL.decode_rules(bits)).replace(" ", "") == bits


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WEATHER.encode_constraint({"wind": "Weak"}), "no attribute 'wind'"),
        (lambda: WEATHER.encode_constraint({"Wind": "Gale"}), "'Gale' is not a value of 'Wind'"),
        (lambda: WEATHER.encode_rule({}, "maybe"), "not one of the classes"),
        (lambda: WEATHER.decode_constraint("011 1"), "5 bits, not 4"),
        (lambda: WEATHER.decode_constraint("012 10"), "made of 0, 1"),
        (lambda: WEATHER.decode_rule("111 10 11"), "no single class"),
        (lambda: GABIL.decode_rules("10 01 1", operators=True), "and then 2 bits"),
        (lambda: RuleEncoding({"a": ["x", "x"]}), "different values"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("encoding", [WEATHER, GABIL])
@given(bits=st.text("01 ", max_size=16) | st.text(max_size=8), operators=st.booleans())
def test_any_text_is_decoded_or_refused_in_one_line(encoding, bits, operators):
    try:
        decoded = encoding.decode_rules(bits, operators=operators)
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert encoding.encode_rules(*decoded).replace(" ", "") == "".join(bits.split())
