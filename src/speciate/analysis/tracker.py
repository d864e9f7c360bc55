"""A callback that measures a run's population, generation by generation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from speciate.analysis import drawing
from speciate.analysis.diversity import allele_frequencies, count_copies, mean_distance
from speciate.analysis.schema import Patterns, Schema, as_schemata, mean_of
from speciate.analysis.theorem import Breeding, NoTheoremError, Prediction
from speciate.compiled.arrays import Array, FloatArray, IntArray
from speciate.display import html_table
from speciate.engine.history import as_frame
from speciate.engine.result import Result, Setting
from speciate.errors import InputError, check_count, check_probability, require_known
from speciate.spaces.bits import Bits
from speciate.spaces.space import Genes, Space

if TYPE_CHECKING:
    import polars

MAX_KEPT_FREQUENCIES = 2**24
_ROWS_SHOWN = 10

_HISTORY = [
    ("generation", np.int64),
    ("members", np.int64),
    ("diversity", np.float64),
    ("distinct", np.int64),
    ("commonest_share", np.float64),
    ("best_share", np.float64),
]
_OBSERVED = [("generation", np.int64), ("count", np.int64), ("mean_fitness", np.float64)]
_PREDICTED = [(name, np.float64) for name in Prediction._fields]
_UNKNOWN = Prediction(np.nan, np.nan, np.nan)


class Tracker:
    """Follows one run as its `callback`: diversity, takeover, allele frequencies and `schemata`.

    It measures one generation in `every`. With ask and tell, call it with `optimizer.result`.

    Attributes:
        why_no_bound: Why the schema theorem does not hold for the run, or "" if it does.
    """

    def __init__(self, schemata: Patterns = (), *, every: int = 1) -> None:
        self._schema_rows: dict[Schema, list[tuple[Any, ...]]] = {
            schema: [] for schema in as_schemata(schemata)
        }
        self.every = check_count("every", every)
        self.why_no_bound = ""
        self._rows: list[tuple[Any, ...]] = []
        self._alleles: dict[int, dict[str, FloatArray]] = {}
        self._allele_stride = 1
        self._space: Space | None = None
        self._breeding: Breeding | None = None
        self._predictions: dict[Schema, Prediction] = {}
        self._seed, self._generation, self._evaluations = 0, -1, 0

    def __call__(self, result: Result) -> None:
        setting, generation = result.setting, result.generations
        if setting is None:
            raise InputError("A Tracker watches a run as it goes: pass it as callback=tracker.")
        if self._space is None:
            self._begin(setting, result.seed)
        self._require_same_run(setting, result)
        if generation == self._generation or not setting.has_members:
            return
        predictions = self._predictions if generation == self._generation + 1 else {}
        self._predictions, self._generation = {}, generation
        self._evaluations = result.evaluations
        is_due = not generation % self.every
        if not (is_due or self._schema_rows):
            return
        genes, scores = result.members()
        costs = setting.problem.standing(scores)
        if is_due:
            self._measure(setting.problem.space, genes, costs)
            self._count_schemata(genes, result.population_fitness, predictions)
        if self._breeding and not (generation + 1) % self.every:
            chances = self._breeding.chances(costs)
            self._predictions = {
                schema: self._breeding.predict(schema.positions, schema.mismatches(genes), chances)
                for schema in self._schema_rows
            }

    def _begin(self, setting: Setting, seed: int) -> None:
        space = setting.problem.space
        if self._schema_rows:
            if not isinstance(space, Bits):
                raise InputError(f"Schemata match bit strings, not {type(space).__name__}.")
            for schema in self._schema_rows:
                if len(schema) != space.length:
                    raise InputError(
                        f"The schema {schema.pattern:.40} has {len(schema)} symbols, "
                        f"but the genomes have {space.length} bits."
                    )
            try:
                self._breeding = Breeding.of_run(setting, space.length)
            except NoTheoremError as error:
                self.why_no_bound = str(error)
        self._space, self._seed = space, seed

    def _require_same_run(self, setting: Setting, result: Result) -> None:
        """A run that is resumed from its checkpoint is the same run."""
        assert self._space
        if (
            result.seed != self._seed
            or result.generations < self._generation
            or result.evaluations < self._evaluations
            or setting.problem.space.width != self._space.width
        ):
            raise InputError("This Tracker has followed another run; make a new one for each run.")

    def _measure(self, space: Space, genes: Genes, costs: FloatArray) -> None:
        size, alleles = len(genes), allele_frequencies(space, genes)
        distinct, copies = count_copies(genes)
        shares = copies.max() / size, copies[costs == costs.min()].max() / size
        diversity = mean_distance(space, genes, alleles)
        if alleles and not len(self._rows) % self._allele_stride:
            self._keep(alleles)
        self._rows.append((self._generation, size, diversity, distinct, *shares))

    def _keep(self, alleles: dict[str, FloatArray]) -> None:
        """A long run keeps every second sample, then every fourth, so memory stays bounded."""
        self._alleles[self._generation] = alleles
        kept = len(self._alleles)
        if kept > 2 and kept * sum(part.size for part in alleles.values()) > MAX_KEPT_FREQUENCIES:
            self._alleles = dict(list(self._alleles.items())[::2])
            self._allele_stride *= 2

    def _count_schemata(
        self, genes: Genes, fitness: FloatArray, predictions: dict[Schema, Prediction]
    ) -> None:
        first = fitness.reshape(len(genes), -1)[:, 0]
        for schema, rows in self._schema_rows.items():
            instances = first[~schema.mismatches(genes).any(axis=1)]
            predicted = predictions.get(schema, _UNKNOWN) if self._breeding else ()
            rows.append((self._generation, len(instances), mean_of(instances), *predicted))

    @property
    def history(self) -> Array:
        """A structured array with a row for each measured generation.

        Its fields are `generation`, `members`, `diversity` (the mean distance between two members,
        from 0 to 1), `distinct` (genomes), and the share of members that are copies of one genome:
        `commonest_share` and `best_share`.
        """
        return np.array(self._rows, _HISTORY)

    def history_frame(self) -> "polars.DataFrame":
        """The `history` as a Polars frame."""
        return as_frame(self.history)

    def takeover_generation(self, share: float = 1.0) -> int | None:
        """The first generation in which copies of one genome are this share of the members."""
        rows = self.history
        taken = (rows["commonest_share"] >= check_probability("share", share)) & (
            rows["members"] > 1
        )
        return int(rows["generation"][taken.argmax()]) if taken.any() else None

    @property
    def allele_generations(self) -> IntArray:
        """The generation of each row of `allele_frequencies`."""
        return np.array(list(self._alleles), np.int64)

    @property
    def allele_frequencies(self) -> Any:
        """The share of members with each allele, with a row for each generation.

        For bits a row has the share of ones at each place, and for a `Subset` of each item. For
        `Choice` and `Integers` it is genes by values. `Mixed` gives a dict of its blocks.
        """
        self._require_rows()
        samples = list(self._alleles.values())
        if not samples:
            raise InputError(
                "Allele frequencies need bits, choices, a subset or integers, with at most a "
                f"million alleles in all; see diversity for this {type(self._space).__name__}."
            )
        blocks = {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
        return blocks.get("", blocks)

    @property
    def schemata(self) -> dict[str, Array]:
        """For each pattern, a structured array of `generation`, `count` and `mean_fitness`.

        Where the theorem holds it also has what the generation before predicted for `count`:
        `selection_only`, `bound` and `exact`. Otherwise see `why_no_bound`.
        """
        fields = _OBSERVED + (_PREDICTED if self._breeding else [])
        return {str(schema): np.array(rows, fields) for schema, rows in self._schema_rows.items()}

    def plot_diversity(self, axes: Any = None) -> Any:
        """Draw the diversity and the takeover. Returns Matplotlib's axes."""
        self._require_rows()
        return drawing.plot_diversity(self.history, self.takeover_generation(), axes)

    def plot_alleles(self, axes: Any = None, *, block: str | None = None) -> Any:
        """Draw the allele frequencies as a heat map; for `Mixed`, those of one `block`."""
        shares, title = self.allele_frequencies, "Allele frequencies"
        if isinstance(shares, dict):
            block = next(iter(shares)) if block is None else block
            require_known("block with alleles called", block, shares)
            shares, title = shares[block], f"{title} of {block}"
        elif block is not None:
            raise InputError("block chooses within a Mixed space, and this run has none.")
        return drawing.plot_alleles(self.allele_generations, shares, title, axes)

    def plot_schemata(self, axes: Any = None, *, patterns: Patterns | None = None) -> Any:
        """Draw each schema's instances and predictions. Takes and returns axes for each."""
        self._require_rows()
        tracked = self.schemata
        chosen = list(tracked if patterns is None else map(str, as_schemata(patterns)))
        for pattern in chosen:
            require_known("tracked schema", pattern, tracked)
        return drawing.plot_schemata({pattern: tracked[pattern] for pattern in chosen}, axes)

    def _repr_html_(self) -> str:
        rows = self._rows[:-1][:: len(self._rows) // _ROWS_SHOWN + 1] + self._rows[-1:]
        cells = [[f"{n:.3f}" if isinstance(n, float) else f"{n:,}" for n in row] for row in rows]
        caption = f"Tracker: {len(rows):,} of {len(self._rows):,} measured generations"
        return html_table(caption, [name for name, _ in _HISTORY], cells, len(_HISTORY))

    def _require_rows(self) -> None:
        if not self._rows:
            raise InputError("This Tracker has seen no generation: pass it as callback=tracker.")
