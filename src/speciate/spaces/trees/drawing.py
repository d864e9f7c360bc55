"""Pictures of a tree, from its nodes' labels and depths in prefix order."""

from collections.abc import Sequence
from typing import Any

from speciate.pictures import blank_axes, check_axes

_CHARACTER_INCHES, _LEVEL_INCHES, _FONT_POINTS = 0.085, 0.55, 10
_MOST_INCHES = 60
_GAP = 2.5  # characters between two labels


def _parents(depths: Sequence[int]) -> list[int]:
    """Each node's parent, and -1 for the root."""
    latest = {-1: -1}
    parents = []
    for node, depth in enumerate(depths):
        parents.append(latest[depth - 1])
        latest[depth] = node
    return parents


def draw_text(labels: Sequence[str], depths: Sequence[int]) -> str:
    """A node on each line, joined to its parent."""
    parents = _parents(depths)
    last_child = {parent: node for node, parent in enumerate(parents)}
    lines, margins = [labels[0]], {0: ""}
    for node in range(1, len(labels)):
        margin, is_last = margins[depths[node] - 1], last_child[parents[node]] == node
        lines.append(margin + ("└─ " if is_last else "├─ ") + labels[node])
        margins[depths[node]] = margin + ("   " if is_last else "│  ")
    return "\n".join(lines)


def lay_out(labels: Sequence[str], parents: Sequence[int]) -> tuple[list[float], float]:
    """Each node's centre and the whole width, in characters. Subtrees get strips of their own."""
    count = len(labels)
    widths, below = [0.0] * count, [0.0] * (count + 1)
    for node in reversed(range(count)):
        widths[node] = max(len(labels[node]) + _GAP, below[node])
        below[parents[node]] += widths[node]
    centres, free = [], [0.0] * (count + 1)
    for node, parent in enumerate(parents):
        centres.append(free[parent] + widths[node] / 2)
        free[node] = centres[node] - below[node] / 2
        free[parent] += widths[node]
    ends: dict[int, tuple[float, float]] = {}  # the centres of each node's outer children
    for node in reversed(range(count)):
        if node in ends:
            play = (widths[node] - len(labels[node]) - _GAP) / 2
            centres[node] += min(max(sum(ends[node]) / 2 - centres[node], -play), play)
        ends[parents[node]] = centres[node], ends.get(parents[node], (0, centres[node]))[1]
    return centres, widths[0]


def plot_tree(labels: Sequence[str], depths: Sequence[int], axes: Any) -> Any:
    """Draw with the root at the top. The letters shrink if the tree would not fit."""
    parents, levels = _parents(depths), max(depths) + 1
    centres, width = lay_out(labels, parents)
    wanted = width * _CHARACTER_INCHES, levels * _LEVEL_INCHES
    axes = check_axes(axes) or blank_axes(wanted, _MOST_INCHES)
    box = axes.get_window_extent().size / axes.figure.dpi
    shrink = min(1, *(box / wanted))
    for node, parent in enumerate(parents):
        if node:
            ends = (centres[parent], centres[node]), (depths[parent], depths[node])
            axes.plot(*ends, color="0.55", linewidth=shrink)
        is_leaf = node + 1 == len(parents) or parents[node + 1] != node
        fill = "#fdf1d6" if is_leaf else "#dbe9f6"
        axes.text(
            centres[node],
            depths[node],
            labels[node],
            family="monospace",
            fontsize=_FONT_POINTS * shrink,
            horizontalalignment="center",
            verticalalignment="center",
            bbox={"boxstyle": "round", "facecolor": fill, "edgecolor": "0.4", "linewidth": shrink},
            parse_math=False,
            usetex=False,
        )
    axes.set(xlim=(0, width), ylim=(levels - 0.5, -0.5))
    axes.set_axis_off()
    return axes
