"""Generated tables, so that the commands can be tried without a file.

They stand for fixed files, and no seed changes them. So they draw from `RandomState`, whose draws
NumPy has frozen, and not from a `Stream`, for which `predict --example` would have to load Numba.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import Array
from speciate.tables.writing import write_csv

_LOANS = (
    "This table is generated: made-up applicants, decided by a few fixed rules, with about 3% of "
    "the decisions reversed at random."
)
_PENDULUMS = (
    "This table is generated: made-up pendulums whose periods follow the textbook law, timed with "
    "an error of about 0.01 s, and 0.25 s late by stopwatch."
)
_ROWS = 1000


class Example(NamedTuple):
    """What writes a table, and what the user is told of it."""

    write: Callable[[Path], None]
    note: str


def write_loans(path: Path) -> None:
    """Write the table, which is the same every time."""
    random = np.random.RandomState(1993)
    income = random.lognormal(10.7, 0.45, _ROWS).round(-3)
    debt = random.beta(2, 5, _ROWS).round(2)
    history = random.choice(["good", "fair", "poor"], _ROWS, p=[0.5, 0.35, 0.15])
    work = random.choice(["salaried", "self-employed", "unemployed"], _ROWS, p=[0.6, 0.25, 0.15])
    home = random.choice(["owns", "rents"], _ROWS)
    no_income = random.random_sample(_ROWS) < 0.05
    refused = (
        (history == "poor")
        | ((debt > 0.4) & (income <= 50_000) & ~no_income)
        | ((work == "unemployed") & (home == "rents"))
    ) ^ (random.random_sample(_ROWS) < 0.03)
    columns = {
        "age": random.randint(21, 70, _ROWS),
        "income": np.where(no_income, "", income.astype(np.int64).astype(str)),
        "debt ratio": debt,
        "credit history": history,
        "employment": work,
        "home": home,
        "purpose": random.choice(["car", "study", "repairs", ""], _ROWS, p=[0.4, 0.2, 0.37, 0.03]),
        "loan": np.where(refused, "refused", "approved"),
    }
    _write(path, columns)


def write_pendulums(path: Path) -> None:
    """Write the table, which is the same every time."""
    random, rows = np.random.RandomState(1656), 300
    length, gravity = random.uniform(0.2, 3, rows).round(2), random.uniform(1.6, 12, rows).round(2)
    timer = random.choice(["light gate", "stopwatch"], rows, p=[0.7, 0.3])
    period = 2 * np.pi * np.sqrt(length / gravity) + 0.25 * (timer == "stopwatch")
    columns = {
        "length": length,
        "gravity": gravity,
        "mass": random.uniform(0.1, 2, rows).round(2),
        "timer": timer,
        "period": random.normal(period, 0.01).round(3),
    }
    _write(path, columns)


def _write(path: Path, columns: Mapping[str, Array]) -> None:
    cells = [map(str, column.tolist()) for column in columns.values()]
    with path.open("wb") as file:
        write_csv(file, list(columns), zip(*cells, strict=True))


EXAMPLES = {
    "loans": Example(write_loans, _LOANS),
    "pendulums": Example(write_pendulums, _PENDULUMS),
}
