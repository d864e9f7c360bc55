"""What Matplotlib pictures share. Matplotlib is an extra, so it loads on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from speciate.display import shortened
from speciate.errors import InputError, import_extra

if TYPE_CHECKING:
    from numpy.typing import NDArray

BLUE, ORANGE, GREEN, GREY = "#2b6cb0", "#c2410c", "#2f855a", "#718096"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keywords for users' text, which is neither mathematics nor TeX."""

CHART_INCHES = 7.0, 4.2
_MOST_POINTS = 4000
_DOTS_AN_INCH, _MOST_DOTS = 130, 8000
_TITLE_CHARACTERS, _LABEL_CHARACTERS = 72, 44


def pyplot() -> Any:
    """The module, or an error that gives its install command."""
    return import_extra("matplotlib.pyplot", "plot", "Plots need Matplotlib")


def dots_an_inch(width: float, height: float) -> float:
    """The resolution for a figure of so many inches. A huge one gets less."""
    return min(_DOTS_AN_INCH, _MOST_DOTS / max(width, height))


def blank_axes(wanted: tuple[float, float], most: float) -> Any:
    """Axes that fill a new figure of the `wanted` inches, but at most `most` either way."""
    size = min(wanted[0], most), min(wanted[1], most)
    return pyplot().figure(figsize=size).add_axes((0, 0, 1, 1))


def panels(rows: int = 1, columns: int = 1, inches: tuple[float, float] = CHART_INCHES) -> Any:
    """A flat array of axes on a new figure, each of so many `inches`."""
    size = columns * inches[0], rows * inches[1]
    figure, grid = pyplot().subplots(rows, columns, figsize=size, squeeze=False)
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1)
    return grid.ravel()


def check_axes(axes: Any) -> Any:
    """Refuse what users pass by mistake for Matplotlib's axes, such as a file name."""
    if axes is not None and not isinstance(axes, pyplot().Axes):
        raise InputError(
            f"axes must be one Matplotlib Axes, not {shortened(repr(axes), 60)}. To save a "
            "picture, call .figure.savefig('name.png') on the axes that are returned."
        )
    return axes


def chart(axes: Any, title: str, across: str, up: str) -> Any:
    """Style and label the axes, or new ones if they are None."""
    axes = check_axes(axes) or panels()[0]
    axes.set_title(shortened(title, _TITLE_CHARACTERS), loc="left", fontsize=11, **PLAIN)
    axes.set_xlabel(shortened(across, _TITLE_CHARACTERS), **PLAIN)
    axes.set_ylabel(shortened(up, _LABEL_CHARACTERS), **PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return axes


def legend_below(axes: Any) -> None:
    """Put the legend under the axes, for lines that may run anywhere."""
    from matplotlib.transforms import offset_copy

    under = offset_copy(axes.transAxes, axes.figure, y=-32, units="points")
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    axes.legend(frameon=False, ncols=3, fontsize=9, **place)


def count_along(axis: Any) -> None:
    """Mark an axis, such as `axes.xaxis`, with whole numbers only."""
    axis.get_major_locator().set_params(integer=True, min_n_ticks=1, nbins=7)
    axis.set_major_formatter("{x:,.0f}")


def thinned(rows: NDArray[Any]) -> NDArray[Any]:
    """Evenly spaced rows, with the first and the last, if there are more than a picture shows."""
    last = len(rows) - 1
    if last < _MOST_POINTS:
        return rows
    return rows[[step * last // (_MOST_POINTS - 1) for step in range(_MOST_POINTS)]]


def scatter(axes: Any, across: NDArray[Any], up: NDArray[Any], **style: Any) -> Any:
    """Dots that are smaller and fainter the more there are."""
    crowd = max(len(across), 1) ** 0.5
    size, alpha = min(max(300 / crowd, 3), 36), min(max(16 / crowd, 0.15), 0.85)
    colour = {} if "c" in style else {"color": BLUE}
    style = {"alpha": alpha, "rasterized": len(across) > _MOST_POINTS, **colour, **style}
    return axes.scatter(across, up, size, linewidths=0, **style)


def plot_predictions(
    observed: NDArray[Any], predicted: NDArray[Any], target: str, title: str, axes: Any = None
) -> Any:
    """Each row's prediction against its true value. Perfect ones lie on the diagonal."""
    name = shortened(target, 32)
    axes = chart(axes, title, f"observed {name}", f"predicted {name}")
    missing = int((predicted != predicted).sum())
    rows = f"rows ({missing:,} with no prediction are left out)" if missing else "rows"
    scatter(axes, observed, predicted, label=rows)
    ends = observed.min(), observed.max()
    axes.plot(ends, ends, color=ORANGE, linewidth=1, label="a perfect fit")
    axes.legend(frameon=False, loc="upper left")
    return axes
