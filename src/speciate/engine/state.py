"""The problem, which is fixed, and the state of a run, which is plain arrays and counters."""

from dataclasses import dataclass, field

import numpy as np

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.pareto import pareto_standing
from speciate.engine.scores import grade, standing, sum_cases
from speciate.errors import InputError
from speciate.spaces.space import Genes, Space

# Each stage of a generation draws from streams of its own: add one of these to `Population.key`.
SAMPLE, SELECT, CROSS, MUTATE, LEARN, SURVIVE = range(6)
SELECT_AGAIN, SHRINK, EMIGRATE, IMMIGRATE = range(48, 52)  # methods may use any below these
STAGES = 64

MAX_POPULATION_BYTES = 2**34
COUNT = "count."  # starts the names in a population's memory that `Result.counts` reports


@dataclass(frozen=True, eq=False)
class Problem:
    """What a method may know of the task."""

    space: Space
    signs: FloatArray
    """For each objective, 1 to minimise and -1 to maximise."""
    threads: int = 1
    initial: Genes | None = None
    noisy: bool = False
    """Whether scoring a genome twice can give two answers."""
    outputs: int = 1
    """How many values the fitness returns: the objectives or the cases, then any constraints."""
    cases: int = 0
    """If not 0, the one objective is the sum of so many values."""
    forgiving: bool = False
    """Whether an exception in the fitness counts as a failed evaluation."""
    islands: int = 1
    """How many populations the run has."""

    @property
    def score_columns(self) -> int:
        """The length of a row of scores."""
        return 1 + len(self.signs) + self.cases

    def grade(self, values: FloatArray, scores: FloatArray, best: FloatArray) -> tuple[int, int]:
        """Fill `scores` from the fitness's values. See `scores.grade` for what it returns."""
        if self.cases:
            given, values = values, np.empty((len(values), 1 + values.shape[1] - self.cases))
            sum_cases(given, self.signs[0], scores, values)
        return grade(values, self.signs, scores, best)

    def standing(self, scores: FloatArray) -> FloatArray:
        """One cost per row of scores, for selection and survival."""
        return standing(scores) if len(self.signs) == 1 else pareto_standing(scores)

    def first_genes(self, key: int, count: int) -> Genes:
        """A first generation: all the user's starting genomes, and random ones up to `count`."""
        self.check_size(count)
        genes = self.space.sample(key + SAMPLE, count)
        if self.initial is None:
            return genes
        return np.concatenate([self.initial, genes[len(self.initial) :]])

    def check_size(self, count: int) -> None:
        """Refuse a population that would not fit in memory."""
        count *= self.islands
        size = 8 * count * (self.space.width + self.cases + 8)
        if size > MAX_POPULATION_BYTES:
            raise InputError(
                f"{count:,} genomes would take {size / 2**30:,.0f} GiB, and a population "
                f"may take at most {MAX_POPULATION_BYTES // 2**30} GiB."
            )


@dataclass(slots=True, eq=False)
class Population:
    """All that a method remembers from one generation to the next."""

    key: int
    """The key of this generation's random streams. The loop moves it on."""
    genes: Genes
    scores: FloatArray
    memory: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def empty(cls, problem: Problem, key: int) -> "Population":
        """A population that has no members yet."""
        return cls(key, problem.space.empty(0), np.empty((0, problem.score_columns)))

    def count(self, name: str, amount: int) -> None:
        """Add to a count of the method's own work, which the result reports under `name`."""
        self.memory[COUNT + name] = np.array([amount]) + self.memory.get(COUNT + name, 0)

    @property
    def counts(self) -> dict[str, Array]:
        """The counts so far, each an array of one cell."""
        entries = self.memory.items()
        return {name[len(COUNT) :]: cell for name, cell in entries if name.startswith(COUNT)}


@dataclass(slots=True, eq=False)
class State:
    """A run between two steps."""

    population: Population
    brood: Genes
    """The children of the generation under way. Empty between generations."""
    brood_scores: FloatArray
    best_genes: Genes
    best_scores: FloatArray
    record: FloatArray
    """The best row of scores ever seen. It differs from `best_scores` only in a noisy run."""
    landmark: FloatArray
    """With several objectives, some of the front at the last gain, and then its extent."""
    history: FloatArray
    """A row per finished generation, and spare rows."""
    lessons: list[FloatArray] = field(default_factory=list)
    """Learning's scores so far in this generation, each followed by its genome's checksum."""
    scored: int = 0
    """How many of the brood have their scores."""
    generations: int = 0
    """Finished generations, counting the first, random one."""
    evaluations: int = 0
    failures: int = 0
    gain_generation: int = 0
    """The value of `generations` when the best last improved."""
    gain_evaluations: int = 0
    islands: list["State"] = field(default_factory=list)
    """If there are any, they hold the populations, and this state only sums them up."""
    first_row: int = 0
    """The generation at which an island's history starts: the run has taken the rest."""
