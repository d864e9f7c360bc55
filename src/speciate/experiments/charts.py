"""What the experiments' pictures share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speciate import pictures


def panels(title: str, *subtitles: str) -> tuple[Any, list[Any]]:
    """A figure, and axes from left to right for each subtitle. With none, there is one wide one."""
    inches = (5.2, 4.2) if subtitles else (8.5, 4.5)
    names = subtitles or ("",)
    blank = pictures.panels(1, len(names), inches)
    row = [pictures.chart(axes, name, "", "") for axes, name in zip(blank, names, strict=True)]
    row[0].figure.suptitle(title, fontweight="bold")
    return row[0].figure, row


def medians(axes: Any, curves: Mapping[str, ArrayLike]) -> None:
    """For each name's runs, a row each, the median by generation over the middle 80% of them."""
    for name, runs in curves.items():
        low, median, high = np.percentile(np.asarray(runs), [10, 50, 90], axis=0)
        (line,) = axes.plot(median, label=name)
        axes.fill_between(range(len(median)), low, high, color=line.get_color(), alpha=0.15, lw=0)
    axes.set_xlabel("generation")
    axes.margins(x=0)
    axes.legend(frameon=False)


def bars(axes: Any, groups: Sequence[str], heights: Mapping[str, ArrayLike]) -> None:
    """A bar for each name in each group."""
    places, width = np.arange(len(groups)), 0.8 / len(heights)
    for at, (name, values) in enumerate(heights.items()):
        axes.bar(places + (at + 0.5) * width - 0.4, values, width, label=name)
    axes.set_xticks(places, groups)
    axes.xaxis.grid(False)
    axes.legend(frameon=False)


def shares_solved(axes: Any, costs: Mapping[str, ArrayLike]) -> None:
    """For each name, the share of runs solved within each cost. An unsolved run's is infinite."""
    for name, runs in costs.items():
        ordered = np.sort(np.asarray(runs))
        solved = ordered[np.isfinite(ordered)]
        label = name if len(solved) else f"{name} (never)"
        steps = np.concatenate([solved[:1], solved])
        axes.step(steps, np.arange(len(steps)) / len(ordered), where="post", label=label)
    axes.set(ylabel="share of runs solved", ylim=(0, 1.02))
    axes.legend(frameon=False)
