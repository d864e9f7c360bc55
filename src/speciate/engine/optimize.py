"""`minimize` and `maximize`: check the arguments, and start the loop."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from speciate.compiled.arrays import Array
from speciate.compiled.threads import available_cores
from speciate.engine.defaults import default_method
from speciate.engine.fitness import Fitness, as_fitness
from speciate.engine.loop import Run
from speciate.engine.method import Method
from speciate.engine.progress import ProgressBar
from speciate.engine.result import Result
from speciate.engine.search import Search, new_state
from speciate.engine.state import Problem
from speciate.engine.stopping import Limits, Stopping
from speciate.errors import check_count, check_function, check_keywords, check_kind
from speciate.spaces.space import Space


class Options(TypedDict, total=False):
    """The keywords of `minimize` and `maximize`."""

    method: Method | None
    seed: int | None
    vectorized: bool
    workers: int | None
    initial: Sequence[Any] | Array | None
    max_evaluations: int | None
    max_generations: int | None
    max_seconds: float | None
    max_stall: int | None
    target: float | None
    callback: Callable[[Result], object] | None
    progress: bool | None


def minimize(
    fitness: Callable[[Any], Any] | Fitness, space: Space, **options: Unpack[Options]
) -> Result:
    """Search `space` for the genome with the lowest `fitness`.

    Args:
        fitness: A function of one genome, in plain Python or `numba.njit`. NaN ranks last.
        space: The kind of genome, such as `Bits(100)`.
        method: The recipe, such as `GA(population=200)`. The default suits the space.
        seed: Fixes the run, whatever the number of workers.
        vectorized: The function takes one genome a row and returns one value a row.
        workers: The number of threads for compiled work. The default is every core.
        initial: Genomes to start from.
        max_evaluations: Never exceeded.
        max_generations: Not counting the first, random one.
        max_seconds: Decides only where the run ends, not its course.
        max_stall: Stop after this many generations without a better best.
        target: Stop after the generation that reaches this fitness.
        callback: Gets the `Result` so far after each generation, and returns True to stop.
        progress: Whether to show a bar on standard error. The default is to on a terminal.

    With no budget, a run ends when it stops gaining. Ctrl-C returns the result so far.
    """
    return _optimize(1.0, fitness, space, options)


def maximize(
    fitness: Callable[[Any], Any] | Fitness, space: Space, **options: Unpack[Options]
) -> Result:
    """Search `space` for the genome with the highest `fitness`. See `minimize` for the keywords."""
    return _optimize(-1.0, fitness, space, options)


def _optimize(
    sign: float, function: Callable[[Any], Any] | Fitness, space: Space, options: Options
) -> Result:
    check_keywords(options, Options.__annotations__)
    fitness = as_fitness(function, options.get("vectorized", False))
    check_kind("space", space, Space, "Bits(100)")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    seed = check_count("seed", given.get("seed", int.from_bytes(os.urandom(4))), 0, 2**128)
    if "callback" in given:
        check_function("callback", given["callback"])
    problem = Problem(
        space=space,
        signs=np.array([sign]),
        threads=check_count("workers", given.get("workers", available_cores()), 1, 1024),
        initial=space.encode(given["initial"]) if "initial" in given else None,
    )
    method = given.get("method") or default_method(problem)
    check_kind("method", method, Method, "GA()")
    limits = Limits(**{name: given.get(name) for name in Limits.__annotations__})
    stopping = Stopping(limits, problem)
    search = Search(problem, method, new_state(problem, seed))
    progress = ProgressBar(given.get("progress"))
    return Run(search, fitness, stopping, seed, given.get("callback"), progress).finish()
