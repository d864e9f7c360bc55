"""The method for a user who names none."""

from dataclasses import replace

from speciate.engine.ga import GA
from speciate.engine.lexicase import LexicaseSelection
from speciate.engine.method import Method
from speciate.engine.methods.mixed.joined import Joined, plain_space
from speciate.engine.nsga2 import NSGA2
from speciate.engine.selection import TournamentSelection
from speciate.engine.state import Problem
from speciate.spaces.bits import Bits
from speciate.spaces.choice import Choice
from speciate.spaces.integers import Integers
from speciate.spaces.mixed import Mixed
from speciate.spaces.permutation import Permutation
from speciate.spaces.reals import Reals
from speciate.spaces.subset import Subset
from speciate.spaces.trees.space import Trees


def default_method(problem: Problem) -> Method:
    """The recipe that suits the problem's space. It never depends on the budget.

    The methods are large, so a run imports only its own.
    """
    if len(problem.signs) > 1:
        return NSGA2()
    if own := getattr(problem.space, "default_method", None):  # spaces in layers above this one
        method: Method = own(problem)
        return method
    if isinstance(problem.space, Trees):
        if problem.cases:
            return GA(population=500, selection=LexicaseSelection("auto"), size_pressure=0.3)
        # Tournaments lose variety that lexicase keeps, so they need more members.
        population = min(2000, 2**25 // problem.space.width)
        return GA(population=population, selection=TournamentSelection(10), size_pressure=0.4)
    if problem.cases:
        return GA(selection=LexicaseSelection("auto"))
    if isinstance(problem.space, Mixed) and (plain := plain_space(problem.space)):
        return Joined(plain, default_method(replace(problem, space=plain)))
    if isinstance(problem.space, Bits) and not problem.noisy:
        from speciate.engine.methods.bits.race import BitRace

        return BitRace()
    if isinstance(problem.space, Reals):
        from speciate.engine.methods.reals.turns import RealSearch

        return RealSearch()
    if isinstance(problem.space, Integers | Choice | Mixed) and not problem.noisy:
        from speciate.engine.methods.mixed.portfolio import MixedSearch

        return MixedSearch()
    if isinstance(problem.space, Permutation | Subset) and not problem.noisy:
        from speciate.engine.methods.annealing.schedule import Annealing

        return Annealing()
    return GA()
