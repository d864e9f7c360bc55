"""What a run found."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.engine.history import as_frame, as_records
from speciate.engine.method import Method
from speciate.engine.pareto import hypervolume, non_dominated
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.search import Search
from speciate.engine.state import Problem
from speciate.errors import InputError
from speciate.spaces.space import Genes

if TYPE_CHECKING:
    import polars


class Setting(NamedTuple):
    """How a run that is under way searches, for those who watch it."""

    problem: Problem
    method: Method
    is_repaired: bool
    has_members: bool
    """Whether the first generation is finished."""


class Result:
    """A run's outcome, or its state so far. Reading it evaluates nothing.

    Attributes:
        evaluations: How many genomes were scored.
        failures: How many of those gave NaN, or raised an error that was forgiven.
        counts: What the method counted of its own work, by name and over all islands.
        generations: Finished generations after the first, random one.
        reason: Why the run ended: the name of the keyword that ended it, "callback",
            "interrupted" or "error". Empty while it goes on.
        seed: The seed, also when it was drawn at random. Pass it to repeat the run.
    """

    def __init__(self, search: Search, seed: int, reason: str) -> None:
        problem, state = search.problem, search.state
        # A finished run lets go of its method, whose functions might not survive pickling.
        self.setting = (
            None
            if reason
            else Setting(
                problem, search.method, search.repair_one is not None, state.generations > 0
            )
        )
        self.evaluations, self.failures = state.evaluations, state.failures
        self.generations = max(state.generations - 1, 0)
        self.reason, self.seed = reason, seed
        self._space, self._signs = problem.space, problem.signs
        self._costs = slice(COST, COST + len(problem.signs))
        self._best_genes, self._best_scores = state.best_genes, state.best_scores
        self._history = state.history[: state.generations]
        # The members, and then the children of a generation that the run left unfinished.
        members, children = [], []
        self.counts: dict[str, int] = {}
        for part in state.islands or [state]:
            for name, cell in part.population.counts.items():
                self.counts[name] = self.counts.get(name, 0) + int(cell[0])
            scored = part.brood[: part.scored], part.brood_scores[: part.scored]
            has_members = len(part.population.genes)
            members.append(
                (part.population.genes, part.population.scores) if has_members else scored
            )
            children += [scored] * bool(has_members and part.scored)
        parts, scores = zip(*members, *children, strict=True)
        # A run that has ended changes nothing more, so its genes are joined only if they are read.
        self._parts: tuple[Array, ...] = parts if reason else (np.concatenate(parts),)
        self._scores = np.concatenate(scores)
        self._sizes = [len(genes) for genes, _ in members]
        self._members = sum(self._sizes)

    @cached_property
    def _genes(self) -> Array:
        if len(self._parts) > 1:
            self._parts = (np.concatenate(self._parts),)
        return self._parts[0]

    def members(self) -> tuple[Genes, FloatArray]:
        """The last population as it is stored: its genes and its scores."""
        return self._genes[: self._members], self._scores[: self._members]

    def _fitness_of(self, scores: FloatArray) -> FloatArray:
        failed = scores[..., VIOLATION, None] == np.inf
        values = np.where(failed, np.nan, scores[..., self._costs] * self._signs)
        return values[..., 0] if len(self._signs) == 1 else values

    @property
    def best(self) -> Any:
        """The best genome ever scored, as the fitness function takes it. None if there is none.

        With several objectives it is the best on the first; see `front`.
        """
        return self._space.decode_each(self._best_genes)[0] if len(self._best_genes) else None

    @property
    def fitness(self) -> Any:
        """The fitness of `best`: a float, or an array with several objectives."""
        values = self._fitness_of(self._best_scores)
        return values if values.ndim else float(values)

    @property
    def violation(self) -> float:
        """By how much `best` breaks the constraints, in total."""
        return float(self._best_scores[VIOLATION])

    @property
    def feasible(self) -> bool:
        """Whether `best` meets every constraint. If not, it is the genome that comes nearest."""
        return self.violation == 0

    @cached_property
    def _front(self) -> IntArray:
        rows = np.flatnonzero(non_dominated(self._scores[:, : self._costs.stop]))
        rows = rows[np.unique(self._genes[rows], axis=0, return_index=True)[1]]
        return rows[np.argsort(self._scores[rows, COST], kind="stable")]

    @cached_property
    def front(self) -> Any:
        """The different genomes that none of the latest dominates, by first objective."""
        return self._space.decode_each(self._genes[self._front])

    @cached_property
    def front_fitness(self) -> FloatArray:
        """The fitness of each genome of `front`."""
        return self._fitness_of(self._scores[self._front])

    def hypervolume(self, reference: Sequence[float]) -> float:
        """The volume that the feasible front dominates, up to a worse `reference` fitness."""
        if np.shape(reference) != self._signs.shape:
            raise InputError(f"The reference needs {len(self._signs)} numbers, one per objective.")
        scores = self._scores[self._front]
        costs = scores[scores[:, VIOLATION] == 0, self._costs]
        return hypervolume(costs, self._signs * np.array(reference, np.float64))

    @cached_property
    def history(self) -> Array:
        """A structured array with a row per generation.

        Its fields are `generation`, `evaluations`, `best` (so far), and the population's
        `population_best`, `mean` and `deviation`.
        """
        return as_records(self._history, self._signs[0])

    def history_frame(self) -> "polars.DataFrame":
        """The `history` as a Polars frame. For pandas, use `pandas.DataFrame(result.history)`."""
        return as_frame(self.history)

    @cached_property
    def population(self) -> Any:
        """The genomes of the last population."""
        return self._space.decode_each(self._genes[: self._members])

    @cached_property
    def population_fitness(self) -> FloatArray:
        """The fitness of each member of `population`."""
        return self._fitness_of(self._scores[: self._members])

    @cached_property
    def population_island(self) -> IntArray:
        """The island of each member of `population`, counted from 0."""
        return np.repeat(np.arange(len(self._sizes)), self._sizes)

    def plot(self, axes: Any = None) -> Any:
        """Draw the best so far and the mean against evaluations. Returns Matplotlib's axes."""
        from speciate.engine.drawing import plot_progress

        best = np.ravel(self.fitness)[0] if self.feasible else np.nan
        return plot_progress(self.history, self.evaluations, best, self._signs, axes)

    def plot_front(self, axes: Any = None, *, names: Sequence[str] | None = None) -> Any:
        """Draw the trade-offs between the objectives, which may be given `names`."""
        from speciate.engine.drawing import plot_front

        return plot_front(self.front_fitness, self._signs, self.feasible, names, axes)

    def _repr_html_(self) -> str:
        from speciate.display import html_table

        with np.printoptions(threshold=20, precision=6):
            facts = {it: " ".join(str(getattr(self, it)).split()) for it in ("fitness", "best")}
        if not self.feasible:
            facts["violation"] = f"{self.violation:g}"
        if len(self._signs) > 1:
            facts["front"] = f"{len(self._front):,} genomes; best is the best on objective 1"
        counts = ["evaluations", "generations", *["failures"] * bool(self.failures)]
        facts |= {name: f"{getattr(self, name):,}" for name in counts}
        facts |= {"reason": self.reason or "still running", "seed": str(self.seed)}
        return html_table("Result" if self.feasible else "INFEASIBLE result", (), facts.items())

    def __repr__(self) -> str:
        flag = "" if self.feasible else f"INFEASIBLE, violation={self.violation!r}, "
        with np.printoptions(threshold=20):
            return (
                f"Result({flag}fitness={self.fitness!r}, best={self.best!r}, "
                f"evaluations={self.evaluations}, reason={self.reason!r})"
            )
