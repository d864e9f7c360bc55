"""`--plot FILE`: checking it before a search, and saving the picture afterwards."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speciate.display import shortened
from speciate.errors import InputError, import_extra
from speciate.files import check_writable, write_atomically
from speciate.pictures import PLAIN, chart, dots_an_inch, panels, pyplot

if TYPE_CHECKING:
    from speciate.compiled.arrays import Array

_FORMATS = (".png", ".svg", ".pdf")
_MOST_NAMES, _MOST_COUNTS = 40, 15


def check_plot(path: Path | None, others: dict[str, Path | None]) -> None:
    """Refuse a picture that cannot be drawn or saved, or that is one of the command's `others`."""
    if path is None:
        return
    check_writable(path)
    for name, other in others.items():
        if other is not None and os.path.realpath(other) == os.path.realpath(path):
            raise InputError(f"{name} and --plot need different files.")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"The name after --plot must end in .png, .svg or .pdf, unlike {path}.")
    import_extra("matplotlib", "plot", "Plots need Matplotlib").use("agg")  # never a window


def save_plot(path: Path | None, draw: Callable[[], Any]) -> None:
    """If there is a `path`, save what `draw` returns: a figure, or axes of one."""
    if path is None:
        return
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box shows in its place
        figure = draw().figure
        dots = dots_an_inch(*figure.get_size_inches())
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=dots, facecolor="white")
    pyplot().close(figure)
    write_atomically(path, content.getvalue())


def plot_confusion(counts: Array, classes: tuple[str, ...], title: str) -> Any:
    """True classes down and predictions across, shaded by the share of the true class."""
    size = len(classes)
    side = min(3.6 + 0.3 * size, 12)
    names = [shortened(name, 24) for name in classes]
    room = 0.06 * max(map(len, names))
    axes = panels(inches=(side + 2.6 + room, side + room / 2))[0]
    chart(axes, title, "predicted class", "true class").grid(False)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="share of the true class")
    if size <= _MOST_NAMES:
        is_crowded = size * max(map(len, names)) > 40
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axes.set_xticks(range(size), names, **slant, **PLAIN)
        axes.set_yticks(range(size), names, **PLAIN)
    if size <= _MOST_COUNTS:
        for true, predicted in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[true, predicted] > 0.55 else "black"
            text = f"{counts[true, predicted]:,}"
            axes.text(predicted, true, text, color=colour, size=9, ha="center", va="center")
    return axes
