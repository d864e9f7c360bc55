"""A rule list as an SQLite expression.

An inner query reads each column once, as `predict` would, whatever type it is stored as. The rules
then test clean values, in which NULL is a missing cell or an unseen category.
"""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from speciate.errors import InputError
from speciate.rules.conditions import CategorySet, Condition
from speciate.tables import categories
from speciate.tables.table import ColumnSpec, Schema, format_bound
from speciate.tables.words import quoted

if TYPE_CHECKING:
    from speciate.rules.model import RuleList

_NUMERAL = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)(e[-+]?\d\d?)?", re.ASCII | re.IGNORECASE)
_CLEAN = "_"  # ends the inner query's names, since SQLite renames any called true or false
_TRUTHS = {"true": 1.0, "false": 0.0}


def to_sql(model: RuleList, labels: Sequence[Any]) -> str:
    """An expression for a row's label, or NULL if it has a number or date that SQL cannot read."""
    *rules, default = model.rules
    if not rules:
        return f"CASE WHEN 1 THEN {_literal(labels[default.label])} END"
    lines = ["(SELECT CASE"]
    for rule in rules:
        tests = _joined(" AND ", [_test(c, model.schema) for c in rule.conditions] or ["1"])
        lines.append(f"  WHEN {tests} THEN {_literal(labels[rule.label])}")
    lines += [f"  ELSE {_literal(labels[default.label])}", "END FROM (SELECT"]
    spellings = Counter(_lower(spec.name) for spec in model.schema)
    readings, guards = [], []
    for column, codes in model.listed_categories().items():
        spec = model.schema[column]
        name = _name(spec)
        if spellings[_lower(spec.name)] > 1:
            raise InputError(
                f"SQL cannot tell {quoted(spec.name)} from a column whose name differs only in "
                "letter case; rename one."
            )
        if spec.kind == "category":
            reading = _category(name, spec.categories, codes)
        else:
            reading = _number(name) if spec.kind == "number" else _date(name)
            # No mark of a missing cell holds a digit, apart from #DIV/0!.
            unread = f"{reading} IS NULL"
            if spec.decimal == ",":  # where the text 1.234 is not what SQL takes it for
                unread = f"({unread} OR typeof({name}) = 'text' AND instr({name}, '.'))"
            guards.append(f"WHEN {unread} AND {name} GLOB '*[0-9]*' AND {name} NOT LIKE '#%'")
        readings.append(f"  {reading} AS {_name(spec, _CLEAN)}")
    query = "\n".join([*lines, ",\n".join(readings) or "  1", "))"])
    checks = "".join(f"{guard} THEN NULL\n" for guard in guards)
    return f"CASE\n{checks}ELSE {query} END" if guards else f"CASE WHEN 1 THEN {query} END"


def _test(condition: Condition, schema: Schema) -> str:
    spec = schema[condition.column]
    name = _name(spec, _CLEAN)
    if isinstance(condition, CategorySet):
        values = ", ".join(_text(spec.categories[code]) for code in condition.listed if code >= 0)
        tests = [f"{name} {'NOT IN' if condition.negated else 'IN'} ({values})"] if values else []
        possible = bool(values) or condition.negated
    else:
        bound = _moment if spec.kind == "date" else _real
        tests = [f"{name} {sign} {bound(value)}" for sign, value in condition.bounds]
        possible = condition.low < condition.high
    if not possible:
        return f"{name} IS NULL" if condition.missing else "0"
    test = " AND ".join(tests) or f"{name} IS NOT NULL"
    return f"({test} OR {name} IS NULL)" if condition.missing else test


def _number(name: str) -> str:
    # The comparison converts text only if all of it is a number; a cast alone makes 0 of ''.
    return f"CASE WHEN {name} = CAST({name} AS NUMERIC) THEN CAST({name} AS REAL) END"


def _date(name: str) -> str:
    """The moment in UTC as text, with microseconds, which SQLite's own functions round away."""
    whole, rest = f"substr(trim({name}), 1, 19)", f"substr(trim({name}), 20)"
    return (
        f"CASE WHEN trim({name}) GLOB '????-??-*' "
        f"THEN datetime({whole} || ltrim({rest}, '.0123456789')) "
        f"|| substr(printf('%.9f', '0' || {rest}), 2, 7) END"
    )


def _moment(seconds: float) -> str:
    text = format_bound(seconds, is_date=True)
    return _text(text + "0000-00-00 00:00:00.000000"[len(text) :])


def _category(name: str, known: tuple[str, ...], wanted: Sequence[int]) -> str:
    """The wanted category that a cell spells most closely, as in `categories.match`."""
    text = f"CAST({name} AS TEXT)"
    # Only JSON's escapes let `replace` see a NUL.
    tidy = f"replace(replace(json_quote({text}), '\\\\', '\\u005c'), '\\u0000', '')"
    tidy = f"json_extract({tidy}, '$')"
    for space in "\t\n\r\xa0":
        tidy = f"replace({tidy}, {_text(space)}, ' ')"
    tidy = f"replace(replace({tidy}, ' ', char(1, 2)), char(2, 1), '')"
    tidy = f"trim(replace({tidy}, char(1, 2), ' '))"
    tiers: list[tuple[str, Callable[[str], set[Any]]]] = [
        (f"{text} COLLATE BINARY", lambda word: {word}),
        (tidy, _tidy_spellings),
        (_number(name), _values),
        (f"lower({tidy})", _loose_spellings),
    ]
    loose = Counter(key for word in known for key in _loose_spellings(word))
    cases = []
    for subject, spell in tiers:
        uses = Counter(key for word in known for key in spell(word))
        whens = [
            f"WHEN {_literal(key)} THEN {_text(known[code])}"
            for code in wanted
            for key in sorted(spell(known[code]))
            # The last tier finds a tidied spelling too, unless letter case tells words apart.
            if uses[key] == 1 and (subject != tidy or loose[_lower(key)] > 1)
        ]
        if whens:
            cases.append(f"CASE {subject} {' '.join(whens)} END")
    return "coalesce(" + ",\n    ".join([*cases, "NULL"]) + ")" if cases else "NULL"


def _tidy_spellings(word: str) -> set[str]:
    word = categories.label(word)
    spellings = {word, unicodedata.normalize("NFD", word)}
    if re.fullmatch(r"-?\d+", word):
        spellings.add(f"{word}.0")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", word):
        spellings.add(f"{word} 00:00:00")
    return spellings


def _loose_spellings(word: str) -> set[str]:
    words = _tidy_spellings(word) | {t for t, value in _TRUTHS.items() if value in _values(word)}
    return {_lower(case) for w in words for case in (w, w.lower(), w.upper(), w.title())}


def _values(word: str) -> set[float]:
    word = categories.label(word).lower()
    if word in _TRUTHS:
        return {_TRUTHS[word]}
    return {float(word)} if _NUMERAL.fullmatch(word) else set()


def _lower(text: str) -> str:
    """SQLite knows the case of ASCII letters only."""
    return re.sub("[A-Z]+", lambda letters: letters[0].lower(), text)


def _name(spec: ColumnSpec, suffix: str = "") -> str:
    """In backticks, since SQLite takes an unknown name in double quotes for a string."""
    if re.search("[\0\ud800-\udfff]", spec.name):
        raise InputError(f"SQL cannot name the column {quoted(spec.name)}; rename it.")
    return "`" + spec.name.replace("`", "``") + suffix + "`"


def _literal(value: Any) -> str:
    if isinstance(value, int):
        return str(int(value))
    return _real(value) if isinstance(value, float) else _text(value)


def _text(text: str) -> str:
    parts = [
        "'" + part.replace("'", "''") + "'" if part.isprintable() else f"char({ord(part)})"
        for part in re.split("([\0-\x1f\x7f-\xa0\ud800-\udfff])", text)
        for part in ([part] if part.isprintable() else part)
        if part
    ]
    return _joined(" || ", parts or ["''"])


def _real(value: float) -> str:
    """The number as it is usually written or, if SQLite would misround that, as exact steps."""
    with closing(sqlite3.connect(":memory:")) as database:
        if database.execute(f"SELECT {float(value)!r}").fetchone()[0] == value:
            return repr(float(value))
    digits, _, exponent = float(value).hex().partition("p")
    power = int(exponent) - 52
    steps = [2**62] * (abs(power) // 62) + [2 ** (abs(power) % 62)]
    scaling = "".join(f" {'/' if power < 0 else '*'} {step}" for step in steps)
    return f"(CAST({int(digits.replace('.', ''), 16)} AS REAL){scaling})"


def _joined(operator: str, parts: list[str]) -> str:
    """In groups if there are many, since SQLite refuses an expression 1,000 levels deep."""
    while len(parts) > 100:
        parts = [f"({operator.join(parts[at : at + 100])})" for at in range(0, len(parts), 100)]
    return operator.join(parts)
