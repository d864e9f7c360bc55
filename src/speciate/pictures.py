"""What every Matplotlib picture starts with. Matplotlib is an extra, so it loads on first use."""

from typing import Any

from speciate.errors import import_extra


def blank_axes(wanted: tuple[float, float], most: float) -> Any:
    """Axes that fill a new figure of the `wanted` inches, but at most `most` either way."""
    pyplot = import_extra("matplotlib.pyplot", "plot", "Plots need Matplotlib")
    size = min(wanted[0], most), min(wanted[1], most)
    return pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
