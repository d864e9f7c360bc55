"""What `speciate circuit` prints: the parts, the deck, and each limit with its worst point."""

from speciate.circuits.circuit import Circuit
from speciate.circuits.deck import named_parts
from speciate.circuits.design import Design
from speciate.circuits.finishing.peaks import stray_peaks
from speciate.circuits.margins import Margin
from speciate.circuits.quantities import UNITS, spell
from speciate.circuits.specification import MAX_PARTS
from speciate.cli.terminal import aligned, wrapped
from speciate.tables.words import counted

_LIMITS = {"max_seconds": "--max-seconds", "max_evaluations": "--max-evaluations"}
_OPEN_ENDS = {0.0: "0 Hz", float("inf"): "infinity"}


def report(design: Design, deck: str | None) -> list[str]:
    """The lines of the whole report."""
    specification = design.circuit.specification
    lines = [*wrapped(_heading(design.circuit)), *_part_lines(design.circuit), ""]
    if deck is not None:
        lines += [*deck.splitlines(), ""]
    lines += [*_limit_lines(design), ""]
    if design.met:
        lines.append("Every limit is met, for the values as written.")
    else:
        lines.append("NOT MET. This is the best circuit that was found.")
        lines += [line for miss in design.misses for line in wrapped(miss_sentence(miss), "", "  ")]
    if design.yield_ is not None:
        lines += wrapped(
            f"Yield: {_percent(design.yield_)} of random copies meet the limits, "
            f"with each value off by up to {specification.tolerance * 100:g}%."
        )
    if design.smaller:
        parts, share = design.smaller
        lines += wrapped(
            f"A circuit of {counted(parts, 'part')} also meets them, with a yield of "
            f"{_percent(share)}. --max-parts {parts} keeps to that size."
        )
    for output, hertz, volts in stray_peaks(design.circuit):
        lines += wrapped(
            f"The output {output!r} peaks at {spell(volts, 'V', 3)} near "
            f"{spell(hertz, 'Hz', 3)}, where nothing limits it. A max_volts there prevents that."
        )
    if design.met and design.reason in _LIMITS:
        lines += wrapped(f"{_LIMITS[design.reason]} ended the search; a longer one may do better.")
    return lines


def miss_sentence(miss: Margin) -> str:
    """Which limit is missed, where and by how much."""
    limit, gap = spell(miss.limit, "V", None), spell(abs(miss.volts - miss.limit), "V", 3)
    which = f"{miss.kind}imum of {limit} at {miss.band.output!r}"
    how = f"{gap} ({-miss.decibels:.3g} dB)" if miss.volts else gap
    return f"The {which} is missed by {how} at {spell(miss.hertz, 'Hz', 5)}."


def advice(design: Design) -> str:
    """What may help when the limits are not met."""
    if design.reason in _LIMITS:
        return f"the search was cut short, so try a larger {_LIMITS[design.reason]}"
    if len(design.circuit.parts) == design.circuit.specification.max_parts < MAX_PARTS:
        return "it has all the parts allowed, so try a larger --max-parts or looser limits"
    return "try looser limits, more freedom in the parts or another --seed"


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 1000 + 1e-9) / 10:g}%"


def _heading(circuit: Circuit) -> str:
    specification, count = circuit.specification, len(circuit.parts)
    text = f"{specification.title or 'Filter'}: {counted(count, 'part')}"
    if specification.values:
        text += f", in {specification.values} values"
    if specification.inductor_q:
        text += f"; inductors have Q {specification.inductor_q:g}"
        text += f" at {spell(specification.q_hz, 'Hz')}"
    return text


def _part_lines(circuit: Circuit) -> list[str]:
    rows = [
        [
            name,
            spell(part.value, UNITS[part.kind], None),
            f"{part.first} to {part.second}",
            f"{spell(part.loss_ohms, 'ohm', None)} in series" if part.loss_ohms else "",
        ]
        for name, part in named_parts(circuit).items()
    ]
    rows += [["wire", "", f"{second} to {first}", ""] for first, second in circuit.wires]
    return [line.rstrip() for line in aligned(rows, 4)]


def _limit_lines(design: Design) -> list[str]:
    rows = [["Output", "Band", "Limit", "Worst", "At", "Margin"]]
    for margin in design.margins:
        band = margin.band
        edges = dict.fromkeys(_OPEN_ENDS.get(edge) or spell(edge, "Hz") for edge in band.reach())
        tiny = abs(margin.decibels) < 0.001
        rows.append(
            [
                band.output,
                " to ".join(edges),
                f"{'>=' if margin.kind == 'min' else '<='} {spell(margin.limit, 'V')}",
                spell(margin.volts, "V", 5),
                spell(margin.hertz, "Hz", 5),
                f"{margin.decibels:{'+.0e' if tiny else '+.3f'}} dB",
            ]
        )
    one_output = len(design.circuit.specification.outputs) == 1
    return aligned([row[one_output:] for row in rows], 3 - one_output)
