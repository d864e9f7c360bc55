"""What a filter must do: its source, its loads and the limits on each output."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from speciate.circuits.contradictions import refuse_contradictions
from speciate.circuits.quantities import read_quantity, spell
from speciate.errors import InputError, check_count, check_kind, require_known, settle

MAX_PARTS, MAX_OUTPUTS, MAX_BANDS, MAX_TEXT = 40, 8, 200, 60
MAX_TOLERANCE = 0.3
SERIES = ("E6", "E12", "E24", "E48", "E96")
OPEN_END = 1000
"""An open end is drawn and swept to this many times beyond the outermost frequency given."""

_HERTZ, _OHMS, _VOLTS = ("Hz", 1e-9, 1e15), ("ohm", 1e-6, 1e12), ("V", 1e-15, 1e9)
_KINDS = {"resistor": "R", "inductor": "L", "capacitor": "C"}


@dataclass(frozen=True)
class Band:
    """Limits on the amplitude at one output, at every frequency from `from_hz` to `to_hz`.

    Numbers may be text with a prefix, such as "4.7 kHz". `from_hz=0` and `to_hz=math.inf` leave an
    end open, and equal frequencies make a band of one point.
    """

    from_hz: float = 0.0
    to_hz: float = math.inf
    min_volts: float | None = None
    max_volts: float | None = None
    output: str = "out"
    stand_ins: tuple[float, ...] = field(default=(), repr=False, kw_only=True)
    """Those of its ends that a specification put in the place of 0 or infinity."""

    def __post_init__(self) -> None:
        first = _edge("from_hz", self.from_hz, 0.0, ("dc",))
        last = _edge("to_hz", self.to_hz, math.inf, ("inf", "infinity", "∞"))
        if first > last:
            raise InputError(f"from_hz, {spell(first, 'Hz')}, is above to_hz, {spell(last, 'Hz')}.")
        low, high = self.min_volts, self.max_volts
        if low is not None:
            low = _edge_volts("min_volts", low)
        if high is not None and (high := _edge_volts("max_volts", high)) is None:
            raise InputError("No filter gives exactly 0 V; make max_volts small, such as 0.001.")
        if low is None and high is None:
            raise InputError("A band needs a min_volts above 0, a max_volts or both.")
        if low is not None and high is not None and low >= high:
            raise InputError(
                f"min_volts, {spell(low, 'V')}, must be below max_volts, {spell(high, 'V')}."
            )
        output = _text("output", self.output)
        settle(self, from_hz=first, to_hz=last, min_volts=low, max_volts=high, output=output)

    def reach(self, factor: float = math.inf) -> tuple[float, float]:
        """The two ends, with an open one this `factor` further out; by default as it was given."""
        first = self.from_hz / factor if self.from_hz in self.stand_ins else self.from_hz
        return first, self.to_hz * factor if self.to_hz in self.stand_ins else self.to_hz


@dataclass(frozen=True)
class FilterSpecification:
    """A source behind a resistance, one or more loads, and the bands that a filter must keep to.

    Whatever no passive circuit could meet, or needs no circuit, raises `InputError`. Once made,
    every band has finite ends above 0 Hz, and names its output as `outputs` spells it.
    """

    source_volts: float
    source_ohms: float
    load_ohms: float | Mapping[str, float] = field(hash=False)
    """A number for the one output "out", or the ohms of each output by its name."""
    bands: Sequence[Band]
    kinds: str = "LC"
    """The parts to build with: any of R, L and C, kept in that order."""
    max_parts: int = 20
    values: str | None = None
    """One of `SERIES`, to use only standard values."""
    inductor_q: float | None = None
    """Gives each inductor the fixed series resistance that makes this its Q at `q_hz`."""
    tolerance: float = 0.0
    """How far each value may be off either way, as 0.05 or "5%"."""
    inductor_q_hz: float | None = None
    """Where `inductor_q` holds; by default at `centre_hz`."""
    title: str = ""

    def __post_init__(self) -> None:
        settle(
            self,
            source_volts=read_quantity("source_volts", self.source_volts, *_VOLTS),
            source_ohms=read_quantity("source_ohms", self.source_ohms, *_OHMS),
            load_ohms=_loads(self.load_ohms),
            kinds=_kinds(self.kinds),
            max_parts=check_count("max_parts", self.max_parts, 1, MAX_PARTS),
            values=_series(self.values),
            tolerance=_tolerance(self.tolerance),
            title="" if self.title == "" else _text("title", self.title, 4 * MAX_TEXT),
        )
        if self.inductor_q is not None:
            settle(self, inductor_q=read_quantity("inductor_q", self.inductor_q, "", 0.1, 1e9))
        if self.inductor_q_hz is not None:
            if self.inductor_q is None:
                raise InputError("inductor_q_hz says where inductor_q holds, so it needs that too.")
            settle(self, inductor_q_hz=read_quantity("inductor_q_hz", self.inductor_q_hz, *_HERTZ))
        settle(self, bands=_assigned(self.bands, self.outputs))
        refuse_contradictions(self)
        settle(self, bands=_closed(self.bands))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "FilterSpecification":
        """Read a TOML file with these fields as its keys, and a `[[band]]` for each band."""
        from speciate.circuits.reading import read_specification

        return read_specification(Path(path))

    @property
    def outputs(self) -> tuple[str, ...]:
        """The outputs' names."""
        return tuple(self.load_ohms) if isinstance(self.load_ohms, Mapping) else ("out",)

    @property
    def loads(self) -> tuple[float, ...]:
        """The ohms at each of `outputs`."""
        ohms = self.load_ohms
        return tuple(ohms.values()) if isinstance(ohms, Mapping) else (ohms,)

    @property
    def span_hz(self) -> tuple[float, float]:
        """The lowest and the highest frequency of any band."""
        return min(band.from_hz for band in self.bands), max(band.to_hz for band in self.bands)

    @property
    def edges_hz(self) -> list[float]:
        """The different ends of the bands, in order."""
        return sorted({edge for band in self.bands for edge in (band.from_hz, band.to_hz)})

    @property
    def corners_hz(self) -> list[float]:
        """Where the response has to change, in order: the bands' edges, but for the outermost."""
        edges = self.edges_hz
        return edges[1:-1] or edges

    @property
    def centre_hz(self) -> float:
        """The geometric mean of the corners."""
        corners = self.corners_hz
        return math.exp(math.fsum(map(math.log, corners)) / len(corners))

    @property
    def q_hz(self) -> float:
        """The frequency at which inductors have `inductor_q`."""
        return self.inductor_q_hz or float(f"{self.centre_hz:.3g}")

    @property
    def ohms_per_henry(self) -> float:
        """An inductor's series resistance is its value times this, which is 0 without losses."""
        return 2 * math.pi * self.q_hz / self.inductor_q if self.inductor_q else 0.0


def _edge(name: str, given: object, open_end: float, words: tuple[str, ...]) -> float:
    if given is None or (isinstance(given, str) and given.strip().lower() in words):
        return open_end
    if read_quantity(name, given, "Hz", 0, math.inf if given == math.inf else 1e300) == open_end:
        return open_end
    return read_quantity(name, given, *_HERTZ)


def _edge_volts(name: str, given: object) -> float | None:
    """The limit, or None for 0."""
    if isinstance(given, str) and given.strip().lower().endswith("db"):
        raise InputError(f"{name} is in volts, not dB; 60 dB below 1 V is 0.001.")
    if read_quantity(name, given, "V", 0, _VOLTS[2]) == 0:
        return None
    return read_quantity(name, given, *_VOLTS)


def _text(name: str, given: object, longest: int = MAX_TEXT) -> str:
    if not isinstance(given, str) or not given.strip() or len(given) > longest:
        raise InputError(f"{name} must be text of 1 to {longest} characters, not {given!r:.80}.")
    text = " ".join(given.split())
    if not re.sub("[\u200c\u200d]", "", text).isprintable():  # Persian and emoji need joiners
        raise InputError(f"{name} must not hold control characters, as {given!r:.80} does.")
    return text


def _loads(given: object) -> float | dict[str, float]:
    if isinstance(given, list | tuple):
        raise InputError("Give each load a name, as in load_ohms = {woofer = 8, tweeter = 8}.")
    if not isinstance(given, Mapping):
        return read_quantity("load_ohms", given, *_OHMS)
    check_count("The number of outputs", len(given), 1, MAX_OUTPUTS)
    loads: dict[str, float] = {}
    for key, ohms in given.items():
        name = _text("An output's name", key)
        if re.fullmatch(r"0|in|n[0-9]+", name):
            raise InputError(f"The name {name!r} belongs to another node; rename that output.")
        if name.casefold() in map(str.casefold, loads):
            raise InputError(f"Two outputs are called {name!r}; letter case does not count.")
        loads[name] = read_quantity(f"load_ohms of {name!r}", ohms, *_OHMS)
    return loads


def _kinds(given: object) -> str:
    words = given if isinstance(given, list | tuple) else [given]
    letters = ""
    if all(isinstance(word, str) for word in words):
        for word in re.split(r"[\s,+/]+", " ".join(map(str, words)).lower()):
            letters += _KINDS.get(word.removesuffix("s"), word.upper())
    if not letters or not set(letters) <= set("RLC"):
        raise InputError(f'kinds must be some of R, L and C, as in "LC", not {given!r:.80}.')
    return "".join(kind for kind in "RLC" if kind in letters)


def _series(given: object) -> str | None:
    name = re.sub(r"[ -]", "", given.upper()) if isinstance(given, str) else given
    if name is None or name == "ANY":
        return None
    if not isinstance(name, str) or name not in SERIES:
        raise InputError(f"values must be {', '.join(SERIES)} or any, not {given!r:.80}.")
    return name


def _tolerance(given: object) -> float:
    try:
        if isinstance(given, str) and (text := given.strip().lstrip("±")).endswith("%"):
            return read_quantity("", text[:-1], "", 0, 100 * MAX_TOLERANCE) / 100
        return read_quantity("", given, "", 0, MAX_TOLERANCE)
    except InputError:
        raise InputError(
            f'tolerance must be from 0 to {MAX_TOLERANCE:.0%}, written as 0.05 or "5%", '
            f"not {given!r:.80}."
        ) from None


def _assigned(bands: object, outputs: tuple[str, ...]) -> tuple[Band, ...]:
    """The bands, each with its output's own spelling."""
    if not isinstance(bands, Sequence) or isinstance(bands, str) or not bands:
        raise InputError(f"bands must be a list of at least one Band, not {bands!r:.80}.")
    check_count("The number of bands", len(bands), 1, MAX_BANDS)
    names = {"out": outputs[0]} if len(outputs) == 1 else {}
    names |= {name.casefold(): name for name in outputs}
    for number, band in enumerate(bands, 1):
        check_kind(f"Band {number}", band, Band, "Band(0, 1000, min_volts=0.97)")
        if band.output.casefold() not in names:
            if band.output == "out":
                raise InputError(f"Band {number} must name its output: {' or '.join(outputs)}.")
            require_known("load for the output", band.output, outputs)
    return tuple(replace(band, output=names[band.output.casefold()]) for band in bands)


def _closed(bands: Sequence[Band]) -> tuple[Band, ...]:
    edges = [edge for band in bands for edge in (band.from_hz, band.to_hz) if 0 < edge < math.inf]
    if not edges:
        raise InputError("At least one band needs a from_hz or a to_hz other than 0 and inf.")
    first, last = max(min(edges) / OPEN_END, _HERTZ[1]), min(max(edges) * OPEN_END, _HERTZ[2])
    return tuple(
        replace(
            band,
            from_hz=max(band.from_hz, first),
            to_hz=min(band.to_hz, last),
            stand_ins=band.stand_ins
            + (first,) * (band.from_hz == 0)
            + (last,) * (band.to_hz > last),
        )
        for band in bands
    )
