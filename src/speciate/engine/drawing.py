"""Pictures of a result: its progress, and the trade-offs between its objectives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.display import shortened
from speciate.errors import InputError
from speciate.pictures import (
    BLUE,
    GREY,
    PLAIN,
    chart,
    count_along,
    legend_below,
    panels,
    scatter,
    thinned,
)

_LOG_FROM = 1000  # the ratio of the highest value to the lowest
_MOST_JOINED = 100
_LARGEST = 1e300  # Matplotlib's ticks overflow beyond it


def _drawable(values: FloatArray) -> FloatArray:
    return np.where(abs(values) < _LARGEST, values, np.nan)


def _direction(sign: float) -> str:
    return f"{'lower' if sign > 0 else 'higher'} is better"


def plot_progress(
    history: Array, evaluations: int, fitness: float, signs: FloatArray, axes: Any
) -> Any:
    """The best so far and the population's mean. The run ended at `evaluations` and `fitness`."""
    rows = thinned(history)
    spent, best = np.append(rows["evaluations"], evaluations), np.append(rows["best"], fitness)
    best, mean = _drawable(best), _drawable(rows["mean"])
    name = "fitness" if len(signs) == 1 else "objective 1"
    title = "No feasible genome" if np.isnan(fitness) else f"Best {name}: {fitness:.6g}"
    axes = chart(axes, title, "evaluations", f"{name} ({_direction(signs[0])})")
    line = {"drawstyle": "steps-post", "marker": "o", "markersize": 4, "markevery": [-1]}
    axes.plot(spent, best, color=BLUE, linewidth=2, label="best so far", zorder=3, **line)
    # Methods that take turns between searches have a mean that jumps, which a line would smear.
    style = ".-" if len(mean) <= _MOST_JOINED else "."
    label = "population's mean"
    axes.plot(spent[:-1], mean, style, color=GREY, linewidth=1, markersize=2.5, label=label)
    shown = np.concatenate([best, mean])
    sizes = shown[shown > 0]
    is_error = signs[0] > 0 and len(sizes) and not (shown < 0).any()
    if is_error and sizes.max() / _LOG_FROM > sizes.min():
        if (shown == 0).any():
            least = 10 ** np.floor(np.log10(max(sizes.min(), 1e-100 * sizes.max(), 1 / _LARGEST)))
            decades = np.log10(sizes.max() / least)
            axes.set_yscale("symlog", linthresh=least, linscale=max(1, decades / 8))
            axes.set_ylim(bottom=-least / 4)
            axes.yaxis.get_major_locator().set_params(numticks=8)
        else:
            axes.set_yscale("log")
    axes.set_xlim(0, 1.03 * max(evaluations, 1))
    count_along(axes.xaxis)
    legend_below(axes)
    return axes


def plot_front(
    front: FloatArray, signs: FloatArray, is_feasible: bool, names: Sequence[str] | None, axes: Any
) -> Any:
    """Dots for two objectives, coloured dots for three, and parallel coordinates for more."""
    count = len(signs)
    if count == 1:
        raise InputError("A front needs several objectives; plot() shows the progress of one.")
    if names is None:
        names = [f"objective {at + 1}" for at in range(count)]
    if isinstance(names, str) or len(names) != count:
        raise InputError(f"names needs a list of {count} names, one for each objective.")
    title = f"Pareto front ({len(front):,})" if is_feasible else "No genome is feasible"
    front = _drawable(front)
    if count > 3:
        return _plot_parallel(front, signs, [shortened(str(n), 24) for n in names], title, axes)
    labels = [
        f"{shortened(str(name), 24)} ({_direction(sign)})"
        for name, sign in zip(names, signs, strict=True)
    ]
    axes = chart(axes, title, *labels[:2])
    if count == 2:
        scatter(axes, front[:, 0], front[:, 1])
    else:
        dots = scatter(axes, front[:, 0], front[:, 1], c=front[:, 2], cmap="viridis", alpha=1)
        axes.figure.colorbar(dots, ax=axes).set_label(labels[2], **PLAIN)
    return axes


def _plot_parallel(
    front: FloatArray, signs: FloatArray, names: list[str], title: str, axes: Any
) -> Any:
    """A line for each genome. Every objective runs from its worst value up to its best."""
    places, costs = np.arange(len(signs)), front * signs
    best, worst = (ends.reduce(costs, initial=np.nan) for ends in (np.fmin, np.fmax))
    heights = 1 - (costs - best) / np.where(worst > best, worst - best, 1)
    axes = panels(inches=(max(7, 0.75 * len(names)), 4.6))[0] if axes is None else axes
    chart(axes, title, "", "")
    alpha = min(max(4 / max(len(front), 1) ** 0.5, 0.05), 0.9)
    axes.plot(places, thinned(heights).T, color=BLUE, linewidth=0.8, alpha=alpha)
    for place, sign in enumerate(signs):
        for height, cost in ((1.05, best[place]), (-0.05, worst[place])):
            axes.text(place, height, f"{sign * cost:.3g}", size=8, ha="center", va="center")
    is_crowded = max(map(len, names)) * len(names) > 12 * axes.bbox.width / axes.figure.dpi
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(places, names, **slant, **PLAIN)
    axes.set_yticks([0, 1], ["worst", "best"])
    axes.set(xlim=(-0.3, len(names) - 0.7), ylim=(-0.1, 1.1))
    axes.grid(False, axis="x")
    axes.vlines(places, 0, 1, color="0.3", linewidth=0.8)
    return axes
