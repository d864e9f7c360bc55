"""The picture of a design: its schematic above its response. Both need the `plot` extra."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.circuits.drawing.layout import Point, Sheet, lay_out
from speciate.circuits.quantities import spell
from speciate.errors import import_extra
from speciate.pictures import BLUE, ORANGE, dots_an_inch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from speciate.circuits.design import Design
    from speciate.circuits.specification import Band, FilterSpecification
    from speciate.compiled.arrays import FloatArray

_INCHES_A_UNIT, _TYPE_POINTS, _HOP = 0.4, 9, 0.16
_PANEL_WIDTH, _PANEL_INCHES, _TITLE_INCHES = 5.0, 3.2, 0.7
_POINTS_A_STRETCH, _MOST_STRETCHES = 600, 20
_SLIVER = 0.04
_CURVE, _FORBIDDEN, _MISSED = BLUE, "#f6d5cd", ORANGE


def require_extra() -> None:
    """Refuse to go on without the libraries that draw."""
    for module in ("matplotlib", "schemdraw"):
        import_extra(module, "plot", "Pictures of circuits need Matplotlib and schemdraw")


def plot_design(design: Design) -> Figure:
    """A Matplotlib figure with the schematic, and each output's response against its limits."""
    require_extra()
    from matplotlib.figure import Figure

    specification, sheet = design.circuit.specification, lay_out(design.circuit)
    across, up = zip(*(_place(end) for wire in sheet.wires for end in wire), strict=True)
    overhang = max(2.8, *(0.15 * len(name) for name in specification.outputs))
    left, right, bottom, top = min(across) - 1, max(across) + overhang, min(up) - 1, max(up) + 1.5
    wide, high = (right - left) * _INCHES_A_UNIT, (top - bottom) * _INCHES_A_UNIT
    panels = _PANEL_INCHES * len(specification.outputs)
    slopes = _slopes(specification)
    columns = 3 if slopes else 2
    width, height = max(wide, _PANEL_WIDTH * columns), _TITLE_INCHES + high + panels
    figure = Figure(figsize=(width, height), dpi=dots_an_inch(width, height))
    axes = figure.add_axes(((1 - wide / width) / 2, panels / height, wide / width, high / height))
    _draw_schematic(sheet, axes)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    grid = figure.add_gridspec(
        len(specification.outputs),
        columns,
        left=0.9 / width,
        right=1 - 0.4 / width,
        bottom=0.45 / height,
        top=(panels - 0.45) / height,
        wspace=1.1 * columns / width,
        hspace=0.4,
    )
    for row, output in enumerate(specification.outputs):
        _draw_response(design, output, [figure.add_subplot(grid[row, at]) for at in range(columns)])
    _draw_title(design, figure, height)
    return figure


def _draw_title(design: Design, figure: Figure, height: float) -> None:
    specification = design.circuit.specification
    facts = ["All limits are met" if design.met else "Not all limits are met"]
    if specification.inductor_q:
        facts.append(f"inductors have Q {specification.inductor_q:g}")
        facts[-1] += f" at {spell(specification.q_hz, 'Hz')}"
    title = specification.title
    title = title if len(title) <= 80 else f"{title[:77]}..."
    figure.text(0.5, 1 - 0.3 / height, title, size=13, ha="center", parse_math=False)
    colour = "0.3" if design.met else _MISSED
    figure.text(0.5, 1 - 0.55 / height, "; ".join(facts), size=10, ha="center", color=colour)


def _place(point: Point) -> tuple[float, float]:
    return point[0] / 10, -point[1] / 10


def _draw_schematic(sheet: Sheet, axes: Any) -> None:
    """Draw on Matplotlib axes. Wires that join have a dot, and those that cross have a hop."""
    import schemdraw
    from schemdraw import elements

    drawing = schemdraw.Drawing(show=False, lw=1.3)
    symbols = {"R": elements.Resistor, "L": elements.Inductor, "C": elements.Capacitor}

    def write(text: str, point: Point, right: float, up: float, **style: Any) -> None:
        x, y = _place(point)
        axes.text(x + right, y + up, text, size=_TYPE_POINTS, parse_math=False, **style)

    for kind, label, start, end in sheet.symbols:
        symbol, reach = (elements.SourceSin, 0.52) if kind == "V" else (symbols[kind], 0.3)
        drawing.add(symbol().endpoints(_place(start), _place(end)))
        middle = (start[0] + end[0]) // 2, (start[1] + end[1]) // 2
        if start[0] == end[0]:
            write(label, middle, 0.1 + reach, 0, ha="left", va="center")
        else:
            write(label, middle, 0, 0.06 + reach, ha="center", va="bottom")
    for start, end in sheet.wires:
        (first, y), last = _place(start), _place(end)
        for x in sorted(
            top[0] / 10
            for top, bottom in sheet.wires
            if start[0] < top[0] < end[0] and top[1] < start[1] < bottom[1]
        ):
            drawing.add(elements.Line().endpoints((first, y), (x - _HOP, y)))
            hop = elements.Element()
            hop.segments.append(schemdraw.SegmentArc((0, 0), 2 * _HOP, 2.4 * _HOP, 0, 180))
            drawing.add(hop.at((x, y)).theta(0))
            first = x + _HOP
        drawing.add(elements.Line().endpoints((first, y), last))
    for point in sheet.grounds:
        drawing.add(elements.Ground(lead=False).at(_place(point)).theta(0))
    for point in sheet.junctions():
        drawing.add(elements.Dot().at(_place(point)))
    for name, point in sheet.names.items():
        write(name, point, 0, 0.15, ha="center", va="bottom", color=_CURVE)
    drawing.draw(show=False, canvas=axes)
    for line in axes.lines:
        line.set_snap(False)  # or wires would move to whole pixels, and miss the symbols' leads
    axes.set_axis_off()


def _frequencies(design: Design, first: float, last: float) -> FloatArray:
    """Points between every two edges, however close, and at the worst of each limit."""
    specification = design.circuit.specification
    ends = (first, last, *(_slopes(specification) or ()))
    ends += tuple(miss.hertz for miss in design.misses)  # these may lie beyond an open end
    edges = sorted({*ends, *specification.edges_hz})
    count = _POINTS_A_STRETCH * _MOST_STRETCHES // max(len(edges), _MOST_STRETCHES)
    stretches = [np.geomspace(low, high, count) for low, high in pairwise(edges)]
    return np.unique(np.concatenate([*stretches, [margin.hertz for margin in design.margins]]))


def _draw_response(design: Design, output: str, panels: list[Any]) -> None:
    """The whole range, any slopes that are too steep to see there, and the bands that pass."""
    *logarithmic, close = panels
    specification = design.circuit.specification
    bands = [band for band in specification.bands if band.output == output]
    passing = [band for band in bands if band.min_volts is not None]
    hertz = _frequencies(design, *_view(list(specification.bands)))
    volts = np.abs(design.circuit.response(hertz)[specification.outputs.index(output)])
    limits = [limit for band in bands for limit in (band.min_volts, band.max_volts) if limit]
    peak = float(np.nanmax([*volts, *limits]))
    views = (hertz[0], hertz[-1]), _slopes(specification)
    for axes, view in zip(logarithmic, views, strict=False):
        axes.set(yscale="log", xlim=view, ylim=(min(min(limits) / 30, peak / 100), peak * 2))

    first, last = _view(passing)
    shown = [limit for band in passing for limit in (band.min_volts, band.max_volts) if limit]
    for band in passing:
        shown += volts[(band.from_hz <= hertz) & (hertz <= band.to_hz)].tolist()
    low, high = float(np.nanmin(shown)), float(np.nanmax(shown))
    spare = max(high - low, 0.01 * high) / 4
    close.set(xlim=(first, last), ylim=(max(low - spare, 0), high + spare))

    titles = [f"{output}: the shaded parts are forbidden", "Slopes"][: len(logarithmic)]
    for axes, title in zip(panels, [*titles, "Close up"], strict=True):
        _draw_limits(axes, bands)
        axes.plot(hertz, volts, color=_CURVE, linewidth=1.4)
        for miss in design.misses:
            if miss.band.output == output:
                axes.plot(miss.hertz, miss.volts, "x", color=_MISSED, markersize=8, mew=2)
        axes.set_title(title, size=10, parse_math=False)
        _mark_axes(axes)


def _view(bands: list[Band]) -> tuple[float, float]:
    """The bands' range of frequencies, with a little to spare."""
    first, last = min(band.from_hz for band in bands), max(band.to_hz for band in bands)
    spare = (last / first) ** 0.06 if last > first else 2
    return first / spare, last * spare


def _slopes(specification: FilterSpecification) -> tuple[float, float] | None:
    """The range around the inner edges, if they crowd into a sliver of the whole."""
    edges = specification.edges_hz
    if len(edges) < 4 or (ratio := edges[-2] / edges[1]) > (edges[-1] / edges[0]) ** _SLIVER:
        return None
    return max(edges[1] / ratio, edges[0]), min(edges[-2] * ratio, edges[-1])


def _draw_limits(axes: Any, bands: list[Band]) -> None:
    bottom, top = axes.get_ylim()
    for band in bands:
        for limit, beyond in ((band.min_volts, bottom), (band.max_volts, top)):
            if limit is not None:
                edges = band.reach(1e15)  # an open end runs out of the picture
                axes.fill_between(edges, limit, beyond, color=_FORBIDDEN, linewidth=1.5)
                axes.plot(edges, [limit, limit], color=_MISSED, linewidth=1, marker="|", ms=4)


def _mark_axes(axes: Any) -> None:
    from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

    first, last = axes.get_xlim()
    axes.set_xscale("log")
    if last / first < 8:
        axes.xaxis.set_major_locator(MaxNLocator(4))
    elif last / first < 300:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axes.xaxis.set_major_locator(LogLocator(numticks=8))
    for axis, unit in ((axes.xaxis, "Hz"), (axes.yaxis, "V")):
        axis.set_major_formatter(EngFormatter(unit))
        axis.set_minor_formatter(NullFormatter())
    axes.tick_params(labelsize=8)
    axes.grid(color="0.5", alpha=0.25, linewidth=0.6)
