"""The schema theorem (Holland, 1975): when it holds, its bound, and the exact expectation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from speciate.compiled.arrays import BoolArray, FloatArray, IntArray
from speciate.engine.classics import MitchellGA, SimpleGA, crossed_pairs
from speciate.engine.ga import GA
from speciate.engine.method import Method
from speciate.engine.result import Setting
from speciate.engine.selection import ProportionateSelection, StochasticUniversalSelection
from speciate.engine.survival import Generational
from speciate.errors import InputError
from speciate.spaces.bits import BitFlipMutation, Bits, OneBitMutation
from speciate.spaces.exchange import SinglePointCrossover


class NoTheoremError(InputError):
    """The schema theorem says nothing of this search. The message says why."""


class Prediction(NamedTuple):
    """How many instances of a schema to expect in the next generation."""

    selection_only: float
    """If there were no crossover and no mutation."""
    bound: float
    """Holland's lower bound, which counts every disruption as a loss and ignores gains."""
    exact: float
    """The true expectation. NaN under universal sampling, whose parents are not independent."""


def _require(needs: dict[str, bool]) -> None:
    """Name every need that is not met."""
    if unmet := [need for need, is_met in needs.items() if not is_met]:
        raise NoTheoremError(f"The schema theorem does not hold: it needs {'; '.join(unmet)}.")


def _name(part: object) -> str:
    return type(part).__name__


def _as_ga(method: Method) -> GA:
    """The method as a GA. A subclass may breed in any way, so types must match exactly."""
    if type(method) is SimpleGA:
        return method.as_ga()
    if type(method) is MitchellGA:
        parts = method.parts()
        return replace(parts, crossover_rate=2 * crossed_pairs(parts) / parts.population)
    _require({f"a GA such as SimpleGA or MitchellGA, not {_name(method)}": type(method) is GA})
    assert isinstance(method, GA)
    return method


@dataclass(frozen=True)
class Breeding:
    """A generation of a method for which the theorem holds."""

    size: int
    length: int
    selection: ProportionateSelection
    crossover_rate: float
    mutation: BitFlipMutation | OneBitMutation

    @classmethod
    def of(cls, method: Method, length: int) -> "Breeding":
        """Read the method, or raise `NoTheoremError`."""
        ga, space = _as_ga(method), Bits(length)
        selection, survival = ga.selection, ga.survival
        crossover = ga.crossover or space.default_crossover()
        mutation = ga.mutation or space.default_mutation()
        instead = "elitism" if type(survival) is Generational else _name(survival)
        _require(
            {
                f"proportionate selection, not {_name(selection)}": type(selection)
                in (ProportionateSelection, StochasticUniversalSelection),
                f"single-point crossover, not {_name(crossover)}": not ga.crossover_rate
                or type(crossover) is SinglePointCrossover,
                f"random bit flips, not {_name(mutation)}": type(mutation)
                in (BitFlipMutation, OneBitMutation),
                f"children to replace all members, not {instead}": survival == Generational(0),
                "as many children as members": ga.offspring in (None, ga.population),
                "no learning": ga.learning is None,
                "no fitness sharing": ga.sharing is None,
            }
        )
        assert isinstance(selection, ProportionateSelection)
        assert isinstance(mutation, BitFlipMutation | OneBitMutation)
        return cls(ga.population, length, selection, ga.crossover_rate, mutation)

    @classmethod
    def of_run(cls, setting: Setting, length: int) -> "Breeding":
        """Read a run's method and keywords, or raise `NoTheoremError`."""
        problem, breeding = setting.problem, cls.of(setting.method, length)
        _require(
            {
                "one objective": len(problem.signs) == 1,
                "one population, not islands": problem.islands == 1,
                "a fitness that is not noisy": not problem.noisy,
                "no repair": not setting.is_repaired,
            }
        )
        return breeding

    def chances(self, costs: FloatArray) -> FloatArray:
        """Each member's chance to be a given parent, after any scaling that selection does."""
        weights = self.selection.weights(costs)
        return np.asarray(weights / weights.sum())

    def predict(self, fixed: IntArray, mismatches: BoolArray, chances: FloatArray) -> Prediction:
        """For a schema with these `fixed` places, from where each member differs from it."""
        selected = self.size * float(chances[~mismatches.any(axis=1)].sum())
        # The chance that a child is cut between each fixed bit and the next.
        cuts = self.crossover_rate * np.diff(fixed) / max(self.length - 1, 1)
        if isinstance(self.mutation, BitFlipMutation):
            rate = self.mutation.rate_for(self.length)
            kept = (1 - rate) ** len(fixed)
            share = _share_after_flips(np.where(mismatches, rate, 1 - rate), chances, cuts)
        else:
            # One bit flips in a whole number of members, so Mitchell's factor is 1 - m o / l.
            flip = self.mutation.mutants(self.size) / self.size / self.length
            kept = 1 - flip * len(fixed)
            instances, near_misses = _shares_after_crossover(mismatches, chances, cuts)
            share = kept * instances + flip * near_misses
        exact = self.size * share if type(self.selection) is ProportionateSelection else np.nan
        return Prediction(selected, selected * max(1 - float(cuts.sum()), 0) * kept, exact)


def _share_after_flips(agreement: FloatArray, chances: FloatArray, cuts: FloatArray) -> float:
    """A child's chance to match, from the chance that each parent's bit agrees once mutated.

    The parents are drawn independently, so the head and the tail of a cut child are too.
    """
    heads = chances @ agreement.cumprod(axis=1)
    tails = (chances @ agreement[:, ::-1].cumprod(axis=1))[::-1]
    whole = chances @ agreement.prod(axis=1)
    return float((1 - cuts.sum()) * whole + cuts @ (heads[:-1] * tails[1:]))


def _shares_after_crossover(
    mismatches: BoolArray, chances: FloatArray, cuts: FloatArray
) -> tuple[float, float]:
    """A child's chances to differ from the schema in no fixed bit, and in exactly one."""
    in_whole = mismatches.sum(axis=1)
    in_head = mismatches.cumsum(axis=1)[:, :-1]
    (whole, head, tail), (near_whole, near_head, near_tail) = (
        [chances @ (wrong == count) for wrong in (in_whole, in_head, in_whole[:, None] - in_head)]
        for count in (0, 1)
    )
    uncut = 1 - cuts.sum()
    return (
        float(uncut * whole + cuts @ (head * tail)),
        float(uncut * near_whole + cuts @ (near_head * tail + head * near_tail)),
    )
