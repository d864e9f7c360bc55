"""Linear regression on a formula's inputs: the baseline, and a measure of what a gap costs."""

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.formulas.inputs import choose_inputs
from speciate.tables.table import NumberColumn, Table

_MOST_ROWS = 20_000  # more hardly move a straight line
_LEAST_WEIGHT = 1e-3


def straight_line(training: Table, y: FloatArray, test: Table) -> FloatArray:
    """Predictions for `test` by least squares."""
    rows = slice(None, None, len(y) // _MOST_ROWS + 1)
    (inputs, values), y = choose_inputs(training.take(rows)), y[rows]
    answers = np.full(test.n_rows, y.mean())
    if inputs:
        centres, spans = values.mean(axis=1), np.ptp(values, axis=1)
        slopes = np.linalg.lstsq((values.T - centres) / spans, y - y.mean(), rcond=1e-10)[0]
        for one, centre, span, slope in zip(inputs, centres, spans, slopes, strict=True):
            answers += slope * np.nan_to_num((one.read(test.columns[one.column]) - centre) / span)
    return answers


def gap_weights(table: Table, y: FloatArray) -> FloatArray | None:
    """Lower weights for rows that a missing number makes harder to predict, if there are any.

    Their large errors would otherwise pay for terms that only remember those few rows.
    """
    gaps = [column.missing for column in table.columns if isinstance(column, NumberColumn)]
    if not (gaps := [gap for gap in gaps if gap.any() and not gap.all()]) or not np.ptp(y):
        return None
    errors = ((y - straight_line(table, y, table)) / np.ptp(y)) ** 2 + 1e-20
    weights = np.ones(len(y))
    for gap in gaps:
        ratio = errors[~gap].mean() / errors[gap].mean()
        if ratio < 0.5:
            weights[gap] = np.minimum(weights[gap], max(ratio, _LEAST_WEIGHT))
    return None if weights.min() == 1 else weights
