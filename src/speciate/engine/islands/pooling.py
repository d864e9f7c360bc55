"""The run as a whole: its counts, best and history from the islands', and their shares of it."""

import math

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.engine import history
from speciate.engine.scores import COST, VIOLATION
from speciate.engine.state import State


def _order(scores: FloatArray, island: State) -> tuple[float, float, int]:
    return scores.item(VIOLATION), scores.item(COST), island.gain_generation


def tally(whole: State) -> None:
    """Add up the counts, and find the best. Of equals, the first found wins."""
    whole.evaluations = sum(island.evaluations for island in whole.islands)
    whole.failures = sum(island.failures for island in whole.islands)
    leader = min(whole.islands, key=lambda island: _order(island.best_scores, island))
    whole.best_genes, whole.best_scores = leader.best_genes, leader.best_scores


def pool(whole: State, objectives: int) -> bool:
    """Write the history of the generations that all islands have finished, if there are new ones.

    The islands drop those rows, so that what travels does not grow with the run.
    """
    tally(whole)
    islands, first = whole.islands, whole.generations
    count = min(island.generations for island in islands) - first
    if not count:
        return False
    whole.history = history.with_room(whole.history, first + count)
    rows = np.stack([island.history[:count] for island in islands], axis=1)
    history.combine(rows, whole.history[first : first + count])
    whole.generations += count
    for island in islands:
        island.history = island.history[count : island.generations - first].copy()
        island.first_row = whole.generations
    leader = min(islands, key=lambda island: _order(island.record, island))
    whole.record = leader.record
    gain = leader.gain_generation if objectives == 1 else max(i.gain_generation for i in islands)
    whole.gain_generation = min(gain, whole.generations - 1)
    whole.gain_evaluations = int(whole.history[whole.gain_generation, 0])
    return True


def budgets(spent: list[int], left: float) -> list[float]:
    """Totals that share out `left` evaluations, one at a time to whoever has spent least.

    So where each island stops does not depend on where it has paused.
    """
    if left == math.inf:
        return [left] * len(spent)
    takers, total = sorted(spent), max(int(left), 0) + sum(spent)
    while takers[-1] * len(takers) > total:
        total -= takers.pop()
    level, extra = divmod(total, len(takers))
    totals: list[float] = []
    for own in spent:
        totals.append(own if own > level else level + (extra > 0))
        extra -= own <= level
    return totals
