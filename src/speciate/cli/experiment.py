"""`speciate experiment`: run a classic experiment, or list them."""

import importlib
from time import perf_counter
from typing import Annotated

from typer import Argument

from speciate.cli import options
from speciate.cli.plots import check_plot, save_plot
from speciate.cli.terminal import activity, aligned, remark, say, wrapped
from speciate.errors import InputError, check_count, require_known
from speciate.experiments import SUMMARIES
from speciate.experiments.report import Report, Table


def experiment(
    name: Annotated[str | None, Argument(metavar="NAME", help="Leave it out to list them.")] = None,
    seed: options.Seed = 0,
    plot: options.Plot = None,
) -> None:
    """Run a classic experiment, beside its published figures."""
    check_count("--seed", seed, 0)
    if name is None:
        if plot is not None:
            raise InputError("--plot needs an experiment's name; 'speciate experiment' lists them.")
        say(*_table_lines(Table([[*entry] for entry in SUMMARIES.items()], left=2)))
        return
    require_known("experiment", name := name.lower(), SUMMARIES)
    check_plot(plot, {})
    if plot is not None and name == "lowpass":
        from speciate.circuits.drawing.picture import require_extra

        require_extra()
    started = perf_counter()
    with activity(f"Running {name}..."):
        report = importlib.import_module(f"speciate.experiments.{name.replace('-', '_')}").run(seed)
    say(SUMMARIES[name], *report_lines(report))
    save_plot(plot, report.draw)
    remark(f"Took {perf_counter() - started:.1f} s.")


def report_lines(report: Report) -> list[str]:
    """Each part after a blank line."""
    blocks = (_table_lines(p) if isinstance(p, Table) else wrapped(p) for p in report.parts)
    return [line for block in blocks for line in ("", *block)]


def _table_lines(table: Table) -> list[str]:
    return [line.rstrip() for line in aligned(table.rows, table.left)]
