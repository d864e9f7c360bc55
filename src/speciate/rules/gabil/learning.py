"""GABIL's settings, and one run of its genetic algorithm on a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from speciate.compiled.arrays import Array, FloatArray
from speciate.engine.ga import GA
from speciate.engine.optimize import maximize
from speciate.engine.selection import ProportionateSelection, SigmaScaling
from speciate.errors import InputError, check_count, check_probability
from speciate.rules.gabil.examples import Examples, Outcome
from speciate.rules.gabil.genome import RuleStrings
from speciate.rules.gabil.operators import GABILMutation
from speciate.rules.tradeoff import shorter_lists
from speciate.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Settings:
    """GABIL's parameters. `GABILClassifier` describes them."""

    population: int = 500
    max_generations: int = 1000
    max_seconds: float | None = None
    max_rules: int = 16
    max_conditions: int | None = None
    max_ranges: int = 8
    crossover_rate: float = 0.6
    mutation_rate: float = 0.001
    add_alternative: float = 0.01
    drop_condition: float = 0.6
    adaptive: bool = True
    sigma_scaling: bool = True

    def method(self) -> GA:
        """The recipe for the engine."""
        for name in ("adaptive", "sigma_scaling"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.max_conditions is not None:
            check_count("max_conditions", self.max_conditions, 0)
        return GA(
            population=check_count("population", self.population, 2),
            selection=ProportionateSelection(SigmaScaling() if self.sigma_scaling else None),
            crossover_rate=self.crossover_rate,
            mutation=GABILMutation(
                flip=check_probability("mutation_rate", self.mutation_rate),
                add_alternative=self.add_alternative,
                drop_condition=self.drop_condition,
            ),
        )


def run_gabil(
    table: Table,
    labels: Array,
    classes: Sequence[str],
    settings: Settings,
    *,
    seed: int,
    weights: FloatArray | None = None,
    threads: int | None = None,
    earlier: Outcome | None = None,
) -> Outcome:
    """Evolve rules until they fit every row or a limit is met, from an `earlier` population if any.

    `labels` holds each row's position in `classes`.
    """
    examples = Examples(table, labels, classes, settings.max_ranges, weights)
    space = RuleStrings(examples.widths, settings.max_rules, settings.adaptive)
    result = maximize(
        examples.fitness(space),
        space,
        method=settings.method(),
        seed=seed,
        workers=threads,
        initial=examples.carry_over(earlier) if earlier else None,
        target=1,
        max_generations=settings.max_generations,
        max_seconds=settings.max_seconds,
        progress=False,
    )
    if result.reason == "interrupted":
        raise KeyboardInterrupt
    rules = examples.rule_list(result.best)
    if settings.max_conditions is not None and rules.n_conditions > settings.max_conditions:
        lists = shorter_lists(rules, examples.table, examples.labels, examples.weights)
        rules = [each for each in lists if each.n_conditions <= settings.max_conditions][-1]
    return Outcome(rules, result.fitness, examples.attributes, result.population)
