"""Pictures of what a `Tracker` saw."""

from typing import Any

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.display import shortened
from speciate.errors import InputError
from speciate.pictures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    chart,
    check_axes,
    count_along,
    legend_below,
    panels,
    thinned,
)

MOST_PANELS = 24
_MOST_MARKERS = 60


def _over_generations(axes: Any, title: str, up: str) -> Any:
    axes = chart(axes, title, "generation", up)
    count_along(axes.xaxis)
    return axes


def plot_diversity(history: Array, takeover: int | None, axes: Any) -> Any:
    """Three measures that all run from 0 to 1."""
    taken = "" if takeover is None else f": one genome takes over in generation {takeover:,}"
    axes = _over_generations(axes, f"Diversity{taken}", "distance, or share of members")
    rows = thinned(history)
    for values, colour, label in (
        (rows["diversity"], BLUE, "mean distance"),
        (rows["distinct"] / rows["members"], GREEN, "distinct genomes"),
        (rows["commonest_share"], ORANGE, "commonest genome"),
    ):
        marker = "o" if len(rows) == 1 else None
        axes.plot(rows["generation"], values, color=colour, label=label, marker=marker)
    axes.set_ylim(-0.02, 1.02)
    legend_below(axes)
    return axes


def plot_alleles(generations: IntArray, shares: FloatArray, title: str, axes: Any) -> Any:
    """A heat map with a row for each allele. A gene's values lie next to one another."""
    genes, values = (*shares.shape[1:], 1)[:2]
    up = "position" if values == 1 else f"gene (a row for each of {values:,} values)"
    axes = _over_generations(axes, title, up)
    half = (generations[1] - generations[0]) / 2 if len(generations) > 1 else 0.5
    image = axes.imshow(
        thinned(shares).reshape(-1, genes * values).T.astype(np.float32),
        cmap="viridis",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="antialiased" if max(len(shares), genes * values) > 300 else "nearest",
        extent=(generations[0] - half, generations[-1] + half, genes - 0.5, -0.5),
    )
    axes.grid(False)
    count_along(axes.yaxis)
    axes.figure.colorbar(image, ax=axes, label="share of members with the allele")
    return axes


def plot_schemata(schemata: dict[str, Array], axes: Any) -> Any:
    """A panel for each schema: its instances, beside any predictions."""
    count = len(schemata)
    if not 1 <= count <= MOST_PANELS:
        raise InputError(
            f"A picture shows 1 to {MOST_PANELS} schemata, not {count}: track them with "
            "Tracker(['10**0*']), and choose among many with patterns=."
        )
    if axes is None:
        columns = min(count, 2 if count <= 4 else 3)
        axes = panels() if count == 1 else panels(-(-count // columns), columns, (5.2, 3))
        for spare in axes[count:]:
            spare.remove()
    axes = np.ravel(axes)[:count]
    for panel in axes.tolist():
        check_axes(panel)
    if len(axes) < count:
        raise InputError(f"{count} schemata need as many axes, not {len(axes)}.")
    for panel, (pattern, rows) in zip(axes, schemata.items(), strict=True):
        _plot_schema(pattern, thinned(rows), panel)
    legend_below(axes[-1])
    return axes


def _plot_schema(pattern: str, rows: Array, axes: Any) -> None:
    _over_generations(axes, "", "instances")
    if len(pattern) > 64:  # its fixed bits may be anywhere, so say where they start
        start = len(pattern) - len(pattern.lstrip("*"))
        pattern = shortened(f"from bit {start}: {pattern.strip('*')}", 64)
    size = 11 if len(pattern) <= 44 else 8
    axes.set_title(pattern, loc="left", family="monospace", size=size, usetex=False)
    marker = "o" if len(rows) <= _MOST_MARKERS else None
    generations = rows["generation"]
    axes.plot(generations, rows["count"], color=BLUE, marker=marker, ms=3, label="observed")
    if "bound" in (rows.dtype.names or ()):
        if not np.isnan(rows["exact"]).all():
            axes.plot(generations, rows["exact"], color=GREY, linewidth=1, label="expected")
        label = "Holland's bound"
        axes.plot(generations, rows["bound"], "--", color=ORANGE, linewidth=1.2, label=label)
    else:
        axes.plot([], [], " ", label="(the schema theorem does not hold here)")
    top = max(axes.get_ylim()[1], 1)
    axes.set_ylim(-0.02 * top, top)
    count_along(axes.yaxis)
