"""From the user's keywords to a search, new or resumed."""

import os
from collections.abc import Callable, Sequence, Sized
from typing import Any, NamedTuple, TypedDict

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.compiled.threads import available_cores
from speciate.engine.checkpoint import Checkpoint
from speciate.engine.defaults import default_method
from speciate.engine.islands.recipe import Islands
from speciate.engine.method import Method
from speciate.engine.search import Search, new_state
from speciate.engine.state import Problem
from speciate.errors import InputError, check_count, check_function, check_kind
from speciate.spaces.space import Space

MAX_OBJECTIVES = 100
_SIGNS = {
    "min": 1.0,
    "minimize": 1.0,
    "minimise": 1.0,
    "max": -1.0,
    "maximize": -1.0,
    "maximise": -1.0,
}


class SearchOptions(TypedDict, total=False):
    """The keywords that shape a search, whoever evaluates its genomes."""

    method: Method | None
    seed: int | None
    objectives: int | str | Sequence[str] | None
    cases: int | None
    constraints: int | Callable[[Any], Any] | None
    repair: Callable[[Any], Any] | None
    initial: Sequence[Any] | Array | None
    noisy: bool
    workers: int | None
    checkpoint: str | os.PathLike[str] | None


class Setup(NamedTuple):
    """A search, ready to go on."""

    search: Search
    seed: int
    checkpoint: Checkpoint | None


def _signs(objectives: Any, sign: float | None) -> FloatArray:
    """`sign` is the direction in the name of the function that was called, if any."""
    if not isinstance(objectives, str | Sequence):
        return np.full(check_count("objectives", objectives, 1, MAX_OBJECTIVES), sign or 1.0)
    words = [objectives] if isinstance(objectives, str) else objectives
    signs = [_SIGNS.get(str(word).lower()) for word in words]
    if None in signs or not 1 <= len(signs) <= MAX_OBJECTIVES:
        raise InputError(
            f"objectives must be a count, or 'min' or 'max' for each, not {objectives!r}."
        )
    if sign and sign not in signs:
        raise InputError(f"objectives={objectives!r} contradicts the function that was called.")
    return np.array(signs)


def set_up(
    space: Space,
    sign: float | None,
    given: dict[str, Any],
    forgiving: bool = False,
    islands: Islands | None = None,
) -> Setup:
    """Check the `given` keywords, none of which is None, and load the checkpoint if it exists."""
    check_kind("space", space, Space, "Reals(10, -5, 5)")
    signs, constraints = _signs(given.get("objectives", 1), sign), given.get("constraints", 0)
    if isinstance(constraints, list | tuple):
        raise InputError("constraints must be one function, which may return several values.")
    extra = 0 if callable(constraints) else check_count("constraints", constraints, 0, 10**6)
    if "repair" in given:
        check_function("repair", given["repair"])
    cases = check_count("cases", given["cases"], 1, 10**7) if "cases" in given else 0
    if cases and len(signs) > 1:
        raise InputError("cases are summed into one objective, so objectives cannot be several.")
    initial = given.get("initial", ())
    problem = Problem(
        space=space,
        signs=signs,
        threads=check_count("workers", given.get("workers", available_cores()), 1, 1024),
        initial=None if isinstance(initial, Sized) and not len(initial) else space.encode(initial),
        noisy=bool(given.get("noisy")),
        outputs=(cases or len(signs)) + extra,
        cases=cases,
        forgiving=forgiving,
        islands=islands.count if islands else 1,
    )
    method = given["method"] if "method" in given else default_method(problem)
    check_kind("method", method, Method, "GA()")
    seed = check_count("seed", given["seed"], 0, 2**128) if "seed" in given else None
    recipe = (method, islands) if islands else method
    checkpoint = Checkpoint(given["checkpoint"], problem, recipe) if "checkpoint" in given else None
    if checkpoint and (stored := checkpoint.load(seed)):
        state, seed = stored
    else:
        seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        state = new_state(problem, seed)
    search = Search(problem, method, state, given.get("repair"))
    if checkpoint:
        checkpoint.check_memory(state, search.strategy)
    return Setup(search, seed, checkpoint)
