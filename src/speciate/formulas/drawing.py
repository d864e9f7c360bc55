"""Pictures of formulas: how one fits the rows, and how accuracy grows with size."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.pictures import BLUE, ORANGE, chart, count_along, plot_predictions, scatter
from speciate.tables.table import NumberColumn, Table

if TYPE_CHECKING:
    from speciate.formulas.model import Formula, Front

_CURVE_POINTS = 600
_LEAST_ERROR = 1e-16  # about where rounding starts


def plot_fit(formula: Formula, table: Table, y: FloatArray, axes: Any) -> Any:
    """The curve through the rows if the formula reads one number, else predicted against true."""
    target, title = formula.vocabulary.target, formula.to_text().split("\n")[0]
    column = table.columns[formula.columns[0]] if len(formula.columns) == 1 else None
    if not isinstance(column, NumberColumn) or column.is_date or column.missing.any():
        return plot_predictions(y, formula.predict(table), target, title, axes)
    axes = chart(axes, title, column.name, target)
    scatter(axes, column.values, y, label="rows")
    low, high = axes.get_ylim()
    across = np.linspace(column.values.min(), column.values.max(), _CURVE_POINTS)
    curve = formula.compute([replace(column, values=across)], _CURVE_POINTS)
    axes.plot(across, curve, color=ORANGE, label="formula")
    # A pole must not flatten the rows.
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))
    axes.legend(frameon=False)
    return axes


def plot_sizes(front: Front, axes: Any) -> Any:
    """The error of the best formula of each size."""
    up = "error on training rows (1 - R²)"
    axes = chart(axes, "The best formula of each size", "size", up)
    sizes = [formula.size for formula in front]
    errors = [max(1 - formula.r2, _LEAST_ERROR) for formula in front]
    axes.plot(sizes, errors, "o-", color=BLUE, markersize=4, drawstyle="steps-post")
    ring = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.5}
    axes.plot(sizes[front.pick], errors[front.pick], "o", color=ORANGE, label="chosen", **ring)
    if max(errors) > 10 * min(errors):
        axes.set_yscale("log")
    count_along(axes.xaxis)
    axes.legend(frameon=False, loc="upper right")
    return axes
