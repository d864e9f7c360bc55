"""The method for a user who names none. Each is imported only by a run that uses it."""

from dataclasses import replace

from speciate.engine.method import Method
from speciate.engine.state import Problem


def default_method(problem: Problem) -> Method:
    """The recipe that suits the problem's space. It never depends on the budget."""
    if len(problem.signs) > 1:
        from speciate.engine.nsga2 import NSGA2

        return NSGA2()
    if own := getattr(problem.space, "default_method", None):  # spaces in layers above this one
        method: Method = own(problem)
        return method
    if problem.cases:  # only a GA can select by them
        return _genetic_algorithm(problem)
    family = problem.space.family
    if family == "mixed":
        from speciate.engine.methods.mixed.joined import Joined, plain_space

        if plain := plain_space(problem.space):
            return Joined(plain, default_method(replace(problem, space=plain)))
    if family == "reals":
        from speciate.engine.methods.reals.turns import RealSearch

        return RealSearch()
    if problem.noisy:  # the searches below would cling to a lucky score
        return _genetic_algorithm(problem)
    if family == "bits":
        from speciate.engine.methods.bits.race import BitRace

        return BitRace()
    if family in ("discrete", "mixed"):
        from speciate.engine.methods.mixed.portfolio import MixedSearch

        return MixedSearch()
    if family == "items":
        from speciate.engine.methods.annealing.schedule import Annealing

        return Annealing()
    return _genetic_algorithm(problem)


def _genetic_algorithm(problem: Problem) -> Method:
    from speciate.engine.ga import GA
    from speciate.engine.lexicase import LexicaseSelection
    from speciate.engine.selection import TournamentSelection

    if problem.space.family != "trees":
        return GA(selection=LexicaseSelection("auto")) if problem.cases else GA()
    if problem.cases:
        return GA(population=500, selection=LexicaseSelection("auto"), size_pressure=0.3)
    # Tournaments lose variety that lexicase keeps, so they need more members.
    population = min(2000, 2**25 // problem.space.width)
    return GA(population=population, selection=TournamentSelection(10), size_pressure=0.4)
