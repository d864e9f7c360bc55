"""Ask and tell, for users who evaluate genomes themselves."""

from collections.abc import Sequence
from typing import Any, Unpack

from speciate.compiled.arrays import Array
from speciate.engine.calling import as_rows
from speciate.engine.result import Result
from speciate.engine.setup import SearchOptions, set_up
from speciate.errors import InputError, check_count, check_keywords
from speciate.spaces.space import Space


class Optimizer:
    """The loop of `minimize`, turned by hand: `ask` for genomes, and `tell` their fitness.

    It minimises, unless `objectives="max"`. The keywords are those of `minimize` that do not
    concern the function or stopping; `constraints` is a count. A `checkpoint` is written at every
    `tell`, so a new `Optimizer` with the same arguments goes on from there.
    """

    def __init__(self, space: Space, **options: Unpack[SearchOptions]) -> None:
        check_keywords(options, SearchOptions.__annotations__)
        if callable(options.get("constraints")):
            raise InputError("With ask and tell, constraints is a count of values that you tell.")
        given = {name: value for name, value in options.items() if value is not None}
        self._search, self._seed, self._checkpoint = set_up(space, None, given)
        if self._search.method.learning is not None:
            raise InputError("Learning calls the fitness itself, so it needs minimize or maximize.")
        self._asked = 0
        self._save()  # so that a drawn seed, and with it the first genomes, are not lost

    def ask(self, count: int | None = None) -> Any:
        """The genomes that need a fitness next: the rest of the generation, or at most `count`.

        Until `tell` is called, it returns the same genomes.
        """
        genes = self._search.ask()[: None if count is None else check_count("count", count)]
        self._asked = len(genes)
        return self._search.problem.space.decode_each(genes)

    def tell(self, values: Sequence[Any] | Array) -> None:
        """Give the fitness of each genome last asked for, in order. NaN marks a failure."""
        search, state = self._search, self._search.state
        if not self._asked:
            raise InputError("tell needs genomes to score: call ask first.")
        try:
            rows = as_rows(list(values), self._asked, search.problem.outputs)
        except (InputError, TypeError):
            raise InputError(
                f"tell needs {search.problem.outputs} number(s) for each of the {self._asked} "
                "genomes asked for."
            ) from None
        search.tell(rows)
        self._asked = 0
        if state.scored == len(state.brood):
            search.end_generation(state.brood, state.brood_scores)
        self._save()

    def _save(self) -> None:
        if self._checkpoint:
            self._checkpoint.save(self._search.state, self._seed)

    @property
    def result(self) -> Result:
        """The search so far."""
        return Result(self._search, self._seed, "")
