"""Choosing the rows to test on, so that nothing about them leaks into what is learned."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from speciate.cli.options import Job
from speciate.cli.terminal import activity
from speciate.compiled.arrays import Array, BoolArray, IntArray
from speciate.errors import InputError
from speciate.tables.reading import TrainingTable
from speciate.tables.table import CategoryColumn, Column, NumberColumn, Table, format_bound
from speciate.tables.words import counted, quoted

FOLDS = 5
HOLD_OUT_FROM = 5000
"""From this many rows, one fold alone measures an accuracy to within about 3 points."""
_FEW_CASES = 30

Model = TypeVar("Model")
Rows: TypeAlias = BoolArray | slice


class Predictor(Protocol):
    """Any learner's model."""

    def predict(self, table: Table, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Trial:
    """Pairs of training rows and test rows, how they were chosen, and notes for the user."""

    folds: tuple[tuple[BoolArray, BoolArray], ...]
    method: str
    notes: tuple[str, ...] = ()

    def learn(
        self, learn: Callable[[Rows, float | None], Model], job: Job
    ) -> tuple[list[Model], Model]:
        """Call `learn(rows, seconds)` on each fold's training rows, and then on all rows."""
        parts: list[Rows] = [*(training for training, _ in self.folds), slice(None)]
        share = None if job.max_seconds is None else job.max_seconds / len(parts)
        if job.cluster is not None:
            from speciate.cli.cluster import connected
            from speciate.engine.remote.courier import call_all

            with connected(job.cluster) as executor, activity("Learning on the cluster..."):
                assert executor
                *models, last = call_all(executor, learn, [(rows, share) for rows in parts])
            return models, last
        models, began = [], perf_counter()
        for done, rows in enumerate(parts):
            # A search that ends early leaves its time to the rest. One that overruns takes none.
            spare = 0 if share is None else max(share * done - (perf_counter() - began), 0)
            testing = f"Testing, {done + 1} of {len(self.folds)}..."
            with activity(testing if done < len(self.folds) else "Learning from all rows..."):
                models.append(learn(rows, share and share + spare / (len(parts) - done)))
        return models[:-1], models[-1]

    def predicted(self, models: Iterable[Predictor], table: Table) -> Array:
        """What each fold's model predicts for its test rows, fold after fold."""
        folds = zip(models, self.folds, strict=True)
        return np.concatenate([model.predict(table.take(test)) for model, (_, test) in folds])

    def tested(self, values: Array) -> Array:
        """The test rows' values, fold after fold."""
        return np.concatenate([values[test] for _, test in self.folds])


def plan_trial(data: TrainingTable, seed: int) -> Trial:
    """Hold out by the table's time or group, or else at random, with copies of a row together."""
    target, group, time = _values(data.target), data.group, data.time
    if time is None and group is None:
        cases = _copies(data.features)
        copies = len(cases) - len(np.unique(cases))
        note = (
            f"Copies of a row ({copies:,} in all, the target aside) were kept on one side of each "
            "test, so that remembering them earns nothing."
        )
        return replace(_by_case(target, cases, seed), notes=(note,) if copies else ())
    known, notes = np.ones(len(target), np.bool_), []
    for column in (time, group):
        # Such a row could belong to either side. An identifier that we found may just be sparse.
        if column is not None and column is not data.repeated_key and column.missing.any():
            known &= ~column.missing
            notes.append(
                f"The test leaves out {counted(int(column.missing.sum()), 'row')} with no "
                f"{quoted(column.name)}, the first on line {data.lines[column.missing][0]}."
            )
    cases = np.arange(len(target))
    if group is not None:
        named = np.unique(_values(group), return_inverse=True)[1]
        cases = np.where(known, np.where(group.missing, len(cases) + cases, named), -1)
    if time is not None:
        return replace(_by_time(time, known, group, cases), notes=tuple(notes))
    assert group is not None
    if len(np.unique(cases[known])) < 2:
        raise InputError(f"--group needs at least two different values in {quoted(group.name)}.")
    if group is data.repeated_key:
        cases = _linked(cases, _copies(data.features))
    trial = _by_case(target, cases, seed)
    return Trial(trial.folds, f"{trial.method}, by {quoted(group.name)}", tuple(notes))


def _values(column: Column) -> Array:
    return column.codes if isinstance(column, CategoryColumn) else column.values


def _by_case(target: Array, cases: IntArray, seed: int) -> Trial:
    """Deal whole cases to the folds, by size and then by target. Case -1 goes to neither side."""
    from speciate.compiled.shuffling import shuffle  # only now, since Numba is slow to import
    from speciate.compiled.stream import derive_key

    names, first, case_of, sizes = np.unique(
        cases, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.flatnonzero(names >= 0)
    shuffle(derive_key(seed, "folds"), order)
    order = order[np.lexsort((target[first[order]], -sizes[order]))]
    fold_of = np.full(len(names), -1)
    fold_of[order] = np.arange(len(order)) % FOLDS
    fold = fold_of[case_of]
    enough = sizes[order].sum() >= HOLD_OUT_FROM and len(order) >= HOLD_OUT_FROM // 2
    count = 1 if enough else min(FOLDS, len(order))
    folds = tuple(((fold != n) & (fold >= 0), fold == n) for n in range(count))
    held_out = f"{counted(int(folds[0][1].sum()), 'row')} held out"
    return Trial(folds, held_out if enough else f"{count}-fold cross-validation")


def _by_time(time: NumberColumn, known: BoolArray, group: Column | None, cases: IntArray) -> Trial:
    """Test on the latest fifth, as nearly as ties allow."""
    moments, counts = np.unique(time.values[known], return_counts=True)
    if len(moments) < 2:
        raise InputError(f"--time needs at least two different values in {quoted(time.name)}.")
    earlier = counts.cumsum()[:-1] / counts.sum()
    start = moments[1 + np.abs(earlier - (1 - 1 / FOLDS)).argmin()]
    training, test = known & (time.values < start), known & (time.values >= start)
    since = f"with {quoted(time.name)} from {format_bound(start, time.is_date)} on"
    if group is not None:
        test &= ~np.isin(cases, cases[training])
        if not test.any():
            raise InputError(
                f"No row {since} has a new {quoted(group.name)}, so none can be tested; "
                "use only one of --group and --time."
            )
        since += f" and a new {quoted(group.name)}"
    return Trial(((training, test),), f"{counted(int(test.sum()), 'row')} {since}")


def _linked(cases: IntArray, copies: IntArray) -> IntArray:
    """Join cases that share a copied row, unless that would tie most of the table together."""
    if (cases[copies] == cases).all():
        return cases
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(cases)), (cases, cases[copies])), (cases.max() + 1,) * 2)
    joined: IntArray = connected_components(links, directed=False)[1][cases]
    return joined if np.bincount(joined).max() <= len(cases) / FOLDS else cases


def _copies(table: Table) -> IntArray:
    """For each row, the first row with the same cells.

    Where there are few cases, or a case is common, new rows will repeat it too. Those rows count
    as different, since hiding them from training would understate the model.
    """
    digest = np.zeros(table.n_rows, np.uint64)
    for column in table.columns:
        cells = np.where(column.missing, np.inf, _values(column) + 0.0)
        digest = (digest ^ cells.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(32)
    _, first, case_of, sizes = np.unique(
        digest, return_index=True, return_inverse=True, return_counts=True
    )
    rare = (sizes <= max(5, table.n_rows // 50)) & (len(sizes) >= _FEW_CASES)
    return np.where(rare[case_of], first[case_of], np.arange(table.n_rows))
