"""A picture of a network, from its links."""

from collections.abc import Sequence
from typing import Any

from speciate.errors import InputError
from speciate.pictures import blank_axes, check_axes

_MOST_LINKS, _MOST_LABELS = 5000, 24
_COLUMN_INCHES, _ROW_INCHES, _MOST_INCHES = 2.2, 1.0, 24
_UNIT_POINTS = 30
_POSITIVE, _NEGATIVE = "#2b6cb0", "#c2410c"


def lay_out(
    inputs: int, outputs: int, order: Sequence[int], links: Sequence[tuple[int, int, float]]
) -> list[tuple[float, float]]:
    """Each unit's column and height. Links run rightward, and the outputs come last."""
    units = inputs + 1 + len(order)
    feeding: list[list[int]] = [[] for _ in range(units)]
    for source, target, _ in links:
        feeding[target].append(source)
    columns, last = [0] * units, 1
    for _ in range(2):  # the first pass finds where the outputs belong
        for unit in order:
            least = last if unit >= units - outputs else 1
            columns[unit] = max([least, *(columns[source] + 1 for source in feeding[unit])])
        last = max(columns[: units - outputs]) + 1
    members: dict[int, list[int]] = {}
    for unit, column in enumerate(columns):
        members.setdefault(column, []).append(unit)
    skips = any(
        columns[target] - columns[source] > 1 for source, target, _ in links if source != inputs
    )
    tallest, places = max(map(len, members.values())), [(0.0, 0.0)] * units
    for column, group in members.items():
        # Hidden units step aside, up and down by turns, for the links that pass them.
        aside = (tallest - len(group) + 0.6) / 2 if skips and 0 < column < last else 0.0
        for row, unit in enumerate(group):
            places[unit] = column, (len(group) - 1) / 2 - row + (aside if column % 2 else -aside)
    return places


def plot_network(
    inputs: int,
    outputs: int,
    order: Sequence[int],
    links: Sequence[tuple[int, int, float]],
    activations: Sequence[str],
    axes: Any,
) -> Any:
    """Draw from left to right. Negative links are dashed and orange; heavier ones are wider."""
    if max(len(links), inputs + len(order)) > _MOST_LINKS:
        raise InputError(f"A drawing can show at most {_MOST_LINKS:,} links and as many units.")
    places = lay_out(inputs, outputs, order, links)
    across, up = zip(*places, strict=True)
    wanted = (max(across) + 0.6) * _COLUMN_INCHES, (max(up) - min(up) + 1) * _ROW_INCHES
    axes = check_axes(axes) or blank_axes(wanted, _MOST_INCHES)
    shrink = min(1, *(axes.get_window_extent().size / axes.figure.dpi / wanted))
    centred = {"horizontalalignment": "center", "verticalalignment": "center"}
    paper = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
    heaviest = max((abs(weight) for _, _, weight in links), default=0) or 1
    for source, target, weight in links:
        (left, start), (right, end) = places[source], places[target]
        colour = _NEGATIVE if weight < 0 else _POSITIVE
        width = shrink * (0.5 + 2.5 * abs(weight) / heaviest)
        style = "--" if weight < 0 else "-"
        axes.plot((left, right), (start, end), style, color=colour, linewidth=width)
        if len(links) <= _MOST_LABELS:
            share = 0.62 if right - left == 1 else 0.5 - 0.2 / (right - left)
            spot = left + share * (right - left), start + share * (end - start)
            axes.text(*spot, f"{weight:.3g}", color=colour, size=9 * shrink, bbox=paper, **centred)
    kinds = ["input"] * inputs + ["bias", *activations]
    for unit, (place, kind) in enumerate(zip(places, kinds, strict=True)):
        fill = "#d9efd9" if unit >= len(places) - outputs else "#dbe9f6"
        fill = "#fdf1d6" if unit < inputs else "#e8e8e8" if unit == inputs else fill
        axes.plot(*place, "o", markersize=_UNIT_POINTS * shrink, color="0.4", markerfacecolor=fill)
        axes.text(*place, str(unit), size=11 * shrink, **centred)
        below = {"xytext": (0, -0.75 * _UNIT_POINTS * shrink), "textcoords": "offset points"}
        axes.annotate(kind, place, size=8 * shrink, color="0.3", bbox=paper, **below, **centred)
    axes.set(xlim=(-0.3, max(across) + 0.3), ylim=(min(up) - 0.55, max(up) + 0.45))
    axes.set_axis_off()
    return axes
