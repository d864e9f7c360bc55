"""Finding formulas: short runs of the engine, each of which adds to one archive of trees."""

import math
import secrets
from collections.abc import Iterable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.stream import derive_key
from speciate.compiled.threads import available_cores
from speciate.engine.learning import Baldwinian, Lamarckian, Learning
from speciate.engine.optimize import minimize
from speciate.engine.result import Result
from speciate.errors import InputError, check_count, check_number
from speciate.formulas.expressions.tree import Tree
from speciate.formulas.functions import AnyFunction, choose_functions, formula_space
from speciate.formulas.model import MAX_SIZE
from speciate.formulas.search.data import Sample, prepare
from speciate.formulas.search.finish import finish
from speciate.formulas.search.fitness import ConstantFitting, Fitter, TreeCost, tree_effort
from speciate.formulas.search.method import FrontSearch
from speciate.formulas.search.seeds import first_guesses
from speciate.spaces.space import Genes

_LEARNING: dict[str, type[Learning]] = {"lamarckian": Lamarckian, "baldwinian": Baldwinian}
_FEW_ROWS, _MANY_ROWS = 64, 2048
_LAW_SIZES = (16, 24, 20, 32)  # the limits of the restarts, in turn
_LAW_ERROR = 0.02  # below this the data may follow a law; above it, it is mostly noise
_REFINING_LAWS, _REFINING_NOISE = 0.15, 0.8  # shares of the effort
_PATIENCE, _LEAST_GAIN = 30, 8  # generations, and the price of this many nodes
_NODE_PRICE = 2.0  # divided by the number of rows
_RANDOM_TREES, _IDLE_RUNS = 50, 6
# More nodes always improve an approximation. So a close, short formula that a refinement cannot
# better is the law, and what it leaves is noise.
_SHORT_LAW = 16
# Effort is counted in nodes times rows, so that it ends a search in the same place on any machine.
_EFFORT, _RUN_EFFORT, _CHILD_ROWS = 1.5e9, 4e8, 100
_FINISH_SECONDS = 0.1  # kept back from a time limit, and more for large tables


def find_formulas(
    X: FloatArray,
    y: FloatArray,
    *,
    seed: int | None,
    weights: FloatArray | None = None,
    functions: str | Iterable[str | AnyFunction] | None = None,
    max_size: int | None = None,
    max_seconds: float | None = None,
    max_generations: int | None = None,
    learning: str = "lamarckian",
    threads: int | None = None,
) -> tuple[list[Tree], int]:
    """Plain trees that explain `y`, from the smallest to the most accurate, and which to trust.

    The search ends at an exact fit, at `max_seconds` or `max_generations`, or without those when
    it stops gaining, within a fixed effort. Unless time ends it, a seed gives the same trees on
    any number of `threads`.
    Scaling may bring in add and mul when `functions` lacks them. The default `max_size` leaves
    room for a linear formula in up to 90 columns.
    """
    began, seconds = perf_counter(), math.inf
    if max_seconds is not None:
        seconds = check_number("max_seconds", max_seconds, 0)
    generations = math.inf
    if max_generations is not None:
        generations = check_count("max_generations", max_generations, 0)
    if not isinstance(learning, str) or learning.lower() not in _LEARNING:
        raise InputError(f"learning must be 'lamarckian' or 'baldwinian', not {learning!r}.")
    seed = secrets.randbits(64) if seed is None else check_count("seed", seed, 0, 2**128)
    threads = available_cores() if threads is None else check_count("threads", threads, 1, 1024)
    chosen, data = choose_functions(functions), prepare(X, y, weights)
    most = min(max(64, 4 * len(data.positions) + 20), 380)
    most = most if max_size is None else check_count("max_size", max_size, 1, MAX_SIZE)
    if not data.positions or not np.ptp(data.sample.target):
        units = data.target_units
        return [units.origin + units.scale * data.sample.mean(data.sample.target)], 0

    effort = _EFFORT * min(len(data.sample) / 200, 1)  # few rows support only a short formula
    effort = effort if min(seconds, generations) == math.inf else math.inf
    kept_back = min(seconds / 3, _FINISH_SECONDS * (1 + len(data.sample) * most / 300_000))
    budget = _Budget(effort, generations, began + seconds - kept_back)
    with np.errstate(all="ignore"):
        fitter = Fitter(data, chosen, threads)
        search = _Search(fitter, most, _LEARNING[learning.lower()], budget)
        search.run(seed)
        return finish(search.archive, search.guesses, fitter, most, began + seconds)


class _Budget(NamedTuple):
    effort: float
    generations: float
    deadline: float


class _Search:
    """Two kinds of run take turns.

    A restart looks for a short law on a few rows, from nothing. A refinement starts from the
    archive, on many rows and with room for long formulas.
    """

    def __init__(
        self, fitter: Fitter, most: int, learning: type[Learning], budget: _Budget
    ) -> None:
        self.fitter, self.most, self.learning, self.budget = fitter, most, learning, budget
        self.sample, columns = fitter.data.sample, len(fitter.data.positions)
        self.space = formula_space(
            fitter.functions, columns, max_size=most, max_depth=most, initial_depth=(1, 3)
        )
        self.effort, self.generations = 0.0, 0
        judged = self.sample.first(2 * _MANY_ROWS)
        self.cost = TreeCost(
            fitter, fitter.evaluator(judged), _NODE_PRICE / len(judged), budget.deadline
        )
        self.guesses = fitter.encode(
            first_guesses(judged, fitter.data.box, fitter.numbers, most, budget.deadline), most + 1
        )
        self.archive, self.costs = self.space.empty(0), np.empty(0)
        self.keep(fitter.encode(list(range(columns)), most + 1), 0)
        self.keep(self.guesses, 0)

    def keep(self, genes: Genes, steps: int = 4) -> None:
        """Score trees on the same rows as the archive, which holds those that none beats."""
        costs = np.concatenate([self.costs, self.cost.fit(genes, steps)])
        genes = np.concatenate([self.archive, genes])
        order = np.lexsort((costs, genes[:, 0]))
        errors = (costs - self.cost.price * genes[:, 0])[order]
        kept = order[np.diff(np.minimum.accumulate(errors), prepend=math.inf) < -1e-9]
        self.archive, self.costs = genes[kept], costs[kept]

    @property
    def error(self) -> float:
        """The least 1 - R2 so far."""
        return math.exp(self.costs[-1] - self.cost.price * self.archive[-1, 0])

    @property
    def is_spent(self) -> bool:
        """Whether any part of the budget is used up."""
        effort, generations, deadline = self.budget
        return self.effort >= effort or self.generations >= generations or perf_counter() > deadline

    def run(self, seed: int) -> None:
        """Fill the archive until the budget is spent or a fit is exact."""
        restarts = refinements = 0
        refining, refined = 0.0, False
        bests: list[float] = []
        while not self.is_spent:
            bests.append(self.costs.min())
            # With no limit from the user, runs that keep finding nothing better have met the noise.
            idle = sum(best < bests[-1] + _LEAST_GAIN * self.cost.price for best in bests) - 1
            is_law = self.error < _LAW_ERROR and self.archive[self.costs.argmin(), 0] <= _SHORT_LAW
            if self.budget.effort < math.inf and (
                idle >= _IDLE_RUNS or (refined and is_law and idle > 1)
            ):
                break
            key, before = derive_key(seed, restarts, refinements), self.effort
            exact, noisy = self.error < 2 * self.fitter.data.exact, self.error > _LAW_ERROR
            if exact:  # one more run, for the shortest way to write it
                self.evolve(key, self.rows(0, _FEW_ROWS), self.archive, self.most)
                break
            share = _REFINING_NOISE if noisy else _REFINING_LAWS
            if refined := restarts > 1 and refining < share * self.effort:
                rows = self.rows(refinements, _MANY_ROWS if noisy else 4 * _FEW_ROWS)
                self.evolve(key, rows, self.archive, self.most)
                refinements, refining = refinements + 1, refining + self.effort - before
            else:
                rows = self.rows(restarts, _FEW_ROWS)
                rows = rows.relative() if restarts % 5 < 3 else rows
                most = min(_LAW_SIZES[restarts % len(_LAW_SIZES)], self.most)
                self.evolve(key, rows, self.guesses[: 0 if restarts % 3 else None], most)
                restarts += 1

    def rows(self, turn: int, count: int) -> Sample:
        """Each turn gets other rows, so that no run's luck lasts."""
        total = len(self.sample)
        return self.sample.take((turn * count + np.arange(min(count, total))) % total)

    def evolve(self, key: int, rows: Sample, start: Genes, most: int) -> None:
        """Run the engine until it stops gaining, and keep what it found."""
        price, exact = _NODE_PRICE / max(len(rows), _FEW_ROWS), math.log(self.fitter.data.exact)
        cost = TreeCost(self.fitter, self.fitter.evaluator(rows), price, self.budget.deadline)
        bars = np.empty(most + 1)
        start = np.concatenate([self.archive[:1], start, self.space.sample(key, _RANDOM_TREES)])
        method = FrontSearch(
            grammar=self.fitter.grammar,
            start=start[start[:, 0] <= most],
            most=most,
            price=price,
            bars=bars,
            learning=self.learning(ConstantFitting(cost, bars)),
        )
        bests: list[float] = []
        counted, stop = 0, self.effort + _RUN_EFFORT

        def is_done(result: Result) -> bool:
            nonlocal counted
            each = tree_effort(most) * (len(rows) + _CHILD_ROWS)
            self.effort += (result.evaluations - counted) * each
            self.generations, counted = self.generations + bool(bests), result.evaluations
            bests.append(result.population_fitness.min())
            patience, gain = _PATIENCE, _LEAST_GAIN * price
            if bests[-1] < exact + 1 + price * most:  # only nodes are left to gain
                patience, gain = _PATIENCE // 2, price / 2
            stalled = len(bests) > patience and not bests[-1] < bests[-1 - patience] - gain
            return stalled or self.effort > stop or self.is_spent

        threads = self.fitter.threads
        result = minimize(
            cost, self.space, method=method, seed=key, workers=threads, callback=is_done,
            max_generations=2**62, progress=False,
        )  # fmt: skip
        if result.reason == "interrupted":
            raise KeyboardInterrupt
        genes, costs = self.space.encode(result.population), result.population_fitness
        order = np.lexsort((costs, genes[:, 0]))
        self.keep(genes[order[np.diff(np.minimum.accumulate(costs[order]), prepend=math.inf) < 0]])
