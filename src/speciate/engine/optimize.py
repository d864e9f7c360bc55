"""`minimize` and `maximize`."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Literal, Unpack

from speciate.compiled.kernel import is_compiled
from speciate.engine.compiled_fitness import CompiledFitness
from speciate.engine.fitness import BatchFitness, ConstrainedFitness, Fitness, PlainFitness
from speciate.engine.islands.recipe import Islands
from speciate.engine.loop import Run, Watchers
from speciate.engine.memo import CachedFitness
from speciate.engine.progress import ProgressBar
from speciate.engine.result import Result
from speciate.engine.setup import SearchOptions, set_up
from speciate.engine.stopping import Limits, Stopping
from speciate.errors import InputError, check_function, check_keywords, check_kind
from speciate.spaces.space import Space


class Options(SearchOptions, total=False):
    """The keywords of `minimize` and `maximize`."""

    vectorized: bool
    on_error: Literal["raise", "fail"]
    max_evaluations: int | None
    max_generations: int | None
    max_seconds: float | None
    max_stall: int | None
    target: float | None
    callback: Callable[[Result], object] | None
    progress: bool | None
    islands: int | Islands | None
    executor: Executor | None


def minimize(
    fitness: Callable[[Any], Any] | Fitness, space: Space, **options: Unpack[Options]
) -> Result:
    """Search `space` for the genome with the lowest `fitness`.

    Args:
        fitness: A function of one genome, in plain Python or `numba.njit`. NaN ranks last.
        space: The kind of genome, such as `Reals(10, -5, 5)`.
        method: The recipe, such as `GA(population=200)`. The default suits the space.
        seed: Fixes the run, whatever the number of workers.
        vectorized: The function takes one genome a row and returns one value a row.
        workers: Processes for a plain Python fitness, and threads for compiled work. By default a
            Python fitness runs in the caller's thread and compiled work on every core.
        islands: So many populations in a ring, or an `Islands`. Each runs the whole method.
        executor: A `concurrent.futures` executor, such as Dask's `client.get_executor()`. It runs
            the islands, or without islands the fitness. It never changes the result.
        objectives: How many values the fitness returns, or "min" or "max" for each.
        cases: The fitness returns so many values, one for each test case, and their sum counts.
            `LexicaseSelection` reads them singly.
        constraints: A function like the fitness, whose values are at most 0 when they are met; or
            the number of such values that the fitness returns after its objectives.
        repair: A function that mends one genome, in place or by returning it, before it is scored.
        initial: Genomes to start from.
        noisy: The fitness can differ between calls, so it is never cached, and is averaged.
        on_error: "raise" an exception in the fitness, or "fail" the genome as if it were NaN.
        checkpoint: A file for the state. The same call resumes from it.
        max_evaluations: Never exceeded.
        max_generations: Not counting the first, random one.
        max_seconds: Decides only where the run ends, not its course.
        max_stall: Stop after this many generations without a gain.
        target: Stop after the generation that reaches this fitness.
        callback: Gets the `Result` so far after each generation, and returns True to stop.
        progress: Whether to show a bar on standard error. By default it shows on a terminal.

    With no budget, a run ends when it stops gaining. Ctrl-C returns the result so far.
    """
    return _optimize(1.0, fitness, space, options)


def maximize(
    fitness: Callable[[Any], Any] | Fitness, space: Space, **options: Unpack[Options]
) -> Result:
    """Search `space` for the genome with the highest `fitness`. See `minimize` for the keywords."""
    return _optimize(-1.0, fitness, space, options)


def _as_fitness(function: Any, vectorized: bool) -> Fitness:
    if isinstance(function, Fitness):
        return function
    if vectorized:
        return BatchFitness(function)
    return CompiledFitness(function) if is_compiled(function) else PlainFitness(function)


def _as_islands(given: Any) -> Islands | None:
    if isinstance(given, str):
        raise InputError(f"islands needs a count too, as in Islands(8, layout={given!r}).")
    islands = given if isinstance(given, Islands) else Islands(given)
    return islands if islands.count > 1 else None


def _optimize(
    sign: float, function: Callable[[Any], Any] | Fitness, space: Space, options: Options
) -> Result:
    check_keywords(options, Options.__annotations__)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not isinstance(function, Fitness):
        check_function("The fitness", function)
    if "callback" in given:
        check_function("callback", given["callback"])
    if (policy := given.get("on_error", "raise")) not in ("raise", "fail"):
        raise InputError(f"on_error must be 'raise' or 'fail', not {policy!r:.80}.")
    if "executor" in given:
        check_kind("executor", given["executor"], Executor, "client.get_executor()")
    islands = _as_islands(given.get("islands", 1))
    search, seed, checkpoint = set_up(space, sign, given, policy == "fail", islands)
    problem = search.problem
    stopping = Stopping(
        Limits(**{name: given.get(name) for name in Limits.__annotations__}), problem
    )
    vectorized = bool(given.get("vectorized"))
    fitness = _as_fitness(function, vectorized)
    progress = ProgressBar(given.get("progress"), fitness.describe)
    watchers = Watchers(stopping, progress, given.get("callback"), checkpoint)
    workers: Executor | int | None = given.get("executor")
    if workers is None and isinstance(fitness, PlainFitness) and given.get("workers", 1) > 1:
        workers = problem.threads
    # Whole islands could not keep more processes than themselves busy.
    if workers is not None and (
        not islands or (isinstance(workers, int) and workers > islands.count)
    ):
        from speciate.engine.remote.fitness import SpreadFitness

        fitness, workers = SpreadFitness(fitness, workers), None
    if callable(given.get("constraints")):
        fitness = ConstrainedFitness(fitness, _as_fitness(given["constraints"], vectorized))
    if not (problem.noisy or isinstance(function, Fitness)):
        fitness = CachedFitness(fitness)
    if islands:
        from speciate.engine.islands.archipelago import Archipelago

        return Archipelago(search, fitness, watchers, seed, islands, workers).finish()
    return Run(search, fitness, watchers, seed).finish()
