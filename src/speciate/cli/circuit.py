"""`speciate circuit`: design a passive filter, and say how it stands against its limits."""

from __future__ import annotations

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from speciate.cli import options
from speciate.cli.plots import check_plot, save_plot
from speciate.cli.searching import INFEASIBLE, INTERRUPTED, searching
from speciate.cli.terminal import complain, remark, say
from speciate.errors import InputError
from speciate.files import check_writable, write_atomically

if TYPE_CHECKING:
    from speciate.circuits.design import Design


def circuit(
    path: Annotated[
        Path,
        Argument(
            metavar="SPEC.toml", help="The source, the loads and the limits.", show_default=False
        ),
    ],
    seed: options.Seed = 0,
    netlist: Annotated[
        Path | None, Option(metavar="OUT.cir", help="Save the SPICE deck instead of printing it.")
    ] = None,
    plot: options.Plot = None,
    kinds: Annotated[
        str | None, Option(metavar="RLC", help="The kinds of part; by default LC.")
    ] = None,
    max_parts: Annotated[
        int | None, Option(metavar="N", help="The most parts; by default 20.")
    ] = None,
    values: Annotated[
        str | None, Option(metavar="SERIES", help="Only standard values, such as E12 or E24.")
    ] = None,
    tolerance: Annotated[
        str | None, Option(metavar="5%", help="How far parts may be off; reports the yield.")
    ] = None,
    inductor_q: Annotated[
        float | None, Option(metavar="Q", help="Give inductors the losses of this Q.")
    ] = None,
    max_seconds: Annotated[float | None, Option(metavar="S", help="A time limit.")] = None,
    max_evaluations: Annotated[
        int | None, Option(metavar="N", help="The most circuits to tune and score.")
    ] = None,
    workers: options.Workers = None,
    islands: options.Islands = None,
    cluster: options.Cluster = None,
) -> None:
    """Design a passive filter with as few parts as it can find.

    The exit status is 0 only if every limit holds. Options for parts may also be keys of the file.
    For example:

    \b
      source_volts = 2.0
      source_ohms = 1000
      load_ohms = 1000
      [[band]]
      from_hz = 1
      to_hz = 1000
      min_volts = 0.97
      [[band]]
      from_hz = 2000
      to_hz = 100000
      max_volts = 0.001
    """
    from speciate.circuits.reading import read_specification

    started = perf_counter()
    options.check_run(seed, workers, max_seconds)
    options.check_limit("--max-evaluations", max_evaluations)
    options.check_limit("--islands", islands)
    given = {"kinds": kinds, "max_parts": max_parts, "values": values, "tolerance": tolerance}
    changes = {
        key: it for key, it in (given | {"inductor_q": inductor_q}).items() if it is not None
    }
    specification = read_specification(path, **changes)
    _check_outputs(path, netlist, plot)

    from speciate.circuits.design import design_circuit

    with searching(cluster) as executor:
        design = design_circuit(
            specification,
            seed=seed,
            max_seconds=max_seconds,
            max_evaluations=max_evaluations,
            workers=workers,
            islands=islands,
            executor=executor,
        )
    remark(f"Took {perf_counter() - started:.1f} s and {design.simulations:,} simulations.")
    if design.reason == "interrupted":
        _deliver(design, None, None)
        complain("Stopped early, so this is the best so far, and no file was written.")
        raise Exit(INTERRUPTED)
    _deliver(design, netlist, plot)


def _check_outputs(specification: Path, netlist: Path | None, plot: Path | None) -> None:
    for path in filter(None, (netlist, plot)):
        check_writable(path)
        if path.exists() and (path.suffix.lower() == ".toml" or path.samefile(specification)):
            raise InputError(f"Saving to {path} would overwrite a specification; use another name.")
    check_plot(plot, {"--netlist": netlist})
    if plot is not None:
        from speciate.circuits.drawing.picture import require_extra

        require_extra()


def _deliver(design: Design, netlist: Path | None, plot: Path | None) -> None:
    """Print and save the design. If either fails, the other still has it."""
    from speciate.circuits.deck import spice_deck
    from speciate.cli.circuit_report import advice, miss_sentence, report

    deck = spice_deck(design.circuit, *map(miss_sentence, design.misses))
    try:
        say(*report(design, None if netlist else deck))
    finally:
        if netlist is not None:
            write_atomically(netlist, deck.encode())
    if plot is not None:
        from speciate.circuits.drawing.picture import plot_design

        save_plot(plot, lambda: plot_design(design))
    if design.misses and design.reason != "interrupted":
        worst = min(design.misses, key=lambda miss: miss.decibels)
        complain(f"{miss_sentence(worst)[:-1]}; {advice(design)}.")
        raise Exit(INFEASIBLE)
