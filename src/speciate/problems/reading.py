"""Reading a problem file, and running what it describes."""

import os
import warnings
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from speciate.engine.fitness import FitnessError
from speciate.engine.islands.recipe import Islands
from speciate.engine.optimize import maximize, minimize
from speciate.engine.result import Result
from speciate.errors import InputError, check_count, require_known
from speciate.files import read_toml
from speciate.problems.function import Function
from speciate.problems.program import DEFAULT_TIMEOUT, Program
from speciate.problems.values import EvaluationError, Variables, as_json
from speciate.problems.variables import read_variables
from speciate.spaces.space import Space

MAX_BYTES = 2**24

# These go to the engine as they are, and it checks them.
_KEYWORDS = (
    *("max_evaluations", "max_generations", "max_seconds", "max_stall", "target"),
    *("seed", "workers", "noisy", "on_error"),
)
_OWN = ("function", "program", "timeout", "direction", "constraints", "checkpoint")
_SETTINGS = (*_OWN, "islands", *_KEYWORDS)
_DIRECTIONS = ("min", "minimize", "minimise", "max", "maximize", "maximise")


@dataclass(frozen=True)
class ProblemFile:
    """A checked problem. Paths in the file are relative to its folder."""

    space: Space
    variables: Variables
    fitness: Function | Program
    directions: tuple[str, ...]
    """For each objective, "min" or "max"."""
    options: dict[str, Any]

    def solve(
        self, islands: int | None = None, executor: Executor | None = None
    ) -> tuple[Result | None, str]:
        """The result, or what there is of it, and the sentence for an error that ended the run."""
        optimize, options = minimize, {**self.options, "executor": executor}
        if islands is not None:
            options["islands"] = replace(options.get("islands", Islands(1)), count=islands)
        if len(self.directions) > 1:
            options = {**options, "objectives": self.directions}
        elif self.directions == ("max",):
            optimize = maximize
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "No genome met")  # the result says so itself
                return optimize(self.fitness, self.space, **options), ""
        except FitnessError as error:
            if not isinstance(error.__cause__, EvaluationError):
                return (
                    error.result,
                    f"A worker crashed or was lost ({type(error.__cause__).__name__}).",
                )
            genome = as_json(self.variables.values(error.genome))
            genome = genome if len(genome) <= 2000 else f"{genome[:2000]}..."
            return error.result, f"For {genome}, {error.__cause__}."


def read_problem(path: Path) -> ProblemFile:
    """Read and check a problem file. This runs the Python files that it names."""
    table = read_toml(path, MAX_BYTES)
    try:
        return _problem(table, Path(os.path.abspath(path)).parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _directions(given: Any) -> tuple[str, ...]:
    if not given:
        raise InputError('It needs a direction: "min", "max" or a list with one an objective.')
    words = given if isinstance(given, list) else [given]
    words = [word.lower() if isinstance(word, str) else word for word in words]
    for word in words:
        require_known("direction", word, _DIRECTIONS)
    return tuple(word[:3] for word in words)


def _islands(given: Any) -> Islands:
    if not isinstance(given, dict):
        return Islands(given)
    for key in given:
        require_known("key of islands", key, [field.name for field in fields(Islands)])
    return Islands(given.pop("count", None), **given)


def _problem(table: dict[str, Any], folder: Path) -> ProblemFile:
    if "objectives" in table:
        raise InputError('Give the objectives by their directions: direction = ["min", "max"].')
    for key in table:
        require_known("key", key, (*_SETTINGS, "variables"))
    space, variables = read_variables(table.get("variables"), _SETTINGS)
    directions = _directions(table.get("direction"))
    options = {key: table[key] for key in _KEYWORDS if key in table}
    if not isinstance(options.get("noisy", False), bool):
        raise InputError(f"noisy must be true or false, not {options['noisy']!r:.80}.")
    if "islands" in table:
        options["islands"] = _islands(table["islands"])
    if "checkpoint" in table:
        name = table["checkpoint"]
        if not isinstance(name, str) or not name or "\0" in name:
            raise InputError(f"checkpoint must be a file's name, not {name!r:.80}.")
        options["checkpoint"] = folder / name
    if ("function" in table) == ("program" in table):
        raise InputError(
            'It needs either function = "file.py:function" or program = ["./program", ...].'
        )
    if "timeout" in table and "function" in table:
        raise InputError("timeout applies to a program, not to a function.")
    count, constraints = len(directions), table.get("constraints", 0)
    if isinstance(constraints, str):
        options["constraints"] = Function.read("constraints", constraints, folder, variables)
    elif extra := check_count("constraints, unless it names a function,", constraints, 0):
        options["constraints"], count = extra, count + extra
    fitness = (
        Function.read("function", table["function"], folder, variables)
        if "function" in table
        else Program.read(
            table["program"], table.get("timeout", DEFAULT_TIMEOUT), folder, count, variables
        )
    )
    return ProblemFile(space, variables, fitness, directions, options)
