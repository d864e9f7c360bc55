"""The method for a user who names none."""

from speciate.engine.ga import GA
from speciate.engine.method import Method
from speciate.engine.state import Problem


def default_method(problem: Problem) -> Method:
    """The recipe that suits the problem's space. It never depends on the budget."""
    return GA()
