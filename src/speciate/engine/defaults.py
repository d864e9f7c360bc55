"""The method for a user who names none."""

from speciate.engine.ga import GA
from speciate.engine.method import Method
from speciate.engine.nsga2 import NSGA2
from speciate.engine.state import Problem


def default_method(problem: Problem) -> Method:
    """The recipe that suits the problem's space. It never depends on the budget."""
    if len(problem.signs) > 1:
        return NSGA2()
    return GA()
