"""A rule list as the source of a Python module that needs only the standard library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from speciate.rules.conditions import CategorySet, Condition
from speciate.tables.numerals import NO_NUMBER
from speciate.tables.table import ColumnSpec, format_bound

if TYPE_CHECKING:
    from speciate.rules.model import RuleList

_IMPORTS = """import datetime
import functools
import math
import re
import unicodedata
"""

# Users' text never enters these; it is written only through repr().
_MISSING = """
def is_missing(cell):
    return str(cell).strip().lower() in MISSING
"""
_READERS = {
    "number": r'''
def number(cell, decimal="."):
    """The cell as a float, or NaN if it is missing. Durations are seconds."""
    if is_missing(cell):
        return math.nan
    if type(cell).__name__ == "timedelta64":
        cell = cell.astype("m8[us]").item()
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, str) and decimal == ",":
        if "." in cell:
            raise ValueError(f"{cell!r} must have a decimal comma and no point.")
        cell = cell.replace(",", ".")
    if math.isinf(float(cell)):
        raise ValueError(f"{cell!r} is infinite.")
    return float(cell)
''',
    "date": r'''
def date(cell):
    """Seconds since 1970, or NaN if the cell is missing. A time with no zone is UTC."""
    if is_missing(cell):
        return math.nan
    moment = datetime.datetime.fromisoformat(str(cell).strip())
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp()
''',
    "category": r'''
def tidy(text):
    text = re.sub("[\ufeff\u200b\u200e\u200f\u2060]", "", unicodedata.normalize("NFC", text))
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", " ".join(text.split()))


def meaning(text):
    text = tidy(text).casefold()
    if text.isdecimal():
        return text.lstrip("0") or "0"
    if re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", text):
        return repr(float(text.replace(",", "."))).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


@functools.cache
def spellings(column, spell):
    found = {}
    for word in CATEGORIES[column]:
        found[spell(word)] = None if spell(word) in found else word
    return found


def category(cell, column):
    """The known category that the cell spells most closely, or None if missing or unseen."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if not isinstance(cell, str):
        if cell is None or str(cell) in ("nan", "NaN", "NaT", "<NA>"):
            return None
        cell = str(cell).removesuffix(" 00:00:00").removesuffix(".0")
    for spell in (str, tidy, meaning):
        word = spellings(column, spell).get(spell(cell.replace("\0", "")))
        if word is not None:
            return word
    return None
''',
}


def to_python(model: RuleList, labels: Sequence[Any]) -> str:
    """Source that defines `predict(row)`, where `row[name]` is the cell of that column."""
    specs = {column: model.schema[column] for column in model.listed_categories()}
    lines = ["def predict(row):", '    """The label of a row that maps column names to cells."""']
    for column, spec in specs.items():
        extra = ', ","' if spec.kind == "number" and spec.decimal == "," else ""
        extra = f", {spec.name!r}" if spec.kind == "category" else extra
        lines.append(f"    x{column} = {spec.kind}(row[{spec.name!r}]{extra})")
    for rule in model.rules[:-1]:
        tests = " and ".join(_test(c, specs[c.column]) for c in rule.conditions) or "True"
        lines += [f"    if {tests}:", f"        return {labels[rule.label]!r}"]
    lines.append(f"    return {labels[model.rules[-1].label]!r}\n")
    parts = [_IMPORTS, "\n" + "\n".join(lines)]
    kinds = {spec.kind for spec in specs.values()}
    if kinds - {"category"}:
        parts += [f"\nMISSING = frozenset({sorted(NO_NUMBER)!r})\n", _MISSING]
    named = [spec for spec in specs.values() if spec.kind == "category"]
    if known := [f"    {s.name!r}: {s.categories!r},\n" for s in named]:
        parts.append(f"\nCATEGORIES = {{\n{''.join(known)}}}\n")
    return "\n".join([*parts, *(_READERS[kind] for kind in sorted(kinds))])


def _test(condition: Condition, spec: ColumnSpec) -> str:
    name = f"x{condition.column}"
    if isinstance(condition, CategorySet):
        words = [spec.categories[code] if code >= 0 else None for code in condition.listed]
        return f"{name} {'not in' if condition.negated else 'in'} {tuple(words)!r}"
    if condition.low >= condition.high:
        return f"math.isnan({name})" if condition.missing else "False"
    tests = [
        f"{name} {sign} {_date(value) if spec.kind == 'date' else repr(float(value))}"
        for sign, value in condition.bounds
    ]
    test = " and ".join(tests) or f"not math.isnan({name})"
    return f"({test} or math.isnan({name}))" if condition.missing else test


def _date(seconds: float) -> str:
    return f"date({format_bound(seconds, is_date=True)!r})"
