"""Designing a filter: the search, and what it found."""

from concurrent.futures import Executor
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from speciate.circuits.circuit import Circuit
from speciate.circuits.finishing.choosing import Finished, finish, judged
from speciate.circuits.finishing.peaks import CEILINGS, overshoot, with_ceiling
from speciate.circuits.margins import Margin
from speciate.circuits.search.fitness import UNMET, DesignFitness, search_space
from speciate.circuits.search.method import CHAMPIONS, CircuitSearch
from speciate.circuits.specification import FilterSpecification
from speciate.circuits.tuning.tuner import Terms, Tuner
from speciate.engine.interrupts import InterruptGuard
from speciate.engine.islands.recipe import Islands
from speciate.engine.optimize import minimize
from speciate.engine.result import Result
from speciate.errors import check_kind

PATIENCE = 300
"""Generations without a better circuit after which a search ends."""
_GOOD_YIELD = 0.95
_YIELD_PER_PART, _DECIBELS_PER_PART = 0.02, 0.05  # what a part must gain to be worth adding
_YIELD_PER_PEAK = 0.019  # less than a part, so none is spent on what no limit forbids


@dataclass(frozen=True)
class Design:
    """The best circuit of a search, and how it stands against the limits.

    Attributes:
        circuit: Its values are exactly those to write out.
        margins: One for each limit of each band, in the bands' order.
        simulations: How many times a circuit was solved over frequency, tuning and checks
            included. A solve with slopes counts once more for each output.
        seed: The seed, also when it was drawn at random. Pass it to repeat the search.
        reason: Why the search ended: "max_stall" when it stopped finding better circuits,
            "max_evaluations", "max_seconds" or "interrupted".
        yield_: The share of copies, with parts anywhere within the tolerance, that meet the
            limits. None without a tolerance.
        smaller: The parts and the yield of a smaller circuit that also meets the limits, if one
            was passed over for its low yield.
    """

    circuit: Circuit
    margins: tuple[Margin, ...]
    simulations: int
    seed: int
    reason: str
    yield_: float | None = None
    smaller: tuple[int, float] | None = None

    @property
    def misses(self) -> tuple[Margin, ...]:
        """The limits that are broken."""
        return tuple(margin for margin in self.margins if not margin.met)

    @property
    def met(self) -> bool:
        """Whether every limit holds throughout its band."""
        return not self.misses


def design_circuit(
    specification: FilterSpecification,
    *,
    seed: int | None = None,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    max_stall: int | None = None,
    workers: int | None = None,
    islands: int | Islands | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Design:
    """Search for the circuit with the fewest parts that meets a specification.

    If none is found, a second search allows extreme values. If that fails too, the design holds
    the nearest circuit, and its `met` is False. With a tolerance, a yield below 95% starts another
    search, which may spend parts to raise it. If the circuit peaks where no limit applies, further
    searches look for a flatter one as small. The budgets are for all of them together.

    Args:
        specification: Such as `FilterSpecification.read("lowpass.toml")`.
        seed: Fixes the design, whatever the workers or the executor.
        max_evaluations: The most tuned circuits to score. Each stands for many simulations.
        max_seconds: Ends the search, but not the checks on its result.
        max_stall: Stop after so many generations without a better circuit. The default is 300.
        workers: Threads; by default one for each core.
        islands: So many populations in a ring, or an `Islands`.
        executor: Where the islands run, such as Dask's `client.get_executor()`.
        progress: Whether to show a bar on standard error. By default it shows on a terminal.
    """
    example = "FilterSpecification.read('lowpass.toml')"
    check_kind("specification", specification, FilterSpecification, example)
    asked, ceilings, began = specification, list(CEILINGS), perf_counter()
    options: dict[str, Any] = {"seed": seed, "workers": workers, "progress": progress}
    options |= {"max_evaluations": max_evaluations, "max_seconds": max_seconds}
    options |= {"max_stall": PATIENCE if max_stall is None else max_stall}
    options |= {"islands": islands, "executor": executor}
    terms, found, simulations = Terms(), list[Finished](), 0
    while not found or options["max_evaluations"] != 0:
        space = search_space(asked)
        try:
            result = minimize(
                DesignFitness(space, terms), space, method=CircuitSearch(space, terms), **options
            )
        except KeyboardInterrupt:  # before this search had a circuit
            if not found:
                raise
            reason = "interrupted"
            break
        with InterruptGuard() as guard:
            finished, spent = _finish(asked, terms, result)
            if asked is not specification:
                finished, more = judged(finished.circuit, specification, result.seed)
                spent += more
        found, simulations = [*found, finished], simulations + spent
        reason = "interrupted" if guard.is_pending else result.reason
        options |= {"seed": result.seed, "initial": [result.best]}
        best = max(found, key=_worth)
        if reason != "max_stall":
            break
        if asked is specification and (following := _next_terms(terms, best)) is not None:
            terms = following
        elif best.met and ceilings and (flatter := with_ceiling(best.circuit, ceilings.pop(0))):
            asked, options["initial"] = flatter, None
        else:
            break
        if max_seconds is not None:
            options["max_seconds"] = max(max_seconds - (perf_counter() - began), 0)
        if max_evaluations is not None:
            options["max_evaluations"] -= result.evaluations
    best = max(found, key=_worth)
    sizes = ((len(each.circuit.parts), each.yield_ or 0.0) for each in found if each.met)
    smaller = min((size for size in sizes if size[0] < len(best.circuit.parts)), default=None)
    seed = options["seed"]
    return Design(best.circuit, best.margins, simulations, seed, reason, best.yield_, smaller)


def _next_terms(terms: Terms, best: Finished) -> Terms | None:
    """Those of another search, if one could help."""
    if not best.met:
        return None if terms.wide else Terms(wide=True)
    is_fragile = best.yield_ is not None and best.yield_ < _GOOD_YIELD
    return terms._replace(robust=True) if is_fragile and not terms.robust else None


def _worth(option: Finished) -> tuple[bool, float]:
    parts = len(option.circuit.parts)
    if option.met:
        peak = _YIELD_PER_PEAK * (1 - 1 / overshoot(option.circuit))
        return True, (option.yield_ or 0) - _YIELD_PER_PART * parts - peak
    return False, min(margin.decibels for margin in option.margins) - _DECIBELS_PER_PART * parts


def _finish(
    specification: FilterSpecification, terms: Terms, result: Result
) -> tuple[Finished, int]:
    """A search's best circuit as it is written out, and all the simulations that it took."""
    members = result.population
    equals = (members[at] for at in np.flatnonzero(result.population_fitness == result.fitness))
    finalists = list({each.packed: each for each in (result.best, *equals)}.values())[:CHAMPIONS]
    netlists = [each.netlist for each in finalists]
    # Centring for the tolerance can cost the nominal limits, so both ways are tried.
    ways = (False, True) if specification.tolerance else (False,)
    tuners = [Tuner(specification, terms._replace(robust=way), 1) for way in ways]
    finished = [finish(each, result.seed, netlists, result.fitness < UNMET) for each in tuners]
    simulations = result.counts["simulations"] + sum(each.simulations for each in tuners)
    return max(finished, key=_worth), simulations
