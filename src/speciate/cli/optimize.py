"""`speciate optimize`: run a problem file, and print the result as JSON."""

from __future__ import annotations

import contextlib
import json
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from speciate.cli import options
from speciate.cli.plots import check_plot, save_plot
from speciate.cli.searching import FAILED, INFEASIBLE, INTERRUPTED, searching
from speciate.cli.terminal import complain, remark, say

if TYPE_CHECKING:
    from speciate.engine.result import Result
    from speciate.problems.reading import ProblemFile


def optimize(
    path: Annotated[
        Path,
        Argument(
            metavar="PROBLEM.toml",
            help="The variables, the direction and the fitness.",
            show_default=False,
        ),
    ],
    plot: options.Plot = None,
    islands: options.Islands = None,
    cluster: options.Cluster = None,
) -> None:
    """Optimise a Python function or an outside program.

    The result is JSON. Like a script, the problem file runs the code that it names. For example:

    \b
      function = "model.py:cost"  # or program = ["./simulate", "--size", "{x}"]
      direction = "min"
      max_evaluations = 1000
      [variables]
      x = {type = "real", low = 0, high = 10}
      metal = {type = "choice", values = ["steel", "brass"]}
    """
    from speciate.problems.reading import read_problem

    started = time.perf_counter()
    check_plot(plot, {"PROBLEM.toml": path})
    with _output_as_remarks():
        problem = read_problem(path)
        with searching(cluster) as executor:
            result, error = problem.solve(islands, executor)
    if result is not None and result.best is not None:
        say(*_report(problem, result))
        save_plot(plot, result.plot_front if len(problem.directions) > 1 else result.plot)
    if error or result is None:
        complain(error)
        raise Exit(FAILED)
    if result.reason == "interrupted":
        again = "; the same command resumes" if "checkpoint" in problem.options else ""
        complain(f"Stopped early, so this is the best so far{again}.")
        raise Exit(INTERRUPTED)
    if not result.feasible:
        complain("No feasible solution was found, so this one breaks the constraints least.")
        raise Exit(INFEASIBLE)
    remark(f"Took {time.perf_counter() - started:.1f} s.")


@contextlib.contextmanager
def _output_as_remarks() -> Iterator[None]:
    """Whatever the user's code prints, in any language or worker, stays out of the JSON."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(output, 1)
        os.close(output)


def _report(problem: ProblemFile, result: Result) -> list[str]:
    """JSON with a line for each variable, or for each member of a front."""
    from speciate.problems.values import as_json

    def number(value: float) -> float | str:
        return value if math.isfinite(value) else str(value)  # JSON has no infinity

    values = problem.variables.values
    facts: dict[str, Any] = {"feasible": result.feasible}
    if not result.feasible:
        facts["violation"] = number(result.violation)
    if len(problem.directions) > 1:
        opening, closing = '"front": [', "]"
        entries = [
            as_json({"fitness": [*map(number, fitness)], "variables": values(genome)})
            for genome, fitness in zip(result.front, result.front_fitness.tolist(), strict=True)
        ]
    else:
        opening, closing, facts["fitness"] = '"best": {', "}", number(result.fitness)
        entries = [f"{as_json(name)}: {as_json(it)}" for name, it in values(result.best).items()]
    facts |= {name: getattr(result, name) for name in ("evaluations", "failures", "reason", "seed")}
    return [
        "{",
        f"  {opening}",
        *(f"    {entry}," for entry in entries[:-1]),
        f"    {entries[-1]}",
        f"  {closing},",
        *json.dumps(facts, indent=2).splitlines()[1:],
    ]
