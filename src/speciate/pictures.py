"""What every Matplotlib picture starts with. Matplotlib is an extra, so it loads on first use."""

from typing import Any


def blank_axes(wanted: tuple[float, float], most: float) -> Any:
    """Axes that fill a new figure of the `wanted` inches, but at most `most` either way."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError('Plots need Matplotlib: pip install "speciate[plot]"') from None
    size = min(wanted[0], most), min(wanted[1], most)
    return pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
